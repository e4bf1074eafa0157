"""The size of a price's next move, from its recent hourly moves:

    log move ~ Student-t,  log scale = level + Σ coefficient x predictor

`level` is the log of the move to expect from the usual size of each hour that is left (Andersen and Bollerslev 1997).
The predictors are recent activity at three speeds, as in HAR (Corsi 2009), trend and the calendar. A constant marked
"tuned" was chosen for log score on data up to TUNED_UNTIL. One marked "limit" is a guard, set by judgement.
"""

from datetime import date
from typing import NamedTuple

import numpy as np

from ladder.calibration.outcomes import Outcomes
from ladder.calibration.regression import Predictor, Prior
from ladder.calibration.shape import MEAN_SIZE, fit_scale
from ladder.support.arrays import Bools, Floats, Ints, ratio, zero_filled

TUNED_UNTIL = date(2025, 9, 26)
# Tuned.
LARGEST_MOVE = 7.0  # in median hourly moves: a roll or a flicker counts for no more than a lively hour
PROFILE_HALF_LIFE = 300.0  # in bars, as are the next
FAST_HALF_LIFE, MEDIUM_HALF_LIFE, SLOW_HALF_LIFE = 3.0, 16.0, 80.0
ACTIVITY_CUSHION = 0.14  # in median moves
LEVEL_HALF_LIFE = 96.0  # days
SHARPENING = 0.97  # the likelihood pays for rare jumps with a wider middle, which ladders' open tails do not repay
CONSTANT = Prior(guess=0.33, common_sd=0.2, own_sd=0.15)
FAST = Prior(guess=0.05, common_sd=0.1, own_sd=0.1)
MEDIUM = Prior(guess=0.37, common_sd=0.1, own_sd=0.1)
SLOW = Prior(guess=0.8, common_sd=0.1, own_sd=0.1)
ELSEWHERE = Prior(guess=0.05, common_sd=0.15, own_sd=0.1)
REVERSION = Prior(guess=0.38, common_sd=0.1, own_sd=0.1)
TREND = Prior(guess=-0.03, common_sd=0.03, own_sd=0.06)
TREND_SIZE = Prior(guess=0, common_sd=0.05, own_sd=0.03)
WEEKDAY = Prior(guess=0, common_sd=0.1, own_sd=0.1)
JOBS_REPORT = Prior(guess=0.2, common_sd=0.15, own_sd=0.15)
NEW_MONTH = Prior(guess=0.08, common_sd=0.08, own_sd=0.08)
FUTURES_ROLL = Prior(guess=0, common_sd=0.05, own_sd=0.1)
NEW_MONTH_DAYS, FIRST_ROLL_DAY = 3, 24
# Limits.
SUSPECT_MOVE = 15.0  # in median hourly moves
SAME_TIME = 0.01  # hours
LEAST_ACTIVITY = 0.01
LARGEST_TREND = 3.0
LONGEST_HORIZON_DAYS = 16
# Facts.
SLOTS = 48  # half hours of the clock
WEEK_HOURS, EPOCH_HOUR_OF_WEEK = 7 * 24, 3 * 24  # 1970 began on a Thursday
WEEKEND = (4 * 24 + 22, 6 * 24 + 22)  # hours from Monday 00:00 UTC
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
FRIDAY = WEEKDAYS.index("Friday")
NORMAL_MEAN_SIZE = 0.8


class Signals(NamedTuple):
    """A value for each case."""

    level: Floats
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
    middle = present.sum(axis=1, keepdims=True) // 2
    (median,) = np.take_along_axis(np.sort(sizes), middle, axis=1).T
    largest = LARGEST_MOVE * median[:, None]
    moves = zero_filled(moves.clip(-largest, largest))
    bars_ago = np.arange(moves.shape[1])[::-1]

    # The profile is the usual size of a move in each half hour before the close.
    slot = zero_filled(np.round((close_at[:, None] - ends) * 2)).astype(int) % SLOTS
    weights = np.where(present, 0.5 ** (bars_ago / PROFILE_HALF_LIFE), 0)
    seen = _by_slot(weights, slot)
    profile = ratio(_by_slot(weights * np.abs(moves), slot), seen, 0.0)
    share_with_a_bar = ratio(seen, seen.max(axis=1, keepdims=True))
    variance = (profile**2 * share_with_a_bar * _times_left(ends[:, -1], close_at, weekends)).sum(axis=1)
    usual = np.where(present, np.take_along_axis(profile, slot, axis=1), 0)

    def activity(half_life: float) -> Floats:
        decay, cushion = 0.5 ** (bars_ago / half_life), ACTIVITY_CUSHION * median
        return np.log(ratio(np.abs(moves) @ decay + cushion, usual @ decay + cushion).clip(LEAST_ACTIVITY))

    def trend(half_life: float) -> Floats:
        decay = 0.5 ** (bars_ago / half_life)
        return ratio(moves @ decay, np.sqrt(usual**2 @ decay**2)).clip(-LARGEST_TREND, LARGEST_TREND)

    return Signals(
        level=np.log(np.where(variance > 0, variance, np.nan)) / 2,
        fast=activity(FAST_HALF_LIFE),
        medium=activity(MEDIUM_HALF_LIFE),
        slow=activity(SLOW_HALF_LIFE),
        trend=trend(MEDIUM_HALF_LIFE),
        long_trend=trend(SLOW_HALF_LIFE),
        last_move=ratio(sizes[:, -1], median),
    )


def _by_slot(values: Floats, slot: Ints) -> Floats:
    cells = np.arange(len(slot))[:, None] * SLOTS + slot
    return np.bincount(cells.ravel(), values.ravel(), len(slot) * SLOTS).reshape(-1, SLOTS).astype(float)


def _times_left(last_end: Floats, close_at: Floats, weekends: bool) -> Floats:
    """How often each slot comes round between the last bar and the close, outside weekends."""
    days = int(np.nan_to_num(close_at - last_end).max(initial=0)) // 24 + 1
    times = close_at[:, None, None] - np.arange(SLOTS)[:, None] / 2 - 24 * np.arange(min(days, LONGEST_HORIZON_DAYS))
    is_left = times > last_end[:, None, None] + SAME_TIME
    if not weekends:
        hour_of_week, (shuts, opens) = (times + EPOCH_HOUR_OF_WEEK) % WEEK_HOURS, WEEKEND
        is_left &= (hour_of_week <= shuts) | (hour_of_week > opens)
    return is_left.sum(axis=2).astype(float)


class MoveModel:
    """Signals and `reads` are grids of days and subjects. `moves` has the log move to each outcome."""

    def __init__(self, found: Signals, moves: Floats, reads: Ints, outcomes: Outcomes) -> None:
        self.predictors = _predictors(found, reads, outcomes)
        self.scale_fit = fit_scale(moves, np.exp(found.level) * MEAN_SIZE, self.predictors, outcomes)
        self.scale = SHARPENING * self.scale_fit.scale(self.predictors)


def _predictors(found: Signals, reads: Ints, outcomes: Outcomes) -> dict[str, Predictor]:
    level, dates = found.level, [date.fromordinal(each) for each in outcomes.dates]
    weekday, day_of_month = np.array([(each.weekday(), each.day) for each in dates]).T
    # Turmoil elsewhere shows first in the markets that trade overnight. Only those read no later may count.
    counts = (
        (reads[:, None, :] <= reads[:, :, None]) & np.isfinite(level)[:, None, :] & ~np.eye(level.shape[1], dtype=bool)
    )

    def elsewhere(activity: Floats) -> Floats:
        return (counts * zero_filled(activity)[:, None, :]).sum(axis=2) / (counts.sum(axis=2) + 1)

    def on_days(condition: Bools) -> Floats:
        return np.where(condition[:, None], np.ones_like(level), 0)

    usual_level = outcomes.running_mean(outcomes.cells_of(level), half_life=LEVEL_HALF_LIFE, prior_days=1, prior=level)
    return {
        "the subject's usual spread": Predictor(np.ones_like(level), CONSTANT),
        "the last hours' moves": Predictor(zero_filled(found.fast), FAST),
        "the last day's moves": Predictor(zero_filled(found.medium), MEDIUM),
        "the last week's moves": Predictor(zero_filled(found.slow), SLOW),
        "the last hours' moves elsewhere": Predictor(elsewhere(found.fast), ELSEWHERE),
        "the last day's moves elsewhere": Predictor(elsewhere(found.medium), ELSEWHERE),
        "a calmer month than usual": Predictor(zero_filled(usual_level - level), REVERSION),
        "the last day's rise": Predictor(zero_filled(found.trend), TREND),
        "the last week's rise": Predictor(zero_filled(found.long_trend), TREND),
        "the size of the last day's trend": Predictor(zero_filled(np.abs(found.trend) - NORMAL_MEAN_SIZE), TREND_SIZE),
        "the size of the last week's trend": Predictor(
            zero_filled(np.abs(found.long_trend) - NORMAL_MEAN_SIZE), TREND_SIZE
        ),
        **{name: Predictor(on_days(weekday == number), WEEKDAY) for number, name in enumerate(WEEKDAYS)},
        "the US jobs report": Predictor(on_days((weekday == FRIDAY) & (day_of_month <= 7)), JOBS_REPORT),
        "a new month": Predictor(on_days(day_of_month <= NEW_MONTH_DAYS), NEW_MONTH),
        "futures rolling": Predictor(on_days(day_of_month >= FIRST_ROLL_DAY), FUTURES_ROLL),
    }
