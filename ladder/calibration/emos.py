"""EMOS for one model at a time (Gneiting et al. 2005), by running moments instead of a daily optimiser:

    outcome ~ Normal(intercept + slope x model, residual variance x season x (1 + k x excess of the model's own spread))

It is a baseline, so its constants are set by judgement and not tuned.
"""

from dataclasses import dataclass

import numpy as np

from ladder.calibration.baselines import FEWEST_DAYS, SMALLEST_SPREAD
from ladder.calibration.outcomes import Outcomes
from ladder.support.arrays import Floats, ratio, zero_filled

HALF_LIFE = 180.0
SPREAD_HALF_LIFE = 730.0
SLOPE_PRIOR = 30.0  # the slope is 1 until the model's values have varied by about this many error variances
SEASON_PRIOR_DAYS = 20.0
OWN_SPREAD_PRIOR = 10.0
SEASON_LIMITS = (0.4, 2.5)
LARGEST_STATED_EXCESS, LARGEST_REALISED_EXCESS = 5.0, 20.0
LARGEST_SPREAD_SLOPE = 0.9


@dataclass(frozen=True)
class Emos:
    """Each is a grid, as known at that day's read."""

    intercept: Floats
    slope: Floats
    mean: Floats
    sd: Floats


def emos(values: Floats, spreads: Floats, outcomes: Outcomes) -> Emos:
    """`values` has a number for every outcome's cell."""
    x, one = outcomes.cells_of(values), np.ones(len(outcomes.cell))
    error = outcomes.value - x
    (count,) = outcomes.running_sums(one)
    weight, *totals = outcomes.running_sums(one, x, error, x * x, x * error, error * error, half_life=HALF_LIFE)
    mean_x, mean_error, xx, xe, ee = (ratio(total, np.where(count > 1, weight, 0)) for total in totals)
    xx, xe, ee = xx - mean_x**2, xe - mean_x * mean_error, ee - mean_error**2
    tilt = ratio(xe * weight, xx * weight + SLOPE_PRIOR * ee.clip(SMALLEST_SPREAD**2))
    intercept = mean_error - tilt * mean_x
    mean = intercept + (1 + tilt) * values

    # The residual variance, widened for the uncertainty of a fit to few days.
    residual = (ee - 2 * tilt * xe + tilt**2 * xx) * ratio(count + 1, count - 3)
    variance = np.where(count >= FEWEST_DAYS, residual, np.nan).clip(SMALLEST_SPREAD**2)
    surprise = (outcomes.value - outcomes.cells_of(mean)) ** 2
    scored = np.isfinite(surprise)
    variance = variance * _variance_factor(surprise[scored], spreads, outcomes.where(scored))
    return Emos(intercept, 1 + tilt, mean, np.sqrt(variance.clip(SMALLEST_SPREAD**2)))


def _variance_factor(squared_errors: Floats, spreads: Floats, outcomes: Outcomes) -> Floats:
    """How today's variance compares with the usual one, by the season and by the model's own spread."""
    one = np.ones(len(outcomes.cell))
    weight, total = outcomes.running_sums(one, squared_errors, half_life=SPREAD_HALF_LIFE)
    usual = ratio(total, weight)
    near, near_total = outcomes.seasonal_sums(one, squared_errors, half_life=SPREAD_HALF_LIFE)
    # A cosine window recovers half of a yearly cycle's amplitude.
    excess_days = np.where(usual > 0, ratio(near_total, usual) - near, 0)
    season = (1 + 2 * excess_days / (near + SEASON_PRIOR_DAYS)).clip(*SEASON_LIMITS)
    if np.isnan(spreads).all():
        return season

    claimed = outcomes.cells_of(spreads**2)
    stated, claimed_total = outcomes.seasonal_sums(
        np.isfinite(claimed), zero_filled(claimed), half_life=SPREAD_HALF_LIFE
    )
    excess = zero_filled(ratio(spreads**2 * stated, np.where(stated > 1, claimed_total, 0)) - 1).clip(
        -1, LARGEST_STATED_EXCESS
    )
    realised = zero_filled(ratio(squared_errors, outcomes.cells_of(usual * season)) - 1).clip(
        -1, LARGEST_REALISED_EXCESS
    )
    x = outcomes.cells_of(excess)
    xy, xx = outcomes.running_sums(x * realised, x * x, half_life=SPREAD_HALF_LIFE)
    return season * (1 + (xy / (xx + OWN_SPREAD_PRIOR)).clip(0, LARGEST_SPREAD_SLOPE) * excess)
