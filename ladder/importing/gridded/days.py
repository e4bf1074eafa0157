"""One run's fields as the ensemble's trace, and as the high and low of each climate day that they cover.

Each member's extremes are taken first, and then their mean and SD: the mean trace's own high would be too low.
"""

from typing import NamedTuple

import numpy as np

from ladder.sources.jobs import HOUR
from ladder.sources.models import LATEST_START_FOR_HIGH
from ladder.support.arrays import Bools, Floats, ratio, zero_filled

LONGEST_STEP = 6  # hours between two values, over which the temperature is still taken as a line
# The hours of the climate day that a run must reach over, to give its high and its low.
HIGH_HOURS, LOW_HOURS = (LATEST_START_FOR_HIGH // HOUR, 21), (3, 21)
DAY_HOURS = 24


class Fields(NamedTuple):
    """Of one kind, in order of time. Times are in hours, and `values` is shaped (fields, members, stations)."""

    start: Floats
    end: Floats
    values: Floats


def mean_and_spread(members: Floats) -> tuple[Floats, Floats]:
    """Over the next to last axis. The SD is the sample's, and NaN for one member."""
    count = np.isfinite(members).sum(axis=-2).astype(float)
    mean = ratio(zero_filled(members).sum(axis=-2), count)
    return mean, np.sqrt(ratio(zero_filled((members - mean[..., None, :]) ** 2).sum(axis=-2), count - 1))


def highest(instants: Fields, maxima: Fields, day_start: float, needed: tuple[int, int]) -> Floats | None:
    """Each member's highest value in a day, or None if the fields do not reach over the hours that are `needed`.

    A window that straddles midnight would let in another day's extreme, so it only shows that the run reaches there.
    """
    day_end, hours = day_start + DAY_HOURS, day_start + np.arange(*needed) + 0.5
    is_joined = np.diff(instants.end) <= LONGEST_STEP
    is_inside = (day_start <= maxima.start) & (maxima.end <= day_end)
    reaches = is_inside | (maxima.end - maxima.start <= LONGEST_STEP)
    by_instants = _covered(hours, instants.end[:-1][is_joined], instants.end[1:][is_joined])
    if not (by_instants | _covered(hours, maxima.start[reaches], maxima.end[reaches])).all():
        return None
    parts = [maxima.values[is_inside], instants.values[(day_start <= instants.end) & (instants.end <= day_end)]]
    for edge in (day_start, day_end):
        after = int(np.searchsorted(instants.end, edge))
        if 0 < after < len(instants.end) and is_joined[after - 1]:
            share = (edge - instants.end[after - 1]) / (instants.end[after] - instants.end[after - 1])
            parts.append(((1 - share) * instants.values[after - 1] + share * instants.values[after])[None])
    return np.concatenate(parts).max(axis=0)


def lowest(instants: Fields, minima: Fields, day_start: float) -> Floats | None:
    negated = highest(
        instants._replace(values=-instants.values), minima._replace(values=-minima.values), day_start, LOW_HOURS
    )
    return None if negated is None else -negated


def _covered(hours: Floats, starts: Floats, ends: Floats) -> Bools:
    return np.logical_or.reduce((starts <= hours[:, None]) & (hours[:, None] <= ends), axis=1)
