"""The blend: a consensus of the inputs, a regression on what it misses, and a spread for the day.

The constants here and in the stages were chosen on data up to 2026-08-04: see docs/weather.md.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ladder.arrays import Bools, Floats, ratio, zero_filled
from ladder.calibration.consensus import Consensus, consensus, lone_outliers
from ladder.calibration.lessons import YEAR, Lessons
from ladder.calibration.regression import Predictor, running_fit
from ladder.calibration.shape import FREEDOM, LONG_HALF_LIFE, MEAN_SIZE, error_sizes, fit_scale, fit_skew

TUNED_UNTIL = date(2026, 8, 4)
RECENT_MEAN_HALF_LIFE = 15.0
REGRESSION_HALF_LIFE = 600.0
LARGEST_RESIDUAL = 1.25  # in error SDs: a bust teaches the regression no more than a bad day does
DISAGREEMENT_GUESS = 1.0
LOST_GUESS = 0.25
ROUNDING_VARIANCE = 1 / 12


@dataclass(frozen=True)
class Blend:
    """A two-piece Student-t for each of (days, stations), and what each input had to do with it."""

    mode: Floats
    scale: Floats
    skew: Floats
    weights: Floats  # days, stations, inputs; they sum to 1
    corrections: Floats  # added to each input, so that the weighted sum is the blend's mean
    borrowed_share: Floats  # how much of its recent learning was from borrowed values
    is_outlier: Bools  # days, stations, inputs: left out
    split: Floats


def blend(
    values: Floats, spreads: Floats, lessons: Lessons, degree: Floats, north: Floats, borrowed: Floats | None = None
) -> Blend:
    """`values` and `spreads` are shaped (days, stations, inputs), in each station's unit of `degree` °F.
    `north` is 1 for each station north of the equator, and -1 for the others.

    With `borrowed`, every stage is worked for two versions of the inputs: it learns from the borrowed ones, and
    forecasts from `values`.
    """
    if not values.shape[-1]:  # a store with no model at all is like one whose only model never came
        values = spreads = np.full((*lessons.shape, 1), np.nan)
    versions = np.stack([values] if borrowed is None else [borrowed, values]) * degree[:, None]
    lessons = replace(lessons, value=lessons.value * degree[lessons.station])
    days_seen, total = lessons.live.sums(np.ones(len(lessons.day)), lessons.value, half_life=RECENT_MEAN_HALF_LIFE)
    recent = ratio(total, np.where(days_seen > 0.1, days_seen, 0))
    is_outlier = lone_outliers(versions, recent)
    versions = np.where(is_outlier, np.nan, versions)
    lessons = lessons.where(lessons.of(np.isfinite(versions[0]).any(axis=-1)))

    agreed = consensus(versions, lessons)
    anomaly = zero_filled(agreed.mean - recent).clip(-30, 30) * days_seen / (days_seen + 2)
    mean, weights = _regressed(agreed, anomaly, north, lessons)
    errors = lessons.value - lessons.of(mean[0])
    sizes = error_sizes(np.minimum(np.abs(errors), 5 * lessons.of(agreed.error_sd)), lessons)
    warmth = anomaly / sizes.usual / 3
    doubts = [*sizes.predictors, *_doubts(agreed, spreads, warmth, sizes.usual, lessons)]
    scale = fit_scale(errors, sizes.usual, doubts, lessons)
    scale = np.maximum(scale, agreed.split * agreed.disagreement)
    leanings = [Predictor(np.ones_like(warmth), 0, 0.08, 0.1), Predictor(warmth, 0, 0.06, 0.1)]
    skew = fit_skew(errors / lessons.of(scale[0]), leanings, lessons)[-1]

    # Outcomes are rounded, and the forecast is rounded again when it is cut into degrees.
    unrounded = np.sqrt(((scale[-1] / degree) ** 2 - ROUNDING_VARIANCE * (FREEDOM - 2) / FREEDOM).clip(0.04))
    shift = mean[-1] - (weights * zero_filled(versions[-1] + agreed.bias)).sum(axis=-1)
    from_borrowed = lessons.of((agreed.weights[0] * np.isnan(values)).sum(axis=-1))
    return Blend(
        mode=mean[-1] / degree - 2 * skew * unrounded * MEAN_SIZE,
        scale=unrounded,
        skew=skew,
        weights=weights,
        corrections=(agreed.bias + shift[..., None]) / degree[:, None],
        borrowed_share=lessons.mean(from_borrowed, RECENT_MEAN_HALF_LIFE, 1e-3),
        is_outlier=is_outlier[-1],
        split=agreed.split[-1],
    )


def _change(mean: Floats, days: int) -> Floats:
    """Since the forecast for some days before."""
    change = np.zeros_like(mean)
    change[:, days:] = zero_filled(mean[:, days:] - mean[:, :-days])
    return change.clip(-25, 25)


def _regressed(agreed: Consensus, anomaly: Floats, north: Floats, lessons: Lessons) -> tuple[Floats, Floats]:
    """The blend's mean, and the weight that each input ends up with."""
    sd, one = lessons.of(agreed.error_sd), np.ones_like(agreed.error_sd)
    missed = (lessons.value - lessons.of(agreed.mean[0])).clip(-LARGEST_RESIDUAL * sd, LARGEST_RESIDUAL * sd)
    bias = (agreed.weights * agreed.bias).sum(axis=-1)
    yearly_bias = lessons.mean(lessons.of(bias[0]) + missed, 365, 5, bias)
    angle = 2 * np.pi / YEAR * (np.arange(len(one)) + lessons.first_day)[:, None]
    seasons = [one, north * np.cos(angle), north * np.sin(angle)]
    days, lately = lessons.live.sums(np.ones(len(sd)), lessons.of(agreed.mean[0]), half_life=4)
    sudden = zero_filled(agreed.mean * days - lately) / (days + 1)
    departures = [Predictor(each, 0, 0.1, 0.1) for each in np.moveaxis(agreed.departures, -1, 0)]
    others = [
        Predictor(lessons.live.mean(missed, 1.5, 0.5), 0, 0.2, 0.05),
        Predictor(lessons.live.mean(missed, 12, 2), 0, 0.2, 0.05),
        Predictor(yearly_bias - bias, 0, 0.2, 0.05),
        # How far a warm or cold spell is overdone depends on the season.
        *(Predictor(anomaly * each, 0, 0.05, 0.045) for each in seasons),
        *(Predictor(sudden * each, 0, 0.03, 0.04) for each in seasons),
        *(Predictor(_change(agreed.mean, 1) * each, 0, 0.01, 0.04) for each in seasons[1:]),
        Predictor(_change(agreed.mean, 1), 0, 0.08, 0.08),
        Predictor(_change(agreed.mean, 2), 0, 0.05, 0.03),
        Predictor(np.abs(_change(agreed.mean, 1)), 0, 0.05, 0.04),
        Predictor(agreed.disagreement, 0, 0.2, 0.1),
        *(Predictor(each, 0, 0.01, 0.3) for each in seasons[1:]),
        Predictor(one, 0, 0.1, 0.1),
    ]
    step, coefficients = running_fit([*departures, *others], missed, sd**-2, lessons, REGRESSION_HALF_LIFE)
    extra = coefficients[..., : len(departures)] * (agreed.weights[-1] > 0)
    return agreed.mean + step, agreed.weights[-1] * (1 - extra.sum(axis=-1, keepdims=True)) + extra


def _doubts(agreed: Consensus, spreads: Floats, warmth: Floats, usual: Floats, lessons: Lessons) -> list[Predictor]:
    """What today's inputs say about today's uncertainty."""

    def against_usual(positive: Floats, guess: Floats) -> Floats:
        """The log of its ratio to its own running mean, or 0 where it is NaN."""
        taught = lessons.of(positive[0])
        days, total = lessons.sums(np.isfinite(taught) * 1.0, zero_filled(taught), half_life=LONG_HALF_LIFE)
        return zero_filled(np.log(positive * (days + 3) / (total + 3 * guess))).clip(-1.5, 1.5)

    # The effective number of inputs: of two near twins, neither says much about the other's error.
    count = ratio(np.ones_like(agreed.mean), (agreed.weights**2).sum(axis=-1), 1.0)
    apart = np.where(count > 1.001, agreed.disagreement + 0.3 * usual, np.nan)
    discord = against_usual(apart, 0.9 * usual) * (count - 1) / (count + 1)
    stating = np.isfinite(spreads) * agreed.weights
    stated = ratio((stating * zero_filled(spreads)).sum(axis=-1), stating.sum(axis=-1)).clip(0.3)
    change = 1 + np.abs(_change(agreed.mean, 1)) / usual
    lost = (lessons.mean(lessons.of(agreed.weights[0]), 5, 0.1) * (agreed.weights == 0)).sum(axis=-1)
    return [
        Predictor(discord, DISAGREEMENT_GUESS, 0.2, 0.06),
        Predictor(np.insert(discord[:, :-1], 0, 0, axis=1), 0.1, 0.15, 0.05),
        Predictor(against_usual(stated, stated), 0.35, 0.3, 0.06),
        Predictor(against_usual(change, change), 0.1, 0.15, 0.06),
        Predictor(lost, LOST_GUESS, 0.05, 0.02),
        Predictor(warmth, -0.03, 0.15, 0.06),
        Predictor(np.abs(warmth) - 0.7, 0.03, 0.15, 0.06),
    ]
