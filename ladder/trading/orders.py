"""Which rungs to buy. `predict` shows what `decide` returns, and `backtest` scores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ladder.entries.forecast import Caution, Forecast
from ladder.market.books import IS_BROKEN, Books
from ladder.support.arrays import Bools, Floats
from ladder.trading.edge import best_sides, offers
from ladder.trading.fees import taker_fees
from ladder.trading.policy import reasons_not_to_trade
from ladder.trading.positions import with_holdings
from ladder.trading.sizing import Sizing, capped_contracts, wanted_contracts

PAPER_EDGE = 0.01
IS_ORDER = pl.col("side").is_not_null() & pl.col("contracts").ne_missing(0)


@dataclass(frozen=True)
class Decision:
    """Every rung of the books with its `probability`, its better side's `edge`, a `side` if that is worth buying,
    and with a bankroll its `contracts`. `reasons` says which rungs may not be traded, and why.
    """

    rungs: pl.DataFrame
    reasons: Mapping[Caution, Bools]


def decide(forecasts: Sequence[tuple[Forecast, Books]], sizing: Sizing) -> list[Decision]:
    """A decision for each forecast and its books. They are made together, since the cap on a date spans them all."""
    decisions = [_uncapped(forecast, books, sizing) for forecast, books in forecasts]
    if sizing.bankroll is None or not decisions:
        return decisions
    rungs = pl.concat([each.rungs for each in decisions])
    contracts = capped_contracts(rungs, sizing.positions, sizing.bankroll * sizing.max_stake)
    capped, start = [], 0
    for each in decisions:
        capped.append(replace(each, rungs=each.rungs.with_columns(contracts=contracts.slice(start, each.rungs.height))))
        start += each.rungs.height
    return capped


def _uncapped(forecast: Forecast, books: Books, sizing: Sizing) -> Decision:
    reasons = reasons_not_to_trade(forecast, books)
    is_barred = np.zeros(books.rungs.height, bool)
    for where in reasons.values():
        is_barred |= where
    probability, offered = forecast.chances(books.rungs), offers(books)
    side = pl.when("buys_yes").then(pl.lit("yes")).otherwise(pl.lit("no"))
    rungs = offered.hstack(best_sides(offered, np.where(is_barred, np.nan, probability))).with_columns(
        probability=pl.Series(probability, nan_to_null=True),
        is_barred=is_barred,
        side=pl.when(pl.col("edge") > sizing.min_edge).then(side),
    )
    rungs = with_holdings(rungs, sizing.positions).with_columns(contracts=pl.lit(None, pl.Int64))
    if sizing.bankroll is not None:
        rungs = rungs.with_columns(wanted=wanted_contracts(rungs, forecast.on_ladders, sizing.bankroll * sizing.kelly))
    return Decision(rungs, reasons)


def sized_orders(decision: Decision, books: Books) -> pl.DataFrame:
    """The rungs to buy, each with the `order_fee` on all of its contracts."""
    orders = decision.rungs.filter(IS_ORDER)
    terms = (orders[name].to_numpy() for name in ("limit_price", "multiplier", "contracts"))
    return orders.with_columns(order_fee=taker_fees(books.fees, *terms))


class PaperTrader:
    """A researcher's yardstick for any entry, which `predict` never shows: one contract on each rung whose chance
    clears its price by the fee and `PAPER_EDGE`. Of the policy it heeds only that a broken book has no prices.
    """

    def __init__(self, books: Books, ladders: pl.DataFrame) -> None:
        rungs = books.rungs.join(ladders.filter(~IS_BROKEN), on="ladder", how="semi")
        kept = ("place", "lower", "upper", "yes_price", "yes_fee", "no_price", "no_fee")
        self.rungs = offers(replace(books, rungs=rungs)).select(kept)

    def orders(self, chances: Floats) -> pl.DataFrame:
        rungs = self.rungs.hstack(best_sides(self.rungs, chances))
        return rungs.filter(pl.col("edge") > PAPER_EDGE).with_columns(contracts=1, order_fee="fee")
