"""What the METARs known at a read say about the day so far.

A low is handled as the high of the negated temperatures, so every value here is in °F times `sign`.
"""

from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl

from ladder.calibration.same_day.traces import HOURS
from ladder.store.tables import READINGS
from ladder.store.view import View
from ladder.support.arrays import Floats

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
GROUP_HOURS = timedelta(hours=6)
TREND_WITHIN = timedelta(minutes=130)
SPIKE, SPIKE_WITHIN = 6.0, timedelta(minutes=35)  # °F above the readings on both sides
HOURLY_SPIKE = 14.0
STORM_FALL = 2.0  # a storm cools faster than anything warms, so the newest reading may fall this many times as far
HALF_CELSIUS = 0.9
CONTRADICTION = 1.5  # °F between a report's whole °C and its tenths, which rounding cannot explain
# How far a sound 6- or 24-hour group can lie beyond hourly readings. Of 50,000 real ones, 25 do, nearly all wrong.
GROUP_EXCESS, GROUP_EXCESS_PER_MISSING_HOUR = 5.5, 4.0
STORM_CLOUDS = r"CB\b|TCU\b|LTG| [-+]?(VC)?TS(RA|GR| )"
NEAR_THE_HOUR = 0.35
NEAR_MIDNIGHT = timedelta(minutes=20)
NEAR_THE_PEAK = 1.5  # °F

_remarks = pl.col("raw").str.extract(r"\bRMK( .*)").fill_null(pl.col("raw")) + " "
_time, _reading = pl.col("time"), pl.col("reading")
_since_start = _time - pl.col("day_start")


def _group(pattern: str) -> pl.Expr:
    """A remark's sign digit and tenths of °C, in °F."""
    digits = pl.col("remarks").str.extract(pattern).cast(pl.Int32)
    return (digits % 1000) * (1 - 2 * (digits // 1000)) * 0.18 + 32


def readings_of(view: View, cases: pl.DataFrame) -> pl.DataFrame:
    """Every version of the readings in the days of some `cases` (`case`, `station`, `degree`, `day_start`, `read_at`).

    The last minutes of the eve are among them, since they show how the day began.
    """
    span = cases.select(pl.min("day_start") - NEAR_MIDNIGHT, pl.max("read_at")).row(0)
    rows, days = view.versions(READINGS, cases, *span).sort("time", "available_at"), cases.sort("day_start")
    join = partial(rows.join_asof, days, left_on="time", right_on="day_start", by="station", check_sortedness=False)
    of_the_eve = join(strategy="forward", tolerance=NEAR_MIDNIGHT).filter(_since_start < timedelta())
    return (
        pl.concat([of_the_eve, join().filter(_since_start < DAY)])
        .sort("case", maintain_order=True)
        .with_columns(fahrenheit=pl.when(pl.col("degree") == 1).then("value").otherwise(pl.col("value") * 1.8 + 32))
    )


def known(readings: pl.DataFrame, later: timedelta = timedelta()) -> pl.DataFrame:
    """The newest version of each, at its case's read or some time later."""
    is_replaced = (pl.col("case") == pl.col("case").shift(-1)) & (_time == _time.shift(-1))
    return readings.filter(pl.col("available_at") <= pl.col("read_at") + later).filter(~is_replaced.fill_null(False))


def on_the_hour(readings: pl.DataFrame, values: pl.Expr, cases: int) -> Floats:
    """Shaped (cases, hours): the last reading near each hour of the climate day."""
    hour = _since_start.dt.total_minutes() / 60
    near = readings.filter((hour - hour.round()).abs() < NEAR_THE_HOUR)
    case, column, value = near.select("case", hour.round().cast(pl.Int64), values).get_columns()
    hours = np.full((cases, len(HOURS)), np.nan)
    hours[case.to_numpy(), column.to_numpy()] = value.to_numpy()
    return hours


def believed(readings: pl.DataFrame, sign: int) -> pl.DataFrame:
    """Each report's `reading`, its `slack` from rounding, and any extreme `group`, without what is plainly wrong."""
    value, tenths = pl.col("fahrenheit"), pl.col("tenths")
    readings = readings.with_columns(remarks=_remarks).with_columns(
        tenths=_group(r"\bT([01]\d{3})(?:[01]\d{3})? "),
        body=pl.col("raw").str.extract(r" (M?\d\d)/(?:M?\d\d)? ").str.replace("M", "-").cast(pl.Int32) * 1.8 + 32,
        # A window that began before midnight cannot be given to this day.
        six_hourly=sign * pl.when(_since_start >= GROUP_HOURS).then(_group(rf" {1 if sign > 0 else 2}([01]\d{{3}}) ")),
        whole_day=sign
        * pl.when(_since_start > DAY - SPIKE_WITHIN).then(
            _group(r" 4([01]\d{3})[01]\d{3} " if sign > 0 else r" 4[01]\d{3}([01]\d{3}) ")
        ),
    )
    celsius = (value - 32) / 1.8
    # The five-minute feed is in whole °C, padded to look like tenths: 21 °C may be 69 °F or 70.
    is_coarse = pl.col("raw").str.contains("MADISHF").fill_null(False) | (
        tenths.is_null() & ((celsius - celsius.round()).abs() < 0.02)
    )
    readings = readings.with_columns(
        stated=pl.when(pl.col("degree") == 1).then(pl.coalesce(tenths, value)).otherwise(value)
    ).drop("remarks")
    readings = readings.with_columns(body_is_right=_body_is_right()).with_columns(
        reading=sign * pl.when("body_is_right").then("body").otherwise("stated"),
        slack=((pl.col("degree") == 1) & (is_coarse | pl.col("body_is_right"))) * HALF_CELSIUS,
    )
    return _with_sound_groups(readings.filter(~_is_spike(sign)))


def _neighbour(values: pl.Expr, offset: int) -> pl.Expr:
    """The value some reports before, or after if negative, on the same day."""
    return pl.when(pl.col("case") == pl.col("case").shift(offset)).then(values.shift(offset))


def _body_is_right() -> pl.Expr:
    """Where a report's whole °C contradict its tenths, the one nearer to more of its neighbours is right."""
    body, stated = pl.col("body"), pl.col("stated")
    contradicts = (body - stated).abs() > CONTRADICTION
    neighbours = (_neighbour(pl.when(~contradicts.fill_null(False)).then(stated), offset) for offset in (-2, -1, 1, 2))
    votes = pl.sum_horizontal((stated - each).abs() - (body - each).abs() for each in neighbours)
    return (contradicts & (votes > 0)).fill_null(False)


def _is_spike(sign: int) -> pl.Expr:
    """Far above the reading before, and above the one after too, if there is one yet."""

    def stands_above(offset: int, times: float = 1.0) -> pl.Expr:
        apart, rise = (_time - _neighbour(_time, offset)).abs(), _reading - _reading.shift(offset)
        return (
            pl.when(apart <= SPIKE_WITHIN)
            .then(rise >= times * SPIKE)
            .when(apart <= 2 * SPIKE_WITHIN)
            .then(rise >= times * HOURLY_SPIKE)
        )

    is_newest = _neighbour(_time, -1).is_null()
    alone = stands_above(1, times=1.0 if sign > 0 else STORM_FALL)
    return pl.when(is_newest).then(alone).otherwise(stands_above(1) & stands_above(-1)).fill_null(False)


def _with_sound_groups(readings: pl.DataFrame) -> pl.DataFrame:
    """A group is dropped if it lies far beyond the readings of its own hours. Gaps among them widen the limit."""
    gap = _time - _neighbour(_time, 1).fill_null(pl.col("day_start"))
    readings = readings.with_columns(missing_hours=(gap.dt.total_minutes() / 60 - 1).clip(0))

    def sound(group: str, hours: timedelta) -> pl.Expr:
        # Cases are set far apart on one axis, so that a window holds one case only.
        axis = pl.col("case").cast(pl.Int64) * (3 * DAY).total_seconds() + _since_start.dt.total_seconds()
        window = f"{(hours + SPIKE_WITHIN).total_seconds():.0f}i"
        top, missing = (
            each.rolling_max_by(axis.cast(pl.Int64), window) for each in (_reading, pl.col("missing_hours"))
        )
        return pl.when(pl.col(group) - top <= GROUP_EXCESS + GROUP_EXCESS_PER_MISSING_HOUR * missing).then(group)

    return readings.with_columns(group=pl.coalesce(sound("whole_day", DAY), sound("six_hourly", GROUP_HOURS)))


def summarised(readings: pl.DataFrame) -> pl.DataFrame:
    """For each case that has a `believed` reading:

    `floor`: what the extreme has certainly reached. `peak`: the top reading not yet covered by a 6-hour group, with
    how many such readings are `near_peak`. `midnight`: the temperature at the day's start, between two readings.
    `latest`, `trend` (over two hours), `hour` of the day, and the newest report's `age`
    and whether it `is_stormy`.
    """
    next_group = pl.when(pl.col("group").is_not_null()).then(_time).backward_fill().over("case")
    fall = _reading.shift() - _reading
    at_midnight = pl.when(fall < HOURLY_SPIKE).then(_reading + fall * (_since_start / _time.diff()))
    return (
        readings.with_columns(midnight=pl.when(_neighbour(_since_start, 1) < timedelta()).then(at_midnight))
        .filter(_since_start >= timedelta())
        .with_columns(
            reached=pl.max_horizontal(_reading - pl.col("slack"), "group"),
            uncovered=pl.when(~(next_group - _time < GROUP_HOURS).fill_null(False)).then(_reading),
            recent=pl.when(_time >= _time.last().over("case") - TREND_WITHIN).then(_reading),
        )
        .with_columns(is_near_peak=pl.col("uncovered") > pl.max("uncovered").over("case") - NEAR_THE_PEAK)
        .group_by("case", maintain_order=True)
        .agg(
            floor=pl.max("reached"),
            peak=pl.max("uncovered"),
            near_peak=pl.sum("is_near_peak"),
            midnight=pl.first("midnight"),
            latest=_reading.last(),
            is_stormy=pl.col("raw").last().str.contains(STORM_CLOUDS).fill_null(False),
            trend=_reading.last() - pl.col("recent").drop_nulls().first(),
            hour=(_time.last() - pl.first("day_start")).dt.total_minutes() / 60,
            age=pl.first("read_at") - _time.last(),
        )
    )
