"""The simple forecasts that every other must beat."""

import numpy as np

from ladder.arrays import Floats, Ints, ratio, zero_filled
from ladder.calibration.lessons import Lessons

FEWEST_DAYS = 5
CLIMATE_WINDOW = 10
SMALLEST_SPREAD = 0.3  # rounding to whole degrees alone scatters this much


def past_rmse(forecasts: Floats, lessons: Lessons) -> Floats:
    """The root mean square of the errors known at each read, shaped like `forecasts`: (days, stations, ...)."""
    errors = (lessons.of(forecasts).T - lessons.value).T
    count, squares = lessons.sums(np.isfinite(errors) * 1.0, zero_filled(errors) ** 2)
    variance = ratio(squares, np.where(count >= FEWEST_DAYS, count, 0))
    return np.sqrt(np.maximum(variance, SMALLEST_SPREAD**2))


def climatology(lessons: Lessons, day_of_year: Ints, days: Ints) -> tuple[Floats, Floats]:
    """Mean and SD of the known values within ten days of the time of year, shaped (len(days), stations).

    `days` ascend, and `day_of_year` counts from 0 to 364 for every day of the grid.
    """
    lessons = lessons.learned
    moments = lessons.sign[:, None] * lessons.value[:, None] ** np.arange(3)
    table = np.zeros((365, lessons.shape[1], 3))
    window = np.arange(-CLIMATE_WINDOW, CLIMATE_WINDOW + 1)
    sums = np.zeros((len(days), *table.shape[1:]))
    start = 0
    for row, stop in enumerate(np.searchsorted(lessons.known, days, side="right")):
        np.add.at(table, (day_of_year[lessons.day[start:stop]], lessons.station[start:stop]), moments[start:stop])
        sums[row], start = table[(day_of_year[days[row]] + window) % 365].sum(axis=0), stop
    count, total, squares = np.moveaxis(sums, -1, 0)
    mean = ratio(total, np.where(count >= FEWEST_DAYS, count, 0))
    return mean, np.sqrt(np.maximum(ratio(squares - total * mean, count - 1), SMALLEST_SPREAD**2))
