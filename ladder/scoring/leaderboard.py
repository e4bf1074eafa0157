"""The leaderboard, paired comparisons, and splits by subject or month."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ladder.scoring.table import MARKET, ScoreTable
from ladder.support.arrays import Bools, Floats

COVERAGES = (50, 80, 90)
MEASURES = ("direction_right", "answer_mass", "leak_rate")  # which only some tasks and entries have
SPLITS = ("subject", "month", "quantity")


@dataclass(frozen=True)
class Lineup:
    entries: Sequence[str]  # those shown
    case_setters: Sequence[str]  # the main table has the cases that all of these cover
    leader: str  # the second table is measured against it
    references: Sequence[str]  # every entry's gain over these is reported
    controls: Sequence[str] = ()  # and over these, on the ladders

    def main_cases(self, table: ScoreTable) -> Bools:
        return np.logical_and.reduce([table.covered(entry) for entry in self.case_setters])


def _mean(values: Floats) -> float | None:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else None


def _count(values: Floats) -> int:
    return int(np.isfinite(values).sum())


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})


def leaderboard(table: ScoreTable, lineup: Lineup) -> pl.DataFrame:
    """A row per entry. One that lacks some of the main cases is in the second table, on those that it has."""
    main = lineup.main_cases(table)
    months = table.months.rank("dense").to_numpy()
    rows = []
    for entry in lineup.entries:
        complete = table.covered(entry)[main].all()
        cases = main if complete else table.covered(entry) & table.covered(lineup.leader)
        if cases.any():
            row = {"entry": entry, "table": "main" if complete else "second"}
            row |= _skill(table, entry, cases, [*lineup.references, lineup.leader, *lineup.controls])
            row |= _by_month(table.gain(entry, lineup.references[0], cases), months)
            rows.append(row | _on_ladders(table, entry, cases) | _profits(table, entry, cases))
    return _frame(rows).sort("table", "log_score", descending=[False, True], nulls_last=True) if rows else _frame([])


def _skill(table: ScoreTable, entry: str, cases: Bools, others: list[str]) -> dict[str, Any]:
    scores = table.column(entry, "log_score", cases)
    off_centre = np.abs(table.column(entry, "pit", cases) - 0.5)
    row: dict[str, Any] = {"cases": _count(scores)} | table.estimate(scores).columns("log_score")
    row |= table.estimate(table.column(entry, "rps", cases)).columns("rps")
    for percent in COVERAGES:
        row[f"coverage_{percent}"] = _mean(np.where(np.isnan(off_centre), np.nan, off_centre <= percent / 200))
    for name in filter(table.has, MEASURES):
        row |= table.estimate(table.column(entry, name, cases)).columns(name)
    for other in others:
        row |= table.estimate(table.gain(entry, other, cases)).columns(f"gain_over_{other}")
    return row


def _by_month(gain: Floats, months: Floats) -> dict[str, Any]:
    """Whether the gain is steady, or the work of one month."""
    present = ~np.isnan(gain)
    gain, (found, month) = gain[present], np.unique(months[present], return_inverse=True)
    if len(found) < 2 or gain.var() == 0:
        return {"month_share": None, "gain_without_best_month": None}
    means = np.bincount(month, gain) / np.bincount(month)
    return {
        "month_share": float(means[month].var() / gain.var()),
        "gain_without_best_month": float(gain[month != means.argmax()].mean()),
    }


def _drawdown(daily: pl.DataFrame) -> float | None:
    """The largest fall of cumulative profit from its peak."""
    total = pl.col("total").cum_sum()
    return daily.select((total.cum_max().clip(0) - total).max()).item()


def _on_ladders(table: ScoreTable, entry: str, cases: Bools) -> dict[str, Any]:
    headline, sound = table.headline_ladders(entry, cases), table.sound_books(entry, cases)
    old, unsound = sound & ~headline, np.isfinite(table.column(entry, "market_log_score", cases)) & ~sound
    row: dict[str, Any] = {"ladders": int(headline.sum())}
    for name in ("ladder_log_score", "market_log_score", "market_mid_log_score"):
        row[name] = _mean(table.column(entry, name, headline))
    row |= table.estimate(table.gain(entry, MARKET, cases)).columns("gain_over_market")
    row["old_quote_ladders"] = int(old.sum())
    row |= table.estimate(table.gain_on_ladders(entry, MARKET, old)).columns("old_quote_gain_over_market")
    return row | {
        "thin_ladders": int(unsound.sum()),
        "thin_ladder_log_score": _mean(table.column(entry, "ladder_log_score", unsound)),
        "thin_market_log_score": _mean(table.column(entry, "market_log_score", unsound)),
    }


def _profits(table: ScoreTable, entry: str, cases: Bools) -> dict[str, Any]:
    """Paper trades are on the sound ladders of the table. The orders of `predict` count wherever they were made."""
    sound = table.sound_books(entry, cases)
    paper, kelly = partial(table.column, entry, cases=sound), partial(table.column, entry)
    row: dict[str, Any] = {name: int(np.nansum(paper(name))) for name in ("trades", "old_quote_trades")}
    row["kelly_trades"] = int(np.nansum(kelly("kelly_trades")))
    for name in ("pnl", "pnl_with_slippage"):
        row |= table.estimate_profit(paper(name), paper("pnl_variance")).columns(name)
    row |= table.estimate_profit(paper("old_quote_pnl"), paper("old_quote_pnl_variance")).columns("old_quote_pnl")
    row |= table.estimate_profit(kelly("kelly_pnl"), kelly("kelly_pnl_variance")).columns("kelly_pnl")
    return row | {
        "drawdown": _drawdown(table.daily_totals(paper("pnl"))),
        "kelly_drawdown": _drawdown(table.daily_totals(kelly("kelly_pnl"))),
    }


def comparisons(table: ScoreTable, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """Each first entry's log score minus the second's, on the cases that both cover."""
    gains = [table.gain(entry, other) for entry, other in pairs]
    return _frame(
        [
            {"entry": entry, "against": other, "cases": _count(gain)} | table.estimate(gain).columns("gain")
            for (entry, other), gain in zip(pairs, gains, strict=True)
        ]
    )


def split(table: ScoreTable, by: str, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """The comparisons again, within each subject, month or quantity."""
    labels = table.months if by == "month" else table.cases[by]
    parts = labels.rank("dense").to_numpy()
    rows = []
    for entry, other in pairs:
        scores, gain = (
            table.column(entry, "ladder_log_score" if table.is_on_ladders_only(other) else "log_score"),
            table.gain(entry, other),
        )
        for part, name in enumerate(labels.unique().sort(), start=1):
            if (inside := (parts == part) & ~np.isnan(gain)).any():
                row = {by: name, "entry": entry, "against": other, "cases": int(inside.sum())}
                row["log_score"] = _mean(scores[inside])
                rows.append(row | table.estimate(np.where(inside, gain, np.nan)).columns("gain"))
    return _frame(rows)
