"""The better side of each rung, at a price that can be had."""

import polars as pl

from ladder.market.books import Books
from ladder.support.arrays import Floats
from ladder.trading.fees import taker_fees


def offers(books: Books) -> pl.DataFrame:
    """The rungs, with the price and one-contract fee of each side: null where that side cannot be bought."""
    rungs = books.rungs.with_columns(
        yes_price=pl.when(pl.col("yes_ask_size").ne_missing(0)).then("ask"),
        no_price=pl.when(pl.col("yes_bid_size").ne_missing(0)).then((1 - pl.col("bid")).round(6)),
    )
    multipliers = rungs["multiplier"].to_numpy()
    fees = {
        f"{side}_fee": taker_fees(books.fees, rungs[f"{side}_price"].to_numpy(), multipliers) for side in ("yes", "no")
    }
    return rungs.hstack(pl.DataFrame(fees, nan_to_null=True))


def best_sides(offered: pl.DataFrame, probability: Floats) -> pl.DataFrame:
    """`buys_yes`, `limit_price`, `fee` and `edge`: the expected profit of one contract, after its fee."""
    chance = pl.lit(pl.Series(probability, nan_to_null=True))
    yes = chance - pl.col("yes_price") - pl.col("yes_fee")
    no = 1 - chance - pl.col("no_price") - pl.col("no_fee")
    buys_yes = (yes >= no).fill_null(yes.is_not_null())
    priced = yes.is_not_null() | no.is_not_null()
    return offered.select(
        buys_yes=pl.when(priced).then(buys_yes),
        limit_price=pl.when(priced).then(pl.when(buys_yes).then("yes_price").otherwise("no_price")),
        fee=pl.when(priced).then(pl.when(buys_yes).then("yes_fee").otherwise("no_fee")),
        edge=pl.max_horizontal(yes, no).round(12),
    )
