"""Running sums over what had become known by each day's read. Everything that learns daily is built on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ladder.arrays import Bools, Floats, Ints

YEAR = 365.25


def discounted_totals(daily: NDArray[Any], decay: complex) -> NDArray[Any]:
    """Turns each day's amount, in place, into the discounted total so far."""
    for yesterday, today in pairwise(daily):
        today += decay * yesterday
    return daily


@dataclass(frozen=True)
class Lessons:
    """Outcomes on a grid of days and stations, in the order in which they became known.

    A correction is two lessons: the old value with sign -1, and the new one with sign +1.
    """

    shape: tuple[int, int]  # days, stations
    first_day: int  # its ordinal, which fixes the calendar of refits
    day: Ints
    station: Ints
    known: Ints  # the first day whose read knew it, always after `day`
    value: Floats
    sign: Floats
    stop: int | None = None  # from this day on, sums stand still: nothing is learned, and nothing forgotten

    @property
    def live(self) -> Self:
        """For the sums that describe recent weather, which go on when learning has stopped."""
        return replace(self, stop=None)

    @property
    def learned(self) -> Self:
        return self if self.stop is None else self.where(self.known <= self.stop)

    def where(self, keep: Bools) -> Self:
        return replace(
            self, **{name: getattr(self, name)[keep] for name in ("day", "station", "known", "value", "sign")}
        )

    def since(self, first: int) -> Self:
        """The lessons of the grid that starts on a later day."""
        kept = self.where(self.day >= first)
        shape = (self.shape[0] - first, self.shape[1])
        stop = None if self.stop is None else max(self.stop - first, 0)
        return replace(
            kept,
            shape=shape,
            first_day=self.first_day + first,
            day=kept.day - first,
            known=kept.known - first,
            stop=stop,
        )

    def of(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Each lesson's own cell of a grid shaped (days, stations, ...)."""
        return grid[self.day, self.station]

    @cached_property
    def _arrivals(self) -> tuple[Ints, Ints]:
        """The cell in which each lesson arrives, and the lessons that share theirs."""
        cells = self.known * self.shape[1] + self.station
        return cells, np.flatnonzero(np.bincount(cells)[cells] > 1)

    def _discounted(self, terms: Floats, decay: complex) -> NDArray[Any]:
        weights = self.sign * np.exp(np.log(decay) * (self.known - self.day))
        weighted = terms * weights.reshape(-1, *[1] * (terms.ndim - 1))
        cells, shared = self._arrivals
        sums = np.zeros((self.shape[0] * self.shape[1], *terms.shape[1:]), weighted.dtype)
        sums[cells] = weighted
        sums[cells[shared]] = 0
        np.add.at(sums, cells[shared], weighted[shared])
        sums = discounted_totals(sums.reshape(*self.shape, *terms.shape[1:]), decay)
        if self.stop is not None:
            sums[self.stop + 1 :] = 0
            discounted_totals(sums[self.stop :], decay / abs(decay))  # the seasons still turn
        return sums

    def sums(self, *terms: Floats, half_life: float = np.inf) -> list[Floats]:
        """For each term shaped (lessons, ...), its running sum shaped (days, stations, ...).

        A lesson's weight halves with every `half_life` days since its own day.
        """
        return list(np.moveaxis(self._discounted(np.stack(terms, axis=1), 0.5 ** (1 / half_life)), 2, 0))

    def mean(self, term: Floats, half_life: float, prior_days: float, prior: Floats | float = 0.0) -> Floats:
        """The running mean of a term, as if `prior` had also been seen on `prior_days` days."""
        weight, total = self.sums(np.ones_like(term), term, half_life=half_life)
        return (total + prior_days * prior) / (weight + prior_days)

    def window_mean(self, term: Floats, days: int, prior_days: float) -> Floats:
        """The mean of a term over those of the last `days` days that are known, shrunk to 0. NaN does not count."""
        kept = np.isfinite(term) & (self.known <= self.day + days)
        expired = kept & (self.day + days + 1 < self.shape[0])
        forgotten = replace(self.live, known=self.day + days + 1)
        (count, total), (old_count, old_total) = (
            lessons.where(which).sums(np.ones(which.sum()), term[which])
            for lessons, which in ((self.live, kept), (forgotten, expired))
        )
        return (total - old_total) / (count - old_count + prior_days)

    def seasonal_sums(self, *terms: Floats, half_life: float = np.inf) -> list[Floats]:
        """As `sums`, weighted also by (1 + cos a) / 2, where a is the angle between the two times of year."""
        stacked, decay = np.stack(terms, axis=1), 0.5 ** (1 / half_life)
        turning = self._discounted(stacked, decay * np.exp(2j * np.pi / YEAR)).real
        return list(np.moveaxis((self._discounted(stacked, decay) + turning) / 2, 2, 0))

    def newest(self) -> Floats:
        """The value of the latest day known at each read, shaped (days, stations)."""
        added = np.flatnonzero(self.sign > 0)
        by_day = added[np.argsort(self.day[added], kind="stable")]
        rank = np.full(self.shape, -1)
        np.maximum.at(rank, (self.known[by_day], self.station[by_day]), np.arange(len(by_day)))
        return np.append(self.value[by_day], np.nan)[np.maximum.accumulate(rank)]
