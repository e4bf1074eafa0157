"""`ladder.predict` and `ladder.backtest`: the commands as functions. The keywords are the commands' options."""

import datetime as dt
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ladder import clock, extras
from ladder.entries.task import Names, Selection, listed
from ladder.market.orders import Sizing
from ladder.pipelines.predict import Prediction, Request, run_predict
from ladder.pipelines.workspace import open_workspace
from ladder.store.positions import NO_POSITIONS, read_positions
from ladder.tasks import make_task

if TYPE_CHECKING:
    from ladder.pipelines.backtest import Backtest


def prediction(
    task: str = "weather",
    *,
    date: str | dt.date = "tomorrow",
    as_of: str | dt.datetime | None = None,
    subject: Names = None,
    quantity: str | None = None,
    entry: str | None = None,
    model: Names = None,
    feed: Names = None,
    bankroll: float | None = None,
    positions: str | Path | None = None,
    kelly: float = Sizing.kelly,
    max_stake: float = Sizing.max_stake,
    min_edge: float = Sizing.min_edge,
    quotes: bool = True,
    offline: bool = False,
    home: str | Path | None = None,
) -> Prediction:
    """Everything that `ladder predict` can show."""
    extras.offline.set(offline)
    moment = clock.parse_time(as_of, "--as-of") if as_of else None
    sizing = Sizing(
        bankroll, kelly, max_stake, min_edge, read_positions(Path(positions)) if positions else NO_POSITIONS
    )
    with open_workspace(home) as workspace:
        chosen = make_task(task, workspace.catalog, Selection.of(subject, quantity, model, feed))
        return run_predict(workspace.store, chosen, Request(date, moment, entry, offline, quotes, sizing))


def predict(task: str = "weather", *, by: str = "bucket", **options: object) -> pl.DataFrame:
    """The table of `ladder predict --format csv`. Takes the keywords of `prediction`, and warns if degraded."""
    result = prediction(task, **options)  # type: ignore[arg-type]
    for problem in result.problems:
        warnings.warn(problem, stacklevel=2)
    return result.table(by)


def backtest(
    task: str = "weather",
    *,
    start: str | dt.date | None = None,
    end: str | dt.date | None = None,
    read: str | None = None,
    subject: Names = None,
    quantity: str | None = None,
    entry: Names = None,
    model: Names = None,
    feed: Names = None,
    offline: bool = False,
    home: str | Path | None = None,
) -> "Backtest":
    """The result of `ladder backtest`. `start` and `end` are --from and --to. It downloads only model weights."""
    from ladder.pipelines.backtest import run_backtest

    extras.offline.set(offline)
    first, last = clock.parse_period(start, end)
    with open_workspace(home) as workspace:
        chosen = make_task(task, workspace.catalog, Selection.of(subject, quantity, model, feed))
        return run_backtest(workspace.store, chosen, first, last, read, listed(entry))
