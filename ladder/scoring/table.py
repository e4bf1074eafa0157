"""A table of scores, with each entry's columns lined up on the same cases."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ladder.market.books import FRESH_QUOTE
from ladder.scoring.intervals import Estimate, estimate, estimate_profit
from ladder.support.arrays import Bools, Floats, Ints

CASE = ["date", "subject", "quantity"]
FRESH_MINUTES = FRESH_QUOTE.total_seconds() / 60
MARKET = "market"


def case_columns(scores: pl.DataFrame) -> list[str]:
    """What tells one case from another. Only prices have a close."""
    return [name for name in (*CASE, "close_time", "read") if name in scores.columns]


class ScoreSheet(NamedTuple):
    """One entry's scores on one panel. Most cases have no ladder, so those columns are kept apart."""

    entry: str
    cases: pl.DataFrame  # with their `outcome`. The panel's other entries share it
    covered: Ints  # places among the cases
    scores: pl.DataFrame  # a row for each of those
    on_ladders: pl.DataFrame  # a row for some of them, by `place`

    def frame(self) -> pl.DataFrame:
        rows = self.cases[self.covered].with_columns(
            *self.scores, entry=pl.lit(self.entry), place=self.covered.astype(int)
        )
        return rows.join(self.on_ladders, on="place", how="left", maintain_order="left").drop("place")


class ScoreTable:
    def __init__(self, sheets: Sequence[ScoreSheet], resample: str = "date") -> None:
        """`resample` names the column whose values are resampled whole."""
        panels = {id(each.cases): each.cases for each in sheets}
        starts = dict(zip(panels, accumulate((each.height for each in panels.values()), initial=0), strict=False))
        cases = pl.concat(panels.values(), rechunk=False)
        is_covered = np.zeros(cases.height, bool)
        for each in sheets:
            is_covered[starts[id(each.cases)] + each.covered] = True
        order = cases.select(pl.arg_sort_by(case_columns(cases))).to_series().to_numpy()
        order, numbers = order[is_covered[order]], np.zeros(cases.height, int)
        numbers[order] = np.arange(len(order))
        self.cases = cases[order]
        # For each entry, its sheets, and the number in `self.cases` of each of their panels' cases.
        self._entries: dict[str, list[tuple[ScoreSheet, Ints]]] = {}
        for each in sheets:
            self._entries.setdefault(each.entry, []).append((each, numbers[starts[id(each.cases)] :]))
        self._columns = {name for each in sheets for name in (*each.scores.columns, *each.on_ladders.columns)}
        self._groups = self.cases[resample].rank("dense").to_numpy().astype(int) - 1
        self._in_runs = resample == "date"
        self.months = self.cases["date"].dt.month_start()

    @classmethod
    def of(cls, scores: pl.DataFrame) -> Self:
        """From a row for each entry's each case."""
        case, sheets = case_columns(scores), []
        cases = scores.select(case).unique()
        placed = scores.join(cases.with_row_index("place"), on=case)
        for (entry,), own in placed.group_by("entry"):
            sheets.append(
                ScoreSheet(str(entry), cases, own["place"].to_numpy(), own.drop("place"), own.select("place").clear())
            )
        return cls(sheets)

    @property
    def month_names(self) -> pl.Series:
        return self.months.dt.strftime("%Y-%m").alias("month")

    def __contains__(self, entry: str) -> bool:
        return entry in self._entries

    def has(self, name: str) -> bool:
        return name in self._columns

    def covered(self, entry: str) -> Bools:
        result = np.zeros(self.cases.height, bool)
        for sheet, numbers in self._entries.get(entry, ()):
            result[numbers[sheet.covered]] = True
        return result

    def column(self, entry: str, name: str, cases: Bools | None = None) -> Floats:
        """A value for every case: NaN where the entry has none, and outside `cases`."""
        result = np.full(self.cases.height, np.nan)
        for sheet, numbers in self._entries.get(entry, ()):
            if name in sheet.scores:
                result[numbers[sheet.covered]] = sheet.scores[name].cast(pl.Float64).to_numpy()
            elif name in sheet.on_ladders and sheet.on_ladders.height:
                result[numbers[sheet.on_ladders["place"].to_numpy()]] = (
                    sheet.on_ladders[name].cast(pl.Float64).to_numpy()
                )
        return result if cases is None else np.where(cases, result, np.nan)

    def sound_books(self, entry: str, cases: Bools | None = None) -> Bools:
        """The ladders whose books are a benchmark: neither mostly empty nor broken."""
        return (self.column(entry, "thin_books", cases) == 0) & (self.column(entry, "broken_books") == 0)

    def headline_ladders(self, entry: str, cases: Bools | None = None) -> Bools:
        """An old quote is easily beaten, and cannot be traded at."""
        return self.sound_books(entry, cases) & (self.column(entry, "old_quotes") == 0)

    def is_on_ladders_only(self, entry: str) -> bool:
        if entry not in self:
            return entry == MARKET
        has_own_scores = any(sheet.scores["log_score"].count() for sheet, _ in self._entries[entry])
        return not has_own_scores and bool(np.isfinite(self.column(entry, "ladder_log_score")).any())

    def gain(self, entry: str, other: str, cases: Bools | None = None) -> Floats:
        """The paired differences in log score. Either side may be the market, and then they are on its ladders."""
        if self.is_on_ladders_only(entry) or self.is_on_ladders_only(other):
            return self.gain_on_ladders(entry, other, self.headline_ladders(entry if entry in self else other, cases))
        return self.column(entry, "log_score", cases) - self.column(other, "log_score")

    def gain_on_ladders(self, entry: str, other: str, cases: Bools) -> Floats:
        def scores(side: str, rival: str) -> Floats:
            if side == MARKET and side not in self:
                return self.column(rival, "market_log_score", cases)
            return self.column(side, "ladder_log_score", cases)

        return scores(entry, other) - scores(other, entry)

    def estimate(self, values: Floats, cases: Ints | slice = slice(None)) -> Estimate:
        return estimate(values[cases], self._groups[cases], in_runs=self._in_runs)

    def estimate_profit(self, profits: Floats, variances: Floats) -> Estimate:
        return estimate_profit(profits, variances, self._groups, in_runs=self._in_runs)

    def daily_totals(self, values: Floats) -> pl.DataFrame:
        """`date` and `total`, for the dates that have any value."""
        present = self.cases.select("date", total=pl.Series(values, nan_to_null=True)).drop_nulls()
        return present.group_by("date").sum().sort("date")
