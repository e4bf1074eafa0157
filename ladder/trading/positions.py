"""What is held on a ladder, and what it pays."""

import numpy as np
import polars as pl

from ladder.support.arrays import Floats


def with_holdings(rungs: pl.DataFrame, positions: pl.DataFrame) -> pl.DataFrame:
    """Adds `held_yes`, `held_no` and `held_cost`. A position without a price is taken at today's."""
    today = (
        pl.when(side="yes")
        .then(pl.coalesce(pl.col("yes_price") + pl.col("yes_fee"), "probability"))
        .otherwise(pl.coalesce(pl.col("no_price") + pl.col("no_fee"), 1 - pl.col("probability")))
    )
    held = (
        positions.join(rungs.drop("side"), on="ticker")
        .group_by("ticker")
        .agg(
            held_yes=pl.col("contracts").filter(side="yes").sum(),
            held_no=pl.col("contracts").filter(side="no").sum(),
            held_cost=(pl.col("contracts") * pl.coalesce("price", today, 1.0)).sum(),
        )
    )
    joined = rungs.join(held, on="ticker", how="left", maintain_order="left")
    return joined.with_columns(pl.col("held_yes", "held_no", "held_cost").fill_null(0))


def outcomes_of(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The edges at which some rungs cut the outcomes, and what YES pays in each, shaped (ladders, rungs, outcomes)."""
    edges = np.sort(np.hstack([lower, upper]))
    starts = np.hstack([np.full((len(edges), 1), -np.inf), edges])[:, None, :]
    lower, upper = lower[..., None], upper[..., None]
    pays = (lower <= starts) & ((starts < upper) | np.isposinf(upper))
    return edges, pays.astype(float)


def worst_case_loss(rungs: pl.DataFrame) -> float:
    """The most that one case's orders and holdings can lose together."""
    bought = pl.col("contracts").fill_null(0)
    at_stake = rungs.with_columns(
        yes=pl.col("held_yes") + pl.when(side="yes").then(bought).otherwise(0),
        no=pl.col("held_no") + pl.when(side="no").then(bought).otherwise(0),
        cost=pl.col("held_cost") + (bought * (pl.col("limit_price") + pl.col("fee"))).fill_null(0),
    ).filter(pl.col("cost") > 0)
    (edges,), (pays_yes,) = outcomes_of(at_stake["lower"].to_numpy()[None], at_stake["upper"].to_numpy()[None])
    payout = at_stake["yes"].to_numpy() @ pays_yes + at_stake["no"].to_numpy() @ (1 - pays_yes)
    is_possible = np.append(-np.inf, edges) < np.append(edges, np.inf)
    return round(max(0.0, float(at_stake["cost"].sum()) - payout[is_possible].min()), 4)
