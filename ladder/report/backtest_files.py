"""The folder of `backtest --out`: tables as CSV and Markdown, charts as SVG with their data, and one page."""

import re
from collections.abc import Sequence
from pathlib import Path

from ladder.importing.tabular import write_csv_parts, write_table
from ladder.pipelines.backtest_result import Backtest
from ladder.report import backtest as grids
from ladder.report import cases
from ladder.report.asked import Asked
from ladder.report.backtest_charts import backtest_charts
from ladder.report.grid import Grid
from ladder.report.markdown import as_markdown
from ladder.report.page import write_page
from ladder.support.files import write_text

MOST_ROWS_BEFORE_THE_CHARTS = 30


def _file_name(title: str) -> str:
    return re.sub(r"[\W_]+", "_", title.lower()).strip("_")[:100]


def write_backtest(
    result: Backtest,
    folder: Path,
    asked: Asked | None = None,
    *,
    command: str = "",
    title: str = "Backtest",
    verdicts: Sequence[Grid] = (),
) -> None:
    asked = asked or Asked.of(result)
    write_csv_parts(result.score_parts(result.lineup.entries), folder / "scores.csv")
    tables = {
        "leaderboard": result.leaderboard,
        "orders": result.orders,
        "reliability": result.reliability,
        "left out": result.left_out,
    }
    for name, table in (tables | asked.tables).items():
        write_table(table, folder / f"{_file_name(name)}.csv")
    charts = backtest_charts(result, asked)
    for chart in charts:
        write_text(folder / "charts" / f"{_file_name(chart.title)}.svg", chart.svg)
        write_table(result.labelled(chart.data), folder / "charts" / f"{_file_name(chart.title)}.csv")

    main, *others = grids.skill(result, in_full=True)
    long = [grid for grid in asked.grids() if len(grid.rows) > MOST_ROWS_BEFORE_THE_CHARTS]
    first = [*verdicts, *(grid for grid in asked.grids() if grid not in long), main]
    later = [
        *long,
        *others,
        *grids.market(result, in_full=True),
        grids.reliability(result),
        cases.worst_misses(result),
        *cases.omissions(result),
        cases.coverage(result),
    ]
    warnings = [*grids.warnings(result), *(f"Degraded: {each}." for each in result.problems), *result.hints]
    heading, verdict = f"{title}: {grids.heading(result)}", asked.verdict(result)
    write_text(folder / "report.md", as_markdown(heading, [*warnings, verdict], [*first, *later]))
    content = {"title": heading, "warnings": warnings, "verdict": verdict, "command": command}
    write_page(folder / "report.html", "page.html", first=first, charts=charts, grids=later, **content)
