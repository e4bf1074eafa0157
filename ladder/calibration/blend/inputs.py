"""The models' numbers, kept as a list: most cells of a real store have few of all the inputs that it has ever seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladder.support.arrays import Bools, Floats, Ints

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Inputs:
    """An input is a model by one feed, and a *number* is what it says of one cell. They go by input, then by cell.

    A store often has no history of reads before the standard one. A cell with no number of its own then borrows the
    next one published, up to the standard read. That may teach, but never forecast.
    """

    names: Sequence[str]
    models: Sequence[str]  # of each input
    shape: tuple[int, int]  # of the grid
    input: Ints
    cell: Ints
    value: Floats
    spread: Floats  # the model's own, or NaN
    is_borrowed: Bools

    @cached_property
    def slices(self) -> list[slice]:
        """Each input's numbers."""
        return [slice(*ends) for ends in pairwise(np.searchsorted(self.input, np.arange(len(self.names) + 1)))]

    @cached_property
    def slices_by_model(self) -> list[list[slice]]:
        """The numbers of each model's feeds."""
        pairs = list(zip(self.models, self.slices, strict=True))
        return [[numbers for name, numbers in pairs if name == model] for model in dict.fromkeys(self.models)]

    def one_of_each_model(self, is_used: Bools) -> Bools:
        """The first number in use of each model in each cell."""
        chosen = is_used.copy()
        for feeds in (each for each in self.slices_by_model if len(each) > 1):
            is_taken = np.zeros(self.shape[0] * self.shape[1], bool)
            for numbers in feeds:
                chosen[numbers] &= ~is_taken[self.cell[numbers]]
                is_taken[self.cell[numbers]] |= chosen[numbers]
        return chosen

    def total(self, terms: Floats | Bools) -> Floats:
        """The grid of a term's sum over each cell's numbers."""
        return np.bincount(self.cell, terms, self.shape[0] * self.shape[1]).astype(float).reshape(self.shape)

    def cells_of(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Each number's own cell of a grid."""
        return grid.ravel()[self.cell]


@dataclass(frozen=True)
class Versions(Generic[T]):
    """A stage worked out twice. `training` has the borrowed numbers, so it must not reach its own day's forecast."""

    training: T
    forecast: T

    def map(self, stage: Callable[[T], U]) -> "Versions[U]":
        training = stage(self.training)
        return Versions(training, training if self.forecast is self.training else stage(self.forecast))
