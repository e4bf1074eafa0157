"""The high is the highest of three independent values:

    floor    what the readings have certainly reached
    missed   a peak between two readings: the top reading + `missed`
    rest     the rest of the day. With log odds `models' odds` it is the models' own forecast, moved by
             `models' shift`. Otherwise it is the latest reading + `rise`

Each is a Student-t, whose log scale is its `width`. Each term is a sum of predictors, whose coefficients change with
the hour. So the forecast is the models' own in the early morning, and the floor at night.
"""

import json
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from ladder.calibration.distributions import Distribution, StudentT
from ladder.calibration.same_day.predictors import DaySoFar, Named, with_a_trace, without_a_trace
from ladder.calibration.shape import FREEDOM
from ladder.support.arrays import Floats

COEFFICIENTS_FILE = Path(__file__).with_name("coefficients.json")  # written by benchmarks/fit_same_day.py
FITTED_UNTIL = date(2024, 4, 30)
KNOTS = (0, 6, 9, 12, 15, 18, 24)  # hours, between which coefficients are interpolated
FORMS = {"with a trace": with_a_trace, "without": without_a_trace}
FLOOR_SCALE, FLOOR_FREEDOM = 0.05, 2  # a reading is a very strong floor, not a certain one
FAR_BELOW = 50.0
WRONG_READINGS = 0.004  # the weight that stays on the forecast that ignores them

Coefficients = dict[str, dict[str, list[float]]]  # by term and predictor, at each knot


@dataclass(frozen=True)
class Highest(Distribution):
    floor: StudentT
    missed: StudentT
    risen: StudentT
    forecast: StudentT
    forecast_share: Floats
    ignoring_readings: Distribution

    def cdf(self, x: Floats) -> Floats:
        share = self.forecast_share[:, None]
        rest = share * self.forecast.cdf(x) + (1 - share) * self.risen.cdf(x)
        highest = self.floor.cdf(x) * self.missed.cdf(x) * rest
        return (1 - WRONG_READINGS) * highest + WRONG_READINGS * self.ignoring_readings.cdf(x)

    def support(self) -> Floats:
        rest = _spanning(self.risen.support(), self.forecast.support())
        highest = np.max([self.floor.support(), self.missed.support(), rest], axis=0)
        return _spanning(highest, self.ignoring_readings.support())

    @property
    def likeliest(self) -> Floats:
        rest = self.forecast_share * self.forecast.location + (1 - self.forecast_share) * self.risen.location
        return np.max([self.floor.location, self.missed.location, rest], axis=0)


def _spanning(first: Floats, second: Floats) -> Floats:
    return np.sort(np.hstack([first, second]))[:, [0, -1]]


def highest(day: DaySoFar, terms: Named) -> Highest:
    peak = np.fmax(day.peak, day.midnight)
    missed = np.where(np.isnan(peak), day.floor - FAR_BELOW, peak + terms["missed"])
    return Highest(
        floor=StudentT(day.floor, np.array(FLOOR_SCALE), FLOOR_FREEDOM),
        missed=StudentT(missed, np.exp(terms["missed width"]), FREEDOM),
        risen=StudentT(day.latest + terms["rise"], np.exp(terms["rise width"]), FREEDOM),
        forecast=replace(
            day.models,
            location=day.models.location + terms["models' shift"],
            scale=day.models.scale * np.exp(terms["models' width"]),
        ),
        forecast_share=(1 + np.tanh(terms["models' odds"] / 2)) / 2,
        ignoring_readings=day.models,
    )


@cache
def _shipped() -> dict[str, dict[str, Coefficients]]:
    return json.loads(COEFFICIENTS_FILE.read_text())


def summed(predictors: dict[str, Named], coefficients: Coefficients, hour: Floats) -> Named:
    return {
        term: np.sum([np.interp(hour, KNOTS, coefficients[term][name]) * each for name, each in named.items()], axis=0)
        for term, named in predictors.items()
    }


def shipped_terms(day: DaySoFar, quantity: str) -> Named:
    traced, untraced = (summed(make(day), _shipped()[quantity][form], day.hour) for form, make in FORMS.items())
    return {term: np.where(day.has_trace, traced[term], untraced[term]) for term in untraced}
