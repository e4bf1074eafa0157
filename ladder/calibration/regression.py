"""Ridge regression that learns as outcomes arrive, and shares strength across stations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladder.arrays import Floats, Ints
from ladder.calibration.lessons import Lessons

REFIT_DAYS = 7


class Predictor(NamedTuple):
    values: Floats  # (days, stations), or (versions, days, stations)
    guess: float  # the coefficient before anything is learned, which the caller applies
    common_sd: float  # how far the coefficient that all stations share may be from the guess
    own_sd: float  # how far a station's may be from the shared one


def running_fit(
    predictors: Sequence[Predictor], target: Floats, precision: Floats | float, lessons: Lessons, half_life: float
) -> tuple[Floats, Floats]:
    """The fitted values, and the coefficients in force at each read, shaped (days, stations, predictors).

    `target` and its `precision` have a value for each lesson. The fit is renewed weekly.
    """
    design = np.stack(np.broadcast_arrays(*(each.values for each in predictors)), axis=-1)
    features = lessons.of(design[0])
    days, stations = lessons.shape
    week = (np.arange(days) + lessons.first_day % REFIT_DAYS) // REFIT_DAYS
    refit_days = np.arange(week[-1] + 1) * REFIT_DAYS - lessons.first_day % REFIT_DAYS
    due = np.searchsorted(refit_days, lessons.known)
    decay = 0.5 ** (1 / half_life)
    rows = np.column_stack([features, target])
    weighted = (
        features * (precision * lessons.sign * decay ** (refit_days[0] + due * REFIT_DAYS - lessons.day))[:, None]
    )
    own_prior = np.diag([each.own_sd**-2 for each in predictors])
    common_prior = np.diag([each.common_sd**-2 for each in predictors])

    count = features.shape[1]
    moments, coefficients = np.zeros((stations, count, count + 1)), np.zeros((len(refit_days), stations, count))
    bounds = np.searchsorted(due, np.arange(len(refit_days) + 1))
    for refit, batch in enumerate(map(slice, bounds[:-1], bounds[1:])):
        moments *= decay**REFIT_DAYS
        moments += _products_by_station(weighted[batch], rows[batch], lessons.station[batch], stations)
        # Each station's own fit, and with it the station's say on the common one (Lindley and Smith 1972).
        solved = np.linalg.solve(moments[..., :count] + own_prior, moments)
        pooled = own_prior @ solved.sum(axis=0)
        common = np.linalg.solve(pooled[:, :count] + common_prior, pooled[:, count])
        coefficients[refit] = common + solved[..., count] - solved[..., :count] @ common
    week = week if lessons.stop is None else week.clip(0, week[min(lessons.stop, days - 1)])
    return np.einsum("vdsp,dsp->vds", design, coefficients[week]), coefficients[week]


def _products_by_station(left: Floats, right: Floats, station: Ints, stations: int) -> Floats:
    """left.T @ right over each station's own rows, as one batched product of rows padded with zeros."""
    order = np.argsort(station, kind="stable")
    station = station[order]
    place = np.arange(len(station)) - np.searchsorted(station, station)
    padded = [np.zeros((stations, place.max(initial=0) + 1, side.shape[1])) for side in (left, right)]
    padded[0][station, place], padded[1][station, place] = left[order], right[order]
    return padded[0].transpose(0, 2, 1) @ padded[1]
