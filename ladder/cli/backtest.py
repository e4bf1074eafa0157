"""`ladder backtest`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ladder.cli.options import Feeds, First, Last, Models, Offline, Quantity, Subjects, TaskName
from ladder.errors import InputError

if TYPE_CHECKING:
    from ladder.pipelines.backtest import Backtest


def backtest(
    task: TaskName = "weather",
    first: First = None,
    last: Last = None,
    read: Annotated[
        str | None,
        Option(metavar="R", help="Weather: 20:00-1d (the default) or 16:00, in UTC. Prices: 24h or 6h."),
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
        Path | None, Option(metavar="DIR", help="Write scores.csv, leaderboard.csv and report.html.")
    ] = None,
    offline: Offline = False,
) -> None:
    """Walk forward over past dates, and score every entry against the outcome and the market."""
    from ladder import api

    pairs = [_pair(text) for text in compare or ()]
    if entry:
        entry += [name for pair in pairs for name in pair if name != "market"]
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
    if out:
        write_backtest(result, Path(str(out).replace("{task}", task)), pairs, split or ())
    show_backtest(result, pairs, split or ())


def _pair(text: str) -> tuple[str, str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2:
        raise InputError(f"--compare {text}: give two entries, such as --compare raw-aifs,raw-ifs.")
    return names[0], names[1]


def show_backtest(result: "Backtest", pairs: Sequence[tuple[str, str]] = (), splits: Sequence[str] = ()) -> None:
    from ladder.report import backtest as grids
    from ladder.report.figures import SIMULATED
    from ladder.report.terminal import show

    extras = [
        grids.comparison(name.capitalize(), table) for name, table in grids.extra_tables(result, pairs, splits).items()
    ]
    show(
        *[SIMULATED] * result.simulated,
        grids.heading(result),
        *grids.skill(result),
        *grids.market(result),
        *extras,
        *grids.omissions(result, grids.MOST_LISTED),
    )


def write_backtest(result: "Backtest", folder: Path, pairs: Sequence[tuple[str, str]], splits: Sequence[str]) -> None:
    from ladder.report import backtest as grids
    from ladder.report.figures import SIMULATED
    from ladder.report.page import write_page
    from ladder.report.terminal import say
    from ladder.tabular import write_table

    tables = {"scores": result.scores, "leaderboard": result.leaderboard, "left out": result.left_out}
    for name, table in (tables | grids.extra_tables(result, pairs, splits)).items():
        write_table(table, folder / f"{name.replace(' ', '_')}.csv")
    parts = [*grids.skill(result), *grids.market(result), *grids.omissions(result)]
    write_page(folder / "report.html", grids.heading(result), [SIMULATED] * result.simulated, parts)
    say(f"Wrote {folder / 'report.html'} and its CSV files")
