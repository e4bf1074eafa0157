"""The prices at which an order is worth leaving in the book. No profit is claimed for them: such orders tend to fill
just when they are wrong."""

import numpy as np
import polars as pl

from ladder.catalog import Fees

CENTS = np.arange(1, 100) / 100  # whole cents are valid on every ladder


def resting_prices(rungs: pl.DataFrame, fees: Fees, min_edge: float) -> pl.DataFrame:
    """`bid_up_to` and `offer_from`: the furthest YES prices that keep an edge over `min_edge` after the maker's fee.

    Neither crosses the book, which would make it a taker's order. Both are null where `may_trade` is false.
    """
    share = rungs["quantity"].replace_strict(fees.maker_shares, default=1.0, return_dtype=pl.Float64)
    rate = float(fees.taker_rate) * (share * rungs["multiplier"]).to_numpy()[:, None]
    fee = np.ceil((rate * CENTS * (1 - CENTS) / float(fees.rounding)).round(6)) * float(fees.rounding)
    chance = np.where(rungs["may_trade"], rungs["probability"].to_numpy(), np.nan)[:, None]
    bid, ask = rungs["bid"].fill_null(0).to_numpy()[:, None], rungs["ask"].fill_null(1).to_numpy()[:, None]
    bids = np.where((chance - CENTS - fee > min_edge) & (ask > CENTS), CENTS, np.nan)
    offers = np.where((CENTS - chance - fee > min_edge) & (bid < CENTS), CENTS, np.nan)
    prices = {"bid_up_to": np.fmax.reduce(bids, axis=1), "offer_from": np.fmin.reduce(offers, axis=1)}
    return pl.DataFrame(prices, nan_to_null=True)
