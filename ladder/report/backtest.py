"""A backtest's results as sentences and grids."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from ladder.pipelines.backtest_result import Backtest
from ladder.pipelines.scoring import STRATEGY
from ladder.report.figures import SIMULATED, Row, number, with_interval
from ladder.report.grid import Columns, Grid
from ladder.scoring.reliability import LADDERS, THRESHOLDS
from ladder.scoring.table import MARKET
from ladder.trading.sizing import UNKNOWN_DEPTH

# So that a default backtest fits a screen.
MOST_ENTRIES, MOST_LACKING, MOST_AGAINST_THE_MARKET = 8, 3, 4
FEWEST_RUNGS = 300
SMALL_ERROR = 0.1


def heading(result: Backtest) -> str:
    cases = result.table.cases.filter(
        np.logical_or.reduce([result.table.covered(each) for each in result.lineup.entries])
    )
    dates, reads = cases["date"], result.reads
    read = f"read {reads[0]}" if len(reads) == 1 else f"{len(reads)} reads from {reads[0]} to {reads[-1]}"
    span = f"{dates.min()!s} to {dates.max()!s}, {read}"
    return f"{result.task.name.capitalize()}, {span}, subjects: {cases['subject'].n_unique()}"


def warnings(result: Backtest) -> list[str]:
    return [SIMULATED, *result.marks] if result.simulated else list(result.marks)


def shown(result: Backtest) -> pl.DataFrame:
    return result.leaderboard.filter(~pl.col("entry").is_in(result.lineup.needless))


def has_one_unit(result: Backtest) -> bool:
    """Whether errors can be averaged over its subjects."""
    display = result.task.display
    return (
        not display.is_yes_no
        and len({display.error_unit(each) for each in result.table.cases["subject"].unique()}) == 1
    )


def called(entry: str) -> str:
    return "the market" if entry == MARKET else entry


def against(row: Row, gain: str, other: str) -> str:
    value, low, high = (row[gain + end] for end in ("", "_low", "_high"))
    verb = "cannot be told from" if low is None or low <= 0 <= high else "beats" if value > 0 else "trails"
    return f"{verb} {called(other)} ({with_interval(row, gain)})"


def verdict(result: Backtest) -> str:
    row = result.leaderboard.filter(entry=result.headliner).row(0, named=True)
    clauses = [
        against(row, f"gain_over_{other}", other)
        for other in dict.fromkeys([result.lineup.references[0], MARKET])
        if row[f"gain_over_{other}"] is not None and other != row["entry"]
    ]
    return f"In log score, {row['entry']} {', and '.join(clauses) or 'averages ' + number(row['log_score'])}."


def hypotheses(table: pl.DataFrame) -> Grid:
    columns: Columns = {
        "verdict": lambda row: row["verdict"],
        "hypothesis": lambda row: row["hypothesis"],
        ">cases": lambda row: f"{row['cases']:,}",
        ">gain [95%]": lambda row: with_interval(row, "gain"),
    }
    return Grid.of("Hypotheses", columns, table.iter_rows(named=True))


def _gain(row: Row, other: str) -> str:
    return "" if row["entry"] == other else with_interval(row, f"gain_over_{other}")


def skill(result: Backtest, *, in_full: bool) -> list[Grid]:
    board, leader = shown(result).filter(pl.col("cases") > 0), result.lineup.leader
    baseline, second = result.lineup.references

    is_yes_no = result.task.display.is_yes_no
    spread: dict[str, Callable[[Row], object]] = (
        {">Brier [95%]": lambda row: with_interval(row, "rps", ".3f")}
        if is_yes_no
        else {">RPS": lambda row: number(row["rps"]), ">80% range held": lambda row: number(row["coverage_80"], ".0%")}
    )

    def columns(against: str) -> Columns:
        return {
            "entry": lambda row: row["entry"],
            ">cases": lambda row: f"{row['cases']:,}",
            ">log score": lambda row: number(row["log_score"]),
            f">vs {against} [95%]": partial(_gain, other=against),
            f">vs {second}": lambda row: "" if row["entry"] == second else number(row[f"gain_over_{second}"], "+.3f"),
            **spread,
        }

    main = board.filter(table="main")
    hidden = 0 if in_full else max(0, main.height - MOST_ENTRIES)
    legend = "Higher log scores are better." + (f" {hidden} more entries score below these." if hidden else "")
    first = Grid.of(
        "Entries on the same cases", columns(baseline), main.head(main.height - hidden).rows(named=True), legend
    )
    lacking = board.filter(table="second")
    return [
        first,
        *([_errors(main)] if in_full and has_one_unit(result) else []),
        *([] if is_yes_no or not in_full else [_steadiness(main, baseline)]),
        Grid.of(
            f"Entries that lack some of those cases, each against {leader} on its own",
            columns(leader),
            (lacking if in_full else lacking.head(MOST_LACKING)).iter_rows(named=True),
        ),
        _measures(board),
    ]


def _errors(main: pl.DataFrame) -> Grid:
    columns: Columns = {
        "entry": lambda row: row["entry"],
        ">CRPS [95%]": lambda row: with_interval(row, "crps", "#.3g"),
        ">bias [95%]": lambda row: with_interval(row, "bias", "+.2g" if row["crps"] < SMALL_ERROR else "+.2f"),
        ">mean absolute error": lambda row: number(row["mae"], "#.3g"),
    }
    caption = "In the outcome's own unit. Lower is better, and a positive bias is a forecast that is too high."
    return Grid.of("Their errors", columns, main.drop_nulls("crps").iter_rows(named=True), caption)


def _steadiness(main: pl.DataFrame, baseline: str) -> Grid:
    columns: Columns = {
        "entry": lambda row: row["entry"],
        **{f">{n}% range held": partial(lambda n, row: number(row[f"coverage_{n}"], ".0%"), n) for n in (50, 90)},
        ">month explains": lambda row: number(row["month_share"], ".0%"),
        ">gain without best month": lambda row: number(row["gain_without_best_month"], "+.3f"),
    }
    caption = f"The gain is that over {baseline}, and the month explains that share of its variance."
    return Grid.of("How steady they are", columns, main.iter_rows(named=True), caption)


def _measures(board: pl.DataFrame) -> Grid:
    titles = {"direction_right": "direction right", "answer_mass": "mass on 0 and 1", "leak_rate": "documents dropped"}
    shown = [name for name in titles if name in board.columns]
    cells = {f">{titles[name]} [95%]": partial(with_interval, name=name, form=".1%") for name in shown}
    rows = [row for row in board.iter_rows(named=True) if any(row[name] is not None for name in shown)]
    return Grid.of("Other measures", {"entry": lambda row: row["entry"], **cells}, rows)


def market(result: Backtest, *, in_full: bool) -> list[Grid]:
    board = shown(result)
    entry: Columns = {"entry": lambda row: row["entry"]}
    scores: Columns = {
        ">ladders": lambda row: f"{row['ladders']:,}",
        ">log score": lambda row: number(row["ladder_log_score"]),
        ">market": lambda row: number(row["market_log_score"]),
        ">at mids": lambda row: number(row["market_mid_log_score"]),
        ">vs market [95%]": lambda row: with_interval(row, "gain_over_market"),
    }
    added: Columns = {f">vs {name} [95%]": partial(_gain, other=name) for name in result.lineup.controls}
    old: Columns = {
        ">ladders": lambda row: f"{row['old_quote_ladders']:,}",
        ">vs market [95%]": lambda row: with_interval(row, "old_quote_gain_over_market"),
        ">trades": lambda row: f"{row['old_quote_trades']:,}",
        ">paper profit $": lambda row: number(row["old_quote_pnl"], "+.2f"),
    }
    profit: Columns = {
        ">trades": lambda row: f"{row['trades']:,}",
        ">profit $ [95%]": lambda row: with_interval(row, "pnl", "+.2f"),
        ">drawdown": lambda row: number(row["drawdown"], ".2f"),
        ">1¢ slippage": lambda row: number(row["pnl_with_slippage"], "+.2f"),
    }
    kelly: Columns = {
        ">orders": lambda row: f"{row['kelly_trades']:,}",
        ">profit $ [95%]": lambda row: with_interval(row, "kelly_pnl", "+.2f"),
        ">drawdown": lambda row: number(row["kelly_drawdown"], ".2f"),
    }
    thin: Columns = {
        ">ladders": lambda row: f"{row['thin_ladders']:,}",
        ">log score": lambda row: number(row["thin_ladder_log_score"]),
        ">market": lambda row: number(row["thin_market_log_score"]),
    }
    ranked = board.filter(pl.col("ladders") > 0).sort("gain_over_market", descending=True, nulls_last=True)
    quoted = (ranked if in_full else ranked.head(MOST_AGAINST_THE_MARKET)).rows(named=True)
    against, paper, ordered, *apart = [
        Grid.of("Against the market's bids, where all are fresh", {**entry, **scores, **added}, quoted),
        Grid.of(
            "Paper profit, one contract a rung",
            {**entry, **profit},
            quoted,
        ),
        Grid.of(
            f"Paper profit of the orders of `predict --bankroll {STRATEGY.bankroll:g}`",
            {**entry, **kelly},
            board.drop_nulls("kelly_pnl").iter_rows(named=True),
            f"Where a quote has no size, {UNKNOWN_DEPTH} contracts are assumed to be on offer.",
        ),
        Grid.of(
            "Ladders with old quotes, which flatter any entry and cannot be traded at",
            {**entry, **old},
            board.filter(pl.col("old_quote_ladders") > 0).iter_rows(named=True),
        ),
        Grid.of(
            "Ladders whose books were mostly empty or broken, which are no benchmark",
            {**entry, **thin},
            board.filter(pl.col("thin_ladders") > 0).iter_rows(named=True),
        ),
    ]
    return [against, paper, ordered, *apart] if in_full else [against, ordered]


def reliability_shown(result: Backtest, entries: Sequence[str]) -> pl.DataFrame:
    """On Kalshi's own rungs, where there are enough of those."""
    bins = result.reliability.filter(pl.col("entry").is_in(entries))
    on_ladders = bins.filter(on=LADDERS)
    has_enough = on_ladders.filter(entry=entries[0])["rungs"].sum() >= FEWEST_RUNGS
    bins = on_ladders if has_enough else bins.filter(on=THRESHOLDS)
    return bins.sort(pl.col("entry").cast(pl.Enum(entries)), maintain_order=True)


def reliability(result: Backtest) -> Grid:
    bins = reliability_shown(result, [result.headliner])
    columns: Columns = {
        "chance given": lambda row: f"{row['from']:.0%} to {row['to']:.0%}",
        ">rungs": lambda row: f"{row['rungs']:,}",
        ">on average": lambda row: number(row["forecast"], ".1%"),
        ">came true [95%]": lambda row: with_interval(row, "observed", ".1%"),
    }
    if result.task.display.is_yes_no:
        caption = "A question is one rung."
    elif LADDERS in bins["on"]:
        caption = "On the rungs of Kalshi's ladders."
    else:
        caption = "Each rung is a threshold between two scoring buckets, if its chance is from 0.5% to 99.5%."
    return Grid.of(f"Reliability of {result.headliner}", columns, bins.iter_rows(named=True), caption)
