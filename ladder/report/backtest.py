"""A backtest's results as sentences and grids."""

from collections.abc import Callable
from functools import partial

import polars as pl

from ladder.pipelines.backtest import Backtest
from ladder.pipelines.scoring import STRATEGY
from ladder.report.figures import SIMULATED, Row, number, with_interval
from ladder.report.grid import Columns, Grid
from ladder.trading.sizing import UNKNOWN_DEPTH

# So that a default backtest fits a screen.
MOST_ENTRIES, MOST_LACKING, MOST_AGAINST_THE_MARKET = 8, 3, 4


def heading(result: Backtest) -> str:
    dates = result.scores["date"]
    span = f"{dates.min()!s} to {dates.max()!s}, read {result.read}"
    return f"{result.task.name.capitalize()}, {span}, subjects: {result.scores['subject'].n_unique()}"


def warnings(result: Backtest) -> list[str]:
    return [SIMULATED, *result.marks] if result.simulated else list(result.marks)


def verdict(result: Backtest) -> str:
    row = result.leaderboard.filter(entry=result.headliner).row(0, named=True)

    def against(other: str, name: str) -> str:
        value, low, high = (row[f"gain_over_{other}{end}"] for end in ("", "_low", "_high"))
        verb = "cannot be told from" if low is None or low <= 0 <= high else "beats" if value > 0 else "trails"
        return f"{verb} {name} ({with_interval(row, f'gain_over_{other}')})"

    others = {result.lineup.references[0]: result.lineup.references[0], "market": "the market"}
    clauses = [
        against(key, name)
        for key, name in others.items()
        if row[f"gain_over_{key}"] is not None and key != row["entry"]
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
    board, leader = result.leaderboard.filter(pl.col("cases") > 0), result.lineup.leader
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
        *([] if is_yes_no or not in_full else [_steadiness(main, baseline)]),
        Grid.of(
            f"Entries that lack some of those cases, each against {leader} on its own",
            columns(leader),
            (lacking if in_full else lacking.head(MOST_LACKING)).iter_rows(named=True),
        ),
        _measures(board),
    ]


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
    board = result.leaderboard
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
        Grid.of("Against the market's bids, where all are at most an hour old", {**entry, **scores, **added}, quoted),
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
            "Ladders with quotes 1 to 6 hours old, which flatter any entry and cannot be traded at",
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


def comparison(title: str, table: pl.DataFrame) -> Grid:
    first = table.columns[0] if table.height else "entry"
    columns: Columns = {
        first: lambda row: row[first],
        "entry": lambda row: row["entry"],
        "against": lambda row: row["against"],
        ">cases": lambda row: f"{row['cases']:,}",
        ">log score": lambda row: number(row.get("log_score")),
        ">gain [95%]": lambda row: with_interval(row, "gain"),
    }
    return Grid.of(title.capitalize(), columns, table.iter_rows(named=True))
