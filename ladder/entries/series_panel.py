"""A panel on a grid of days and subjects, each of which has a history that could be extrapolated."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from ladder.arrays import Floats, Ints, Texts
from ladder.calibration.distributions import Normal, StudentT
from ladder.calibration.lessons import Lessons
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel

CONTEXT = 512


class SeriesPanel(Panel):
    """Row `day * width + subject`. Histories and forecasts are on the working scale: degrees, or log prices."""

    dates: pl.Series

    @property
    def width(self) -> int:
        return self.cases.height // len(self.dates)

    def working(self, values: Floats) -> Floats:
        return values

    def forecast(self, rows: Ints, working: Normal | StudentT, reason: str | Texts) -> Forecast:
        return Forecast.of(working, reason)

    @abstractmethod
    def copy(self, rows: Ints) -> Normal:
        """The newest value known at each read, with the spread of past errors."""

    @abstractmethod
    def histories(self, rows: Ints) -> tuple[list[Floats], Ints]:
        """Each case's last `CONTEXT` values as known at its read, and the steps from there to its outcome."""

    @cached_property
    def lessons(self) -> Lessons:
        """An outcome counts from the first day on which every subject's read knew it."""
        revises = pl.col("row") == pl.col("row").shift()
        versions = self.outcomes.sort("row", maintain_order=True).with_columns(
            replaces=pl.when(revises).then(pl.col("value").shift())
        )
        corrected = versions.drop_nulls("replaces").with_columns(value="replaces", sign=-1.0)
        changes = pl.concat([corrected, versions.with_columns(sign=1.0)]).sort("known_at", maintain_order=True)
        day, subject = np.divmod(changes["row"].to_numpy(), self.width)
        reads = self.cases["read_at"].to_numpy().reshape(-1, self.width).min(axis=1)
        known = np.maximum(np.searchsorted(reads, changes["known_at"].to_numpy()), day + 1)
        order = np.argsort(known, kind="stable")
        order = order[known[order] < len(self.dates)]
        values = self.working(changes["value"].to_numpy())
        lessons = Lessons(
            (len(self.dates), self.width),
            self.dates[0].toordinal(),
            day[order],
            subject[order],
            known[order],
            values[order],
            changes["sign"].to_numpy()[order],
        )
        if self.learning_ends is None:
            return lessons
        cutoff = np.datetime64(self.learning_ends.replace(tzinfo=None))
        return replace(lessons, stop=max(int(np.searchsorted(reads, cutoff, side="right")) - 1, 0))

    def on_grid(self, rows: Ints, values: Floats) -> Floats:
        """Shaped (days, subjects), with NaN for the other cases."""
        grid = np.full(self.cases.height, np.nan)
        grid[rows] = values
        return grid.reshape(-1, self.width)
