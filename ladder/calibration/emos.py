"""EMOS for one model at a time (Gneiting et al. 2005), by running moments instead of a daily optimiser."""

from dataclasses import dataclass

import numpy as np

from ladder.arrays import Floats, ratio, zero_filled
from ladder.calibration.baselines import FEWEST_DAYS, SMALLEST_SPREAD
from ladder.calibration.lessons import Lessons

HALF_LIFE = 180.0
SPREAD_HALF_LIFE = 730.0
SLOPE_PRIOR = 30.0  # the slope is 1 until the model's values have varied by about this many error variances
SEASON_PRIOR_DAYS = 20.0
OWN_SPREAD_PRIOR = 10.0


@dataclass(frozen=True)
class Emos:
    """Each is shaped (days, stations), as known at that day's read. The mean is intercept + slope x model."""

    intercept: Floats
    slope: Floats
    mean: Floats
    sd: Floats


def emos(values: Floats, spreads: Floats, lessons: Lessons) -> Emos:
    lessons = lessons.where(np.isfinite(lessons.of(values)))
    x, one = lessons.of(values), np.ones(len(lessons.day))
    error = lessons.value - x
    (count,) = lessons.sums(one)
    weight, *totals = lessons.sums(one, x, error, x * x, x * error, error * error, half_life=HALF_LIFE)
    mean_x, mean_error, xx, xe, ee = (ratio(total, np.where(count > 1, weight, 0)) for total in totals)
    xx, xe, ee = xx - mean_x**2, xe - mean_x * mean_error, ee - mean_error**2
    tilt = ratio(xe * weight, xx * weight + SLOPE_PRIOR * ee.clip(SMALLEST_SPREAD**2))
    intercept = mean_error - tilt * mean_x
    mean = intercept + (1 + tilt) * values

    # The residual variance, widened for the uncertainty of a fit to few days.
    residual = (ee - 2 * tilt * xe + tilt**2 * xx) * ratio(count + 1, count - 3)
    variance = np.where(count >= FEWEST_DAYS, residual, np.nan).clip(SMALLEST_SPREAD**2)
    surprise = (lessons.value - lessons.of(mean)) ** 2
    scored = np.isfinite(surprise)
    variance = variance * _variance_factor(surprise[scored], spreads, lessons.where(scored))
    return Emos(intercept, 1 + tilt, mean, np.sqrt(variance.clip(SMALLEST_SPREAD**2)))


def _variance_factor(squared_errors: Floats, spreads: Floats, lessons: Lessons) -> Floats:
    """How today's variance compares with the usual one, by the season and by the model's own spread."""
    one = np.ones(len(lessons.day))
    weight, total = lessons.sums(one, squared_errors, half_life=SPREAD_HALF_LIFE)
    usual = ratio(total, weight)
    near, near_total = lessons.seasonal_sums(one, squared_errors, half_life=SPREAD_HALF_LIFE)
    # A cosine window recovers half of a yearly cycle's amplitude.
    season = (1 + 2 * (ratio(near_total, usual, 0.0) - near * (usual > 0)) / (near + SEASON_PRIOR_DAYS)).clip(0.4, 2.5)
    if np.isnan(spreads).all():
        return season

    claimed = lessons.of(spreads**2)
    stated, claimed_total = lessons.seasonal_sums(
        np.isfinite(claimed) * 1.0, zero_filled(claimed), half_life=SPREAD_HALF_LIFE
    )
    excess = zero_filled(ratio(spreads**2 * stated, np.where(stated > 1, claimed_total, 0)) - 1).clip(-1, 5)
    realised = zero_filled(ratio(squared_errors, lessons.of(usual * season)) - 1).clip(-1, 20)
    x = lessons.of(excess)
    xy, xx = lessons.sums(x * realised, x * x, half_life=SPREAD_HALF_LIFE)
    return season * (1 + (xy / (xx + OWN_SPREAD_PRIOR)).clip(0, 0.9) * excess)
