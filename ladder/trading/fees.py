"""Kalshi's taker fee, in decimal arithmetic: in binary floats, $1.75 rounds up to $1.76."""

from decimal import ROUND_CEILING, Decimal

import numpy as np

from ladder.catalog import Fees
from ladder.support.arrays import Floats


def _exact(number: float) -> Decimal:
    return Decimal(f"{number:.6f}")


def taker_fee(fees: Fees, price: float, contracts: float = 1, multiplier: float = 1) -> float:
    """The fee on one order, in dollars."""
    dollars = _exact(price)
    fee = fees.taker_rate * _exact(multiplier) * _exact(contracts) * dollars * (1 - dollars)
    return float((fee / fees.rounding).to_integral_value(ROUND_CEILING) * fees.rounding)


def taker_fees(fees: Fees, prices: Floats, multipliers: Floats, contracts: Floats | float = 1) -> Floats:
    """`taker_fee` for many orders, of which few differ. NaN where there is no price."""
    result = np.full(len(prices), np.nan)
    sizes = np.broadcast_to(contracts, len(prices))
    for multiplier in np.unique(multipliers):
        rows = np.flatnonzero((multipliers == multiplier) & np.isfinite(prices))
        orders, which = np.unique(prices[rows] + 1j * sizes[rows], return_inverse=True)
        result[rows] = np.array([taker_fee(fees, each.real, each.imag, multiplier) for each in orders])[which]
    return result
