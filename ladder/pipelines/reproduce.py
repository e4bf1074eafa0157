"""The two tables of the published study (physicalreasoning/forward), fetched and scored again."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ladder.market.benchmark import PUBLISHED_RULE
from ladder.pipelines.backtest import run_backtest
from ladder.pipelines.fetch import fetch_period
from ladder.pipelines.workspace import Workspace
from ladder.store.database import Store, open_store
from ladder.store.tables import FORECASTS, OBSERVATIONS
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection

TRAINING_FROM, FIRST, LAST = date(2025, 3, 1), date(2026, 7, 1), date(2026, 10, 9)
NOT_IN_THE_STUDY = {"KHOU", "KSAN", "KEWR", "KTTN", "KSDF"}
MODELS = ("aifs", "ifs", "gfs", "icon", "nbm")
HONEST_FEED, LEAKING_FEED = "open-meteo-day2", "open-meteo-day1"
# By then yesterday's final high and all of the previous-day runs are out, which the study took as known at 20:00-1d.
LEAKING_READ = "16:00"
COST = (
    "This downloads about 30 MB of forecasts and truth in 25 minutes, then about 400 MB of price candles in two to "
    "three hours, at the services' rate limits. The pretrained models are another 2 GB. It resumes if it is stopped."
)
PUBLISHED_WEATHER = {
    "ridge": -2.155, "emos-aifs": -2.290, "emos-icon": -2.388, "emos-nbm": -2.393, "emos-ifs": -2.423,
    "emos-gfs": -2.502, "raw-icon": -2.485, "raw-nbm": -2.515, "raw-ifs": -2.641, "raw-gfs": -2.700,
    "raw-aifs": -2.702, "copy": -2.912, "climatology": -3.121,
}  # fmt: skip
PUBLISHED_PRICES = {
    "24h": {"chronos-bolt-small": -0.046, "chronos-bolt-base": -0.072, "timesfm-2.5": -0.059},
    "6h": {"chronos-bolt-small": -0.028, "chronos-bolt-base": -0.020, "timesfm-2.5": -0.017},
}


@dataclass(frozen=True)
class Reproduced:
    table: pl.DataFrame
    problems: list[str]


def weather_table(workspace: Workspace) -> Reproduced:
    store, catalog = workspace.store, workspace.catalog
    stations = [
        key for key, station in catalog.stations.items() if station.climate_report and key not in NOT_IN_THE_STUDY
    ]
    feeds = [HONEST_FEED, LEAKING_FEED]
    task = make_task("weather", catalog, Selection(stations, "high", MODELS, feeds))
    problems = fetch_period(store, task, TRAINING_FROM, LAST, None, [*feeds, "cli", "acis"])

    def scores(source: Store, feed: str, read: str, name: str) -> pl.DataFrame:
        task = make_task("weather", catalog, Selection(stations, "high", MODELS, [feed]))
        board = run_backtest(source, task, FIRST, LAST, [read], [*PUBLISHED_WEATHER, "blend"]).leaderboard
        return board.select("entry", pl.col("log_score").alias(name), pl.col("cases").alias(f"{name}_cases"))

    # The scratch store has no readings, which at that hour would tell more than the study knew.
    with TemporaryDirectory(prefix="ladder-leaking-") as folder, open_store(Path(folder)) as scratch:
        with scratch.transaction():
            scratch.insert(OBSERVATIONS, whole_store(store).versions(OBSERVATIONS))
            scratch.insert(
                FORECASTS,
                whole_store(store).versions(FORECASTS, whole_store(store).series(FORECASTS).filter(feed=LEAKING_FEED)),
            )
        leaking = scores(scratch, LEAKING_FEED, LEAKING_READ, "leaking")
    table = scores(store, HONEST_FEED, task.standard_read, "honest").join(leaking, on="entry", maintain_order="left")
    return Reproduced(
        table.with_columns(published=pl.col("entry").replace_strict(PUBLISHED_WEATHER, default=None)), problems
    )


def price_table(workspace: Workspace) -> Reproduced:
    """On the daily ladders of the study's ten underlyings, with the study's own rule for empty bids."""
    studied = {
        key: each.model_copy(update={"series": each.series[:1], "hourly": None})
        for key, each in workspace.catalog.underlyings.items()
        if not each.trades_at_weekends
    }
    task = make_task("prices", workspace.catalog.with_underlyings(studied), Selection())
    problems, rows = fetch_period(workspace.store, task, FIRST, LAST, None, ()), []
    for read, published in PUBLISHED_PRICES.items():
        result = run_backtest(
            workspace.store, task, FIRST, LAST, [read], [*published, "volatility", "copy"], PUBLISHED_RULE
        )
        for entry, ladders, over_market in result.leaderboard.select(
            "entry", "ladders", "gain_over_market"
        ).iter_rows():
            gain = result.table.estimate(result.table.gain_on_ladders(entry, "copy", result.table.covered(entry)))
            row = {
                "read": read,
                "entry": entry,
                "ladders": ladders,
                "over_market": over_market,
                "published": published.get(entry),
            }
            rows.append(row | gain.columns("gain"))
    return Reproduced(pl.DataFrame(rows, infer_schema_length=None), problems)
