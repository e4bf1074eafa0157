"""`ladder backtest`"""

import shlex
import sys
from collections.abc import Sequence
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ladder.cli.options import Feeds, First, Last, Models, Offline, Quantity, Subjects, TaskName
from ladder.support.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from ladder.pipelines.backtest import Backtest
    from ladder.report.grid import Grid

    Tables = dict[str, pl.DataFrame]


def backtest(
    task: TaskName = "weather",
    first: First = None,
    last: Last = None,
    read: Annotated[
        str | None,
        Option(
            metavar="R",
            help="Weather: 20:00-1d (the default) or 16:00, in UTC. Prices: 24h or 6h. Questions: freeze or due.",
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
    split: Annotated[list[str] | None, Option(metavar="BY", help="station, month or quantity. Repeatable.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write scores.csv, leaderboard.csv, orders.csv and report.html.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Print every entry and table, as the report has them.")] = False,
    offline: Offline = False,
) -> None:
    """Walk forward over past dates, and score every entry against the outcome and the market."""
    from ladder import api

    pairs = [_pair(text) for text in compare or ()]
    if entry:
        entry += [name for pair in pairs for name in pair if name.lower() != "market"]
    result = api.backtest(
        task,
        start=first,
        end=last,
        read=read,
        subject=subject,
        quantity=quantity,
        entry=entry,
        model=model,
        feed=feed,
        offline=offline,
    )
    extras = {"comparisons": result.compare(*pairs)} if pairs else {}
    extras |= {f"by {by}": result.split(by, *pairs) for by in split or ()}
    if out:
        write_backtest(result, Path(str(out).replace("{task}", task)), extras)
    show_backtest(result, extras, in_full=full or bool(entry))


def _pair(text: str) -> tuple[str, str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2:
        raise InputError(f"--compare {text}: give two entries, such as --compare raw-aifs,raw-ifs.")
    return names[0], names[1]


def show_backtest(
    result: "Backtest", extras: "Tables", verdicts: Sequence["Grid"] = (), *, in_full: bool = True
) -> None:
    from ladder.report import backtest as grids
    from ladder.report import cases
    from ladder.report.terminal import show

    show(
        *grids.warnings(result),
        f"{grids.heading(result)}\n{grids.verdict(result)}",
        *verdicts,
        *grids.skill(result, in_full=in_full),
        *grids.market(result, in_full=in_full),
        *starmap(grids.comparison, extras.items()),
        *(cases.omissions(result, cases.MOST_LISTED) if in_full else [cases.omissions_in_brief(result)]),
    )


def write_backtest(
    result: "Backtest", folder: Path, extras: "Tables", verdicts: Sequence["Grid"] = (), title: str = "Backtest"
) -> None:
    from ladder.importing.tabular import write_table
    from ladder.report import backtest as grids
    from ladder.report.backtest_page import write_report
    from ladder.report.terminal import say

    tables = {
        "scores": result.scores,
        "leaderboard": result.leaderboard,
        "orders": result.orders,
        "left out": result.left_out,
    }
    for name, table in (tables | extras).items():
        write_table(table, folder / f"{name.replace(' ', '_')}.csv")
    later = list(starmap(grids.comparison, extras.items()))
    command = shlex.join(["ladder", *sys.argv[1:]])
    write_report(folder / "report.html", result, f"{title}: {grids.heading(result)}", command, verdicts, later)
    say(f"Wrote {folder / 'report.html'} and its CSV files")
