"""The day so far as a trader is shown it, in each station's own unit."""

import numpy as np
import polars as pl

from ladder.calibration.same_day.traces import HOURS
from ladder.support.arrays import Ints
from ladder.tasks.display import HOURLY, PROGRESS
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.readings import HOUR, believed, known, readings_of
from ladder.tasks.weather.so_far import reading_cases, traces_at_the_reads
from ladder.tasks.weather.traces import HOUR_COLUMNS

TREND_WITHIN = HOUR * 7 / 6
STEADY = 0.8  # °F


def _in_own_unit(signed_fahrenheit: pl.Expr, sign: int) -> pl.Expr:
    value = sign * signed_fahrenheit
    return pl.when(pl.col("degree") == 1).then(value).otherwise((value - 32) / 1.8)


def _readings(panel: WeatherPanel, rows: Ints) -> pl.DataFrame:
    readings = believed(known(readings_of(panel.view, reading_cases(panel, rows))), panel.sign)
    return readings.filter(pl.col("time") >= pl.col("day_start")).rename({"case": "place"})


def progress(panel: WeatherPanel, rows: Ints) -> pl.DataFrame:
    """A reading in whole °C stands for a range in °F, which runs from a value to its `_or`."""
    if not panel.underway(rows).any():
        return pl.DataFrame(schema=PROGRESS)
    time, reading, slack = pl.col("time"), pl.col("reading"), pl.col("slack")
    reached, may_have_reached = (pl.max_horizontal(each, "group") for each in (reading - slack, reading + slack))
    change = panel.sign * (reading.last() - reading.filter(time >= time.last() - TREND_WITHIN).first())
    usual_minute = time.dt.minute().mode().max()
    found = (
        _readings(panel, rows)
        .group_by("place", maintain_order=True)
        .agg(
            pl.first("degree", "day_start"),
            so_far=reached.max(),
            so_far_or=may_have_reached.max(),
            so_far_time=time.get(reached.arg_max()),
            is_from_a_group=(pl.col("group") > reading + STEADY).get(reached.arg_max()).fill_null(False),
            latest_reading=reading.last(),
            latest_from=(reading - panel.sign * slack).last(),
            latest_or=(reading + panel.sign * slack).last(),
            latest_reading_time=time.last(),
            trend=pl.when(change > STEADY).then(pl.lit("rising")).when(change < -STEADY).then(pl.lit("falling")),
            on_the_minute=time.last().dt.truncate("1h") + pl.duration(minutes=usual_minute),
            is_hourly=(time.diff().median() > HOUR / 2).fill_null(True),
        )
    )
    due = pl.col("on_the_minute")
    whole = ("so_far", "so_far_or", "latest_from", "latest_or")
    return (
        found.with_columns(
            *((_in_own_unit(pl.col(name), panel.sign) + 0.5).floor().alias(name) for name in whole),
            latest_reading=_in_own_unit(pl.col("latest_reading"), panel.sign).round(1),
            next_report=pl.when("is_hourly").then(
                pl.when(due > pl.col("latest_reading_time")).then(due).otherwise(due + HOUR)
            ),
        )
        .select(*PROGRESS)
        .cast(pl.Schema(PROGRESS))
    )


def hours(panel: WeatherPanel, rows: Ints) -> pl.DataFrame:
    """The readings, which have no `name`, and each model's trace."""
    starts = pl.DataFrame({"place": np.arange(len(rows)), "day_start": panel.day_starts(rows)})
    value = _in_own_unit(pl.col("reading"), panel.sign)
    parts = [pl.DataFrame(schema=HOURLY), _readings(panel, rows).select("place", "time", value=value)]
    if panel.trace_series.height:
        traces = traces_at_the_reads(panel, rows).sort("available_at").unique(["place", "model"], keep="last")
        points = traces.unpivot(HOUR_COLUMNS, index=["place", "model"]).drop_nans("value").join(starts, on="place")
        hour = pl.col("variable").replace_strict(HOUR_COLUMNS, HOURS)
        parts.append(points.select("place", "value", name="model", time=pl.col("day_start") + pl.duration(hours=hour)))
    return pl.concat(parts, how="diagonal_relaxed").sort("place", "name", "time")
