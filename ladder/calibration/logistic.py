"""Probabilities of yes: their temperature and bias (Platt 1999), and their trimmed mean."""

import numpy as np

from ladder.support.arrays import Floats, ratio, zero_filled


def log_odds(chance: Floats) -> Floats:
    kept = chance.clip(1e-4, 1 - 1e-4)
    return np.log(kept / (1 - kept))


def probability(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds))


def fit_temperature(odds: Floats, outcomes: Floats) -> tuple[float, float]:
    """The slope (one over the temperature) and the bias. A weak prior holds the slope near 1 if odds hardly vary."""
    from scipy.optimize import minimize

    def loss(terms: Floats) -> float:
        fitted = terms[0] * odds + terms[1]
        return np.sum(np.logaddexp(0, fitted) - outcomes * fitted) + (terms[0] - 1) ** 2 / 2 + terms[1] ** 2 / 50

    slope, bias = minimize(loss, [1.0, 0.0], bounds=[(0, None), (None, None)]).x
    return slope, bias


def trimmed_mean(chances: Floats) -> Floats:
    """Of each row, without its NaNs, and without its highest and lowest if it has three or more."""
    ordered, count = np.sort(chances), np.isfinite(chances).sum(axis=1, keepdims=True)
    place, trim = np.arange(chances.shape[1]), count >= 3
    kept = (place >= trim) & (place < count - trim)
    return ratio((zero_filled(ordered) * kept).sum(axis=1), kept.sum(axis=1) * 1.0)
