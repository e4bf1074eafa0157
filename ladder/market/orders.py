"""Which rungs to buy, and how many contracts. ladder only suggests orders: it never places one."""

from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.arrays import Floats, Texts
from ladder.calibration.distributions import Distribution, bucket_probabilities
from ladder.catalog import Catalog
from ladder.errors import InputError
from ladder.market.edge import best_sides
from ladder.market.kelly import kelly_contracts
from ladder.market.rungs import misnamed_station
from ladder.store.positions import NO_POSITIONS

FRESH_QUOTE = timedelta(hours=1)
UNKNOWN_DEPTH = 10  # the contracts assumed to be on offer where a quote has no size
MOST_ORDERS = 12  # on one ladder


@dataclass(frozen=True)
class Sizing:
    bankroll: float | None = None
    kelly: float = 0.25
    max_stake: float = 0.1  # of the bankroll, on one date
    min_edge: float = 0.03  # smaller edges are within the error of the pool's own weights
    positions: pl.DataFrame = field(default_factory=NO_POSITIONS.clone)

    def __post_init__(self) -> None:
        if self.bankroll is not None and not 0 < self.bankroll < 1e12:
            raise InputError(f"--bankroll {self.bankroll:g}: give a positive number of dollars.")
        for option, share in (("--kelly", self.kelly), ("--max-stake", self.max_stake)):
            if not 0 < share <= 1:
                raise InputError(f"{option} {share:g}: give a share above 0 and at most 1.")
        if not 0 <= self.min_edge < 1:
            raise InputError(f"--min-edge {self.min_edge:g}: give dollars per contract, such as 0.02.")
        if self.positions.height and self.bankroll is None:
            raise InputError("--positions affects only the number of contracts. Give --bankroll too.")


def suggest(
    offers: pl.DataFrame, probability: Floats, forecast: Distribution, cautions: Texts, sizing: Sizing, catalog: Catalog
) -> pl.DataFrame:
    """Adds to each rung: `barred` (why it may not be traded), the better side and its edge, `side` if it is worth
    buying, and the contracts `wanted` before the cap on the date's stake.
    """
    case_caution = pl.Series(cautions.tolist(), dtype=pl.String).replace("", None).gather(offers["case"])
    barred = (
        pl.when(pl.col("quote_time").is_null())
        .then(None)
        .when(pl.col("close_time") <= pl.col("read_at"))
        .then(pl.lit("the market has closed"))
        .when(((pl.col("read_at") - pl.col("quote_time")) > FRESH_QUOTE).any().over("ladder"))
        .then(pl.lit("quotes are over an hour old"))
        .when(misnamed_station(catalog))
        .then(pl.lit("the rules no longer name this station"))
        .otherwise(pl.coalesce(case_caution, "fault"))
    )
    offers = offers.with_columns(barred=barred)
    sides = best_sides(offers, np.where(offers["barred"].is_null(), probability, np.nan))
    side = pl.when("buys_yes").then(pl.lit("yes")).otherwise(pl.lit("no"))
    rungs = offers.hstack(sides).with_columns(
        side=pl.when(pl.col("edge") > sizing.min_edge).then(side), chance=probability
    )
    rungs = _with_holdings(rungs, sizing.positions)
    if sizing.bankroll is None:
        return rungs.with_columns(wanted=pl.lit(None, pl.Float64))
    return rungs.with_columns(wanted=_wanted(rungs, forecast, sizing.bankroll * sizing.kelly))


def _with_holdings(rungs: pl.DataFrame, positions: pl.DataFrame) -> pl.DataFrame:
    """`held_yes`, `held_no` and `held_cost`. A position without a price is taken at today's."""
    today = (
        pl.when(side="yes")
        .then(pl.coalesce(pl.col("yes_price") + pl.col("yes_fee"), "chance"))
        .otherwise(pl.coalesce(pl.col("no_price") + pl.col("no_fee"), 1 - pl.col("chance")))
    )
    held = (
        positions.join(rungs.drop("side"), on="ticker")
        .group_by("ticker")
        .agg(
            held_yes=pl.col("contracts").filter(side="yes").sum(),
            held_no=pl.col("contracts").filter(side="no").sum(),
            held_cost=(pl.col("contracts") * pl.coalesce("price", today).fill_nan(1.0)).sum(),
        )
    )
    return rungs.join(held, on="ticker", how="left", maintain_order="left").with_columns(
        pl.col("^held_.*$").fill_null(0)
    )


def _outcomes(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The edges that some rungs cut the outcomes at, and whether each pays YES, shaped (ladders, rungs, outcomes)."""
    edges = np.sort(np.hstack([lower, upper]))
    starts = np.hstack([np.full((len(edges), 1), -np.inf), edges])[:, None, :]
    return edges, 1.0 * (
        (lower[..., None] <= starts)
        & ((starts < upper[..., None]) | np.isinf(upper[..., None]) & (upper[..., None] > 0))
    )


def _wanted(rungs: pl.DataFrame, forecast: Distribution, purse: float) -> Floats:
    """Fractional Kelly is full Kelly on that fraction of the bankroll."""
    offered = pl.when("buys_yes").then("yes_ask_size").otherwise("yes_bid_size").fill_null(UNKNOWN_DEPTH).floor()
    is_order = pl.col("side").is_not_null() & (
        pl.col("edge").rank("ordinal", descending=True).over("case") <= MOST_ORDERS
    )
    involved = (
        rungs.with_row_index()
        .with_columns(
            most=pl.when(is_order).then(offered).otherwise(0),
            cost=(pl.col("limit_price") + pl.col("fee")).fill_null(0.5),
        )
        .filter((pl.col("most") > 0) | (pl.col("held_cost") > 0))
        .filter((pl.col("most") > 0).any().over("case"))
        .with_columns(pl.col("buys_yes").fill_null(True), count=pl.len().over("case"))
    )
    wanted = np.zeros(rungs.height)
    for (count,), part in involved.sort("case").group_by("count"):
        of = {name: part[name].to_numpy().reshape(-1, count) for name in _SIZED_BY}
        edges, pays_yes = _outcomes(of["lower"], of["upper"])
        held = (
            of["held_yes"][..., None] * pays_yes
            + of["held_no"][..., None] * (1 - pays_yes)
            - of["held_cost"][..., None]
        )
        profit = np.where(of["buys_yes"][..., None], pays_yes, 1 - pays_yes) - of["cost"][..., None]
        chance = bucket_probabilities(forecast.take(of["case"][:, 0]), edges)
        wanted[of["index"]] = kelly_contracts(chance, (purse + held.sum(axis=1)).clip(purse / 100), profit, of["most"])
    return wanted


_SIZED_BY = ("index", "case", "lower", "upper", "buys_yes", "cost", "most", "held_yes", "held_no", "held_cost")


def capped_contracts(rungs: pl.DataFrame, sizing: Sizing) -> pl.Series:
    """Whole contracts, scaled down together where a date's stake, with what is held, would pass the cap."""
    if sizing.bankroll is None:
        return rungs["wanted"].cast(pl.Int64)
    elsewhere = (
        sizing.positions.join(rungs, on="ticker", how="anti")
        .group_by("date")
        .agg(elsewhere=(pl.col("contracts") * pl.col("price").fill_null(1.0)).sum())
    )
    room = (
        sizing.bankroll * sizing.max_stake - pl.col("held_cost").sum().over("date") - pl.col("elsewhere").fill_null(0)
    )
    stake = (pl.col("wanted") * (pl.col("limit_price") + pl.col("fee"))).sum().over("date")
    share = (room / stake.clip(1e-9)).clip(0, 1)
    return (
        rungs.join(elsewhere, on="date", how="left", maintain_order="left")
        .select((pl.col("wanted") * share + 1e-9).floor().cast(pl.Int64))
        .to_series()
    )


def worst_case_loss(rungs: pl.DataFrame) -> float:
    """The most that one case's orders and holdings can lose together."""
    bought = pl.col("contracts").fill_null(0)
    at_stake = rungs.with_columns(
        yes=pl.col("held_yes") + bought * pl.col("buys_yes").fill_null(False),
        no=pl.col("held_no") + bought * ~pl.col("buys_yes").fill_null(True),
        cost=pl.col("held_cost") + (bought * (pl.col("limit_price") + pl.col("fee"))).fill_null(0),
    ).filter(pl.col("cost") > 0)
    edges, pays_yes = _outcomes(at_stake["lower"].to_numpy()[None], at_stake["upper"].to_numpy()[None])
    payout = at_stake["yes"].to_numpy() @ pays_yes[0] + at_stake["no"].to_numpy() @ (1 - pays_yes[0])
    possible = np.append(-np.inf, edges) < np.append(edges, np.inf)
    return round(max(0.0, float(at_stake["cost"].sum()) - payout[possible].min()), 4)
