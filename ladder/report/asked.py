"""The comparisons and splits that a researcher asked for. They lead every output."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Self

import polars as pl

from ladder.pipelines.backtest_result import Backtest
from ladder.report import backtest as grids
from ladder.report.figures import number, with_interval
from ladder.report.grid import Columns, Grid
from ladder.scoring.splits import SPLITS

COMPARISONS = "comparisons"


@dataclass(frozen=True)
class Asked:
    tables: dict[str, pl.DataFrame]  # by title
    shows_errors: bool

    @classmethod
    def of(cls, result: Backtest, pairs: Sequence[object] = (), splits: Sequence[str] = ()) -> Self:
        """Several reads are split by read, unless another split is asked for."""
        tables = {COMPARISONS: result.compare(*pairs)} if pairs else {}
        for by in splits or (["read"] if len(result.reads) > 1 else []):
            tables[f"by {' and '.join(name.strip().lower() for name in by.split(','))}"] = result.split(by, *pairs)
        return cls(tables, grids.has_one_unit(result))

    @property
    def comparisons(self) -> pl.DataFrame:
        return self.tables.get(COMPARISONS, pl.DataFrame())

    @property
    def splits(self) -> dict[str, pl.DataFrame]:
        return {title: table for title, table in self.tables.items() if title != COMPARISONS and table.height}

    def verdict(self, result: Backtest) -> str:
        if self.comparisons.is_empty():
            return grids.verdict(result)
        clauses = [
            f"{row['entry']} {grids.against(row, 'gain', row['against'])}"
            if row["cases"]
            else f"{row['entry']} shares no case with {row['against']}"
            for row in self.comparisons.iter_rows(named=True)
        ]
        return f"In log score, {'; '.join(clauses)}."

    def grids(self) -> list[Grid]:
        return [self._grid(title, table) for title, table in self.tables.items()]

    def _grid(self, title: str, table: pl.DataFrame) -> Grid:
        columns: Columns = {
            **{name: itemgetter(name) for name in table.columns if name in (*SPLITS, "entry", "against")},
            ">cases": lambda row: f"{row['cases']:,}",
            ">log score": lambda row: number(row.get("log_score")),
            ">gain [95%]": lambda row: with_interval(row, "gain"),
            ">CRPS": lambda row: number(row.get("crps"), "#.3g") if self.shows_errors or "subject" in row else "",
        }
        return Grid.of(title.capitalize(), columns, table.iter_rows(named=True))
