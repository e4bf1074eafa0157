"""A desert warms later than a coast, and Miami's lows come with its storms. So each station's recent days, read at the
same hour, move some of the shipped terms.

They take one step of scoring from there (Berndt, Hall, Hall and Hausman 1974): with s the slope of a past day's log
likelihood, step = (Σ s sᵀ + prior precision)⁻¹ Σ s. Stations share a common step, as in `regression`.
"""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import numpy as np

from ladder.calibration.outcomes import Outcomes
from ladder.calibration.regression import Prior, posterior_steps
from ladder.calibration.same_day.model import highest
from ladder.calibration.same_day.predictors import DaySoFar, Named
from ladder.support.arrays import Floats, Ints

# Chosen on dates up to `model.FITTED_UNTIL`. A year teaches no more than this.
LEARNING_DAYS = 70
USUAL_LOG_RISE = 1.0
NUDGE = 1e-4
LEAST_CHANCE = 1e-4  # limit: a wrong outcome teaches little


def _learned(day: DaySoFar, terms: Named) -> list[tuple[str, Floats, Prior]]:
    """Each coefficient that is learned: its term, its predictor and its prior."""
    one = np.ones(len(day.hour))
    return [
        ("missed", one, Prior(0, common_sd=0.1, own_sd=0.12)),
        ("rise", one, Prior(0, common_sd=0.25, own_sd=0.4)),
        ("rise", np.log1p(terms["rise"].clip(0)) - USUAL_LOG_RISE, Prior(0, common_sd=0.15, own_sd=0.25)),
        ("rise width", one, Prior(0, common_sd=0.12, own_sd=0.15)),
        ("models' odds", one, Prior(0, common_sd=0.6, own_sd=0.8)),
        ("models' shift", day.models.scale, Prior(0, common_sd=0.05, own_sd=0.1)),
        ("models' width", one, Prior(0, common_sd=0.05, own_sd=0.05)),
    ]


def log_likelihood(day: DaySoFar, terms: Named, edges: Floats) -> Floats:
    """Of an outcome between each case's two edges."""
    return np.log(np.diff(highest(day, terms).cdf(edges))[:, 0] + LEAST_CHANCE)


def slopes(day: DaySoFar, terms: Named, edges: Floats, names: Iterable[str]) -> Named:
    """Of the log likelihood, by some of the terms."""
    plain = log_likelihood(day, terms, edges)
    return {name: (log_likelihood(day, terms | {name: terms[name] + NUDGE}, edges) - plain) / NUDGE for name in names}


def learn(day: DaySoFar, terms: Named, cells: Ints, outcomes: Outcomes, edges: Floats) -> Named:
    """The cases lie in some `cells` of the outcomes' grid. Each outcome is of one of them, between its `edges`."""
    learned, case = _learned(day, terms), np.searchsorted(cells, outcomes.cell)
    by_term = slopes(day.take(case), {name: each[case] for name, each in terms.items()}, edges, terms)
    scores = [by_term[term] * predictor[case] for term, predictor, _ in learned] + [np.ones(len(case))]

    count = len(learned)
    pairs = list(combinations_with_replacement(range(count + 1), 2))
    sums = outcomes.window_sums([scores[row] * scores[column] for row, column in pairs], days=LEARNING_DAYS)
    moments = np.empty((*outcomes.shape, count + 1, count + 1))
    for (row, column), total in zip(pairs, sums, strict=True):
        moments[..., row, column] = moments[..., column, row] = total
    steps = posterior_steps(moments[..., :count, :], [prior for *_, prior in learned]).reshape(-1, count)[cells]

    moved = dict(terms)
    for (term, predictor, _), step in zip(learned, steps.T, strict=True):
        moved[term] = moved[term] + step * predictor
    return moved
