"""Scores and paper profit on Kalshi's ladders."""

import numpy as np
import polars as pl

from ladder.arrays import Floats, Ints, Texts
from ladder.calibration.distributions import Distribution
from ladder.catalog import Catalog
from ladder.market.edge import MIN_EDGE, best_sides, with_offers
from ladder.market.ladders import Ladders, contains
from ladder.market.orders import FRESH_QUOTE, Sizing, suggest
from ladder.scoring.proper import log_score

SLIPPAGE = 0.01


def chances(forecast: Distribution, intervals: pl.DataFrame) -> Floats:
    """The probability of each row's interval, under its own case's distribution."""
    return forecast.take(intervals["case"].to_numpy()).between(
        intervals["lower"].to_numpy(), intervals["upper"].to_numpy()
    )


def settle(ladders: Ladders, observed: Floats) -> pl.DataFrame:
    """Each case's ladder with the `point` that it is scored on: by Kalshi's result, or else by the observation."""
    return (
        ladders.events.with_columns(observed=pl.Series(observed[ladders.events["case"]], nan_to_null=True))
        .with_columns(point=pl.when(~pl.col("void")).then(pl.coalesce("paid", "observed")))
        .with_columns(pl.col("fault").fill_null(pl.when(pl.col("point").is_null()).then(pl.lit("no winner"))))
    )


class LadderScorer:
    """Settles the cases' ladders once, then scores any number of entries on them."""

    def __init__(self, ladders: Ladders, observed: Floats, catalog: Catalog) -> None:
        self._catalog = catalog
        self._count = len(observed)
        events = settle(ladders, observed)
        scored = events.filter(pl.col("fault").is_null()).select("case", "ladder", "point", "thin")
        self._winners = ladders.buckets.join(scored, on="case", maintain_order="left").filter(contains("point"))
        self._offers = with_offers(
            ladders.rungs.join(scored.drop("case"), on="ladder", maintain_order="left"), catalog.fees
        )
        self._won = self._offers.select(contains("point")).to_series().to_numpy()
        self._fresh = (
            ((self._offers["read_at"] - self._offers["quote_time"]) <= FRESH_QUOTE).fill_null(False).to_numpy()
        )
        paid = events.filter(pl.col("paid").is_not_null()).select("case", "event_ticker", "paid", "observed")
        self.disputed = (
            ladders.buckets.join(paid, on="case", maintain_order="left")
            .filter(contains("paid") & ~contains("observed"))
            .select("event_ticker", "observed", "lower", "upper")
        )

    def _by_case(self, values: Floats) -> Floats:
        result = np.full(self._count, np.nan)
        result[self._winners["case"]] = values
        return result

    def _totals(self, cases: Ints, values: Floats) -> Floats:
        return self._by_case(np.bincount(cases, values, self._count)[self._winners["case"]].astype(float))

    def score(self, forecast: Distribution) -> dict[str, Floats]:
        """Columns with a value for each case: NaN where it has no ladder that can be scored."""
        sides = best_sides(self._offers, chances(forecast, self._offers))
        trades = (sides["edge"] > MIN_EDGE).fill_null(False).to_numpy()
        taken = sides.filter(trades)
        profit = (taken["buys_yes"].to_numpy() == self._won[trades]) - (taken["limit_price"] + taken["fee"]).to_numpy()
        cases, fresh = self._offers["case"].to_numpy()[trades], self._fresh[trades] * 1.0
        return {
            "ladder_log_score": self._by_case(log_score(chances(forecast, self._winners))),
            "market_log_score": self._by_case(log_score(self._winners["bid_probability"].to_numpy())),
            "market_mid_log_score": self._by_case(log_score(self._winners["mid_probability"].to_numpy())),
            "thin_books": self._by_case(self._winners["thin"].to_numpy()),
            "trades": self._totals(cases, fresh),
            "pnl": self._totals(cases, profit * fresh),
            "pnl_with_slippage": self._totals(cases, (profit - SLIPPAGE) * fresh),
            "old_quote_trades": self._totals(cases, 1 - fresh),
            "old_quote_pnl": self._totals(cases, profit * (1 - fresh)),
        }

    def pit(self, forecast: Distribution, draws: Floats) -> Floats:
        """Randomised within the bucket that won."""
        below = chances(forecast, self._winners.with_columns(upper="lower", lower=-np.inf))
        return self._by_case(below) + draws * self._by_case(chances(forecast, self._winners))

    def orders(self, forecast: Distribution, cautions: Texts, sizing: Sizing) -> pl.DataFrame:
        """What `predict --bankroll` would have wanted to buy, and whether it `won`."""
        rungs = suggest(self._offers, chances(forecast, self._offers), forecast, cautions, sizing, self._catalog)
        return rungs.with_columns(won=pl.col("buys_yes") == contains("point")).filter(pl.col("wanted") > 0)
