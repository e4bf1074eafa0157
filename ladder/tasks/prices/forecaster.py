"""From a forecast of our bars' close to one of what Kalshi pays on, and to one that has seen what the market has."""

from dataclasses import replace

import numpy as np
import polars as pl
import scipy

from ladder.calibration.distributions import Distribution, LogOf, Normal, Stretched, StudentT
from ladder.entries.entry import CaughtUp, Forecaster
from ladder.entries.forecast import Forecast
from ladder.market.books import HAS_PRICES, median_buckets
from ladder.market.market import Market
from ladder.support.arrays import Bools, Floats, Ints, ratio, zero_filled
from ladder.tasks.prices.bars import MINUTE
from ladder.tasks.prices.basis import BasisEstimate, estimate_basis
from ladder.tasks.prices.panel import PricePanel
from ladder.trading.policy import Reason

# Set by judgement, not fitted.
AS_FRESH = 2 * MINUTE  # as the quotes
LARGEST_UNSEEN_MOVE = 4.0  # in SDs of all that the market may know and we do not
LARGEST_DISAGREEMENT = 0.6  # beyond that, in SDs of the move that is still to come
ROLLS_FROM = 0.001  # an underlying whose basis drifts by more than this can be plainly off through no fault of a book
FAULTY_PRICE = 0.03  # in log price. A fresh price this far from the market's is of another thing
# How far off a fresh price a book is when doubt of it begins, and is greatest, in scales. Of some 1,000 real books at
# half an hour or more from their close, none was over 1.5 off. The price may be at fault as well as the book.
PLAINLY_WRONG, MOST_DOUBT = (1.5, 2.5), 0.5
OUTRUN_SHARE = 0.2  # of the variance that was still to come when the quotes were taken
MOST_UNSEEN = 0.995
LEAST_TAIL = 0.005  # half a tick
ONE_SD = (0.1587, 0.5, 0.8413)  # the quantiles of a mean, and of one SD from it


class PriceForecaster(Forecaster):
    panel: PricePanel

    def __init__(self, panel: PricePanel, market: Market) -> None:
        super().__init__(panel, market)
        self._basis = np.full((2, panel.cases.height), np.nan)

    def basis(self, rows: Ints) -> BasisEstimate:
        if len(new := rows[np.isnan(self._basis[0, rows])]):
            self._basis[:, new] = estimate_basis(self.panel, self.market, new)
        return BasisEstimate(*self._basis[:, rows])

    def as_settled(self, rows: Ints, forecast: Forecast) -> Forecast:
        return replace(forecast, settlement=_moved_and_widened(forecast.distribution, self.basis(rows)))

    def has_outrun_quotes(self, rows: Ints) -> Bools:
        oldest, _ = self._quote_times(rows)
        price_time, usual_variance = self.panel.newest.time[rows], self.panel.usual_variance
        share = ratio(usual_variance(rows, oldest, price_time), usual_variance(rows, oldest, self.panel.closes[rows]))
        return (price_time > oldest + AS_FRESH) & (share > OUTRUN_SHARE)

    def caught_up(self, rows: Ints, forecast: Forecast) -> CaughtUp:
        """The market has seen the move since our price, and knows the basis. So it is believed about both:

            centre = ours + clip(the market's - ours, ± 4 x SD of the unseen move and the basis)

        and the unseen move leaves the spread. What is left to disagree on is the shape, and a centre further off.
        That may be news or a roll, and bars orders. Only against a fresh price that cannot roll is it the book's fault.
        """
        assert isinstance(forecast.distribution, LogOf)
        model, panel, basis = forecast.distribution.base, self.panel, self.basis(rows)
        assert isinstance(model, StudentT)
        (_, quoted_at), price_time = self._quote_times(rows), panel.newest.time[rows]
        unseen_share = zero_filled(ratio(panel.usual_variance(rows, price_time, quoted_at), panel.variance_left(rows)))
        unseen_share = unseen_share.clip(0, MOST_UNSEEN)
        priors = [each.basis for each in panel.underlyings.values()]
        drift, noise = np.array([(each.drift, each.noise) for each in priors])[panel.underlying_of[rows]].T
        to_come = np.hypot(model.scale * np.sqrt(1 - unseen_share), noise)
        reach = LARGEST_UNSEEN_MOVE * np.hypot(model.scale * np.sqrt(unseen_share), basis.sd)

        ours = model.location + basis.mean
        market_centre, market_scale = self._market_shape(rows, to_come, model.freedom)
        gap = market_centre - ours
        has_centre = np.isfinite(gap)
        centre = ours + zero_filled(gap).clip(-reach, reach)
        scale = np.where(has_centre, to_come, np.hypot(model.scale, basis.sd))
        is_trusted = (price_time >= quoted_at - AS_FRESH) & (drift <= ROLLS_FROM)
        is_far = np.abs(gap) > reach + LARGEST_DISAGREEMENT * to_come + np.where(is_trusted, FAULTY_PRICE, 0)
        scales_off = zero_filled((np.abs(gap) - reach) / np.fmax(to_come, market_scale))
        doubt = np.interp(scales_off, PLAINLY_WRONG, (0, MOST_DOUBT)) * (is_trusted & ~is_far)
        return CaughtUp(
            replace(forecast, settlement=LogOf(StudentT(centre, scale, model.freedom)))
            .cautioning(Reason.FAR_FROM_MARKET, is_far)
            .cautioning(Reason.OUTRUN_QUOTES, self.has_outrun_quotes(rows))
            .noting("the book is far off the live price: check that price before you trade", doubt > 0),
            doubt,
        )

    def _quote_times(self, rows: Ints) -> Floats:
        """The oldest and the newest of each case's main ladder, or NaN."""
        books, time = self.market.books(rows), pl.col("quote_time").to_physical()
        spans = books.rungs.join(books.main_ladders, on="ladder", how="semi").drop_nulls("quote_time")
        spans = spans.group_by("place").agg(oldest=time.min(), newest=time.max())
        times = np.full((2, len(rows)), np.nan)
        times[:, spans["place"]] = spans["oldest", "newest"].to_numpy().T
        return times

    def _market_shape(self, rows: Ints, scale: Floats, freedom: float) -> Floats:
        """From the two strikes around the market's median: where our own shape must lie to agree with it, and the
        market's own scale.
        """
        books = self.market.books(rows)
        middle = median_buckets(books.rungs, books.main_ladders.filter(HAS_PRICES))
        places, strikes = middle["place"].to_numpy(), middle["lower", "upper"].to_numpy()
        above = middle["above", "above_next"].to_numpy().clip(LEAST_TAIL, 1 - LEAST_TAIL)
        is_strike = np.isfinite(strikes) & (strikes > 0)
        log_strikes, scales_above = np.log(np.where(is_strike, strikes, np.nan)), scipy.special.stdtrit(freedom, above)
        centres = zero_filled(log_strikes + scale[places, None] * scales_above)
        weights = is_strike * above * (1 - above)  # a price near 0 or 1 says little
        shape = np.full((2, len(rows)), np.nan)
        shape[0, places] = ratio((weights * centres).sum(axis=1), weights.sum(axis=1))
        shape[1, places] = ratio(np.diff(log_strikes)[:, 0], -np.diff(scales_above)[:, 0])
        return shape


def _moved_and_widened(close: Distribution, basis: BasisEstimate) -> Distribution:
    if isinstance(close, LogOf) and isinstance(log := close.base, Normal | StudentT):
        return LogOf(replace(log, location=log.location + basis.mean, scale=np.hypot(log.scale, basis.sd)))
    low, median, high = close.quantiles(*ONE_SD).T  # a researcher's own entry may have any shape
    widening = np.hypot(1, basis.sd * median / ((high - low) / 2))
    return Stretched(close, median, median * np.exp(basis.mean), widening)
