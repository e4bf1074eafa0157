"""`pool`: a task's model and the books, combined with powers learned from settled ladders. And its control."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ladder.calibration import pool as log_pool
from ladder.calibration.distributions import Pieces, Tabulated, Warped
from ladder.calibration.pool import PoolPrior, Powers
from ladder.calibration.within_quotes import ladder_sums, within_quotes
from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.market.books import FRESH_QUOTE, HAS_PRICES
from ladder.support.arrays import Bools, Floats, Ints
from ladder.trading.policy import Reason
from ladder.trading.priced import LONG_SHOT, LONGEST_HOLD, MEMORY, PricedLadders

# For the reads at which no worth of the model has been shown: it is assumed to add little.
WARY_PRIOR = PoolPrior(guess=Powers(market=0.95, model=0.08, ageing=0.05), sd=Powers(0.08, 0.06, 0.1))
PROVEN = 3.0  # standard errors
# Until it is proven, a model is not traded on if it has lost half of its prior power, or lags far more than `blend`
# does (0.1 to 0.25), or has a middle half that is both much wider than the pool's and over half as wide as the ladder.
LEAST_POWER_SHARE = 0.5
LARGEST_LAG, LAG_PRIOR_LADDERS = 0.35, 10
VAGUE_RATIO = 1.5

PriorOfPanel = Callable[[Any], PoolPrior]


class _Pooled(NamedTuple):
    chance: Floats  # of each bucket
    model_power: Floats  # at each ladder's read
    proof: Floats


def pool_entries(model: Entry, prior: PriorOfPanel, tuned_until: date | None = None) -> list[Entry]:
    return [
        Entry("pool", partial(_pool, model, prior), uses_market=True, tuned_until=tuned_until, pools=model),
        Entry(
            "market-only", partial(_market_only, prior), uses_market=True, tuned_until=tuned_until, ladders_only=True
        ),
    ]


def rows_to_learn_from(forecaster: Forecaster, rows: Ints) -> Ints:
    """Some rows, and the earlier cases that have prices."""
    past = forecaster.panel.with_past(rows, MEMORY + LONGEST_HOLD + timedelta(days=1))
    return np.union1d(rows, forecaster.market.books(past).main_ladders.filter(HAS_PRICES)["row"].to_numpy())


def _pool(model: Entry, prior_of: PriorOfPanel, forecaster: Forecaster, rows: Ints) -> Forecast:
    """Where a case has no prices, this is the model."""
    needed = rows_to_learn_from(forecaster, rows)
    base, asked = forecaster.forecast(model, needed), np.searchsorted(needed, rows)
    priced = PricedLadders.of(forecaster, needed, base.covered)
    if priced.ladders.is_empty():
        return base.take(asked)

    base, doubt = forecaster.caught_up(needed, base)
    panel, modelled = forecaster.panel, base.chances(priced.buckets)
    prior = prior_of(panel)
    chance, model_power, proof = _pooled_chances(priced, modelled, prior)
    chance += doubt[priced.places][priced.number] * (modelled - chance)
    tilted = Warped(base.on_ladders.take(priced.places), priced.cumulative(modelled), priced.cumulative(chance))
    whole = Pieces.of(len(needed), [(np.arange(len(needed)), base.on_ladders), (priced.places, tilted)])
    result = replace(base, settlement=whole) if base.settlement else replace(base, distribution=whole)

    def by_case(of_ladders: Bools | bool) -> Bools:
        flags = np.zeros(len(needed), bool)
        flags[priced.places] = of_ladders
        return flags

    # Once the outcome has begun to show, the market may have seen more of it than we have.
    is_unproven = proof < PROVEN
    too_late = is_unproven & panel.underway(needed[priced.places])
    has_lost_power = model_power < LEAST_POWER_SHARE * prior.guess.model
    has_trailed = _recent_gain(priced, modelled, chance) < -LARGEST_LAG
    return (
        replace(result, pooled=by_case(True))
        .cautioning(Reason.UNPROVEN, by_case(too_late))
        .cautioning(Reason.NO_SKILL, by_case((has_lost_power | has_trailed) & is_unproven & ~too_late))
        .cautioning(
            Reason.VAGUE, by_case(_is_vague(priced, tilted, np.isin(priced.places, asked) & is_unproven & ~too_late))
        )
        .take(asked)
    )


def _recent_gain(priced: PricedLadders, model: Floats, pool: Floats) -> Floats:
    """The model's mean log score less the pool's, on the ladders that each read remembers, shrunk to 0."""
    gains = ladder_sums(priced.won * np.log(model.clip(LONG_SHOT) / pool.clip(LONG_SHOT)), priced.number)
    count, total = (priced.remembered(each) for each in (np.ones(len(gains)), gains))
    return total / (count + LAG_PRIOR_LADDERS)


def _is_vague(priced: PricedLadders, pooled: Warped, among: Bools) -> Bools:
    """A model with no skill is calibrated by being wide. That shows even before any ladder has settled."""
    pooled = pooled.take(np.flatnonzero(among))
    of_model, of_pool = (np.diff(each.quantiles(0.25, 0.75))[:, 0] for each in (pooled.base, pooled))
    span = priced.buckets.group_by("number", maintain_order=True).agg(span=pl.max("lower") - pl.min("upper"))["span"]
    is_vague = among.copy()
    is_vague[among] = (of_model > VAGUE_RATIO * of_pool) & (of_model > span.to_numpy()[among] / 2)
    return is_vague


def _market_only(prior_of: PriorOfPanel, forecaster: Forecaster, rows: Ints) -> Forecast:
    """The pool, learned in the same way, with no model in it. `pool` less this is what the model adds."""
    needed = rows_to_learn_from(forecaster, rows)
    priced = PricedLadders.of(forecaster, needed, np.ones(len(needed), bool))
    whole = Pieces.of(len(needed), [])
    if priced.ladders.height:
        chance = _pooled_chances(priced, None, prior_of(forecaster.panel)).chance
        even_within_buckets = Tabulated(priced.finite_edges(), priced.cumulative(chance))
        whole = Pieces.of(len(needed), [(priced.places, even_within_buckets)])
    return Forecast.of(whole, "it has no ladder with prices").take(np.searchsorted(needed, rows))


def _pooled_chances(priced: PricedLadders, model: Floats | None, prior: PoolPrior) -> _Pooled:
    number, market = priced.number, priced.market_view(model, prior)
    score, information = log_pool.evidence(market.terms, priced.won, number, prior.guess)
    powers = log_pool.learned_powers(priced.remembered(score), priced.remembered(information), prior)
    # Any model beats old quotes, and they are never traded at.
    of_fresh = partial(priced.remembered, oldest_quote=FRESH_QUOTE)
    scatter = score[:, :, None] * score[:, None, :]
    proof = log_pool.proof(of_fresh(score), of_fresh(information), of_fresh(scatter), prior)
    chance = log_pool.pooled(market.terms, powers[number], number)
    # Books as wide as they can be say nothing, so there is nothing in them to sharpen.
    chance = log_pool.faded(chance, market.chance, 1 - market.spread**2, number)
    chance = within_quotes(chance, priced.one_sided_bounds(), number)
    if model is not None:
        # Once they are too old to score, the say of the quotes halves each time that they age as much again.
        chance = log_pool.faded(chance, model, 0.5 ** (market.age - 1).clip(0), number)
    return _Pooled(chance, powers[:, log_pool.MODEL], proof)
