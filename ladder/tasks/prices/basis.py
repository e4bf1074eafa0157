"""The basis: log(what Kalshi settles on / our bar's close). Futures differ from spot, and one contract from the next.

It is the underlying's `mean`, plus a slow drift and each day's noise. A Kalman filter (Kalman 1960) follows the drift
through earlier settlements and earlier reads' quotes, so an entry owes nothing to today's.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, LogOf, Normal, Stretched, StudentT
from ladder.catalog.underlyings import Basis
from ladder.entries.entry import Forecaster
from ladder.entries.forecast import Forecast
from ladder.market.books import IS_BROKEN, IS_TWO_SIDED, OLDEST_QUOTE, buckets
from ladder.market.market import Market
from ladder.market.rungs import contains
from ladder.support.arrays import Bools, Floats, Ints
from ladder.tasks.prices.bars import HOUR
from ladder.tasks.prices.panel import PricePanel
from ladder.trading.policy import Reason

# Set by judgement, not fitted.
MEMORY = timedelta(days=21)
PERSISTENCE = 0.98  # of the drift, from one day to the next
QUOTE_ERROR = 0.3  # of the market's median about the true price, in SDs of the move that is still to come
FAR_FROM_MARKET = 2.0  # quote errors
FRESH_PRICE = HOUR / 6
UNIFORM_VARIANCE = 1 / 12  # of a value anywhere in a bucket of width 1


@dataclass(frozen=True)
class BasisEstimate:
    mean: Floats
    sd: Floats
    is_contradicted: Bools  # by today's quotes


class PriceForecaster(Forecaster):
    panel: PricePanel

    def as_settled(self, rows: Ints, forecast: Forecast) -> Forecast:
        basis = estimate_basis(self.panel, self.market, rows)
        is_old = self.panel.reads[rows] - self.panel.last_bar_end[rows] > FRESH_PRICE
        return (
            replace(forecast, settlement=_moved_and_widened(forecast.distribution, basis))
            .cautioning(Reason.OLD_PRICE, is_old)
            .cautioning(Reason.FAR_FROM_MARKET, basis.is_contradicted)
        )


def _moved_and_widened(close: Distribution, basis: BasisEstimate) -> Distribution:
    if isinstance(close, LogOf) and isinstance(log := close.base, Normal | StudentT):
        return LogOf(replace(log, location=log.location + basis.mean, scale=np.hypot(log.scale, basis.sd)))
    # A researcher's own entry may have any shape. Its spread is read off the quantiles that are one SD from a mean.
    low, median, high = close.quantiles(0.1587, 0.5, 0.8413).T
    widening = np.hypot(1, basis.sd * median / ((high - low) / 2))
    return Stretched(close, median, median * np.exp(basis.mean), widening)


def estimate_basis(panel: PricePanel, market: Market, rows: Ints) -> BasisEstimate:
    past = panel.with_past(rows, MEMORY)
    ladders, rungs = market.settled_ladders(past).filter("is_whole"), market.books(past).rungs
    quoted = _from_quotes(panel, ladders, rungs)
    measurements = pl.concat([_from_settlements(panel, ladders, rungs), quoted]).sort("at", "known_at")
    priors = [each.basis for each in panel.underlyings.values()]
    subjects = rows % panel.width
    mean = np.array([each.mean for each in priors])[subjects]
    variance = np.array([each.drift**2 + each.noise**2 for each in priors])[subjects]
    for (subject,), own in measurements.group_by(pl.col("row") % panel.width):
        measured_row, known_at = own["row"].to_numpy(), own["known_at"].to_numpy()
        terms = own.select("at", "value", "variance").to_numpy()
        for place in np.flatnonzero(subjects == subject):
            row = rows[place]
            is_recent = (row - MEMORY.days * panel.width <= measured_row) & (measured_row < row)
            known = terms[is_recent & (known_at <= panel.reads[row])]
            mean[place], variance[place] = _filtered(priors[subject], known, panel.closes[row])
    today, todays_variance = (
        panel.on_grid(quoted["row"].to_numpy(), quoted[name].to_numpy()).ravel()[rows] for name in ("value", "variance")
    )
    return BasisEstimate(mean, np.sqrt(variance), np.abs(today - mean) > FAR_FROM_MARKET * np.sqrt(todays_variance))


def _filtered(prior: Basis, measurements: Floats, close: int) -> tuple[float, float]:
    """The mean and variance of the basis at a close, from rows of time, value and variance."""
    drift, variance, previous = 0.0, prior.drift**2, None
    no_news_at_the_close = (close, prior.mean, np.inf)
    for at, value, error_variance in [*measurements.tolist(), no_news_at_the_close]:
        kept = PERSISTENCE ** ((at - (previous or at)) / (24 * HOUR))
        drift, variance, previous = kept * drift, kept**2 * variance + (1 - kept**2) * prior.drift**2, at
        gain = variance / (variance + error_variance + prior.noise**2) if variance else 0.0
        drift, variance = drift + gain * (value - prior.mean - drift), (1 - gain) * variance
    return prior.mean + drift, variance + prior.noise**2


def _measurements(table: pl.DataFrame) -> pl.DataFrame:
    columns = table.select("row", pl.col("known_at", "at").to_physical(), "value", "variance")
    return columns.filter((pl.col("value") + pl.col("variance")).is_finite())


def _from_settlements(panel: PricePanel, ladders: pl.DataFrame, rungs: pl.DataFrame) -> pl.DataFrame:
    """The settled value, or else the middle of the bucket that paid, against the bar as first known."""
    settled = ladders.drop_nulls("settled_at")
    first_bars = panel.truth_versions.unique("row", keep="first").select("row", bar="value", bar_at="known_at")
    paid = buckets(rungs, settled).join(settled, on="ladder").filter(contains("first_paid")).join(first_bars, on="row")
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
    """The market's median at a read, from the middles of its two-sided books, against the last bar then."""
    usable = ladders.filter(
        ~IS_BROKEN, ~pl.col("is_closed"), ~pl.col("lacks_quotes"), ~pl.col("is_thin"), pl.col("age") <= OLDEST_QUOTE
    )
    mid, thresholds = (pl.col("bid") + pl.col("ask")) / 2, pl.col("is_thresholds")
    chance = pl.coalesce(mid, "bid", 0.0)
    above, above_next = pl.col("above"), pl.col("above").shift(-1, fill_value=0.0).over("ladder")
    above_in_ranges = (chance.cum_sum(reverse=True) / chance.sum()).over("ladder")
    above_in_thresholds = mid.fill_null(1.0).cum_min().over("ladder")
    priced = rungs.filter(IS_TWO_SIDED | pl.col("ladder").is_in(usable.filter(~thresholds)["ladder"].implode()))
    middle = (
        buckets(priced, usable)
        .join(usable.select("ladder", "row"), on="ladder", maintain_order="left")
        .with_columns(above=pl.when(thresholds).then(above_in_thresholds).otherwise(above_in_ranges))
        .with_columns(share=(above - 0.5) / (above - above_next))
        .filter((above >= 0.5) & (above_next < 0.5))
    )
    row = middle["row"].to_numpy()
    median = pl.col("lower") + pl.col("share") * (pl.col("upper") - pl.col("lower"))
    return _measurements(
        middle.with_columns(
            known_at=panel.reads[row],
            at=panel.reads[row],
            value=(median / pl.Series(panel.last_price[row])).log(),
            variance=(QUOTE_ERROR * panel.copy_sd[row]) ** 2,
        )
    )
