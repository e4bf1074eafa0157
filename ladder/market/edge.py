"""The better side of each rung, at a price that can be had."""

import numpy as np
import polars as pl

from ladder.arrays import Floats
from ladder.catalog import Fees
from ladder.market.fees import taker_fees
from ladder.market.rungs import HAS_ASK, HAS_BID

MIN_EDGE = 0.01


def with_offers(rungs: pl.DataFrame, fees: Fees) -> pl.DataFrame:
    """Adds the price and one-contract fee of each side: null where that side cannot be bought."""
    uncrossed = pl.col("yes_bid") <= pl.col("yes_ask")
    rungs = rungs.with_columns(
        yes_price=pl.when(uncrossed & HAS_ASK & (pl.col("yes_ask") > 0)).then("yes_ask"),
        no_price=pl.when(uncrossed & HAS_BID & (pl.col("yes_bid") < 1)).then((1 - pl.col("yes_bid")).round(6)),
    )
    multipliers = rungs["multiplier"].to_numpy()
    return rungs.with_columns(
        pl.Series(f"{side}_fee", taker_fees(fees, rungs[f"{side}_price"].to_numpy(), multipliers), nan_to_null=True)
        for side in ("yes", "no")
    )


def best_sides(offers: pl.DataFrame, probability: Floats) -> pl.DataFrame:
    """`buys_yes`, `limit_price`, `fee` and `edge`: the expected profit of one contract, after its fee."""
    chance = pl.lit(pl.Series(np.asarray(probability), nan_to_null=True))
    yes = chance - pl.col("yes_price") - pl.col("yes_fee")
    no = 1 - chance - pl.col("no_price") - pl.col("no_fee")
    buys_yes = (yes >= no).fill_null(yes.is_not_null())
    priced = yes.is_not_null() | no.is_not_null()
    return offers.select(
        buys_yes=pl.when(priced).then(buys_yes),
        limit_price=pl.when(priced).then(pl.when(buys_yes).then("yes_price").otherwise("no_price")),
        fee=pl.when(priced).then(pl.when(buys_yes).then("yes_fee").otherwise("no_fee")),
        edge=pl.max_horizontal(yes, no).round(12),
    )
