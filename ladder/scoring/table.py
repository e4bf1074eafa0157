"""A table of scores, with each entry's columns lined up on the same cases."""

import numpy as np
import polars as pl

from ladder.arrays import Bools, Floats
from ladder.scoring.bootstrap import Estimate, estimate

CASE = ["date", "subject", "quantity"]


class ScoreTable:
    def __init__(self, scores: pl.DataFrame, resample: str = "date") -> None:
        """`resample` names the column whose values are resampled whole."""
        self.cases = scores.select(CASE).unique().sort(CASE)
        numbered = scores.join(self.cases.with_row_index("#"), on=CASE, maintain_order="left")
        self._entries = {key[0]: part for key, part in numbered.partition_by("entry", as_dict=True).items()}
        self._groups = self.cases[resample].rank("dense").to_numpy().astype(int) - 1
        self._in_runs = resample == "date"
        self.months = self.cases["date"].dt.strftime("%Y-%m").alias("month")

    def __contains__(self, entry: str) -> bool:
        return entry in self._entries

    def has(self, name: str) -> bool:
        return any(name in part.columns for part in self._entries.values())

    def covered(self, entry: str) -> Bools:
        result = np.zeros(self.cases.height, bool)
        if entry in self:
            result[self._entries[entry]["#"].to_numpy()] = True
        return result

    def column(self, entry: str, name: str, cases: Bools | None = None) -> Floats:
        """A value for every case: NaN where the entry has none, and outside `cases`."""
        result = np.full(self.cases.height, np.nan)
        if entry in self and name in (part := self._entries[entry]).columns:
            result[part["#"].to_numpy()] = part[name].cast(pl.Float64).to_numpy()
        return result if cases is None else np.where(cases, result, np.nan)

    def gain(self, entry: str, other: str, cases: Bools | None = None, name: str = "log_score") -> Floats:
        """The paired differences between two entries, or between one and the market."""
        if other == "market" and other not in self:
            benchmark = self.column(entry, "thin_books", cases) == 0
            return self.column(entry, "ladder_log_score", benchmark) - self.column(entry, "market_log_score")
        if entry == "market" and entry not in self:
            return -self.gain(other, entry, cases)
        return self.column(entry, name, cases) - self.column(other, name)

    def estimate(self, values: Floats, *, total: bool = False) -> Estimate:
        return estimate(values, self._groups, in_runs=self._in_runs, total=total)

    def daily_totals(self, values: Floats) -> pl.DataFrame:
        """`date` and `total`, for the dates that have any value."""
        present = self.cases.select("date", total=pl.Series(values, nan_to_null=True)).drop_nulls()
        return present.group_by("date").sum().sort("date")
