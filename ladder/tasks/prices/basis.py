"""The basis: log(what Kalshi settles on / our bar's close). Futures differ from spot, and one contract from the next.

It is the underlying's `mean`, plus a slow drift and each close's noise. A Kalman filter (Kalman 1960) follows the drift
through earlier settlements and earlier reads' quotes, so an entry owes nothing to those of its own case.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.catalog.underlyings import Basis
from ladder.market.books import IS_BROKEN, OLDEST_QUOTE, buckets, median_buckets
from ladder.market.market import Market
from ladder.market.rungs import contains
from ladder.support.arrays import Floats, Ints, ratio
from ladder.tasks.prices.bars import HOUR
from ladder.tasks.prices.panel import PricePanel

# Set by judgement, not fitted.
MEMORY = timedelta(days=21)
PERSISTENCE = 0.98  # of the drift, from one day to the next
QUOTE_ERROR = 0.3  # of the market's median about the true price, in SDs of the move that is still to come
# A ladder that paid further from the bars than both of these is of another thing, or in other units.
LEAST_FAULTY_GAP, FAULTY_GAP_SDS = 0.05, 4.0
UNIFORM_VARIANCE = 1 / 12  # of a value anywhere in a bucket of width 1


class BasisEstimate(NamedTuple):
    mean: Floats
    sd: Floats


def plausible_settlements(panel: PricePanel) -> pl.DataFrame:
    """For each `row` with a bar at its close: from what to what it can have settled, and when that was known."""
    first = panel.truth_versions.unique("row", keep="first")
    priors = [each.basis for each in panel.underlyings.values()]
    gaps = np.array([max(LEAST_FAULTY_GAP, FAULTY_GAP_SDS * np.hypot(each.drift, each.noise)) for each in priors])
    which = panel.underlying_of[first["row"]]
    expected = first["value"] * np.exp([each.mean for each in priors])[which]
    return first.select(
        "row",
        plausible_from=expected * np.exp(-gaps[which]),
        plausible_to=expected * np.exp(gaps[which]),
        plausible_at="known_at",
    )


def estimate_basis(panel: PricePanel, market: Market, rows: Ints) -> BasisEstimate:
    past = panel.with_past(rows, MEMORY)
    ladders, rungs = market.settled_ladders(past).filter("is_whole"), market.books(past).rungs
    measurements = pl.concat([_from_settlements(panel, ladders, rungs), _from_quotes(panel, ladders, rungs)])
    measurements = measurements.sort("at", "known_at")
    mean, variance = np.zeros((2, panel.cases.height))
    for own, key in panel.by_underlying(rows):
        is_own = panel.cases["subject"].gather(measurements["row"]) == key
        mean[own], variance[own] = _filtered(panel, own, panel.underlyings[key].basis, measurements.filter(is_own))
    return BasisEstimate(mean[rows], np.sqrt(variance[rows]))


def _filtered(panel: PricePanel, rows: Ints, prior: Basis, measurements: pl.DataFrame) -> tuple[Floats, Floats]:
    """The mean and variance of the basis at some closes of one underlying. Each case has a filter of its own."""
    drift, variance = np.zeros(len(rows)), np.full(len(rows), prior.drift**2)
    previous, reads = np.zeros(len(rows)), panel.reads[rows]

    def let_time_pass(places: Ints, until: Ints) -> None:
        kept = PERSISTENCE ** ((until - previous[places]) / (24 * HOUR))
        drift[places], previous[places] = kept * drift[places], until
        variance[places] = kept**2 * variance[places] + (1 - kept**2) * prior.drift**2

    for row, known_at, at, value, error_variance in measurements.iter_rows() if prior.drift else ():
        later = np.arange(*np.searchsorted(rows, [row, row + MEMORY.days * panel.width], side="right"))
        places = later[known_at <= reads[later]]
        let_time_pass(places, at)
        gain = variance[places] / (variance[places] + error_variance + prior.noise**2)
        drift[places] += gain * (value - prior.mean - drift[places])
        variance[places] *= 1 - gain
    let_time_pass(np.arange(len(rows)), panel.closes[rows])
    return prior.mean + drift, variance + prior.noise**2


def _measurements(table: pl.DataFrame) -> pl.DataFrame:
    columns = table.select("row", pl.col("known_at", "at").to_physical(), "value", "variance")
    return columns.filter((pl.col("value") + pl.col("variance")).is_finite())


def _from_settlements(panel: PricePanel, ladders: pl.DataFrame, rungs: pl.DataFrame) -> pl.DataFrame:
    """The settled value, or else the middle of the bucket that paid, against the bar as first known."""
    settled = ladders.drop_nulls("settled_at").filter(~pl.col("was_implausible"))
    first_bars = panel.truth_versions.filter("is_exact").unique("row", keep="first")
    paid = buckets(rungs, settled).join(settled, on="ladder").filter(contains("first_paid"))
    paid = paid.join(first_bars.select("row", bar="value", bar_at="known_at"), on="row")
    middle, width = (pl.col("lower") + pl.col("upper")) / 2, pl.col("upper") - pl.col("lower")
    return _measurements(
        paid.with_columns(
            at=panel.closes[paid["row"]],
            known_at=pl.max_horizontal("settled_at", "bar_at"),
            value=(pl.coalesce("first_value", middle) / pl.col("bar")).log(),
            variance=pl.when(pl.col("first_value").is_null())
            .then((width / middle) ** 2 * UNIFORM_VARIANCE)
            .otherwise(0),
        )
    )


def _from_quotes(panel: PricePanel, ladders: pl.DataFrame, rungs: pl.DataFrame) -> pl.DataFrame:
    """The market's median at a read against the newest price then, which may be older or newer than the quotes."""
    usable = ladders.filter(
        ~IS_BROKEN, ~pl.col("is_closed"), ~pl.col("lacks_quotes"), ~pl.col("is_thin"), pl.col("age") <= OLDEST_QUOTE
    )
    middle = median_buckets(rungs, usable)
    row = middle["row"].to_numpy()
    quoted_at = panel.reads[row] - middle["age"].to_physical().to_numpy()
    share_unseen = ratio(
        np.abs(panel.usual_variance(row, panel.newest.time[row], quoted_at)), panel.variance_left(row), 0
    )
    share_below_median = (pl.col("above") - 0.5) / (pl.col("above") - pl.col("above_next"))
    median = pl.col("lower") + share_below_median * (pl.col("upper") - pl.col("lower"))
    return _measurements(
        middle.with_columns(
            known_at=panel.reads[row],
            at=panel.reads[row],
            value=(median / pl.Series(panel.last_price[row])).log(),
            variance=(QUOTE_ERROR**2 + share_unseen) * panel.copy_sd[row] ** 2,
        )
    )
