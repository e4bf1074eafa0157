"""Traces cut into climate days: for each feed and day, its hours as they stood whenever a run added to them.

Every hour is that of the newest run that has it. A run that begins at noon thus keeps the morning of the one before.
"""

import zlib
from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ladder.calibration.same_day.traces import HOURS
from ladder.catalog import POSSIBLE_FAHRENHEIT, Catalog, Station
from ladder.sources.models import LATEST_START_FOR_HIGH
from ladder.store import mirror
from ladder.store.append import with_day_end
from ladder.store.tables import DATE, NUMBER, TIME, TRACES, Schema
from ladder.store.view import View, whole_store
from ladder.support.arrays import Bools, Floats, Ints

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LONGEST_STEP = 6  # hours between two values, over which a trace is still drawn as a line
LONGEST_EDGE = 3  # hours that a trace may lack at either end of the day
NOON = 12
CLOUD_HOURS = {"high": slice(11, 17), "low": slice(19, 24)}  # when cloud can still change each extreme

HOUR_COLUMNS = [f"hour {hour}" for hour in HOURS]
# `high` and `low` are null where the trace covers too little of the day. `colder_eve` is how far the evening before
# went below this morning. A published overnight low is of both.
SCHEMA: Schema = (
    TRACES.series
    | {"date": DATE, "available_at": TIME, "high": NUMBER, "low": NUMBER, "colder_eve": NUMBER}
    | dict.fromkeys((f"cloud for {quantity}" for quantity in CLOUD_HOURS), NUMBER)
    | dict.fromkeys(HOUR_COLUMNS, pl.Float32())
)


def trace_days(view: View, catalog: Catalog, first: date | None, last: date) -> pl.LazyFrame:
    """In each station's unit. The versions of a feed's day are adjacent, oldest first."""
    settings = repr([list(SCHEMA), *((key, each.timezone, each.unit) for key, each in catalog.stations.items())])
    copy = mirror.Copy(
        TRACES, SCHEMA, partial(_of_month, whole_store(view.store), catalog), f"{zlib.crc32(settings.encode()):08x}"
    )
    return view.scan_copy(copy, first, last).filter(pl.col("date").is_between(first or date.min, last))


def _of_month(view: View, catalog: Catalog, month: date) -> pl.DataFrame:
    start = pl.lit(month).cast(TIME)
    series = view.series(TRACES).filter(pl.col("station").is_in(list(catalog.stations)))
    bounds = series.with_columns(first=start - TRACES.reach, last=start.dt.offset_by("1mo") + TRACES.reach)
    points = view.within(TRACES, bounds, {"time": TIME, "available_at": TIME, "value": NUMBER, "cloud": NUMBER})
    points = _by_climate_day(points.filter(_is_possible(catalog.stations)), catalog)
    points = points.filter(pl.col("date").dt.month_start() == month)
    if points.is_empty():
        return pl.DataFrame(schema=SCHEMA)

    day = [*TRACES.series, "date"]
    # Of several values for one hour, the nearest is written last.
    points = points.sort(*day, "available_at", -pl.col("minutes_off")).with_columns(
        day=pl.struct(day).rle_id(), version=pl.struct(*day, "available_at").rle_id()
    )
    versions = points.filter(pl.col("version").is_first_distinct())

    def eve_and_day(name: str) -> tuple[Floats, Floats]:
        written = np.full((versions.height, len(HOURS) + 2 * LONGEST_STEP), np.nan)
        written[points["version"].to_numpy(), points["hour"].to_numpy() + LONGEST_STEP] = points[name].to_numpy()
        drawn = _joined_up(_carried_forward(written, versions["day"].to_numpy()), LONGEST_STEP)
        return drawn[:, :LONGEST_STEP], drawn[:, LONGEST_STEP:-LONGEST_STEP]

    (eve, hours), (_, cloud) = eve_and_day("value"), eve_and_day("cloud")

    is_known = np.isfinite(hours)
    reaches_the_end = is_known[:, LATEST_START_FOR_HIGH // HOUR : -LONGEST_EDGE].all(axis=1)
    is_whole = is_known[:, LONGEST_EDGE:-LONGEST_EDGE].all(axis=1)
    # A run that was fetched for the day before or after touches only this day's edge, and is no news of its extremes.
    is_inside = points["hour"].is_between(LONGEST_STEP, HOURS[-1] - LONGEST_STEP).to_numpy()
    is_news = np.bincount(points["version"].to_numpy(), is_inside) > 0

    def gives(covers_enough: Any) -> Bools:
        first_to_cover = versions.select(pl.struct("day", pl.Series(covers_enough)).is_first_distinct()).to_series()
        return covers_enough & (is_news | first_to_cover.to_numpy())

    columns = {
        "high": np.where(gives(reaches_the_end), np.fmax.reduce(hours, axis=1), np.nan),
        "low": np.where(gives(is_whole), np.fmin.reduce(hours, axis=1), np.nan),
        "colder_eve": np.fmax(np.fmin.reduce(hours[:, :NOON], axis=1) - np.fmin.reduce(eve, axis=1), 0),
        **{f"cloud for {quantity}": cloud[:, chosen].mean(axis=1) for quantity, chosen in CLOUD_HOURS.items()},
    }
    values = pl.DataFrame(columns, nan_to_null=True).hstack(pl.DataFrame(_held(hours), HOUR_COLUMNS, orient="row"))
    rows = versions.select(*day, "available_at").hstack(values).cast(pl.Schema(SCHEMA))
    return rows.filter(is_known[:, -LONGEST_EDGE - 1])


def _is_possible(stations: Mapping[str, Station]) -> pl.Expr:
    coldest, hottest = (
        pl.col("station").replace_strict({key: each.from_fahrenheit(end) for key, each in stations.items()})
        for end in POSSIBLE_FAHRENHEIT
    )
    return pl.col("value").is_between(coldest, hottest)


def _by_climate_day(points: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Each point with a `date` and its nearest `hour` of it. One near a midnight serves the days on both sides."""
    dated = pl.concat(points.with_columns(date=pl.col("time").dt.date() + days * DAY) for days in (-1, 0, 1))
    minutes = (pl.col("time") - pl.col("day_end") + DAY).dt.total_minutes()
    hour = (minutes + 30) // 60
    return (
        with_day_end(dated, catalog)
        .with_columns(hour=hour, minutes_off=(minutes - 60 * hour).abs())
        .filter(pl.col("hour").is_between(-LONGEST_STEP, HOURS[-1] + LONGEST_STEP))
    )


def _carried_forward(written: Floats, day: Ints) -> Floats:
    """Fills each version's gaps from the earlier versions of its day."""
    version = np.arange(len(written))[:, None]
    newest = np.maximum.accumulate(np.where(np.isfinite(written), version, 0), axis=0)
    return np.where(day[newest] == day[:, None], np.take_along_axis(written, newest, axis=0), np.nan)


def _held(hours: Floats) -> Floats:
    """With the last hour that is known held until midnight."""
    held = hours.copy()
    for hour in HOURS[-LONGEST_EDGE:]:
        held[:, hour] = np.where(np.isnan(held[:, hour]), held[:, hour - 1], held[:, hour])
    return held


def _joined_up(values: Floats, longest_step: int) -> Floats:
    """Each row with straight lines drawn over its gaps, where they are short enough."""
    column, is_known, width = np.arange(values.shape[1]), np.isfinite(values), values.shape[1]
    before = np.maximum.accumulate(np.where(is_known, column, 0), axis=1)
    after = np.minimum.accumulate(np.where(is_known, column, width - 1)[:, ::-1], axis=1)[:, ::-1]
    left, right = (np.take_along_axis(values, each, axis=1) for each in (before, after))
    line = left + (right - left) * (column - before) / np.maximum(after - before, 1)
    return np.where(after - before <= longest_step, line, np.nan)
