"""A backtest's report, as one self-contained page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ladder.pipelines.backtest import Backtest
from ladder.report import backtest as grids
from ladder.report import cases, charts
from ladder.report.charts import Chart
from ladder.report.grid import Grid
from ladder.report.page import write_page

MOST_SUBJECTS_DRAWN = 60
MOST_LINES = 4


def write_report(
    path: Path, result: Backtest, title: str, command: str, first: Sequence[Grid], later: Sequence[Grid]
) -> None:
    with charts.styled():
        pictures = list(_backtest_charts(result))
    main, *others = grids.skill(result, in_full=True)
    tables = [
        *others,
        *grids.market(result, in_full=True),
        *later,
        cases.worst_misses(result),
        *cases.omissions(result),
        cases.coverage(result),
    ]
    write_page(
        path,
        "page.html",
        title=title,
        warnings=grids.warnings(result),
        verdict=grids.verdict(result),
        first=[*first, main],
        charts=pictures,
        grids=tables,
        command=command,
    )


def _backtest_charts(result: Backtest) -> Iterator[Chart]:
    board, table, entry = result.leaderboard, result.table, result.headliner
    baseline, main = result.lineup.references[0], board.filter(table="main")
    if (ranked := main.filter(pl.col("entry") != baseline).drop_nulls(f"gain_over_{baseline}")).height:
        yield charts.intervals(ranked, f"gain_over_{baseline}", f"Gain over {baseline}", "log score; higher is better")
    if baseline != "market" and (quoted := main.drop_nulls("gain_over_market")).height:
        yield charts.intervals(
            quoted, "gain_over_market", "Gain over the market", "log score on the ladder; higher is better"
        )
    same = result.lineup.main_cases(table)
    leading = list(dict.fromkeys([entry, *main.drop_nulls("log_score")["entry"]]))[:MOST_LINES]
    if len(pit := result.scores.filter(entry=entry)["pit"].drop_nulls()):
        yield charts.reliability({name: _reliability(table.column(name, "pit", same)) for name in leading})
        yield charts.pit_histogram(pit, entry)
    for other in dict.fromkeys([baseline, "market"]):
        gains = {name: table.daily_totals(table.gain(name, other, same)) for name in leading if name != other}
        if gains := {name: daily for name, daily in gains.items() if daily.height}:
            yield charts.cumulative(gains, f"Cumulative gain over {other}", "sum of log score gains")
    profits = {name: table.daily_totals(table.column(name, "pnl", table.sound_books(name, same))) for name in leading}
    if profits := {name: daily for name, daily in profits.items() if daily.height}:
        yield charts.cumulative(
            profits, "Cumulative paper profit", "dollars", "One contract a rung, after fees, at fresh quotes."
        )
    cells = table.cases.with_columns(
        table.months, gain=pl.Series(table.gain(entry, baseline), nan_to_null=True)
    ).drop_nulls("gain")
    if entry != baseline and 0 < cells["subject"].n_unique() <= MOST_SUBJECTS_DRAWN:
        yield charts.heat_map(
            cells.group_by("subject", "month").agg(pl.mean("gain")),
            f"{entry} by subject and month",
            f"gain over {baseline}",
        )


def _reliability(pit: np.ndarray) -> pl.DataFrame:
    levels, pit = np.linspace(0.05, 0.95, 10), np.sort(pit[np.isfinite(pit)])
    return pl.DataFrame({"forecast": levels, "observed": np.searchsorted(pit, levels) / max(len(pit), 1)})
