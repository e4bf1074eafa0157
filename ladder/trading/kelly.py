"""Kelly stakes over whole ladders, whose rungs win and lose together (Kelly 1956)."""

import numpy as np

from ladder.support.arrays import Floats

SWEEPS = 80
SETTLED = 0.001  # contracts
TINY = 1e-12


def kelly_contracts(chance: Floats, wealth: Floats, profit: Floats, most: Floats) -> Floats:
    """The contracts, from 0 to `most`, that maximise the expected log of wealth. Shaped (ladders, offers).

    `chance` and `wealth` are shaped (ladders, outcomes), and one contract's `profit` (ladders, offers, outcomes).
    """
    contracts, wealth = np.zeros(most.shape), wealth.copy()
    for _ in range(SWEEPS):
        moved = 0.0
        for offer in range(most.shape[1]):
            returns = profit[:, offer] / wealth
            newton = (chance * returns).sum(axis=1) / (chance * returns**2).sum(axis=1)
            # Never more than half way to ruin in any outcome.
            step = newton.clip(-0.5 / returns.max(axis=1).clip(TINY), 0.5 / (-returns.min(axis=1)).clip(TINY))
            step = (contracts[:, offer] + step).clip(0, most[:, offer]) - contracts[:, offer]
            contracts[:, offer] += step
            wealth += step[:, None] * profit[:, offer]
            moved = max(moved, np.abs(step).max())
        if moved < SETTLED:
            break
    return contracts
