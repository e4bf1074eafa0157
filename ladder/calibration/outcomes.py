"""Running sums over the outcomes known by each day's read. Everything that learns daily is built on them.

A grid is an array shaped (days, stations). Its days ascend, and may skip dates. A cell is day x stations + station.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ladder.support.arrays import Bools, Floats, Ints, zero_filled

YEAR = 365.25
NEVER = np.iinfo(np.int32).max
LONG_ROW = 1000  # numpy's cumsum is slow down the columns of rows as long as this
MOST_DOUBLINGS = 200  # keeps the weights of `discounted_totals` far from overflow


def discounted_totals(daily: Floats, dates: Ints, half_life: float) -> Floats:
    """Row t becomes the sum over s <= t of daily[s] x 2^(-(dates[t] - dates[s]) / half_life), in place."""
    doublings, start = dates / half_life, 0
    while start < len(dates):
        stop = np.searchsorted(doublings, doublings[start] + MOST_DOUBLINGS, side="right")
        if start:
            daily[start] += daily[start - 1] * 0.5 ** (doublings[start] - doublings[start - 1])
        growth = 2 ** (doublings[start:stop] - doublings[start]).reshape(-1, *[1] * (daily.ndim - 1))
        block = daily[start:stop]
        block *= growth
        if block[0].size < LONG_ROW:
            np.cumsum(block, axis=0, out=block)
        else:
            for row in range(1, len(block)):
                block[row] += block[row - 1]
        block /= growth
        start = int(stop)
    return daily


@dataclass(frozen=True)
class Outcomes:
    """Outcomes on a grid, in the order in which they became known. Dates are ordinals.

    A correction is two of them: the old value with sign -1, and the new one with sign +1.
    """

    dates: Ints  # of the grid's days
    stations: int
    cell: Ints
    known_on: Ints  # the first date whose read knew it, always after its own
    value: Floats
    sign: Floats
    learning_ends: int = NEVER  # after this date sums stand still: nothing is learned, and nothing forgotten

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dates), self.stations

    @cached_property
    def day(self) -> Ints:
        return self.cell // self.stations

    @cached_property
    def station(self) -> Ints:
        return self.cell % self.stations

    @cached_property
    def date(self) -> Ints:
        return self.dates[self.day]

    @cached_property
    def arrival(self) -> Ints:
        """The first day of the grid whose read knew each. It may lie beyond the last."""
        return np.searchsorted(self.dates, self.known_on)

    @cached_property
    def live(self) -> Self:
        """For the sums that describe recent weather, which go on when learning has ended."""
        return self if self.learning_ends == NEVER else replace(self, learning_ends=NEVER)

    @property
    def learned(self) -> Self:
        return self.where(self.known_on <= self.learning_ends)

    def where(self, keep: Bools | Ints) -> Self:
        return replace(self, **{name: getattr(self, name)[keep] for name in ("cell", "known_on", "value", "sign")})

    def cells_of(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Each outcome's own cell of a grid."""
        return grid.ravel()[self.cell]

    def days_before(self, grid: Floats, count: int) -> Floats:
        """What a grid held some days before each of its days, or NaN."""
        wanted = self.dates - count
        found = np.searchsorted(self.dates, wanted)
        return np.where((self.dates[found] == wanted)[:, None], grid[found], np.nan)

    def running_sums(self, *terms: Floats | Bools, half_life: float = np.inf) -> list[Floats]:
        """For each term, which has a value for every outcome, the grid of its sum over those known at each read.

        An outcome's weight halves with every `half_life` days since its own date.
        """
        clock, (days, stations) = np.minimum(self.dates, self.learning_ends), self.shape
        arrival = np.where(self.known_on <= self.learning_ends, self.arrival, days)
        age = np.append(clock, clock[-1])[arrival] - self.date
        weights, cells = self.sign * 0.5 ** (age.clip(0) / half_life), arrival * stations + self.station
        daily = (np.bincount(cells, weights * term, (days + 1) * stations).astype(float) for term in terms)
        return [discounted_totals(each.reshape(-1, stations)[:days], clock, half_life) for each in daily]

    def running_mean(self, term: Floats, *, half_life: float, prior_days: float, prior: Floats | float = 0.0) -> Floats:
        """(sum + prior_days x prior) / (days + prior_days): as if `prior` had also been seen on some days."""
        days, total = self.running_sums(np.ones(len(term)), term, half_life=half_life)
        return (total + prior_days * prior) / (days + prior_days)

    def window_sums(self, terms: Sequence[Floats], *, days: int) -> list[Floats]:
        """As `running_sums`, over those of the last `days` days that are known."""
        kept = self.known_on <= self.date + days
        arriving = self.where(kept)
        expiring = replace(arriving, known_on=arriving.date + days + 1)
        arrived, expired = (each.running_sums(*(term[kept] for term in terms)) for each in (arriving, expiring))
        return [total - gone for total, gone in zip(arrived, expired, strict=True)]

    def window_mean(self, term: Floats, *, days: int, prior_days: float) -> Floats:
        """The mean of a term over those of the last `days` days that are known, shrunk to 0. NaN does not count."""
        count, total = self.live.window_sums([np.isfinite(term) * 1.0, zero_filled(term)], days=days)
        return total / (count + prior_days)

    def seasonal_sums(self, *terms: Floats | Bools, half_life: float = np.inf) -> list[Floats]:
        """As `running_sums`, weighted also by (1 + cos a) / 2, where a is the angle between the two times of year."""
        cos, sin = time_of_year(self.dates)
        sums: list[Floats] = []
        for term in terms:
            plain, by_cos, by_sin = self.running_sums(
                term, term * cos[self.day], term * sin[self.day], half_life=half_life
            )
            sums.append((plain + cos[:, None] * by_cos + sin[:, None] * by_sin) / 2)
        return sums

    def newest(self) -> Floats:
        """The grid of the value of the latest day known at each read."""
        added = np.flatnonzero((self.sign > 0) & (self.arrival < len(self.dates)))
        by_day = added[np.argsort(self.day[added], kind="stable")]
        rank = np.full(self.shape, -1)
        np.maximum.at(rank, (self.arrival[by_day], self.station[by_day]), np.arange(len(by_day)))
        return np.append(self.value[by_day], np.nan)[np.maximum.accumulate(rank)]


def time_of_year(dates: Ints) -> tuple[Floats, Floats]:
    """Its cosine, which is 1 in mid-January, and its sine."""
    angle = 2 * np.pi / YEAR * dates
    return np.cos(angle), np.sin(angle)


class Subgrid:
    """The smallest grid that holds some cells of a larger one, with the outcomes of just those cells.

    Work on it costs what those cells need, however long and wide the larger grid is.
    """

    def __init__(self, whole: Outcomes, cells: Ints) -> None:
        """`cells` ascend, and there is at least one."""
        day, station = np.divmod(cells, whole.stations)
        is_new_day = np.diff(day, prepend=-1) > 0
        has_station = np.bincount(station) > 0
        self.days, self.stations = day[is_new_day], np.flatnonzero(has_station)
        self.cells = (is_new_day.cumsum() - 1) * len(self.stations) + (has_station.cumsum() - 1)[station]

        near = np.flatnonzero((cells[0] <= whole.cell) & (whole.cell <= cells[-1]))
        found = np.searchsorted(cells, whole.cell[near])
        is_kept = cells[found] == whole.cell[near]
        self.kept = near[is_kept]  # among the whole's outcomes
        self.cell_of_outcome = found[is_kept]  # among `cells`
        self.outcomes = replace(
            whole.where(self.kept),
            dates=whole.dates[self.days],
            stations=len(self.stations),
            cell=self.cells[self.cell_of_outcome],
        )

    def grid(self, values: Floats) -> Floats:
        """From a value for each of its cells, with NaN for the others."""
        grid = np.full(self.outcomes.shape, np.nan)
        grid.ravel()[self.cells] = values
        return grid

    def cells_of(self, grid: Floats) -> Floats:
        return grid.ravel()[self.cells]

    def cut_from(self, whole_grid: Floats) -> Floats:
        return whole_grid[np.ix_(self.days, self.stations)]
