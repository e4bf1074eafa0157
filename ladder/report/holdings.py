"""Holdings as grids: each one, each ladder's payoff, and the totals."""

import math

import polars as pl

from ladder.market.rungs import INFINITY
from ladder.pipelines.holdings import Holdings
from ladder.report.figures import SIMULATED, Row, cents, chance, dollars
from ladder.report.grid import Columns, Grid
from ladder.report.ladder_case import MOST_RUNGS, Case, cases_of_outlooks
from ladder.support.clock import stamp


def holdings_grids(holdings: Holdings) -> list[Grid | str]:
    rows = holdings.rows
    if rows.is_empty():
        return ["Nothing is held."]
    columns: Columns = {
        "ticker": lambda row: row["ticker"],
        ">held": lambda row: f"{row['contracts']:,g} {row['side'].upper()}" if row["side"] else "",
        ">cost": lambda row: dollars(row["cost"]),
        ">bid": lambda row: cents(row["bid"]),
        ">worth": lambda row: "" if row["probability"] is None else f"{row['probability'] * 100:.1f}¢",
        ">if sold": lambda row: dollars(row["open_profit"], signed=True),
        ">settled": lambda row: dollars(row["settled_profit"], signed=True),
        "advice": lambda row: row["advice"],
    }
    sums = {
        name: rows[name].sum() if rows[name].count() else None for name in ("cost", "open_profit", "settled_profit")
    }
    total = dict.fromkeys(rows.columns) | sums | {"ticker": "Total"}
    barred = rows.drop_nulls(["why_not", "probability"]).group_by("why_not", maintain_order=True).len()
    caption = [
        "Profits are after the fee to sell, and before the fee that you paid to buy.",
        *(f"No sale is advised on {count} of these: {why}." for why, count in barred.rows()),
    ]
    listing = Grid.of(
        f"Positions, as of {stamp(holdings.as_of)}", columns, [*rows.rows(named=True), total], "\n".join(caption)
    )
    payoffs = (_payoff(case, rows.filter(pl.col("result").is_null())) for case in cases_of_outlooks(holdings.outlooks))
    return [*[SIMULATED] * holdings.simulated, listing, *payoffs]


def _payoff(case: Case, held: pl.DataFrame) -> Grid:
    """A threshold ladder's row is the outcome just above that rung's strike."""
    own = held.join(case.rungs.select("ticker", "starts", "ends"), on="ticker")
    has_costs = not own["cost"].has_nulls()

    def profit(rung: Row) -> str:
        pays_yes = (pl.col("starts") <= rung["starts"]) & (pl.col("ends") > rung["starts"])
        payout = (pl.col("contracts") * (pays_yes == (pl.col("side") == "yes"))).sum()
        return dollars(own.select(payout - pl.sum("cost") * has_costs).item(), signed=has_costs)

    columns: Columns = {
        "if it ends": lambda row: row["label"],
        ">chance": lambda row: chance(row["probability"]),
        ">profit" if has_costs else ">payout": profit,
    }
    if own.is_empty():
        return Grid.of(case.title, columns, [])
    is_short = len(case.rows) <= MOST_RUNGS and len(case.ladders) == 1
    return Grid.of(case.title, columns, case.rows if is_short else _between_strikes(case, own))


def _between_strikes(case: Case, own: pl.DataFrame) -> list[Row]:
    """Of a long ladder, only the held rungs' strikes change the profit."""
    edges = sorted({-INFINITY, INFINITY, *own["starts"], *own["ends"]})
    spans = pl.DataFrame({"lower": edges[:-1], "upper": edges[1:], "place": case.facts["place"]})
    label = case.outlook.display.label
    return [
        {"starts": lower, "probability": None if math.isnan(probability) else probability}
        | {"label": label(*(each if math.isfinite(each) else None for each in (lower, upper)))}
        for (lower, upper, _), probability in zip(spans.rows(), case.outlook.forecast.chances(spans), strict=True)
    ]
