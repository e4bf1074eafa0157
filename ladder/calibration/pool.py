"""A log pool of a model and the market (Genest and Zidek 1986), over the buckets of many ladders at once.

Arrays have a value per bucket. `ladder` numbers the ladders from 0, and each one's buckets are adjacent.
"""

import numpy as np

from ladder.arrays import Bools, Floats, Ints, ratio

# The powers of the market and the model, and how much passes from one to the other as quotes age by 6 hours.
PRIOR = np.array([0.95, 0.08, 0.05])
PRIOR_SD = np.array([0.08, 0.06, 0.1])
SMALLEST = 1e-6


def _sums(values: Floats, ladder: Ints) -> Floats:
    return np.add.reduceat(values, np.flatnonzero(np.diff(ladder, prepend=-1)))


def within_quotes(model: Floats, lowest: Floats, highest: Floats, ladder: Ints) -> Floats:
    """The market's view: the model, scaled by the one factor that makes it sum to 1 once clipped to each book.

    A tight book thus speaks for itself, and a wide or one-sided one only bounds the model.
    """
    model, log_factor = model.clip(SMALLEST), np.zeros(ladder[-1] + 1)
    for step in 8 / 2.0 ** np.arange(14):
        total = _sums((model * np.exp(log_factor)[ladder]).clip(lowest, highest), ladder)
        log_factor += np.where(total < 1, step, -step)
    clipped = (model * np.exp(log_factor)[ladder]).clip(lowest, highest)
    return clipped / _sums(clipped, ladder)[ladder]


def features(market: Floats, model: Floats, staleness: Floats) -> Floats:
    # A model that all but rules a bucket out gets no veto.
    said, modelled = np.log(market.clip(SMALLEST)), np.log(np.maximum(model, market / 50).clip(SMALLEST))
    return np.stack([said, modelled, staleness * (modelled - said)], axis=1)


def pooled(terms: Floats, powers: Floats, ladder: Ints) -> Floats:
    odds = np.exp((terms * powers).sum(axis=1))
    return odds / _sums(odds, ladder)[ladder]


def evidence(terms: Floats, won: Bools, ladder: Ints) -> tuple[Floats, Floats]:
    """Each ladder's score and information about the powers, taken at the prior."""
    chance = pooled(terms, PRIOR, ladder)[:, None]
    centred = terms - _sums(chance * terms, ladder)[ladder]
    return _sums(centred * won[:, None], ladder), _sums((chance * centred)[:, :, None] * centred[:, None, :], ladder)


def learned_powers(score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """From summed evidence: the powers, and by how many standard errors the data alone show the model to help."""
    step = np.linalg.solve(information + np.diag(PRIOR_SD**-2), score[..., None])[..., 0]
    covariance = np.linalg.inv(information + np.eye(len(PRIOR)) * 1e-2)
    alone = PRIOR[1] + (covariance @ score[..., None])[:, 1, 0]
    return (PRIOR + step).clip(0, 1.5), ratio(alone, np.sqrt(covariance[:, 1, 1]), 0.0)
