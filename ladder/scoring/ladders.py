"""Scores on Kalshi's ladders, and the profit of the orders that `trading` made."""

import numpy as np
import polars as pl

from ladder.entries.forecast import Forecast
from ladder.market.benchmark import FAIR_RULE, WHY_UNSCORED, EmptyBids, benchmark
from ladder.market.books import IS_BROKEN
from ladder.market.market import Market
from ladder.market.rungs import contains
from ladder.scoring.proper import log_score
from ladder.scoring.reliability import Rungs
from ladder.scoring.table import FRESH_MINUTES
from ladder.support.arrays import Bools, Floats, Ints
from ladder.trading.orders import PaperTrader

SLIPPAGE = 0.01
IMPLAUSIBLE = "it was paid on a value far from the bars"


def settle(market: Market, rows: Ints, observed: Floats) -> pl.DataFrame:
    """Each case's ladder with the `point` that it is scored on: by Kalshi's result, or else by what was observed.

    `why_unscored` is null for those that can be scored.
    """
    ladders = market.settled_ladders(rows)
    no_winner = (
        pl.when("is_implausible").then(pl.lit(IMPLAUSIBLE)).when(pl.col("point").is_null()).then(pl.lit("no winner"))
    )
    return (
        ladders.with_columns(observed=pl.Series(observed[ladders["place"]], nan_to_null=True))
        .with_columns(point=pl.when(~pl.col("is_void")).then(pl.coalesce("paid", "observed")))
        .with_columns(why_unscored=WHY_UNSCORED.fill_null(no_winner))
    )


def with_profit(orders: pl.DataFrame, settled: pl.DataFrame) -> pl.DataFrame:
    """Adds each order's `profit`, null until its ladder has a winner, and its `variance` if the price was fair."""
    price, won = pl.col("limit_price"), pl.col("buys_yes") == contains("point")
    return orders.join(settled.select("place", "point"), on="place", how="left", maintain_order="left").with_columns(
        profit=pl.col("contracts") * (won.cast(pl.Float64) - price) - pl.col("order_fee"),
        variance=pl.col("contracts") ** 2 * price * (1 - price),
    )


class LadderScorer:
    """Settles the cases' ladders once, then scores any number of entries on them."""

    def __init__(
        self,
        market: Market,
        rows: Ints,
        observed: Floats,
        empty_bids: EmptyBids = FAIR_RULE,
        outrun: Bools | None = None,
    ) -> None:
        """Quotes that a case's inputs have `outrun` count as old."""
        books, self.settled = market.books(rows), settle(market, rows, observed)
        self._count = len(rows)
        self._scored = self.settled.filter(pl.col("why_unscored").is_null())
        self._paper_trader = PaperTrader(books, self._scored)
        points = self._paper_trader.rungs.join(self._scored["place", "point"], on="place", maintain_order="left")
        self._rungs_won = points.select(contains("point")).to_series().to_numpy()
        self._winners = (
            benchmark(books, self._scored, empty_bids)
            .drop("age")
            .join(self._scored.drop("place", "is_thresholds"), on="ladder", maintain_order="left")
            .filter(contains("point"))
        )
        minutes = pl.col("age").dt.total_microseconds() / 60e6
        is_outrun = np.zeros(len(rows), bool) if outrun is None else outrun
        self._of_the_market = self._winners.select(
            "place",
            market_log_score=log_score(self._winners["bid_probability"].to_numpy()),
            market_mid_log_score=log_score(self._winners["mid_probability"].to_numpy()),
            quote_age_minutes=minutes,
            old_quotes=(minutes > FRESH_MINUTES) | pl.Series(is_outrun[self._winners["place"].to_numpy()]),
            thin_books="is_thin",
            broken_books=IS_BROKEN,
        )
        paid = self.settled.filter(pl.col("paid").is_not_null()).select("ladder", "paid", "observed")
        self.disputed = books.rungs.join(paid, on="ladder", maintain_order="left").filter(
            pl.col("lower") == pl.col("paid"), ~contains("observed")
        )

    def _by_case(self, values: Floats) -> Floats:
        result = np.full(self._count, np.nan)
        result[self._winners["place"]] = values
        return result

    def score(self, forecast: Forecast) -> tuple[pl.DataFrame, Rungs]:
        """A row, by `place`, for each case that has a forecast and a ladder that can be scored. And each such rung."""
        rungs = self._paper_trader.rungs
        chance = forecast.chances(rungs)
        orders = with_profit(self._paper_trader.orders(chance), self._scored)
        places, profit = orders["place"].to_numpy(), orders["profit"].to_numpy()
        amounts = {
            "trades": np.ones(len(places)),
            "pnl": profit,
            "pnl_with_slippage": profit - SLIPPAGE,
            "pnl_variance": orders["variance"].to_numpy(),
        }
        own, is_old = self._of_the_market["place"].to_numpy(), self._of_the_market["old_quotes"].to_numpy()
        totals = {name: np.bincount(places, each, self._count)[own].astype(float) for name, each in amounts.items()}
        columns = {name: np.where(is_old, 0, each) for name, each in totals.items()}
        columns |= {
            f"old_quote_{name}": np.where(is_old, totals[name], 0) for name in ("trades", "pnl", "pnl_variance")
        }
        scores = pl.DataFrame({"ladder_log_score": log_score(forecast.chances(self._winners))}, nan_to_null=True)
        scores = scores.hstack(self._of_the_market).hstack(
            pl.DataFrame(columns).cast({"trades": pl.Int64, "old_quote_trades": pl.Int64})
        )
        known = np.isfinite(chance)
        return scores.filter(forecast.covered[own]), Rungs(
            rungs["place"].to_numpy()[known], chance[known], self._rungs_won[known]
        )

    def pit(self, forecast: Forecast, draws: Floats) -> Floats:
        """Randomised within the bucket that won."""
        below = forecast.chances(self._winners.with_columns(upper="lower", lower=-np.inf))
        return self._by_case(below) + draws * self._by_case(forecast.chances(self._winners))
