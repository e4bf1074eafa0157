"""Ridge regression that learns as outcomes arrive, and shares strength across stations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladder.arrays import Floats, Ints
from ladder.calibration.lessons import Lessons, discounted_totals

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
    weights = precision * lessons.sign * decay ** (refit_days[0] + due * REFIT_DAYS - lessons.day)
    cells, count = due * stations + lessons.station, len(predictors)
    products = _products(
        features * weights[:, None], np.column_stack([features, target]), cells, (len(refit_days) + 1) * stations
    )
    moments = discounted_totals(products.reshape(-1, stations, count, count + 1)[:-1], decay**REFIT_DAYS)

    # Each station's own fit, and with it the station's say on the common one (Lindley and Smith 1972).
    own_prior = np.diag([each.own_sd**-2 for each in predictors])
    common_prior = np.diag([each.common_sd**-2 for each in predictors])
    solved = np.linalg.solve(moments[..., :count] + own_prior, moments)
    pooled = own_prior @ solved.sum(axis=1, keepdims=True)
    common = np.linalg.solve(pooled[..., :count] + common_prior, pooled[..., count:])
    coefficients = (common + solved[..., count:] - solved[..., :count] @ common)[..., 0]
    week = week if lessons.stop is None else week.clip(0, week[min(lessons.stop, days - 1)])
    return np.einsum("vdsp,dsp->vds", design, coefficients[week]), coefficients[week]


def _products(left: Floats, right: Floats, cells: Ints, count: int) -> Floats:
    """left.T @ right over the rows of each cell. A week's rows go in one batched product, and any more one by one."""
    order = np.argsort(cells, kind="stable")
    place = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    usual, more = order[place < REFIT_DAYS], order[place >= REFIT_DAYS]
    padded = [np.zeros((count, REFIT_DAYS, side.shape[1])) for side in (left, right)]
    for table, side in zip(padded, (left, right), strict=True):
        table[cells[usual], place[place < REFIT_DAYS]] = side[usual]
    products = padded[0].transpose(0, 2, 1) @ padded[1]
    np.add.at(products, cells[more], left[more, :, None] * right[more, None, :])
    return products
