"""`ladder watch`"""

import gc
import logging
import sys
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from ladder.cli.ending import DEGRADED
from ladder.cli.options import AsOf, Bankroll, Offline, Positions, Subjects, TaskName
from ladder.support import clock
from ladder.support.errors import InputError, LadderError

if TYPE_CHECKING:
    from ladder.report.watching import Look, Watch

USUAL_INTERVAL, SHORTEST_INTERVAL, LONGEST_INTERVAL = timedelta(minutes=5), timedelta(minutes=1), timedelta(days=1)
NAP_SECONDS = 5  # the clock is looked at this often, so a laptop that wakes does not sleep on
EVENTS_ON_THE_BOARD = 8


def watch(
    task: TaskName = "weather",
    subject: Subjects = None,
    every: Annotated[str | None, Option(metavar="5m", help="How often to look, in m or h. At least 1m.")] = None,
    once: Annotated[bool, Option("--once", help="For cron: look once, and print only new events.")] = False,
    as_of: AsOf = None,
    alert: Annotated[
        str | None, Option(metavar="URL|COMMAND", help="Send each event as JSON to a webhook, or to a command's input.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="PATH", help="Keep a self-refreshing .html page up to date.")] = None,
    positions: Positions = None,
    bankroll: Bankroll = None,
    offline: Offline = False,
) -> None:
    """A live board of every open ladder, which reports each event once."""
    from ladder.importing.positions import read_positions
    from ladder.pipelines.predict import Request
    from ladder.report.watching import Watch
    from ladder.sources.alerts import is_webhook, sender
    from ladder.tasks.task import Selection
    from ladder.trading.sizing import Sizing

    if as_of and alert:
        raise InputError("--alert is for live looks, and would send old news as new. Leave out it or --as-of.")
    if alert and offline and is_webhook(alert):
        raise InputError("--offline opens no connection, so it cannot call a webhook. Give --alert a command.")
    if every and (once or as_of):
        raise InputError("--every has no effect on a single look. Leave it out.")
    if out and out.suffix.lower() != ".html":
        raise InputError(f"--out {out}: the board is a page. End its name in .html.")
    interval = _interval(every) if every else USUAL_INTERVAL
    sizing = Sizing(bankroll, positions=read_positions(positions)) if positions else Sizing(bankroll)
    moment = clock.parse_time(as_of, "--as-of") if as_of else None
    request = Request("open", moment, sizing=sizing, draws=bool(out), is_recorded=False)
    audience = alert or ("cron" if once else "board")
    watching = Watch(task, Selection.of(subject), request, offline, audience, sender(alert) if alert else None)
    board = _Board(out, interval, is_shown=not once and (sys.stdout.isatty() or bool(as_of)))
    if not (once or as_of):
        _keep_watching(watching, board, positions)
    if once:  # cron mails whatever is printed
        logging.getLogger("ladder").setLevel(logging.ERROR)
    look = board.renew(watching)
    if look.problems or look.undelivered:
        raise Exit(DEGRADED if look.prediction else 1)


def _interval(text: str) -> timedelta:
    interval = clock.parse_duration(text)
    if not (interval and SHORTEST_INTERVAL <= interval <= LONGEST_INTERVAL):
        raise InputError(f"--every {text}: give from 1m to 24h. More often would pass the services' limits.")
    return interval


class _Board:
    def __init__(self, page: Path | None, interval: timedelta, is_shown: bool) -> None:
        self.page, self.interval, self.is_shown = page, interval, is_shown
        self.lines: list[str] = []

    def renew(self, watching: "Watch") -> "Look":
        from ladder.cli.predict import show_prediction
        from ladder.report.grid import printable
        from ladder.report.terminal import clear, say, show

        new: list[str] = []

        def tell(event: dict[str, str]) -> None:
            new.append(printable(event["text"]))
            if not self.is_shown:
                print(new[-1], flush=True)

        look = watching.look(tell)
        self.lines = [*self.lines, *new][-max(EVENTS_ON_THE_BOARD, len(new)) :]
        if self.is_shown:
            if look.prediction:
                if watching.request.as_of is None:
                    clear()
                show_prediction(look.prediction, in_full=False)
            show("\n".join([*self.lines, *(f"Warning: {each}." for each in look.problems)]) or "No events.")
        if self.page:
            from ladder.report.page import write_board

            write_board(self.page, look.prediction, look.problems, self.lines)
        if look.undelivered:
            say(f"Warning: {look.undelivered}.")
        return look


def _keep_watching(watching: "Watch", board: _Board, positions: Path | None) -> None:
    """Until it is interrupted. After the first look, nothing that goes wrong ends it."""
    from ladder.importing.positions import read_positions
    from ladder.report.terminal import say

    due = clock.now() + board.interval
    board.renew(watching)
    while True:
        gc.collect()  # a look leaves large arrays in cycles, which are too few to set off a collection
        while timedelta() < (left := due - clock.now()) <= board.interval:
            time.sleep(min(NAP_SECONDS, left.total_seconds()))
        due = clock.now() + board.interval
        try:
            if positions:
                sizing = replace(watching.request.sizing, positions=read_positions(positions))
                watching = replace(watching, request=replace(watching.request, sizing=sizing))
        except LadderError as error:
            say(f"Warning: the positions are as they were last read. {error}")
        try:
            board.renew(watching)
        except (LadderError, OSError) as error:
            say(f"Warning: {error}")
