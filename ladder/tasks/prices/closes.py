"""The closes of an underlying: when they fall, and the price that its bars give for each."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from ladder.catalog.underlyings import Underlying
from ladder.store.tables import DATE, TIME
from ladder.support.arrays import Ints
from ladder.tasks.prices.bars import HOUR, MINUTE

AT_THE_CLOSE = MINUTE  # a price this near is the close's own
USUAL_DAYS = 7
_SCHEDULE = {"date": DATE, "close_at": TIME, "trades": pl.Boolean(), "has_ladder": pl.Boolean()}


def daily_schedule(underlying: Underlying, dates: Sequence[date]) -> pl.DataFrame:
    """A row for every date, whether or not it `trades` and `has_ladder`."""
    rows = [(day, underlying.close_on(day), underlying.trades_on(day), underlying.has_ladder(day)) for day in dates]
    return pl.DataFrame(rows, _SCHEDULE, orient="row")


def hourly_schedules(underlying: Underlying, dates: Sequence[date]) -> list[pl.DataFrame]:
    """As `daily_schedule`, for each other hour. None closes after an early close, or where the clocks skip it."""
    daily = daily_schedule(underlying, dates)
    is_half_day = pl.col("close_at").dt.convert_time_zone(underlying.timezone).dt.time() != underlying.close
    schedules = []
    for hour in underlying.hourly_closes:
        on_the_clock = pl.col("date").dt.combine(hour, time_unit="us")
        moment = on_the_clock.dt.replace_time_zone(underlying.timezone, ambiguous="earliest", non_existent="null")
        moment = moment.dt.convert_time_zone("UTC")
        happens = (moment.is_not_null() & ~(is_half_day & (moment >= pl.col("close_at")))).fill_null(False)
        schedules.append(
            daily.with_columns(pl.col("trades", "has_ladder") & happens, close_at=moment.fill_null(pl.col("close_at")))
        )
    return schedules


def closes_on(underlying: Underlying, day: date) -> list[datetime]:
    """Every moment of a date at which a ladder may close, the daily close first."""
    whole = pl.concat([daily_schedule(underlying, [day]), *hourly_schedules(underlying, [day])])
    return whole.filter("has_ladder")["close_at"].to_list()


def daily_outcomes(bars: pl.DataFrame, reads: Ints, closes: Ints) -> pl.DataFrame:
    """The price at each close. An earlier one will do only where the bars never end at the close, as oil's 14:30."""
    found = _nearest(bars, closes, np.maximum(closes - HOUR, reads + 1), closes)
    exact = found.filter("is_exact").group_by("place").agg(pl.min("known_at"))
    exact_known = np.full(len(closes), np.inf)
    exact_known[exact["place"]] = exact["known_at"].to_physical()
    week = USUAL_DAYS * timedelta(days=1) // timedelta(microseconds=1)
    first_of_week = np.searchsorted(closes, closes - week)
    early = (
        found.with_row_index().filter(~pl.col("is_exact")).select("index", "place", pl.col("known_at").to_physical())
    )
    cut_short = [index for index, place, at in early.rows() if (exact_known[first_of_week[place] : place] <= at).any()]
    return found.with_row_index().filter(~pl.col("index").is_in(cut_short)).with_columns(is_exact=True).drop("index")


def hourly_outcomes(bars: pl.DataFrame, reads: Ints, closes: Ints) -> pl.DataFrame:
    """The price at each close, or else the first after it, which is only learned from."""
    return _nearest(bars, closes, np.maximum(closes - AT_THE_CLOSE, reads + 1), closes + HOUR - AT_THE_CLOSE)


def _nearest(bars: pl.DataFrame, closes: Ints, first: Ints, last: Ints) -> pl.DataFrame:
    """`place`, `value`, `end`, `is_exact` and `known_at` of each version of the bar that ends nearest to a close."""
    end, known = (bars[name].to_physical().to_numpy() for name in ("end_time", "available_at"))
    within = pl.int_ranges(pl.Series(np.searchsorted(end, first)), pl.Series(np.searchsorted(end, last, side="right")))
    candidates = pl.DataFrame({"close_at": closes}).with_row_index("place").with_columns(bar=within)
    candidates = candidates.explode("bar").drop_nulls()
    found = candidates["bar"].to_numpy()
    distance = (pl.col("end") - pl.col("close_at")).abs()
    versions = candidates.with_columns(
        end=end[found],
        value=bars["close"].gather(found),
        stored_at=known[found],
        known_at=pl.max_horizontal("close_at", pl.Series(known[found])),
    ).sort("place", "known_at", -distance, "stored_at", "bar")
    return (
        versions.filter(distance == distance.cum_min().over("place"))
        .unique(["place", "known_at"], keep="last", maintain_order=True)
        .select("place", "value", "end", pl.col("known_at").cast(TIME), is_exact=distance <= AT_THE_CLOSE)
    )
