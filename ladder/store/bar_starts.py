"""When a bar began, if its source does not say. Its open is known from then, so a start must never be too early."""

from datetime import timedelta

import polars as pl

from ladder.store.tables import BARS, TIME
from ladder.store.view import View

HOUR = timedelta(hours=1)
SHORTEST_HOURLY_BAR = HOUR / 2  # a session's last


def with_starts(view: View, bars: pl.DataFrame) -> pl.DataFrame:
    """A bar starts at the later of its predecessor's end and an hour before its own.

    The first of a run of shorter bars is as long as the next. A bar that the store has already keeps its start.
    """
    if "start_time" not in bars.columns:
        bars = bars.with_columns(start_time=pl.lit(None, TIME))
    if not bars["start_time"].has_nulls():
        return bars
    end = pl.col("end_time")
    has_open = pl.col("open").is_not_null().any() if "open" in bars.columns else pl.lit(False)
    ends = bars.group_by("symbol", "end_time").agg(has_open=has_open).sort("symbol", "end_time")
    bounds = ends.group_by("symbol").agg(first=end.min() - HOUR, last=end.max())
    stored = view.within(BARS, bounds).filter(pl.col("start_time") < end)
    stored = stored.group_by("symbol", "end_time").agg(stored_start=pl.min("start_time")).sort("symbol", "end_time")
    ends = ends.join(stored, on=["symbol", "end_time"], how="left", maintain_order="left").join_asof(
        stored.select("symbol", "end_time", stored_predecessor=end),
        on="end_time",
        by="symbol",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    predecessor, next_length = end.shift().over("symbol"), (end.shift(-1) - end).over("symbol")
    start = (
        pl.when(predecessor >= end - HOUR)
        .then(predecessor)
        .when(pl.col("stored_start").is_not_null())
        .then("stored_start")
        .when(pl.col("has_open") & (next_length < SHORTEST_HOURLY_BAR))
        .then(pl.max_horizontal("stored_predecessor", end - next_length))
        .otherwise(pl.max_horizontal("stored_predecessor", end - HOUR))
    )
    starts = ends.select("symbol", "end_time", assumed_start=start)
    return (
        bars.join(starts, on=["symbol", "end_time"], how="left", maintain_order="left")
        .with_columns(pl.col("start_time").fill_null(pl.col("assumed_start")))
        .drop("assumed_start")
    )
