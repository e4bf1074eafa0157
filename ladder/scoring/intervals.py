"""95% intervals over whole dates, since the cases of one date, and of neighbouring ones, err together.

Each is the estimate ± Student's t x a jackknife standard error (MacKinnon, Nielsen and Webb 2023). That is worked out
twice, leaving out each date and each run of dates, and the wider is kept. With few dates, or a few large ones, a
bootstrap's intervals are too narrow.
"""

from typing import NamedTuple

import numpy as np
import scipy

from ladder.support.arrays import Floats, Ints

UPPER_LEVEL = 0.975
FEWEST_GROUPS = 5
RUN_COUNT_POWER = 0.6  # 14 dates make 5 runs, and a year makes 34


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def estimate(values: Floats, groups: Ints, *, in_runs: bool = True) -> Estimate:
    """The mean of the values that are not NaN. `groups` numbers the dates in order, from 0."""
    present = ~np.isnan(values)
    if not present.any():
        return Estimate()
    counts = np.bincount(groups[present])
    return estimate_from_sums(
        np.bincount(groups[present], values[present])[counts > 0], counts[counts > 0], in_runs=in_runs
    )


def estimate_from_sums(sums: Floats | Ints, counts: Floats | Ints, *, in_runs: bool = True) -> Estimate:
    """The mean, from each group's sum and count, in order."""
    mean = float(sums.sum() / counts.sum())
    if len(counts) < FEWEST_GROUPS:
        return Estimate(mean)
    margin = _margin(sums, counts)
    if in_runs:
        run_count = round(len(counts) ** RUN_COUNT_POWER)
        run = np.arange(len(counts)) * run_count // len(counts)
        margin = max(margin, _margin(np.bincount(run, sums), np.bincount(run, counts)))
    return Estimate(mean, mean - margin, mean + margin)


def _margin(sums: Floats | Ints, counts: Floats | Ints) -> float:
    left_out = (sums.sum() - sums) / (counts.sum() - counts)
    variance = (len(sums) - 1) * left_out.var()
    # Groups of unequal size count as fewer (Kish 1965).
    effective_groups = counts.sum() ** 2 / (counts**2).sum()
    return float(scipy.special.stdtrit(max(effective_groups - 1, 1), UPPER_LEVEL) * np.sqrt(variance))


def estimate_profit(profits: Floats, variances: Floats, groups: Ints, *, in_runs: bool = True) -> Estimate:
    """The total. Ten wins at 90¢ hardly vary, so it is never surer than the bets' own `variances` allow."""
    mean, count = estimate(profits, groups, in_runs=in_runs), int(np.isfinite(profits).sum())
    if mean.value is None:
        return mean
    total = float(np.nansum(profits))
    if mean.high is None:
        return Estimate(total)
    by_luck = float(scipy.special.ndtri(UPPER_LEVEL) * np.sqrt(np.nansum(variances)))
    margin = max((mean.high - mean.value) * count, by_luck)
    return Estimate(total, total - margin, total + margin)
