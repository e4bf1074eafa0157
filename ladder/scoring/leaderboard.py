"""The leaderboard: a row of scores and profits for each entry."""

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


@dataclass(frozen=True)
class Lineup:
    entries: Sequence[str]  # those shown
    case_setters: Sequence[str]  # the main table has the cases that all of these cover
    leader: str  # the second table is measured against it
    references: Sequence[str]  # every entry's gain over these is reported
    controls: Sequence[str] = ()  # and over these, on the ladders
    needless: Sequence[str] = ()  # they are made from a market, and there was none

    def main_cases(self, table: ScoreTable) -> Bools:
        return np.logical_and.reduce([table.covered(entry) for entry in self.case_setters])


def mean_of(values: Floats) -> float | None:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else None


def count_of(values: Floats) -> int:
    return int(np.isfinite(values).sum())


def as_frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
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
            row: dict[str, Any] = {"entry": entry, "table": "main" if complete else "second"}
            row |= _skill(table, entry, cases, [*lineup.references, lineup.leader, *lineup.controls])
            row |= _by_month(table.gain(entry, lineup.references[0], cases), months)
            row |= _on_ladders(table, entry, cases) | _profits(table, entry, cases)
            for name, errors in errors_of(table, entry, cases).items():
                row |= table.estimate(errors).columns(name)
            rows.append(row)
    return (
        as_frame(rows).sort("table", "log_score", descending=[False, True], nulls_last=True) if rows else as_frame([])
    )


def _skill(table: ScoreTable, entry: str, cases: Bools, others: list[str]) -> dict[str, Any]:
    scores = table.column(entry, "log_score", cases)
    off_centre = np.abs(table.column(entry, "pit", cases) - 0.5)
    row: dict[str, Any] = {"cases": count_of(scores)} | table.estimate(scores).columns("log_score")
    row |= table.estimate(table.column(entry, "rps", cases)).columns("rps")
    for percent in COVERAGES:
        row[f"coverage_{percent}"] = mean_of(np.where(np.isnan(off_centre), np.nan, off_centre <= percent / 200))
    for name in filter(table.has, MEASURES):
        row |= table.estimate(table.column(entry, name, cases)).columns(name)
    for other in others:
        row |= table.estimate(table.gain(entry, other, cases)).columns(f"gain_over_{other}")
    return row


def errors_of(table: ScoreTable, entry: str, cases: Bools | None = None) -> dict[str, Floats]:
    """In the outcome's own unit. The bias and the mean absolute error are those of the forecast's mean."""
    miss = table.column(entry, "mean", cases) - table.cases["outcome"].to_numpy()
    return {"crps": table.column(entry, "crps", cases), "bias": miss, "mae": np.abs(miss)}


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
        row[name] = mean_of(table.column(entry, name, headline))
    row |= table.estimate(table.gain(entry, MARKET, cases)).columns("gain_over_market")
    row["old_quote_ladders"] = int(old.sum())
    row |= table.estimate(table.gain_on_ladders(entry, MARKET, old)).columns("old_quote_gain_over_market")
    return row | {
        "thin_ladders": int(unsound.sum()),
        "thin_ladder_log_score": mean_of(table.column(entry, "ladder_log_score", unsound)),
        "thin_market_log_score": mean_of(table.column(entry, "market_log_score", unsound)),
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
