"""95% intervals that resample whole dates, since the cases of one date, and of neighbouring ones, err together."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ladder.arrays import Floats, Ints

RESAMPLES = 2000
SEED = 0
FEWEST_GROUPS = 5


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@lru_cache(maxsize=4)
def _times_drawn(groups: int, run: int) -> Floats:
    """How often each group is in each resample: a circular block bootstrap (Politis and Romano 1992)."""
    starts = np.random.default_rng(SEED).integers(groups, size=(RESAMPLES, -(-groups // run), 1))
    drawn = ((starts + np.arange(run)) % groups).reshape(RESAMPLES, -1)[:, :groups]
    cells = drawn + groups * np.arange(RESAMPLES)[:, None]
    return np.bincount(cells.ravel(), minlength=RESAMPLES * groups).reshape(RESAMPLES, groups).astype(float)


def estimate(values: Floats, groups: Ints, *, in_runs: bool = True, total: bool = False) -> Estimate:
    """The mean, or the total, of the values that are not NaN. `groups` numbers the dates in order, from 0."""
    present = ~np.isnan(values)
    values, groups = values[present], groups[present]
    if not len(values):
        return Estimate()
    counts = np.bincount(groups)
    sums, counts = np.bincount(groups, values)[counts > 0], counts[counts > 0]
    value = float(sums.sum() if total else sums.sum() / len(values))
    if len(counts) < FEWEST_GROUPS:
        return Estimate(value)
    drawn = _times_drawn(len(counts), round(len(counts) ** (1 / 3)) if in_runs else 1)
    low, high = np.quantile(drawn @ sums if total else (drawn @ sums) / (drawn @ counts), [0.025, 0.975])
    return Estimate(value, float(low), float(high))
