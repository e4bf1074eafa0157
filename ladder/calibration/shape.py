"""The scale and skew of a forecast's Student-t errors, learned as outcomes arrive.

Each is a regression of score / information on its predictors, with the information as precision: one step of Fisher
scoring from a good first guess (Le Cam 1956). Running sums can do that exactly, and an optimiser barely improves on it.
"""

from dataclasses import dataclass

import numpy as np

from ladder.calibration.distributions import student_mean_size
from ladder.calibration.outcomes import Outcomes
from ladder.calibration.regression import Fit, Predictors, guessed, running_fit
from ladder.support.arrays import Floats

# Tuned with the blend.
FREEDOM = 6
HALF_LIFE = 400.0
SKEW_INFORMATION = 0.55
# Limits, set by judgement.
LARGEST_LOG_STEP = 1.0
LARGEST_SKEW = 0.6
LARGEST_SKEW_ERROR = 4.0  # in scales
# Properties of the Student-t.
MEAN_SIZE = student_mean_size(FREEDOM)
SCALE_INFORMATION = 2 * FREEDOM / (FREEDOM + 3)


@dataclass(frozen=True)
class ScaleFit:
    """log scale = log(usual size / MEAN_SIZE) + Σ coefficient x predictor"""

    usual_size: Floats
    fit: Fit

    def scale(self, predictors: Predictors) -> Floats:
        step = self.fit.learned(predictors).clip(-LARGEST_LOG_STEP, LARGEST_LOG_STEP)
        return _guessed_scale(self.usual_size, predictors) * np.exp(step)


def _guessed_scale(usual_size: Floats, predictors: Predictors) -> Floats:
    return usual_size / MEAN_SIZE * np.exp(guessed(predictors))


def fit_scale(errors: Floats, usual_size: Floats, predictors: Predictors, outcomes: Outcomes) -> ScaleFit:
    """With t = error / scale, the score for the log scale is (FREEDOM + 1) t² / (FREEDOM + t²) - 1."""
    squares = (errors / outcomes.cells_of(_guessed_scale(usual_size, predictors))) ** 2
    score = (FREEDOM + 1) * squares / (FREEDOM + squares) - 1
    return ScaleFit(
        usual_size, running_fit(predictors, score / SCALE_INFORMATION, SCALE_INFORMATION, outcomes, HALF_LIFE)
    )


@dataclass(frozen=True)
class SkewFit:
    fit: Fit

    def skew(self, predictors: Predictors) -> Floats:
        return (guessed(predictors) + self.fit.learned(predictors)).clip(-LARGEST_SKEW, LARGEST_SKEW)


def fit_skew(scaled_errors: Floats, predictors: Predictors, outcomes: Outcomes) -> SkewFit:
    """Of a two-piece Student-t (Fernández and Steel 1998) whose mean is held still.

    At no skew, its score is (FREEDOM + 1) t / (FREEDOM + t²) x (|t| - 2 MEAN_SIZE).
    """
    pull = (FREEDOM + 1) * scaled_errors / (FREEDOM + scaled_errors**2)
    score = pull * (np.abs(scaled_errors).clip(max=LARGEST_SKEW_ERROR) - 2 * MEAN_SIZE)
    return SkewFit(running_fit(predictors, score / SKEW_INFORMATION, SKEW_INFORMATION, outcomes, HALF_LIFE))
