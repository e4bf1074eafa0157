"""A log pool of a model and the market (Genest and Zidek 1986), over the buckets of many ladders at once:

    pool ∝ market^(a + b) x (model / market)^(b x tightness + c x staleness)

With tight, fresh books that is market^a x model^b. Tightness falls from 1 to 0 as the books widen, since the market's
view of a wide book is mostly the model's already. Staleness rises from 0 to 1 as the quotes age. The powers a, b and c
take one step of Fisher scoring from a prior.

Arrays have a value per bucket. `ladder` numbers the ladders from 0, and each one's buckets are adjacent.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladder.calibration.within_quotes import SMALLEST, ladder_sums, normalised
from ladder.support.arrays import Bools, Floats, Ints

LEAST_MODEL_RATIO = 1 / 50  # to the market: a model that all but rules a bucket out gets no veto
LARGEST_POWER = 1.5
FLAT_PRIOR_PRECISION = 0.01  # only keeps the matrix invertible


class Powers(NamedTuple):
    market: float
    model: float
    ageing: float


MODEL, AGEING = Powers._fields.index("model"), Powers._fields.index("ageing")


@dataclass(frozen=True)
class PoolPrior:
    guess: Powers
    sd: Powers
    half_tight_spread: float = np.inf  # dollars. Tightness is 1 / (1 + (spread / this)²)


def log_terms(market: Floats, model: Floats, tightness: Floats, staleness: Floats) -> Floats:
    """What each of the `Powers` multiplies, shaped (buckets, powers)."""
    said = np.log(market.clip(SMALLEST))
    modelled = np.log(np.maximum(model, market * LEAST_MODEL_RATIO).clip(SMALLEST))
    return np.stack([said, said + tightness * (modelled - said), staleness * (modelled - said)], axis=1)


def pooled(terms: Floats, powers: Floats, ladder: Ints) -> Floats:
    return normalised(np.exp((terms * powers).sum(axis=1)), ladder)


def faded(chance: Floats, fallback: Floats, say: Floats, ladder: Ints) -> Floats:
    """chance^say x fallback^(1 - say)"""
    return normalised(chance**say * fallback.clip(SMALLEST) ** (1 - say), ladder)


def evidence(terms: Floats, won: Bools, ladder: Ints, powers: Powers) -> tuple[Floats, Floats]:
    """Each ladder's score (the slope of its log likelihood) and Fisher information, at some powers."""
    chance = pooled(terms, np.array(powers), ladder)[:, None]
    centred = terms - ladder_sums(chance * terms, ladder)[ladder]
    information = (chance * centred)[:, :, None] * centred[:, None, :]
    return ladder_sums(centred * won[:, None], ladder), ladder_sums(information, ladder)


def learned_powers(score: Floats, information: Floats, prior: PoolPrior) -> Floats:
    """From summed evidence: guess + (information + prior precision)⁻¹ x score. Shaped (ladders, powers)."""
    step = np.linalg.solve(information + np.diag(np.array(prior.sd) ** -2), score[..., None])[..., 0]
    return (np.array(prior.guess) + step).clip(0, LARGEST_POWER)


def proof(score: Floats, information: Floats, scatter: Floats, prior: PoolPrior) -> Floats:
    """By how many standard errors the data alone put the model's power above 0. Ageing is held at its guess.

    `scatter` is the sum of each ladder's score times itself. Where that gives the larger error (White 1982) it is
    used, so that one lucky long shot proves nothing.
    """
    free = slice(AGEING)
    covariance = np.linalg.inv(information[:, free, free] + FLAT_PRIOR_PRECISION * np.eye(AGEING))
    power = prior.guess.model + (covariance @ score[:, free, None])[:, MODEL, 0]
    variance = np.maximum(covariance, covariance @ scatter[:, free, free] @ covariance)[:, MODEL, MODEL]
    return power / np.sqrt(variance)
