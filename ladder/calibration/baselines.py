"""The simple forecasts that every other must beat."""

import numpy as np

from ladder.calibration.outcomes import Outcomes
from ladder.support.arrays import Floats, Ints, ratio, zero_filled

FEWEST_DAYS = 5
CLIMATE_WINDOW = 10
DAYS_IN_YEAR = 365
SMALLEST_SPREAD = 0.3  # rounding to whole degrees alone scatters this much


def past_rmse(forecasts: Floats, outcomes: Outcomes) -> Floats:
    """The grid of the root mean square of the errors known at each read."""
    errors = outcomes.cells_of(forecasts) - outcomes.value
    count, squares = outcomes.running_sums(np.isfinite(errors), zero_filled(errors) ** 2)
    variance = ratio(squares, np.where(count >= FEWEST_DAYS, count, 0))
    return np.sqrt(np.maximum(variance, SMALLEST_SPREAD**2))


def climatology(outcomes: Outcomes, day_of_year: Ints, days: Ints) -> tuple[Floats, Floats]:
    """Mean and SD of the known values within ten days of the time of year, shaped (len(days), stations).

    `days` ascend, and `day_of_year` counts from 0 to 364 for every day of the grid.
    """
    outcomes = outcomes.learned
    moments = outcomes.sign[:, None] * outcomes.value[:, None] ** np.arange(3)
    table = np.zeros((DAYS_IN_YEAR, outcomes.stations, 3))
    window = np.arange(-CLIMATE_WINDOW, CLIMATE_WINDOW + 1)
    sums = np.zeros((len(days), *table.shape[1:]))
    start = 0
    for row, stop in enumerate(np.searchsorted(outcomes.arrival, days, side="right")):
        np.add.at(table, (day_of_year[outcomes.day[start:stop]], outcomes.station[start:stop]), moments[start:stop])
        sums[row], start = table[(day_of_year[days[row]] + window) % DAYS_IN_YEAR].sum(axis=0), stop
    count, total, squares = np.moveaxis(sums, -1, 0)
    mean = ratio(total, np.where(count >= FEWEST_DAYS, count, 0))
    return mean, np.sqrt(np.maximum(ratio(squares - total * mean, count - 1), SMALLEST_SPREAD**2))
