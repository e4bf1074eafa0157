"""A panel on a grid of days and subjects, each of which has a history that could be extrapolated."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from ladder.calibration.distributions import Normal, StudentT
from ladder.calibration.outcomes import Outcomes
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.store.view import EPOCH
from ladder.support.arrays import Floats, Ints, Texts

CONTEXT = 512
EMPTY_DAYS_KEPT = timedelta(days=62)  # more than any window that is counted in rows


def grid_dates(months: Iterable[date], first: date, last: date) -> pl.Series:
    """The dates from `first` to `last`, but for long stretches outside some months: a stray old row costs little.

    A day with no data changes nothing, so it does not matter that the months are those of the whole store.
    """
    dates = pl.date_range(first, last, eager=True).alias("date")
    starts = pl.Series(sorted({*months, last.replace(day=1)}))
    next_start = starts.gather(starts.search_sorted(dates.dt.month_start()))
    return dates.filter(next_start - dates <= EMPTY_DAYS_KEPT)


class SeriesPanel(Panel):
    """Row `day * width + subject`, where the days may skip dates.

    Histories and forecasts are on the working scale: degrees, or log prices.
    """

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

    def brought_up_to_date(self, rows: Ints, extrapolated: Normal) -> Normal:
        """A forecast made from `histories`, with what each read knew that was newer than those."""
        return extrapolated

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.as_outcomes(
            self.truth_versions.with_columns(value=self.working(self.truth_versions["value"].to_numpy()))
        )

    def as_outcomes(self, versions: pl.DataFrame) -> Outcomes:
        """An outcome counts from the first day on which every subject's read knew it."""
        revises = pl.col("row") == pl.col("row").shift()
        versions = (
            versions.select("row", "value", "known_at")
            .sort("row", maintain_order=True)
            .with_columns(replaces=pl.when(revises).then(pl.col("value").shift()))
        )
        corrected = versions.drop_nulls("replaces").with_columns(value="replaces", sign=-1.0)
        changes = pl.concat([corrected, versions.with_columns(sign=1.0)]).sort("known_at", maintain_order=True)
        rows, dates = changes["row"].to_numpy(), self.dates.to_physical().to_numpy().astype(int) + EPOCH.toordinal()
        reads = self.cases["read_at"].to_numpy().reshape(-1, self.width).min(axis=1)
        arrival = np.maximum(np.searchsorted(reads, changes["known_at"].to_numpy()), rows // self.width + 1)
        order = np.argsort(arrival, kind="stable")
        order = order[arrival[order] < len(dates)]
        values, signs = changes["value"].to_numpy(), changes["sign"].to_numpy()
        outcomes = Outcomes(dates, self.width, rows[order], dates[arrival[order]], values[order], signs[order])
        if self.learning_ends is None:
            return outcomes
        days_read = np.searchsorted(reads, np.datetime64(self.learning_ends.replace(tzinfo=None)), side="right")
        return replace(outcomes, learning_ends=dates[max(days_read - 1, 0)])

    def on_grid(self, rows: Ints, values: Floats) -> Floats:
        """Shaped (days, subjects), with NaN for the other cases."""
        grid = np.full(self.cases.height, np.nan)
        grid[rows] = values
        return grid.reshape(-1, self.width)
