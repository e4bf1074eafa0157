"""The published recipe: ridge regression on the raw models, with a spread by calendar month."""

import numpy as np

from ladder.support.arrays import Floats, Ints

PENALTY = 1.0
FEWEST_DAYS = 120
FEWEST_SEASON_DAYS = 21


def ridge_forecast(
    inputs: Floats, outcomes: Floats, months: Ints, new_inputs: Floats, new_months: Ints
) -> tuple[Floats, Floats]:
    """Mean and SD for the new cases. Inputs are shaped (days, models)."""
    centre, level = inputs.mean(axis=0), outcomes.mean()
    centred = inputs - centre
    weights = np.linalg.solve(centred.T @ centred + PENALTY * np.eye(len(centre)), centred.T @ (outcomes - level))
    squares = (outcomes - level - centred @ weights) ** 2
    variances = np.empty(len(new_months))
    for month in np.unique(new_months):
        near = (months - month + 1) % 12 <= 2
        variances[new_months == month] = (squares[near] if near.sum() >= FEWEST_SEASON_DAYS else squares).mean()
    return level + (new_inputs - centre) @ weights, np.sqrt(variances)
