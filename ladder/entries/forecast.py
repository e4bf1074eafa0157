"""An entry's answer for some cases, with all that must be said about it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution
from ladder.support.arrays import Bools, Floats, Ints, Texts, text_where

Flag = TypeVar("Flag", bound=Hashable)


@dataclass(frozen=True)
class Caution:
    """Why no order should rest on a forecast: a member of `trading.policy.Reason`, and what it is about."""

    reason: Enum
    about: str = ""

    def __str__(self) -> str:
        return self.reason.value.format(self.about)


@dataclass(frozen=True)
class Forecast:
    """Each note and caution is a key, whose value says which of the cases it applies to."""

    distribution: Distribution
    missing: Texts  # why a case has no forecast; empty where it has one
    pooled: Bools  # whether it is a model pooled with the case's own quotes
    notes: Mapping[str, Bools] = field(default_factory=dict)
    cautions: Mapping[Caution, Bools] = field(default_factory=dict)
    settlement: Distribution | None = None  # of the value that ladders pay on, where that is not the outcome itself
    measures: Mapping[str, Floats] = field(default_factory=dict)  # more columns for the scores

    @classmethod
    def of(cls, distribution: Distribution, reason: str | Texts) -> Self:
        """`reason` is given for the cases whose distribution is NaN."""
        absent = ~np.isfinite(distribution.support().sum(axis=1))
        return cls(distribution, text_where(absent, reason), pooled=np.zeros(len(absent), bool))

    @cached_property
    def covered(self) -> Bools:
        return self.missing == ""

    @property
    def on_ladders(self) -> Distribution:
        return self.settlement or self.distribution

    def chances(self, intervals: pl.DataFrame) -> Floats:
        """The probability of each rung or bucket, from its `lower` and `upper` and its case's `place`."""
        # A row for each case: a copy of its distribution for each rung would grow as the square of a ladder's length.
        places, row = np.unique(intervals["place"].to_numpy(), return_inverse=True)
        order = np.argsort(row, kind="stable")
        column = np.empty(len(row), int)
        column[order] = np.arange(len(row)) - np.searchsorted(row[order], row[order])
        ends = np.ones((len(places), column.max(initial=0) + 1, 2))
        ends[row, column] = intervals.select("lower", "upper").to_numpy()
        below = self.on_ladders.take(places).cdf(ends.reshape(len(places), 2 * ends.shape[1])).reshape(ends.shape)
        return (below[row, column, 1] - below[row, column, 0]).clip(0, 1)

    def noting(self, note: str, where: Bools) -> Self:
        return replace(self, notes=_with_flag(self.notes, note, where))

    def cautioning(self, reason: Enum, where: Bools, about: str = "") -> Self:
        return replace(self, cautions=_with_flag(self.cautions, Caution(reason, about), where))

    def flagging_release(self, dates: pl.Series, released: date | None) -> Self:
        """A pretrained model may have seen outcomes from before its release."""
        if released is None:
            note = "its release date is unknown, so it may have seen the outcome"
            return self.noting(note, np.ones(len(dates), bool))
        note = f"before its release on {released}, so it may have seen the outcome"
        return self.noting(note, (dates <= released).to_numpy())

    def take(self, places: Ints) -> Self:
        return type(self)(
            self.distribution.take(places),
            self.missing[places],
            self.pooled[places],
            {note: where[places] for note, where in self.notes.items()},
            {caution: where[places] for caution, where in self.cautions.items()},
            self.settlement and self.settlement.take(places),
            {name: values[places] for name, values in self.measures.items()},
        )


def _with_flag(flags: Mapping[Flag, Bools], flag: Flag, where: Bools) -> Mapping[Flag, Bools]:
    if not where.any():
        return flags
    return {**flags, flag: flags.get(flag, where) | where}


def flags_at(flags: Mapping[Flag, Bools], place: int) -> list[Flag]:
    """The notes or cautions of one case."""
    return [flag for flag, where in flags.items() if where[place]]
