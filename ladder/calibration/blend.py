"""A blend of whichever models are present: each is corrected for its bias, and weighted by its accuracy."""

from dataclasses import dataclass

import numpy as np

from ladder.arrays import Floats, ratio, zero_filled
from ladder.calibration.lessons import Lessons

FREEDOM = 8


@dataclass(frozen=True)
class Blend:
    location: Floats  # days, stations
    scale: Floats
    weights: Floats  # days, stations, inputs
    corrections: Floats


def blend(values: Floats, spreads: Floats, lessons: Lessons) -> Blend:
    errors = lessons.value[:, None] - lessons.of(values)
    count, total = lessons.sums(np.isfinite(errors) * 1.0, zero_filled(errors), half_life=25)
    corrections = total / (count + 1)
    left = errors - lessons.of(corrections)
    count, squares = lessons.sums(np.isfinite(left) * 1.0, zero_filled(left) ** 2, half_life=90)
    precision = np.isfinite(values) * (count + 5) / (squares + 5 * 9)
    weights = ratio(precision, precision.sum(axis=-1, keepdims=True))
    location = (weights * zero_filled(values + corrections)).sum(axis=-1)
    missed = np.abs(lessons.value - lessons.of(location))
    count, total = lessons.sums(np.isfinite(missed) * 1.0, zero_filled(missed), half_life=40)
    return Blend(location, 1.13 * (total + 3 * 2) / (count + 3), weights, corrections)
