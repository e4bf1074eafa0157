"""`ladder seal freeze|capture|score`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ladder.cli.command import StrictCommand
from ladder.cli.ending import finish
from ladder.cli.options import Offline
from ladder.support.errors import InputError, LadderError

if TYPE_CHECKING:
    from ladder.seal.round import Round
    from ladder.store.database import Store
    from ladder.tasks.task import Task

app = Typer(no_args_is_help=True, help="Sealed forward rounds, which cannot be tuned.")

AnyRound = Annotated[Path | None, Argument(metavar="[ROUND.yaml]", help="By default the one frozen with this store.")]
Commit = Annotated[bool, Option("--commit", help="Commit the round to the git branch ladder/ROUND.")]
Push = Annotated[bool, Option("--push", help="Commit it, and push the branch to origin.")]


@contextmanager
def _opened(
    path: Path | None, *, verify_for: str | None, offline: bool = False
) -> Iterator[tuple["Store", "Task", "Round"]]:
    from ladder.catalog import Settings
    from ladder.pipelines.workspace import open_workspace
    from ladder.seal.branch import check_against_branch
    from ladder.seal.freeze import REGISTERED
    from ladder.seal.round import Round
    from ladder.store.view import whole_store
    from ladder.tasks import make_task

    with open_workspace() as workspace:
        if path is None:
            known = [
                Path(name.removeprefix(REGISTERED))
                for name in whole_store(workspace.store).flags()
                if name.startswith(REGISTERED)
            ]
            if len(known := [each for each in known if each.exists()]) != 1:
                raise InputError(f"Name the round. This store has frozen: {', '.join(map(str, known)) or 'none'}.")
            path = known[0]
        sealed = Round(path.resolve(), workspace.store.home)
        catalog = workspace.catalog
        check_against_branch(sealed, is_frozen=bool(verify_for))
        if verify_for:  # before the spec is read, so that a changed one is named as changed
            sealed.verify(with_training=verify_for == "capture")
            catalog = Settings.of(sealed.home, sealed.imported_settings()).catalog()
        yield (
            workspace.store,
            make_task(sealed.spec.task, catalog, sealed.spec.selection, offline=offline),
            sealed,
        )


def _mark(sealed: "Round") -> str:
    return " (DRY RUN)" if sealed.lock.dry_run else ""


def _published(sealed: "Round", action: str, commit: bool, push: bool) -> list[str]:
    from ladder.report.terminal import say
    from ladder.seal.branch import publish

    try:
        if commit or push:
            branch = publish(sealed, f"{action} {sealed.folder.name}{_mark(sealed)}", push=push)
            say(f"{'Pushed' if push else 'Committed'} to {branch}")
    except LadderError as error:
        return [
            f"the round is written, but not published ({error}). Run `ladder seal capture --push` once that is mended"
        ]
    return []


@app.command(cls=StrictCommand)
def freeze(
    path: Annotated[Path, Argument(metavar="ROUND.yaml", help="The round's spec.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Allow a window that has begun. It is marked everywhere.")
    ] = False,
    commit: Commit = False,
    push: Push = False,
) -> None:
    """Fit on what had settled by the cutoff, and record the hash of all that forecasts or scores."""
    from ladder.report.terminal import say
    from ladder.seal import freeze

    with _opened(path, verify_for=None) as (store, task, sealed):
        freeze.freeze(store, task, sealed, dry_run=dry_run)
    say(f"Froze {len(sealed.lock.files)} files into {sealed.lock_path}{_mark(sealed)}")
    finish(_published(sealed, "Freeze", commit, push))


@app.command(cls=StrictCommand)
def capture(path: AnyRound = None, commit: Commit = False, push: Push = False, offline: Offline = False) -> None:
    """Add every entry's forecast for the read that has just come to the ledger. Made for cron."""
    from ladder.report.terminal import say
    from ladder.seal import capture

    with _opened(path, verify_for="capture", offline=offline) as (store, task, sealed):
        result = capture.capture(store, task, sealed)
    if result.problems and not result.count:
        raise LadderError(f"Nothing was captured: {'; '.join(result.problems)}.")
    say(f"Captured {result.count} cases{_mark(sealed)}" if result.count else "No read is due.")
    finish(result.problems + _published(sealed, "Capture", commit, push))


@app.command(cls=StrictCommand)
def score(
    path: AnyRound = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default ROUND/results.")] = None,
    offline: Offline = False,
) -> None:
    """Check every hash, then score the ledger: LEADERBOARD.md, report.html, and each hypothesis's verdict."""
    from ladder.cli.backtest import show_backtest, write_files
    from ladder.report import backtest as grids
    from ladder.report import cases
    from ladder.report.asked import Asked
    from ladder.report.markdown import as_markdown
    from ladder.seal import score
    from ladder.support.files import write_text

    with _opened(path, verify_for="score", offline=offline) as (store, task, sealed):
        scored = score.score(store, task, sealed)
    result, folder = scored.backtest, out or sealed.folder / "results"
    verdicts, asked = [grids.hypotheses(scored.hypotheses), cases.revisions(scored.revisions)], Asked.of(result)
    parts = [
        *verdicts,
        *grids.skill(result, in_full=True),
        *grids.market(result, in_full=True),
        *cases.omissions(result),
    ]
    title = f"Sealed round {sealed.folder.name}"
    write_text(folder / "LEADERBOARD.md", as_markdown(title, [*grids.warnings(result), grids.heading(result)], parts))
    write_files(result, folder, asked, verdicts, title)
    show_backtest(result, asked, verdicts)
    finish(scored.problems)
