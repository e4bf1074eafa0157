"""A day's high, given the readings so far: the highest of the floor, a peak between readings, and what is to come.

Lows come here negated. Temperatures are in °F.
"""

import json
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from ladder.calibration.distributions import Distribution, StudentT
from ladder.support.arrays import Floats

COEFFICIENTS_FILE = Path(__file__).with_name("same_day.json")  # written by benchmarks/fit_same_day.py
FITTED_UNTIL = date(2023, 10, 31)
FITTED_SCALE = 2.4  # the forecasts that the coefficients were fitted with were two days old, and this wide
HOURS = (0, 4, 6, 8, 10, 12, 14, 16, 18, 21, 24)  # coefficients are interpolated between these
FLOOR_SCALE = 0.05  # with 2 degrees of freedom: a reading is a very strong floor, not a certain one
WRONG_READINGS = 0.004  # the weight that stays on the forecast that ignores them


@dataclass(frozen=True)
class DaySoFar:
    floor: Floats  # on a whole degree of the station's unit
    peak: Floats  # NaN where none can have been missed
    latest: Floats
    trend: Floats
    hour: Floats
    summer: Floats  # from -1 to 1
    median: Floats  # of the forecast that ignores the readings
    scale: Floats


@dataclass(frozen=True)
class Highest(Distribution):
    """The highest of three independent values, mixed with a little of a `fallback`, in a station's own terms."""

    floor: Distribution
    missed: Distribution
    rest: Distribution
    fallback: Distribution
    slope: Floats  # a station's value x is slope * x + offset in the parts' terms; the slope is negative for lows
    offset: Floats

    def cdf(self, x: Floats) -> Floats:
        inner = self.slope[:, None] * x + self.offset[:, None]
        below = self.floor.cdf(inner) * self.missed.cdf(inner) * self.rest.cdf(inner)
        return (1 - WRONG_READINGS) * np.where(
            self.slope[:, None] > 0, below, 1 - below
        ) + WRONG_READINGS * self.fallback.cdf(x)

    def support(self) -> Floats:
        ends = (np.maximum(self.floor.support(), self.rest.support()) - self.offset[:, None]) / self.slope[:, None]
        return np.sort(np.hstack([ends, self.fallback.support()]))[:, [0, -1]]


@cache
def shipped_coefficients(quantity: str) -> dict[str, Floats]:
    return {name: np.array(values) for name, values in json.loads(COEFFICIENTS_FILE.read_text())[quantity].items()}


def predictors(day: DaySoFar) -> tuple[Floats, Floats]:
    """Of the rest of the day's high less the latest reading, and of its log scale. Shaped (cases, predictors)."""
    one, ahead, fallen = np.ones_like(day.latest), day.median - day.latest, (day.floor - day.latest).clip(0)
    shortfall = (day.median - np.maximum(day.floor, day.latest)).clip(0)
    location = [one, ahead, ahead.clip(0), fallen, day.trend.clip(-8, 8), day.summer]
    return np.stack(location, axis=1), np.stack(
        [one, np.log(day.scale / 1.8), np.log1p(shortfall / day.scale), day.summer], axis=1
    )


def parts(day: DaySoFar, coefficients: dict[str, Floats]) -> tuple[StudentT, StudentT, StudentT]:
    """The floor, the peak that fell between readings, and the rest of the day."""

    def at_hour(name: str, values: Floats) -> Floats:
        return (np.stack([np.interp(day.hour, HOURS, row) for row in coefficients[name]], axis=1) * values).sum(axis=1)

    location, scale = predictors(day)
    excess, log_scale = coefficients["missed"]
    return (
        StudentT(day.floor, np.array(FLOOR_SCALE), 2),
        StudentT(np.where(np.isnan(day.peak), day.floor - 50, day.peak + excess), np.exp(log_scale), 6),
        StudentT(day.latest + at_hour("location", location), np.exp(at_hour("scale", scale)), 4),
    )


def tempered(rest: StudentT, day: DaySoFar) -> StudentT:
    """A morning's readings say little about the high, and the less, the sharper the forecast already is."""
    doubt = 1 - (day.scale / FITTED_SCALE).clip(0, 1) ** 2
    kept = doubt * np.interp(day.hour, [9, 14], [1, 0])
    return StudentT(
        rest.location + kept * (day.median - rest.location),
        rest.scale + kept * (0.93 * day.scale - rest.scale),
        rest.freedom,
    )
