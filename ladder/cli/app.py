"""The `ladder` command, and the one place where errors become messages and exit statuses."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from ladder.cli import (
    backtest,
    demo,
    export,
    fetch,
    import_,
    positions,
    predict,
    reproduce,
    seal,
    status,
    train,
    undo,
    watch,
)
from ladder.cli.command import StrictCommand
from ladder.support import progress
from ladder.support.errors import LadderError

INTERRUPTED = 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "predict": predict.predict,
    "watch": watch.watch,
    "positions": positions.positions,
    "backtest": backtest.backtest,
    "fetch": fetch.fetch,
    "status": status.status,
    "import": import_.import_files,
    "undo": undo.undo,
    "export": export.export,
    "train": train.train,
    "reproduce": reproduce.reproduce,
    "demo": demo.demo,
}
for name, function in COMMANDS.items():
    app.command(name, cls=StrictCommand)(function)
app.add_typer(seal.app, name="seal")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("ladder", version("kalshi-ladder"))
        raise typer.Exit


@app.callback()
def _ladder(
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Calibrated probabilities for Kalshi's weather and price ladders. It never places orders.

    The store lives in LADDER_HOME, by default your data folder.
    """


def _say(message: str) -> None:
    from ladder.report.terminal import say

    say(message)


def _progress_bar(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    from ladder.report.terminal import progress_bar

    return progress_bar(items, description, total)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # data must not depend on cron's locale
    log = logging.getLogger("ladder")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    progress.display = _progress_bar
    try:
        app([each for each in arguments if each != "--debug"], prog_name="ladder")
    except Exception as error:
        if "--debug" in arguments:
            raise
        if isinstance(error, LadderError):
            _say(f"Error: {error}")
            sys.exit(error.exit_status)
        cause = error if isinstance(error, OSError) else f"unexpected {error!r}"
        _say(f"Error: {cause}. Run again with --debug for the traceback.")
        sys.exit(1)


def run() -> None:
    """The installed command. The libraries' many objects are no garbage, and are slow to look over."""
    gc.set_threshold(200_000)
    try:
        main()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            _say("Interrupted. The store is whole: run the command again to go on.")
            os._exit(INTERRUPTED)  # without waiting for downloads that are under way
        raise
    finally:
        gc.freeze()
