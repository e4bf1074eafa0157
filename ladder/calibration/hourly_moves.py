"""What a symbol's recent hourly bars say: how much it usually moves at each time of day, and how lively it is now.

Times are hours since 1970 on the exchange's own clock. A constant marked "tuned" was chosen with those of
`volatility`. One marked "limit" is a guard, set by judgement.
"""

from typing import NamedTuple

import numpy as np

from ladder.support.arrays import Bools, Floats, Ints, ratio, zero_filled

# Tuned.
LARGEST_MOVE = 7.0  # in median hourly moves: a roll or a flicker counts for no more than a lively hour
PROFILE_HALF_LIFE = 300.0  # in bars, as are the next
FAST_HALF_LIFE, MEDIUM_HALF_LIFE, SLOW_HALF_LIFE = 3.0, 16.0, 80.0
ACTIVITY_CUSHION = 0.14  # in median moves
# Limits.
LEAST_ACTIVITY = 0.01
LARGEST_TREND = 3.0
SHUT_BELOW = 0.5  # a half hour is shut if bars cover it on fewer than this share of days
NEVER_QUITE_OPEN = 1e-6  # so that a symbol that never shuts has somewhere to put its gaps
# Facts.
SLOTS = 48  # half hours of the clock
DAY_HOURS, WEEK_HOURS, WEEKEND_HOURS = 24, 7 * 24, 48
FRIDAY_NIGHT = 24 + 22  # 22:00 UTC on the first Friday of 1970, when futures and currencies shut


class Window(NamedTuple):
    """The last bars before some reads, shaped (reads, bars). Each move is from the close before, and NaN in front."""

    move: Floats
    body: Floats  # the part of the move since the bar's own open
    slot: Ints  # the half hour with which the bar ends
    is_whole_hour: Bools


class Signals(NamedTuple):
    """A value for each read."""

    fast: Floats  # the log of recent moves over the usual ones for their hours
    medium: Floats
    slow: Floats
    trend: Floats  # recent drift, in its own SDs
    long_trend: Floats
    median_move: Floats
    last_move: Floats


def slot_of(end: Floats) -> Ints:
    return (np.round(end * 2).astype(int) - 1) % SLOTS


def read_window(window: Window) -> tuple[Signals, Floats]:
    """The signals, and the usual variance in each half hour of the day (Andersen and Bollerslev 1997)."""
    present, sizes = np.isfinite(window.move), np.abs(window.move)
    middle = present.sum(axis=1, keepdims=True) // 2
    (median,) = np.take_along_axis(np.sort(sizes), middle, axis=1).T
    largest = LARGEST_MOVE * median[:, None]
    moves = zero_filled(window.move.clip(-largest, largest))
    clipped_sizes, bars_ago = np.abs(moves), np.arange(moves.shape[1])[::-1]
    weights = present * 0.5 ** (bars_ago / PROFILE_HALF_LIFE)
    cells = (np.arange(len(moves))[:, None] * SLOTS + window.slot).ravel()

    def by_slot(values: Floats) -> Floats:
        return np.bincount(cells, values.ravel(), len(moves) * SLOTS).reshape(-1, SLOTS).astype(float)

    seen = by_slot(weights)
    profile = ratio(by_slot(weights * clipped_sizes), seen, 0.0)
    gap, body = (by_slot(weights * np.fmin(np.abs(part), largest)) for part in (window.move - window.body, window.body))
    variance = _by_half_hour(
        profile**2,
        share_with_a_bar=ratio(seen, seen.max(axis=1, keepdims=True)),
        gap_share=ratio(gap**2, gap**2 + body**2, 0.0),
        whole_hour_share=ratio(by_slot(weights * window.is_whole_hour), seen, 0.0),
    )
    usual = present * np.take_along_axis(profile, window.slot, axis=1)
    usual_squares = usual**2

    def activity(half_life: float) -> Floats:
        decay, cushion = 0.5 ** (bars_ago / half_life), ACTIVITY_CUSHION * median
        return np.log(ratio(clipped_sizes @ decay + cushion, usual @ decay + cushion).clip(LEAST_ACTIVITY))

    def trend(half_life: float) -> Floats:
        decay = 0.5 ** (bars_ago / half_life)
        return ratio(moves @ decay, np.sqrt(usual_squares @ decay**2)).clip(-LARGEST_TREND, LARGEST_TREND)

    signals = Signals(
        fast=activity(FAST_HALF_LIFE),
        medium=activity(MEDIUM_HALF_LIFE),
        slow=activity(SLOW_HALF_LIFE),
        trend=trend(MEDIUM_HALF_LIFE),
        long_trend=trend(SLOW_HALF_LIFE),
        median_move=median,
        last_move=sizes[:, -1],
    )
    return signals, variance


def _by_half_hour(of_bars: Floats, share_with_a_bar: Floats, gap_share: Floats, whole_hour_share: Floats) -> Floats:
    """A bar's own move is spread over the half hours that it lasts, and the gap before its open over the shut ones."""

    def over_its_length(values: Floats, share_in_first_half: Floats) -> Floats:
        return values * (1 - share_in_first_half) + np.roll(values * share_in_first_half, -1, axis=1)

    variance = of_bars * share_with_a_bar
    covered = share_with_a_bar + np.roll(share_with_a_bar * whole_hour_share, -1, axis=1)
    shut = (covered < SHUT_BELOW) + NEVER_QUITE_OPEN
    gaps = (variance * gap_share).sum(axis=1, keepdims=True) * shut / shut.sum(axis=1, keepdims=True)
    return over_its_length(variance * (1 - gap_share), whole_hour_share / 2) + gaps


def without_weekends(hours: Floats, utc_offset: Floats) -> Floats:
    """A clock that stands still for the 48 hours from Friday night, and so keeps the time of day."""
    weeks, into_week = np.divmod(hours - utc_offset - FRIDAY_NIGHT, WEEK_HOURS)
    return hours - weeks * WEEKEND_HOURS - np.minimum(into_week, WEEKEND_HOURS)


def since_midnight(by_half_hour: Floats) -> Floats:
    """The variance so far at each half hour's edge, from 0 to the whole day's."""
    return np.cumulative_sum(by_half_hour, axis=1, include_initial=True)


def variance_between(so_far: Floats, rows: Ints, start: Floats, end: Floats) -> Floats:
    """Some rows' usual variance from one time to another. It is negative if `end` comes first."""
    first_day = np.floor(start / DAY_HOURS)

    def until(hours: Floats) -> Floats:
        days, half_hours = np.divmod(hours * 2, SLOTS)
        slot = zero_filled(half_hours).astype(int)
        before, after = so_far[rows, slot], so_far[rows, slot + 1]
        return (days - first_day) * so_far[rows, SLOTS] + before + (half_hours - slot) * (after - before)

    return until(end) - until(start)
