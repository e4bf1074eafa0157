"""`ladder backtest`"""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ladder.cli.ending import finish
from ladder.cli.options import Feeds, First, Last, Models, Offline, Quantity, Subjects, TaskName

if TYPE_CHECKING:
    from ladder.pipelines.backtest_result import Backtest
    from ladder.report.asked import Asked
    from ladder.report.grid import Grid


def backtest(
    task: TaskName = "weather",
    first: First = None,
    last: Last = None,
    read: Annotated[
        list[str] | None,
        Option(
            metavar="R",
            help="Weather: 20:00-1d (the default) or 16:00, in UTC. Prices: 24h or 6h. Questions: freeze or due. "
            "Repeatable.",
        ),
    ] = None,
    subject: Subjects = None,
    quantity: Quantity = None,
    entry: Annotated[
        list[str] | None, Option(metavar="E", help="An entry's name, or FILE.py:NAME. Repeatable.")
    ] = None,
    model: Models = None,
    feed: Feeds = None,
    compare: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Entry A minus entry B, or market, with a paired interval. Repeatable."),
    ] = None,
    split: Annotated[
        list[str] | None,
        Option(metavar="BY", help="station, quantity, month, season or read, or two as station,read. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html, with its tables and charts as files.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Print every entry and table, as the report has them.")] = False,
    offline: Offline = False,
) -> None:
    """Walk forward over past dates, and score every entry against the outcome and the market."""
    from ladder import api
    from ladder.pipelines.backtest_result import parse_pair
    from ladder.report.asked import Asked
    from ladder.scoring.splits import parse_split
    from ladder.tasks.task import Selection

    pairs = [parse_pair(text) for text in compare or ()]
    for by in split or ():
        parse_split(by)  # before the work
    compared = [name for pair in pairs for name in pair if str(name).lower() != "market"]
    selection = Selection.of(subject, quantity, model, feed)
    result = api.backtesting(
        task, first, last, read or (), selection, [*entry, *compared] if entry else (), offline=offline
    )
    asked = Asked.of(result, pairs, split or ())
    if out:
        write_files(result, Path(str(out).replace("{task}", task)), asked)
    show_backtest(result, asked, in_full=full or bool(entry))
    finish(result.problems)


def show_backtest(result: "Backtest", asked: "Asked", verdicts: Sequence["Grid"] = (), *, in_full: bool = True) -> None:
    from ladder.report import backtest as grids
    from ladder.report import cases
    from ladder.report.terminal import say, show

    show(
        *grids.warnings(result),
        f"{grids.heading(result)}\n{asked.verdict(result)}",
        *verdicts,
        *asked.grids(),
        *grids.skill(result, in_full=in_full),
        *grids.market(result, in_full=in_full),
        *(cases.omissions(result, cases.MOST_LISTED) if in_full else [cases.omissions_in_brief(result)]),
    )
    for hint in result.hints:
        say(hint)


def write_files(
    result: "Backtest", folder: Path, asked: "Asked", verdicts: Sequence["Grid"] = (), title: str = "Backtest"
) -> None:
    from ladder.report.backtest_files import write_backtest
    from ladder.report.terminal import say

    write_backtest(result, folder, asked, command=shlex.join(["ladder", *sys.argv[1:]]), title=title, verdicts=verdicts)
    say(f"Wrote {folder / 'report.html'}, with its tables and charts beside it")
