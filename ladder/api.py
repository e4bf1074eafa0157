"""`ladder.predict` and `ladder.backtest`: the commands as functions. The keywords are the commands' options."""

import datetime as dt
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ladder.importing.positions import TICKER_DATE, positions_in
from ladder.pipelines.predict import Prediction, Request, run_predict
from ladder.pipelines.workspace import open_workspace
from ladder.support import clock
from ladder.support.arguments import Day, Entries, Names, OwnEntry, Time, checked_arguments, listed
from ladder.support.errors import InputError
from ladder.tasks import make_task
from ladder.tasks.task import Selection, Task
from ladder.trading.sizing import Sizing

if TYPE_CHECKING:
    from ladder.pipelines.backtest_result import Backtest


@checked_arguments
def predict(
    task: str = "weather",
    *,
    date: Day = None,
    as_of: Time = None,
    since: Time = None,
    subject: Names = None,
    quantity: str | None = None,
    entry: OwnEntry = None,
    by: str = "bucket",
    model: Names = None,
    feed: Names = None,
    bankroll: float | None = None,
    positions: Any = None,
    kelly: float | None = None,
    max_stake: float | None = None,
    min_edge: float | None = None,
    quotes: bool = True,
    offline: bool = False,
    home: str | Path | None = None,
) -> pl.DataFrame:
    """The table of `ladder predict --format csv`. It warns if that is degraded.

    `entry` may be a class of your own, and `positions` a path or a polars or pandas DataFrame.
    """
    result = prediction(**locals())
    _warn(result.problems)
    return result.table()


@checked_arguments
def backtest(
    task: str = "weather",
    *,
    start: Day = None,
    end: Day = None,
    read: Names = None,
    subject: Names = None,
    quantity: str | None = None,
    entry: Entries = None,
    model: Names = None,
    feed: Names = None,
    out: str | Path | None = None,
    offline: bool = False,
    home: str | Path | None = None,
) -> "Backtest":
    """The result of `ladder backtest`. `start` and `end` are --from and --to. It downloads only model weights.

    `read` and `entry` may be lists, and an entry a class of your own. It warns of an entry that could not run.
    """
    selection = Selection.of(subject, quantity, model, feed)
    result = backtesting(task, start, end, listed(read), selection, listed(entry), offline=offline, home=home)
    _warn([*result.problems, *result.hints])
    if out:
        from ladder.report.backtest_files import write_backtest

        write_backtest(result, Path(out).expanduser())
    return result


def _warn(problems: Sequence[str]) -> None:
    for problem in problems:
        warnings.warn(problem, stacklevel=4)


def backtesting(
    task: str,
    start: Day,
    end: Day,
    reads: Sequence[str],
    selection: Selection,
    entries: Sequence[str | type],
    *,
    offline: bool = False,
    home: str | Path | None = None,
) -> "Backtest":
    from ladder.pipelines.backtest import run_backtest

    first, last = clock.parse_period(start, end)
    with open_workspace(home) as workspace:
        chosen = make_task(task, workspace.catalog, selection, offline=offline)
        return run_backtest(workspace.store, chosen, first, last, reads, entries)


def prediction(
    task: str = "weather",
    *,
    date: Day = None,
    as_of: Time = None,
    subject: Names = None,
    quantity: str | None = None,
    entry: OwnEntry = None,
    by: str = "bucket",
    model: Names = None,
    feed: Names = None,
    bankroll: float | None = None,
    positions: Any = None,
    kelly: float | None = None,
    max_stake: float | None = None,
    min_edge: float | None = None,
    quotes: bool = True,
    since: Time = None,
    explains: bool = False,
    draws: bool = False,
    is_a_look: bool = False,
    show_provisional: Callable[[Prediction], None] | None = None,
    offline: bool = False,
    home: str | Path | None = None,
) -> Prediction:
    """Everything that `ladder predict` can show.

    With `explains`, also what moved each forecast, and with `draws` each day's hours. The date is by default tomorrow,
    or that of a ticker given as the subject.
    """
    moment = clock.parse_time(as_of, "--as-of") if as_of else None
    with open_workspace(home) as workspace:
        chosen = make_task(task, workspace.catalog, Selection.of(subject, quantity, model, feed), offline=offline)
        given = {
            "bankroll": bankroll,
            "kelly": kelly,
            "max_stake": max_stake,
            "min_edge": min_edge,
            "positions": None if positions is None else positions_in(positions),
        }
        sizing = _sizing(chosen, by, quotes, {name: value for name, value in given.items() if value is not None})
        request = Request(date or _default_date(chosen), moment, entry, quotes, sizing, by, explains, draws)
        if since:
            request = replace(
                request, since="last" if str(since).lower() == "last" else clock.parse_time(since, "--since")
            )
        request = replace(request, is_a_look=is_a_look or bool(since), show_provisional=show_provisional)
        return run_predict(workspace.store, chosen, request)


def _default_date(task: Task) -> str | dt.date:
    tickers = pl.DataFrame({"ticker": [each.upper() for each in task.selection.subjects]}, {"ticker": pl.String})
    days = tickers.select(TICKER_DATE.drop_nulls().unique()).to_series()
    if len(days) > 1 and task.has_ladders:
        raise InputError("The tickers are of several dates. Give --date, such as --date open.")
    return days[0] if len(days) and task.has_ladders else "tomorrow"


def _sizing(task: Task, by: str, quotes: bool, given: dict[str, Any]) -> Sizing:
    """Refuses the options of orders where they could have no effect."""
    for name in given:
        option = f"--{name.replace('_', '-')}"
        if not task.has_ladders:
            raise InputError(f"{option} is for orders on ladders, which {task.name} do not have. Leave it out.")
        if not quotes:
            raise InputError(f"{option} is for orders, which need the quotes. Leave out it or --no-quotes.")
        if by == "degree":
            raise InputError(f"{option} is for orders, which are on rungs. Leave out it or --by degree.")
        if name != "min_edge" and "bankroll" not in given:
            raise InputError(f"{option} affects only the number of contracts. Give --bankroll too.")
    return Sizing(**given)
