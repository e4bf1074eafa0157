"""Scores on Kalshi's ladders, and the profit of the orders that `trading` made."""

import numpy as np
import polars as pl

from ladder.entries.forecast import Forecast
from ladder.market.benchmark import FAIR_RULE, WHY_UNSCORED, EmptyBids, benchmark
from ladder.market.books import IS_BROKEN
from ladder.market.market import Market
from ladder.market.rungs import contains
from ladder.scoring.proper import log_score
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
        self._count, self._outrun = len(rows), np.zeros(len(rows), bool) if outrun is None else outrun
        self._scored = self.settled.filter(pl.col("why_unscored").is_null())
        self._paper_trader = PaperTrader(books, self._scored)
        self._winners = (
            benchmark(books, self._scored, empty_bids)
            .drop("age")
            .join(self._scored.drop("place", "is_thresholds"), on="ladder", maintain_order="left")
            .filter(contains("point"))
        )
        paid = self.settled.filter(pl.col("paid").is_not_null()).select("ladder", "paid", "observed")
        self.disputed = books.rungs.join(paid, on="ladder", maintain_order="left").filter(
            pl.col("lower") == pl.col("paid"), ~contains("observed")
        )

    def _by_case(self, values: Floats | Bools | pl.Series) -> Floats:
        result = np.full(self._count, np.nan)
        result[self._winners["place"]] = values
        return result

    def _totals(self, orders: pl.DataFrame, values: pl.Expr) -> Floats:
        totals = np.bincount(orders["place"], orders.with_columns(value=values)["value"], self._count)
        return self._by_case(totals[self._winners["place"]].astype(float))

    def score(self, forecast: Forecast) -> pl.DataFrame:
        """A row for each case: null where it has no ladder that can be scored."""
        winners = self._winners
        orders = with_profit(self._paper_trader.orders(forecast), self._scored)
        minutes = self._by_case(winners["age"].dt.total_microseconds() / 60e6)
        columns = {
            "ladder_log_score": self._by_case(log_score(forecast.chances(winners))),
            "market_log_score": self._by_case(log_score(winners["bid_probability"].to_numpy())),
            "market_mid_log_score": self._by_case(log_score(winners["mid_probability"].to_numpy())),
            "quote_age_minutes": minutes,
            "old_quotes": self._by_case(((minutes > FRESH_MINUTES) | self._outrun)[winners["place"]]),
            "thin_books": self._by_case(winners["is_thin"]),
            "broken_books": self._by_case(winners.select(IS_BROKEN).to_series()),
        }
        totals = {
            "trades": self._totals(orders, pl.col("contracts")),
            "pnl": self._totals(orders, pl.col("profit")),
            "pnl_with_slippage": self._totals(orders, pl.col("profit") - SLIPPAGE),
            "pnl_variance": self._totals(orders, pl.col("variance")),
        }
        is_old = pl.col("old_quotes") == 1
        return (
            pl.DataFrame(columns | totals, nan_to_null=True)
            .with_columns(
                *(pl.when(is_old).then(0).otherwise(name).alias(name) for name in totals),
                *(
                    pl.when(~is_old).then(0).otherwise(name).alias(f"old_quote_{name}")
                    for name in ("trades", "pnl", "pnl_variance")
                ),
            )
            .with_columns(pl.col("^.*_books$", "old_quotes").cast(bool), pl.col("^.*trades$").cast(int))
        )

    def pit(self, forecast: Forecast, draws: Floats) -> Floats:
        """Randomised within the bucket that won."""
        below = forecast.chances(self._winners.with_columns(upper="lower", lower=-np.inf))
        return self._by_case(below) + draws * self._by_case(forecast.chances(self._winners))
