"""Which charts a backtest's report has, and their data."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ladder.pipelines.backtest_result import Backtest
from ladder.report import backtest as grids
from ladder.report.asked import Asked
from ladder.report.charts import Chart, Painter
from ladder.scoring.splits import SPLITS
from ladder.scoring.table import MARKET
from ladder.support.arrays import Floats

MOST_SUBJECTS_DRAWN = 60
MOST_LINES = 4
PIT_BINS = 10
GAIN = ("gain", "gain_low", "gain_high")


def backtest_charts(result: Backtest, asked: Asked) -> list[Chart]:
    compared = [name for row in asked.comparisons.iter_rows(named=True) for name in (row["entry"], row["against"])]
    ranked = grids.shown(result).filter(table="main").drop_nulls("log_score")["entry"]
    entries = [name for name in dict.fromkeys([*compared, result.headliner, *ranked]) if name in result.table]
    label = "SIMULATED" if result.simulated else " ".join(mark.split(":")[0] for mark in result.marks)
    with Painter(entries, label) as painter:
        return [
            *_of_what_was_asked(painter, asked),
            *_of_the_leaderboard(painter, result),
            *_of_the_leaders(painter, result, entries[:MOST_LINES]),
        ]


def _of_what_was_asked(painter: Painter, asked: Asked) -> Iterator[Chart]:
    if asked.comparisons.height and (pairs := asked.comparisons.drop_nulls("gain")).height:
        yield painter.intervals(pairs.select("entry", "against", "cases", *GAIN), "Comparisons", "gain in log score")
    for title, table in asked.splits.items():
        keys = [name for name in table.columns if name in SPLITS]
        data = table.select(*keys, "entry", "against", "cases", *GAIN)
        if len(keys) == 1 and data[keys[0]].n_unique() <= MOST_SUBJECTS_DRAWN:
            yield painter.by_part(data, f"Gain {title}")
        elif len(keys) == 2 and data[keys[0]].n_unique() <= MOST_SUBJECTS_DRAWN:
            for (entry, other), own in data.group_by("entry", "against", maintain_order=True):
                yield painter.heat_map(own, f"{entry} over {other} {title}", "gain in log score")


def _of_the_leaderboard(painter: Painter, result: Backtest) -> Iterator[Chart]:
    main = grids.shown(result).filter(table="main")
    for other in dict.fromkeys([result.lineup.references[0], MARKET]):
        columns = {name: name.replace("gain", f"gain_over_{other}") for name in GAIN}
        if (gains := main.filter(pl.col("entry") != other).select("entry", **columns).drop_nulls("gain")).height:
            yield painter.intervals(gains, f"Gain over {grids.called(other)}", "log score; higher is better")


def _of_the_leaders(painter: Painter, result: Backtest, entries: Sequence[str]) -> Iterator[Chart]:
    table, baseline, first = result.table, result.lineup.references[0], entries[0]
    same = result.lineup.main_cases(table)
    if (curves := grids.reliability_shown(result, entries)).height:
        yield painter.reliability(curves)
    pit = table.column(first, "pit")
    if np.isfinite(pit).any() and not result.task.display.is_yes_no:
        counts, edges = np.histogram(pit[np.isfinite(pit)], PIT_BINS, (0, 1))
        yield painter.pit_histogram(
            pl.DataFrame({"entry": first, "from": edges[:-1], "to": edges[1:], "cases": counts})
        )

    def running_totals(values: dict[str, Floats]) -> pl.DataFrame:
        days = [
            table.daily_totals(each).with_columns(pl.col("total").cum_sum(), entry=pl.lit(name))
            for name, each in values.items()
        ]
        return pl.concat(days or [pl.DataFrame()])

    for other in dict.fromkeys([baseline, MARKET]):
        gains = running_totals({name: table.gain(name, other, same) for name in entries if name != other})
        if gains.height:
            yield painter.cumulative(gains, f"Cumulative gain over {grids.called(other)}", "sum of log score gains")
    profits = running_totals({name: table.column(name, "pnl", table.sound_books(name, same)) for name in entries})
    if profits.height:
        yield painter.cumulative(
            profits, "Cumulative paper profit", "dollars", "One contract a rung, after fees, at fresh quotes."
        )
    cells = table.cases.with_columns(table.month_names, gain=pl.Series(table.gain(first, baseline), nan_to_null=True))
    cells = cells.drop_nulls("gain").group_by("subject", "month").agg(pl.mean("gain"), cases=pl.len())
    if first != baseline and 0 < cells["subject"].n_unique() <= MOST_SUBJECTS_DRAWN:
        yield painter.heat_map(cells.sort("month", "subject"), f"{first} by subject and month", f"gain over {baseline}")
