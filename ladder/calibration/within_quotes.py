"""A forecast moved just far enough to agree with the books, over the buckets of many ladders at once.

Arrays have a value per bucket. `ladder` numbers the ladders from 0, and each one's buckets are adjacent and in order.
"""

from dataclasses import dataclass

import numpy as np

from ladder.support.arrays import Bools, Floats, Ints

SMALLEST = 1e-6
# Where the bids alone sum to 1, a bucket with no bid still keeps a fiftieth of its chance, up to its ask.
LOG_FACTORS = (-np.log(50), 16.0)
BISECTIONS = 20
KEPT_SHARE = 0.01  # of a bucket's chance, where two thresholds with one price would leave it none


@dataclass(frozen=True)
class Bounds:
    """On a range's own chance, or for a threshold on the chance of its bucket and all above it."""

    lowest: Floats
    highest: Floats
    is_anchor: Bools  # thresholds with a two-sided book, which the others are interpolated between
    is_threshold: Bools


def ladder_sums(values: Floats, ladder: Ints) -> Floats:
    return np.add.reduceat(values, np.flatnonzero(np.diff(ladder, prepend=-1)))


def normalised(values: Floats, ladder: Ints) -> Floats:
    return values / ladder_sums(values, ladder)[ladder]


def within_quotes(chance: Floats, bounds: Bounds, ladder: Ints) -> Floats:
    """A tight book thus speaks for itself, and a wide or one-sided one only bounds the forecast."""
    chance = normalised(chance.clip(SMALLEST), ladder)
    result = _within_ranges(chance, bounds, ladder)
    thresholds = np.flatnonzero(bounds.is_threshold)
    if len(thresholds):
        for own in np.split(thresholds, np.flatnonzero(np.diff(ladder[thresholds])) + 1):
            result[own] = _within_thresholds(
                chance[own], bounds.lowest[own], bounds.highest[own], bounds.is_anchor[own]
            )
    return normalised(result, ladder)


def _within_ranges(chance: Floats, bounds: Bounds, ladder: Ints) -> Floats:
    """clip(k x chance, lowest, highest), with the one k for each ladder that makes it sum to 1."""

    def clipped(log_factor: Floats) -> Floats:
        return (chance * np.exp(log_factor)[ladder]).clip(bounds.lowest, bounds.highest)

    low, high = (np.full(ladder[-1] + 1, end) for end in LOG_FACTORS)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_short = ladder_sums(clipped(middle), ladder) < 1
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return clipped((low + high) / 2)


def _within_thresholds(chance: Floats, lowest: Floats, highest: Floats, is_anchor: Bools) -> Floats:
    """For one ladder. A bid holds for every lower threshold too, and an ask for every higher one."""
    lowest, highest = np.maximum.accumulate(lowest[::-1])[::-1], np.minimum.accumulate(highest)
    lowest, highest = np.minimum(lowest, highest), np.maximum(lowest, highest)
    above = chance[::-1].cumsum()[::-1]
    anchors = above[is_anchor][::-1], above.clip(lowest, highest)[is_anchor][::-1]
    moved = np.interp(above, [0, *anchors[0], 1], [0, *anchors[1], 1]).clip(lowest, highest)
    moved[0] = 1.0
    return np.maximum(-np.diff(moved, append=0.0), KEPT_SHARE * chance)
