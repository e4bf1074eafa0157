"""`copy` and `climatology` for prices."""

import numpy as np

from ladder.calibration.distributions import Normal
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Ints, ratio
from ladder.tasks.prices.panel import FEWEST_MOVES, NO_SPREAD, PricePanel


def copy(panel: PricePanel, rows: Ints) -> Forecast:
    return panel.forecast(rows, panel.copy(rows), NO_SPREAD)


def climatology(panel: PricePanel, rows: Ints) -> Forecast:
    """Lognormal at the newest price, with the size of every past move over the same window."""
    count, _, squares = (each[rows] for each in panel.past_moves(np.inf))
    sd = np.sqrt(ratio(squares.clip(0), np.where(count >= FEWEST_MOVES, count, 0)))
    return panel.forecast(rows, Normal(np.log(panel.last_price[rows]), sd), NO_SPREAD)
