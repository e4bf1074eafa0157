"""The size of a price's next move, from its recent hourly moves. The constants were chosen on data to TUNED_UNTIL."""

from datetime import date
from typing import NamedTuple

import numpy as np

from ladder.arrays import Floats, Ints, ratio, zero_filled
from ladder.calibration.lessons import Lessons
from ladder.calibration.regression import Predictor
from ladder.calibration.shape import MEAN_SIZE, fit_scale

TUNED_UNTIL = date(2025, 9, 26)
LARGEST_MOVE = 7.0  # in median hourly moves: a roll or a flicker counts for no more than a lively hour
SUSPECT_MOVE = 15.0
SLOTS = 48  # half hours of the clock
PROFILE_HALF_LIFE = 300.0  # all of these are in bars
ACTIVITY_HALF_LIVES = (3.0, 16.0, 80.0)
WEEKEND = (4 * 24 + 22, 6 * 24 + 22)  # hours from Monday 00:00 UTC
SHARPENING = 0.97  # the likelihood pays for rare jumps with a wider middle, which ladders' open tails do not repay


class Signals(NamedTuple):
    """A value for each case."""

    level: Floats  # the log of the move to expect from the usual size of each hour that is left
    fast: Floats  # the log of recent moves over the usual ones for their hours
    medium: Floats
    slow: Floats
    trend: Floats  # recent drift, in its own SDs
    long_trend: Floats
    last_move: Floats  # in median moves


def signals(closes: Floats, ends: Floats, close_at: Floats, weekends: bool) -> Signals:
    """`closes` and their `ends` are shaped (cases, bars), NaN in front. Times are in hours since 1970."""
    moves, ends = np.diff(np.log(closes)), ends[:, 1:]
    present, sizes = np.isfinite(moves), np.abs(moves)
    median = np.take_along_axis(np.sort(sizes), present.sum(axis=1, keepdims=True) // 2 % sizes.shape[1], axis=1)
    moves = zero_filled(moves.clip(-LARGEST_MOVE * median, LARGEST_MOVE * median))
    ago = np.arange(moves.shape[1])[::-1]

    slot = zero_filled(np.round((close_at[:, None] - ends) * 2)).astype(int) % SLOTS
    weights = present * 0.5 ** (ago / PROFILE_HALF_LIFE)
    seen = _by_slot(weights, slot)
    profile = ratio(_by_slot(weights * np.abs(moves), slot), seen, 0.0)
    variance = (
        profile**2 * ratio(seen, seen.max(axis=1, keepdims=True)) * _times_left(ends[:, -1], close_at, weekends)
    ).sum(axis=1)
    usual = np.take_along_axis(profile, slot, axis=1) * present

    cushion = 0.14 * median[:, 0]
    decays = [0.5 ** (ago / half_life) for half_life in ACTIVITY_HALF_LIVES]
    fast, medium, slow = (
        np.log(ratio(np.abs(moves) @ each + cushion, usual @ each + cushion).clip(0.01)) for each in decays
    )
    trend, long_trend = (ratio(moves @ each, np.sqrt(usual**2 @ each**2)).clip(-3, 3) for each in decays[1:])
    level = np.log(np.where(variance > 0, variance, np.nan)) / 2
    return Signals(level, fast, medium, slow, trend, long_trend, ratio(sizes[:, -1], median[:, 0]))


def _by_slot(values: Floats, slot: Ints) -> Floats:
    cells = np.arange(len(slot))[:, None] * SLOTS + slot
    return np.bincount(cells.ravel(), values.ravel(), len(slot) * SLOTS).reshape(-1, SLOTS).astype(float)


def _times_left(last_end: Floats, close_at: Floats, weekends: bool) -> Floats:
    """How often each slot comes round between the last bar and the close, outside weekends."""
    days = int(np.nan_to_num(close_at - last_end).max(initial=0)) // 24 + 1
    times = close_at[:, None, None] - np.arange(SLOTS)[:, None] / 2 - 24 * np.arange(min(days, 16))
    hour_of_week = (times + 72) % 168
    is_shut = (hour_of_week > WEEKEND[0]) & (hour_of_week <= WEEKEND[1]) & (not weekends)
    return ((times > last_end[:, None, None] + 0.01) & ~is_shut).sum(axis=2).astype(float)


def move_scale(
    found: Signals, moves: Floats, reads: Ints, weekday: Ints, day_of_month: Ints, lessons: Lessons
) -> Floats:
    """The Student-t scale of the log move. Signals and `reads` are shaped (days, subjects); `moves`, by lesson."""
    one, level = np.ones_like(found.level), found.level
    weekday, day_of_month = weekday[:, None], day_of_month[:, None]
    # Turmoil elsewhere shows first in the markets that trade overnight. Only those read no later may count.
    earlier = (reads[:, None, :] <= reads[:, :, None]) * np.isfinite(level)[:, None, :] * (1 - np.eye(level.shape[1]))
    elsewhere = [
        np.einsum("dst,dt->ds", earlier, zero_filled(each)) / (earlier.sum(axis=2) + 1)
        for each in (found.fast, found.medium)
    ]
    predictors = [
        *(Predictor(each, 0.05, 0.15, 0.1) for each in elsewhere),
        Predictor(one[None], 0.33, 0.2, 0.15),
        Predictor(zero_filled(found.fast), 0.05, 0.1, 0.1),
        Predictor(zero_filled(found.medium), 0.37, 0.1, 0.1),
        Predictor(zero_filled(found.slow), 0.8, 0.1, 0.1),
        Predictor(zero_filled(lessons.mean(lessons.of(level), 96, 1, level) - level), 0.38, 0.1, 0.1),
        *(Predictor(zero_filled(each), -0.03, 0.03, 0.06) for each in (found.trend, found.long_trend)),
        *(Predictor(zero_filled(np.abs(each) - 0.8), 0, 0.05, 0.03) for each in (found.trend, found.long_trend)),
        *(Predictor(one * (weekday == day), 0, 0.1, 0.1) for day in range(1, 6)),
        Predictor(one * ((weekday == 5) & (day_of_month <= 7)), 0.2, 0.15, 0.15),  # the US jobs report
        Predictor(one * (day_of_month <= 3), 0.08, 0.08, 0.08),
        Predictor(one * (day_of_month >= 24), 0, 0.05, 0.1),  # when futures roll
    ]
    return SHARPENING * fit_scale(moves, np.exp(level) * MEAN_SIZE, predictors, lessons)[0]
