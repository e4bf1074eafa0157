"""The first stage of the blend: each input corrected for its bias, and a weighted mean of those present.

Values are in °F, shaped (versions, days, stations, inputs). Only version 0 is learned from: see `blend`.
"""

from dataclasses import dataclass

import numpy as np

from ladder.arrays import Bools, Floats, ratio, zero_filled
from ladder.calibration.lessons import Lessons, discounted_totals

FAR, FAR_AMONG_FEW = 18.0, 25.0  # °F from the median, among three inputs or more, and among fewer
NEAR = 9.0
SPLIT_ERROR_SDS, LEAST_SPLIT = 1.5, 4.0  # a split begins at this SD of the inputs, and is whole at twice that
LARGEST_ERROR = 20.0
BIAS_HALF_LIFE = 20.0  # short, so that a model's upgrade is followed within weeks
BIAS_PRIOR_DAYS = 4.0
SHARED_BIAS = 0.3  # how much of its mean bias elsewhere an input is assumed to have at a new station
VARIANCE_HALF_LIFE = 20.0
VARIANCE_PRIOR_DAYS = 8.0
USUAL_VARIANCE = 9.0
WEIGHT_POWER = 1.5  # above 1, since the inputs' errors are correlated
TWIN_DISTANCE = 0.1  # inputs that differ by this share of their error variance count almost as one
OUTLIER_VARIANCES = 12.0


@dataclass(frozen=True)
class Consensus:
    mean: Floats  # NaN where no input is present
    weights: Floats
    departures: Floats  # of each corrected input from the mean; 0 where absent
    bias: Floats  # days, stations, inputs: what is added to each
    error_sd: Floats  # days, stations: of a typical input
    split: Floats

    @property
    def disagreement(self) -> Floats:
        return np.sqrt((self.weights * self.departures**2).sum(axis=-1))


def lone_outliers(values: Floats, recent: Floats) -> Bools:
    """The values that are far from the median, and that no other input comes near. Two that agree are a camp.

    The recent mean has a vote in the median, which breaks the tie between two inputs.
    """
    votes = np.sort(np.concatenate([values, np.broadcast_to(recent[..., None], (*values.shape[:-1], 1))], axis=-1))
    count = np.isfinite(votes).sum(axis=-1, keepdims=True)
    median = (np.take_along_axis(votes, (count - 1) // 2, -1) + np.take_along_axis(votes, count // 2, -1)) / 2
    inputs = np.isfinite(values).sum(axis=-1, keepdims=True)
    is_outlier = np.abs(values - median) > np.where(inputs > 2, FAR, FAR_AMONG_FEW)
    far = np.nonzero(is_outlier)
    company = (np.abs(values[far[:-1]] - values[far][:, None]) <= NEAR).sum(axis=-1)
    is_outlier[far] = company == 1
    return is_outlier


def _split(corrected: Floats, weights: Floats, error_sd: Floats) -> Floats:
    """From 0 to 1: how far the inputs have parted into camps, by their SD without the one that is furthest out."""
    distance = np.abs(corrected - (weights * corrected).sum(axis=-1, keepdims=True)) * (weights > 0)
    is_furthest = np.arange(weights.shape[-1]) == distance.argmax(axis=-1, keepdims=True)
    others = _normalised((weights > 0) & ~(is_furthest & ((weights > 0).sum(axis=-1, keepdims=True) > 2)))
    sd = np.sqrt((others * (corrected - (others * corrected).sum(axis=-1, keepdims=True)) ** 2).sum(axis=-1))
    return (sd / np.maximum(SPLIT_ERROR_SDS * error_sd, LEAST_SPLIT) - 1).clip(0, 1)


def consensus(values: Floats, lessons: Lessons) -> Consensus:
    present = np.isfinite(values) * 1.0
    taught = lessons.of(present[0])
    errors = zero_filled(lessons.value[:, None] - lessons.of(values[0])).clip(-LARGEST_ERROR, LARGEST_ERROR)
    days, total = lessons.sums(taught, errors, half_life=BIAS_HALF_LIFE)
    elsewhere = (total / (days + 3)).sum(axis=1, keepdims=True) / ((days / (days + 3)).sum(axis=1, keepdims=True) + 1)
    bias = (total + BIAS_PRIOR_DAYS * SHARED_BIAS * elsewhere) / (days + BIAS_PRIOR_DAYS)
    corrected = zero_filled(values + bias)

    typical, variance = _error_variances(taught, (errors - lessons.of(bias)) * taught, lessons)
    variance *= 1 + 0.6 / (days + 0.5)  # the bias itself is uncertain at first
    usual = present * variance**-WEIGHT_POWER
    weights = _normalised(ratio(usual, present @ _likeness(corrected[-1] / np.sqrt(typical), present[-1]), 0.0))
    usual = weights
    for _ in range(2):
        departures = corrected - (weights * corrected).sum(axis=-1, keepdims=True)
        weights = _normalised(usual / (1 + departures**2 / (OUTLIER_VARIANCES * variance)))
    # The smaller of two camps is no outlier, and keeps its weight.
    split = _split(corrected, usual, np.sqrt(typical[..., 0]))
    weights += split[..., None] * (usual - weights)
    mean = (weights * corrected).sum(axis=-1)
    departures = (corrected - mean[..., None]) * present
    return Consensus(
        np.where(present.any(axis=-1), mean, np.nan), weights, departures, bias, np.sqrt(typical[..., 0]), split
    )


def _normalised(weights: Floats) -> Floats:
    return ratio(weights, weights.sum(axis=-1, keepdims=True), 0.0)


def _error_variances(taught: Floats, errors: Floats, lessons: Lessons) -> tuple[Floats, Floats]:
    """Of a typical input at each station, and of each input, shrunk to how it does at the other stations."""
    days, squares = lessons.sums(taught, np.minimum(errors**2, 150), half_life=VARIANCE_HALF_LIFE)
    typical = (squares.sum(axis=-1, keepdims=True) + 5 * USUAL_VARIANCE) / (days.sum(axis=-1, keepdims=True) + 5)
    relative = ((squares / typical).sum(axis=1, keepdims=True) + 12) / (days.sum(axis=1, keepdims=True) + 10)
    return typical, (squares + VARIANCE_PRIOR_DAYS * typical * relative) / (days + VARIANCE_PRIOR_DAYS)


def _likeness(scaled: Floats, present: Floats) -> Floats:
    """From 0 to 1 for each pair of inputs, by how close they have lately been: shaped (days, inputs, inputs)."""
    centred = (scaled - ratio(scaled.sum(axis=-1), present.sum(axis=-1), 0.0)[..., None]) * present
    squares = (centred**2).transpose(0, 2, 1) @ present
    distances = squares + squares.transpose(0, 2, 1) - 2 * centred.transpose(0, 2, 1) @ centred
    together = discounted_totals(present.transpose(0, 2, 1) @ present, 0.98)
    unlike_at_first = 2 * (1 - np.eye(present.shape[-1]))
    return np.exp(-(discounted_totals(distances, 0.98) + unlike_at_first) / (together + 2) / TWIN_DISTANCE)
