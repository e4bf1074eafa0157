"""What the METARs known at a read say about the day so far.

A low is handled as the high of the negated temperatures, so every value here is in °F times `sign`.
"""

from datetime import timedelta

import polars as pl

from ladder.store.tables import READINGS
from ladder.store.view import View

DAY = timedelta(days=1)
GROUP_HOURS = timedelta(hours=6)
SPIKE, SPIKE_WITHIN = 6.0, timedelta(minutes=35)  # °F above the readings on both sides
HOURLY_SPIKE = 14.0
HALF_CELSIUS = 0.9

_remarks = pl.col("raw").str.extract(r"\bRMK( .*)").fill_null(pl.col("raw")) + " "


def _group(pattern: str) -> pl.Expr:
    """A remark's sign digit and tenths of °C, in °F."""
    digits = _remarks.str.extract(pattern).cast(pl.Int32)
    return (digits % 1000) * (1 - 2 * (digits // 1000)) * 0.18 + 32


def day_so_far(view: View, cases: pl.DataFrame, sign: int) -> pl.DataFrame:
    """For each of the `cases` (`case`, `station`, `degree`, `day_start`, `read_at`) that has a reading:

    `floor`: what the extreme has certainly reached. `peak`: the top reading not yet covered by a 6-hour group.
    `latest`, `trend` (over two hours), `hour` of the day, and `age` of the newest reading.
    """
    span = cases.select(pl.min("day_start"), pl.max("read_at")).row(0)
    readings = (
        view.versions(READINGS, cases, *span)
        .sort("time", "available_at")
        .join_asof(cases.sort("day_start"), left_on="time", right_on="day_start", by="station", check_sortedness=False)
        .filter(pl.col("time") < pl.col("day_start") + DAY, pl.col("available_at") <= pl.col("read_at"))
        .unique(["case", "time"], keep="last", maintain_order=True)
        .sort("case", "time")
    )
    value = pl.when(pl.col("degree") == 1).then("value").otherwise(pl.col("value") * 1.8 + 32)
    celsius = (value - 32) / 1.8
    tenths = _group(r"\bT([01]\d{3})(?:[01]\d{3})? ")
    # The five-minute feed is in whole °C, padded to look like tenths: 21 °C may be 69 °F or 70.
    is_coarse = (pl.col("degree") == 1) & (
        pl.col("raw").str.contains("MADISHF").fill_null(False)
        | (tenths.is_null() & ((celsius - celsius.round()).abs() < 0.02))
    )
    since_start = pl.col("time") - pl.col("day_start")
    six_hourly = _group(rf" {1 if sign > 0 else 2}([01]\d{{3}}) ")
    whole_day = _group(r" 4([01]\d{3})[01]\d{3} " if sign > 0 else r" 4[01]\d{3}([01]\d{3}) ")
    readings = readings.with_columns(
        reading=sign * pl.when(pl.col("degree") == 1).then(pl.coalesce(tenths, value)).otherwise(value),
        slack=is_coarse * HALF_CELSIUS,
        # A window that began before midnight cannot be given to this day.
        group=sign
        * pl.coalesce(
            pl.when(since_start > DAY - SPIKE_WITHIN).then(whole_day),
            pl.when(since_start >= GROUP_HOURS).then(six_hourly),
        ),
    )
    return _summarised(readings.filter(~_is_spike()))


def _is_spike() -> pl.Expr:
    """Far above the reading before, and above the one after too, if there is one yet."""

    def stands_above(offset: int) -> pl.Expr:
        apart = pl.when(pl.col("case") == pl.col("case").shift(offset)).then(
            (pl.col("time") - pl.col("time").shift(offset)).abs()
        )
        rise = pl.col("reading") - pl.col("reading").shift(offset)
        return (
            pl.when(apart <= SPIKE_WITHIN)
            .then(rise >= SPIKE)
            .when(apart <= 2 * SPIKE_WITHIN)
            .then(rise >= HOURLY_SPIKE)
        )

    is_newest = pl.col("case").ne_missing(pl.col("case").shift(-1))
    return (stands_above(1) & (is_newest | stands_above(-1))).fill_null(False)


def _summarised(readings: pl.DataFrame) -> pl.DataFrame:
    time, reading = pl.col("time"), pl.col("reading")
    next_group = pl.when(pl.col("group").is_not_null()).then(time).backward_fill().over("case")
    return (
        readings.with_columns(covered=(next_group - time < GROUP_HOURS).fill_null(False))
        .group_by("case", maintain_order=True)
        .agg(
            floor=pl.max_horizontal(reading - pl.col("slack"), "group").max(),
            peak=reading.filter(~pl.col("covered")).max(),
            latest=reading.last(),
            trend=reading.last() - reading.filter(time >= time.last() - timedelta(minutes=130)).first(),
            hour=(time - pl.col("day_start")).last().dt.total_minutes() / 60,
            age=(pl.col("read_at") - time).last(),
        )
    )
