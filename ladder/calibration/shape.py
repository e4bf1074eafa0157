"""The spread and skew of a forecast's errors, learned as outcomes arrive.

Each is a regression on the score of the likelihood: one step of Fisher scoring from a good first guess, which
running sums can do exactly and an optimiser would barely improve on.
"""

from dataclasses import dataclass

import numpy as np

from ladder.arrays import Floats
from ladder.calibration.distributions import student_mean_size
from ladder.calibration.lessons import Lessons
from ladder.calibration.regression import Predictor, running_fit

FREEDOM = 6
MEAN_SIZE = student_mean_size(FREEDOM)
USUAL_ERROR = 2.0  # °F
HALF_LIFE = 400.0
LONG_HALF_LIFE = 150.0
RECENT_HALF_LIFE = 10.0
SEASON_HALF_LIFE = 730.0
LONG_PRIOR_DAYS = 10.0
RECENT_PRIOR_DAYS = 8.0
SCALE_INFORMATION = 2 * FREEDOM / (FREEDOM + 3)
SKEW_INFORMATION = 0.55
LARGEST_SKEW = 0.6


@dataclass(frozen=True)
class ErrorSizes:
    """The mean absolute error at each read, shaped (days, stations), and predictors of today's from the past."""

    usual: Floats
    predictors: list[Predictor]


def error_sizes(sizes: Floats, lessons: Lessons) -> ErrorSizes:
    one = np.ones(len(sizes))
    days, total = lessons.sums(one, sizes, half_life=LONG_HALF_LIFE)
    trust = 1 / (days + LONG_PRIOR_DAYS)
    everywhere = (((total * trust).sum(axis=1) + USUAL_ERROR / 2) / ((days * trust).sum(axis=1) + 1 / 2)).clip(0.2)
    usual = ((total + LONG_PRIOR_DAYS * everywhere[:, None]) * trust).clip(0.2)
    recent = lessons.mean(sizes, RECENT_HALF_LIFE, RECENT_PRIOR_DAYS, usual)
    near, near_total = lessons.seasonal_sums(one, sizes, half_life=SEASON_HALF_LIFE)
    season = (near_total + 20 * usual) / (near + 20) / lessons.mean(sizes, SEASON_HALF_LIFE, 20, usual)
    return ErrorSizes(
        usual,
        [
            Predictor(np.log(recent / usual), 0.35, 0.15, 0.06),
            Predictor(np.log(season.clip(0.1)), 0.4, 0.15, 0.06),
            Predictor(np.log(usual / everywhere[:, None]), -0.2, 0.15, 0.06),
            Predictor(1 / (days + 3), 0.6, 0.1, 0.06),
            Predictor(np.ones_like(usual), 0.0, 0.1, 0.06),
        ],
    )


def fit_scale(errors: Floats, usual: Floats, predictors: list[Predictor], lessons: Lessons) -> Floats:
    """The Student-t scale, whose log is linear in the predictors. Shaped (versions, days, stations)."""
    guess = np.log(usual / MEAN_SIZE) + sum(each.guess * each.values for each in predictors)
    squares = (errors / np.exp(lessons.of(guess[0]))) ** 2
    score = (FREEDOM + 1) * squares / (FREEDOM + squares) - 1
    step, _ = running_fit(predictors, score / SCALE_INFORMATION, SCALE_INFORMATION, lessons, HALF_LIFE)
    return np.exp(guess + step.clip(-1, 1))


def fit_skew(scaled_errors: Floats, predictors: list[Predictor], lessons: Lessons) -> Floats:
    """The skew of a two-piece Student-t whose mean is held still."""
    pull = (FREEDOM + 1) * scaled_errors / (FREEDOM + scaled_errors**2)
    score = pull * (np.abs(scaled_errors).clip(0, 4) - 2 * MEAN_SIZE)
    skew, _ = running_fit(predictors, score / SKEW_INFORMATION, SKEW_INFORMATION, lessons, HALF_LIFE)
    return skew.clip(-LARGEST_SKEW, LARGEST_SKEW)
