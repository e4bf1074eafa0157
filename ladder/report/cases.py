"""A backtest's cases as grids: the worst, those covered, and those left out."""

import math
from collections.abc import Sequence
from operator import itemgetter

import polars as pl

from ladder.pipelines.backtest_result import Backtest
from ladder.pipelines.scoring import EVERY_ENTRY, LADDERS
from ladder.report.figures import number
from ladder.report.grid import Columns, Grid
from ladder.scoring.table import CASE
from ladder.support.errors import some_of

MOST_LISTED, MOST_MISSES, MOST_SUBJECTS = 12, 10, 100


def worst_misses(result: Backtest) -> Grid:
    columns: Columns = {
        **{name: itemgetter(name) for name in ("date", "subject", "quantity")},
        "read": lambda row: row["read"] if len(result.reads) > 1 else "",
        ">outcome": lambda row: number(row["outcome"], ".6g"),
        ">chance given": lambda row: f"{math.exp(row['log_score']):.2%}",
        "the forecast was": lambda row: "too low" if row["pit"] > 0.5 else "too high",
        ">market's log score": lambda row: number(row["market_log_score"]),
    }
    parts = (
        each.drop_nulls("log_score").bottom_k(MOST_MISSES, by="log_score")
        for each in result.score_parts([result.headliner])
    )
    worst = pl.concat(parts).sort("log_score", "date").head(MOST_MISSES)
    return Grid.of(
        f"The worst misses of {result.headliner}", columns, worst.iter_rows(named=True), "Chances are floored at 0.01%."
    )


def coverage(result: Backtest) -> Grid:
    spans = (
        pl.concat(
            each.select(*CASE, "log_score", "market_log_score") for each in result.score_parts([result.headliner])
        )
        .group_by("subject", "quantity")
        .agg(pl.col("log_score", "market_log_score").count(), first=pl.min("date"), last=pl.max("date"))
        .sort("subject", "quantity")
    )
    names = {
        "subject": "subject",
        "quantity": "quantity",
        "from": "first",
        "to": "last",
        ">cases": "log_score",
    } | ({">ladders": "market_log_score"} if result.found.has_quotes else {})
    return Grid.of(
        "Data coverage",
        {title: itemgetter(name) for title, name in names.items()},
        spans.head(MOST_SUBJECTS).iter_rows(named=True),
        f"And {spans.height - MOST_SUBJECTS:,} more: see scores.csv." if spans.height > MOST_SUBJECTS else "",
    )


def revisions(revised: Sequence[str]) -> Grid:
    return Grid.of("Revised outcomes", {"case": lambda row: row["text"]}, [{"text": text} for text in revised])


def _counted(title: str, table: pl.DataFrame, most: int | None) -> Grid:
    """Entries that share a reason and a count share a row."""
    text = table.columns[1]
    rows = table.group_by(text, "cases", maintain_order=True).agg(pl.col("entry").str.join(", "))
    columns: Columns = {
        "from": lambda row: row["entry"],
        ">cases": lambda row: f"{row['cases']:,}",
        text: lambda row: row[text],
    }
    rest = max(0, rows.height - most) if most else 0
    return Grid.of(
        title,
        columns,
        rows.head(rows.height - rest).iter_rows(named=True),
        f"And {rest} more: see --out." if rest else "",
    )


def omissions(result: Backtest, most: int | None = None) -> list[Grid]:
    """What was left out and why, starting with the entries that were never scored at all."""
    left_out, notes = (
        each.filter(~pl.col("entry").is_in(result.lineup.needless)) for each in (result.left_out, result.notes)
    )
    unscored = set(result.lineup.entries) - set(result.leaderboard["entry"])
    absent = left_out.filter(pl.col("entry").is_in(unscored)).group_by("entry", maintain_order=True).head(2)
    absent = absent.group_by("reason", maintain_order=True).agg(pl.col("entry").str.join(", "))
    never: Columns = {"entry": lambda row: row["entry"], "most often because": lambda row: row["reason"]}
    return [
        Grid.of("Entries with no forecast at all", never, absent.iter_rows(named=True)),
        _counted("Left out", left_out.filter(~pl.col("entry").is_in(unscored) | (most is None)), most),
        _counted("Notes", notes, most),
        Grid.of(
            "Paid against the observation",
            {"ladder": lambda row: row["text"]},
            [{"text": text} for text in result.found.disputes.values()],
            "These ladders are scored on what was paid. Entries learn from the observation.",
        ),
        Grid.of(
            "Paid far from the bars",
            {"ladder": lambda row: row["text"]},
            [{"text": text} for text in list(result.found.implausible.values())[:most]],
            "These ladders are neither scored nor learned from. Check the symbol in markets.yaml, and the units.",
        ),
    ]


def omissions_in_brief(result: Backtest) -> str:
    left_out = result.left_out.filter(pl.col("entry").is_in([result.headliner, EVERY_ENTRY]))["cases"].sum()
    said = f"{result.headliner} lacks {left_out:,} cases. " if left_out else ""
    if implausible := result.found.implausible:
        said += f"Left out, as paid far from the bars: {some_of(list(implausible))}. "
    unscored = result.left_out.filter(entry=LADDERS)
    if unscored.height and not result.leaderboard["ladders"].sum():
        said += f"No ladder was scored against the market ({unscored['cases'][0]:,} because {unscored['reason'][0]}). "
    return f"{said}--full, or the report of --out, has every entry and table, and all that was left out."
