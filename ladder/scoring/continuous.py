"""A forecast's mean and SD, and its continuous ranked probability score (Matheson and Winkler 1976):

    CRPS = ∫ (F(x) - [outcome ≤ x])² dx

It is in the outcome's own unit, and lower is better.
"""

import math

import numpy as np
import scipy

from ladder.calibration.distributions import Distribution, Normal, Pieces, StudentT, student_cdf
from ladder.support.arrays import Floats

MEASURES = ("mean", "sd", "crps")
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(20)  # on each side of the outcome


def mean_sd_and_crps(forecast: Distribution, outcomes: Floats, centre: Floats, scale: Floats) -> Floats:
    """Shaped (3, cases). `centre` and `scale` say roughly where each forecast lies."""
    if type(forecast) is Normal:
        return _of_a_normal(forecast, outcomes)
    if type(forecast) is StudentT and forecast.freedom > 2:
        return _of_a_student(forecast, outcomes)
    if isinstance(forecast, Pieces):
        found = np.full((len(MEASURES), len(outcomes)), np.nan)
        for cases, part in forecast.groups():
            found[:, cases] = mean_sd_and_crps(part, outcomes[cases], centre[cases], scale[cases])
        return found
    return _by_quadrature(forecast, outcomes, centre, scale)


def _of_a_normal(forecast: Normal, outcomes: Floats) -> Floats:
    """Gneiting et al. 2005."""
    z = (outcomes - forecast.location) / forecast.scale
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    crps = z * (2 * scipy.special.ndtr(z) - 1) + 2 * density - 1 / math.sqrt(math.pi)
    return np.stack([forecast.location, forecast.scale, forecast.scale * crps])


def _of_a_student(forecast: StudentT, outcomes: Floats) -> Floats:
    """Jordan, Krüger and Lerch 2019."""
    freedom, beta = forecast.freedom, scipy.special.beta
    z = (outcomes - forecast.location) / forecast.scale
    density = (1 + z**2 / freedom) ** (-(freedom + 1) / 2) / (math.sqrt(freedom) * beta(0.5, freedom / 2))
    half_mean_distance = 2 * math.sqrt(freedom) / (freedom - 1) * beta(0.5, freedom - 0.5) / beta(0.5, freedom / 2) ** 2
    crps = z * (2 * student_cdf(z, freedom) - 1) + 2 * density * (freedom + z**2) / (freedom - 1) - half_mean_distance
    return np.stack([forecast.location, forecast.scale * math.sqrt(freedom / (freedom - 2)), forecast.scale * crps])


def _by_quadrature(forecast: Distribution, outcomes: Floats, centre: Floats, scale: Floats) -> Floats:
    """Over the forecast's support, below the outcome and above it, with x = centre + scale sinh(u)."""
    low, high = forecast.support().T
    marks = np.stack([np.minimum(low, outcomes), outcomes, np.maximum(high, outcomes)], axis=1)
    u = np.arcsinh((marks - centre[:, None]) / scale[:, None])
    half_length = np.diff(u)[:, :, None] / 2
    growth = np.exp(u[:, :-1, None] + half_length * (NODES + 1)).reshape(len(outcomes), -1)
    x = centre[:, None] + scale[:, None] * (growth - 1 / growth) / 2
    dx = scale[:, None] * (growth + 1 / growth) / 2 * (half_length * NODE_WEIGHTS).reshape(x.shape)
    miss = np.repeat([0, 1], len(NODES)) - forecast.cdf(x)
    area = miss * dx
    error = area.sum(axis=1)
    squared_error = 2 * (area * (x - outcomes[:, None])).sum(axis=1)
    return np.stack([outcomes + error, np.sqrt((squared_error - error**2).clip(0)), (area * miss).sum(axis=1)])
