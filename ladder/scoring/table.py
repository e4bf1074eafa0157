"""A table of scores, with each entry's columns lined up on the same cases."""

import numpy as np
import polars as pl

from ladder.market.books import FRESH_QUOTE
from ladder.scoring.intervals import Estimate, estimate, estimate_profit
from ladder.support.arrays import Bools, Floats

CASE = ["date", "subject", "quantity"]
FRESH_MINUTES = FRESH_QUOTE.total_seconds() / 60
MARKET = "market"


def case_columns(scores: pl.DataFrame) -> list[str]:
    """What tells one case from another. Only prices have a close."""
    return [name for name in (*CASE, "close_time", "read") if name in scores.columns]


class ScoreTable:
    def __init__(self, scores: pl.DataFrame, resample: str = "date") -> None:
        """`resample` names the column whose values are resampled whole."""
        case = case_columns(scores)
        self.cases = scores.select(case).unique().sort(case)
        numbered = scores.select(*case, "entry").join(self.cases.with_row_index("case"), on=case, maintain_order="left")
        self._scores = scores
        # For each entry, its lines in the scores and the case of each.
        self._entries = {
            entry: (own["line"].to_numpy(), own["case"].to_numpy())
            for (entry,), own in numbered.select("entry", "case").with_row_index("line").group_by("entry")
        }
        self._groups = self.cases[resample].rank("dense").to_numpy().astype(int) - 1
        has_scores = scores.group_by("entry").agg(pl.col("log_score", "ladder_log_score").is_not_null().any())
        self._on_ladders_only = set(has_scores.filter(~pl.col("log_score"), "ladder_log_score")["entry"])
        self._in_runs = resample == "date"
        self.months = self.cases["date"].dt.strftime("%Y-%m").alias("month")

    def __contains__(self, entry: str) -> bool:
        return entry in self._entries

    def has(self, name: str) -> bool:
        return name in self._scores.columns

    def covered(self, entry: str) -> Bools:
        result = np.zeros(self.cases.height, bool)
        if entry in self:
            _, cases = self._entries[entry]
            result[cases] = True
        return result

    def column(self, entry: str, name: str, cases: Bools | None = None) -> Floats:
        """A value for every case: NaN where the entry has none, and outside `cases`."""
        result = np.full(self.cases.height, np.nan)
        if entry in self and self.has(name):
            lines, own_cases = self._entries[entry]
            result[own_cases] = self._scores[name].gather(lines).cast(pl.Float64).to_numpy()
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
        return entry in self._on_ladders_only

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

    def estimate(self, values: Floats) -> Estimate:
        return estimate(values, self._groups, in_runs=self._in_runs)

    def estimate_profit(self, profits: Floats, variances: Floats) -> Estimate:
        return estimate_profit(profits, variances, self._groups, in_runs=self._in_runs)

    def daily_totals(self, values: Floats) -> pl.DataFrame:
        """`date` and `total`, for the dates that have any value."""
        present = self.cases.select("date", total=pl.Series(values, nan_to_null=True)).drop_nulls()
        return present.group_by("date").sum().sort("date")
