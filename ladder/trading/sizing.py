"""How many contracts to buy: Kelly's stakes on each ladder, under a cap on each date."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, bucket_probabilities
from ladder.importing.positions import NO_POSITIONS
from ladder.support.arrays import Floats
from ladder.support.errors import InputError
from ladder.trading.kelly import kelly_contracts
from ladder.trading.positions import outcomes_of

UNKNOWN_DEPTH = 10  # the contracts assumed to be on offer where a quote has no size
MOST_ORDERS = 12  # on one ladder
LARGEST_BANKROLL = 1e12
LEAST_WEALTH = 0.01  # of the purse: holdings that could lose more than all of it still leave a logarithm to take

COST = pl.col("limit_price") + pl.col("fee")
_SIZED_BY = ("index", "place", "lower", "upper", "buys_yes", "cost", "most", "held_yes", "held_no", "held_cost")


@dataclass(frozen=True)
class Sizing:
    bankroll: float | None = None
    kelly: float = 0.25
    max_stake: float = 0.1  # of the bankroll, on one date
    min_edge: float = 0.03  # smaller edges are within the error of the pool's own weights
    positions: pl.DataFrame = field(default_factory=NO_POSITIONS.clone)

    def __post_init__(self) -> None:
        if self.bankroll is not None and not 0 < self.bankroll < LARGEST_BANKROLL:
            raise InputError(f"--bankroll {self.bankroll:g}: give a positive number of dollars.")
        for option, share in (("--kelly", self.kelly), ("--max-stake", self.max_stake)):
            if not 0 < share <= 1:
                raise InputError(f"{option} {share:g}: give a share above 0 and at most 1.")
        if not 0 <= self.min_edge < 1:
            raise InputError(f"--min-edge {self.min_edge:g}: give dollars per contract, such as 0.02.")


def wanted_contracts(rungs: pl.DataFrame, forecast: Distribution, purse: float) -> Floats:
    """For each rung that has a `side`. Fractional Kelly is full Kelly on a `purse` of that fraction of the bankroll."""
    offered = pl.when("buys_yes").then("yes_ask_size").otherwise("yes_bid_size").fill_null(UNKNOWN_DEPTH).floor()
    is_among_best = pl.col("edge").rank("ordinal", descending=True).over("place") <= MOST_ORDERS
    involved = (
        rungs.with_row_index()
        .with_columns(
            most=pl.when(pl.col("side").is_not_null() & is_among_best).then(offered).otherwise(0),
            cost=COST.fill_null(0.5),  # of a rung that is only held, so any price will do
        )
        .filter((pl.col("most") > 0) | (pl.col("held_cost") > 0))
        .filter((pl.col("most") > 0).any().over("place"))
        .with_columns(pl.col("buys_yes").fill_null(True), count=pl.len().over("place"))
    )
    wanted = np.zeros(rungs.height)
    # Cases with equally many rungs involved are sized together, in arrays shaped (cases, rungs).
    for (count,), part in involved.sort("place", "index").group_by("count"):
        of = {name: part[name].to_numpy().reshape(-1, count) for name in _SIZED_BY}
        edges, pays_yes = outcomes_of(of["lower"], of["upper"])
        pays_no = 1 - pays_yes
        held = of["held_yes"][..., None] * pays_yes + of["held_no"][..., None] * pays_no - of["held_cost"][..., None]
        wealth = (purse + held.sum(axis=1)).clip(purse * LEAST_WEALTH)
        profit = np.where(of["buys_yes"][..., None], pays_yes, pays_no) - of["cost"][..., None]
        chance = bucket_probabilities(forecast.take(of["place"][:, 0]), edges)
        wanted[of["index"]] = kelly_contracts(chance, wealth, profit, of["most"])
    return wanted


def capped_contracts(rungs: pl.DataFrame, positions: pl.DataFrame, cap: float) -> pl.Series:
    """Whole contracts, scaled down together where a date's stake at one read, with what is held, would pass the cap."""
    # A holding with no price may have cost up to a dollar.
    elsewhere = (
        positions.join(rungs, on="ticker", how="anti")
        .group_by("date")
        .agg(elsewhere=(pl.col("contracts") * pl.col("price").fill_null(1.0)).sum())
    )
    room = cap - pl.col("held_cost").sum().over("date") - pl.col("elsewhere").fill_null(0)
    stake = (pl.col("wanted") * COST).sum().over("date", "read_at")
    share = pl.when(stake > 0).then((room / stake).clip(0, 1)).otherwise(0)
    return (
        rungs.join(elsewhere, on="date", how="left", maintain_order="left")
        .select((pl.col("wanted") * share).round(9).floor().cast(pl.Int64))
        .to_series()
    )
