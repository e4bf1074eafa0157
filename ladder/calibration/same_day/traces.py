"""The models' traces, corrected and averaged, and held against the day's readings.

Arrays of hours are shaped (days, stations, 25), from midnight to midnight, with NaN where unknown.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ladder.support.arrays import Bools, Floats, Ints, ratio, zero_filled

HOURS = np.arange(25)
# Chosen on dates up to `model.FITTED_UNTIL`.
BIAS_DAYS, BIAS_PRIOR_DAYS = 28, 4.0
DAYS_NEEDED = 2 * BIAS_DAYS  # a recent miss is that of a trace which had been corrected in its turn
USUAL_ERROR = 2.0  # of a trace with no record
ERROR_FADES_IN = 4.0  # hours
LARGEST_MISS, LEAST_VARIANCE = 8.0, 0.25  # limits
PEAK_SOFTNESS = 1.0  # hours within about this many °F of the highest could each turn out to be the peak


class TraceOutlook(NamedTuple):
    """Each a grid, or a value for each case. NaN where no trace covers the rest of the day."""

    rise: Floats  # from the latest reading to the highest hour to come, if today's error fades
    lasting_rise: Floats  # the same, if it lasts
    hours_to_peak: Floats
    whole_day: Floats  # the highest of all its hours
    error: Floats  # the latest reading less the trace
    error_1h_ago: Floats
    error_3h: Floats  # the mean of the last three hours
    usual_miss: Floats  # how far the real rise has lately been above `rise`
    usual_error: Floats  # the RMS of that
    usual_rise: Floats  # the real one


def recent_mean(values: Floats, dates: Ints, prior: Floats | float = 0.0) -> Floats:
    """Over the `BIAS_DAYS` before each day, shrunk towards a prior."""
    start = np.searchsorted(dates, dates - BIAS_DAYS)
    totals, counts = (
        np.concatenate([np.zeros_like(each[:1]), each.cumsum(axis=0)])
        for each in (zero_filled(values), np.isfinite(values).astype(float))
    )
    return (totals[:-1] - totals[start] + BIAS_PRIOR_DAYS * prior) / (counts[:-1] - counts[start] + BIAS_PRIOR_DAYS)


def consensus(traces: Iterable[Floats], measured: Floats, now: Floats, dates: Ints) -> Floats:
    """Each trace less its recent bias at each hour, weighted by 1 / the recent variance of its error.

    `measured` is each day's readings as they were known a day later, and serves only later days. `now` is the hour of
    the latest reading. A trace counts only on days when it covers all the hours from there.
    """
    is_to_come = np.floor(now)[..., None] <= HOURS

    total, weight = np.zeros(measured.shape), np.zeros(measured.shape)
    for trace in traces:
        bias = recent_mean(measured - trace, dates)
        corrected = trace + bias
        covers = (np.isfinite(corrected) | ~is_to_come).all(axis=-1)
        square = recent_mean(_mean_of((measured - trace) ** 2, is_to_come), dates, prior=USUAL_ERROR**2)
        variance = (square - zero_filled(_mean_of(bias**2, is_to_come))).clip(LEAST_VARIANCE)
        own_weight = (covers / variance)[..., None] * np.isfinite(corrected)
        total += own_weight * zero_filled(corrected)
        weight += own_weight
    return ratio(total, weight)


def _mean_of(hours: Floats, chosen: Bools) -> Floats:
    counted = chosen & np.isfinite(hours)
    return ratio(np.where(counted, hours, 0).sum(axis=-1), counted.sum(axis=-1) * 1.0)


def outlook(agreed: Floats, measured: Floats, so_far: Floats, now: Floats, latest: Floats, dates: Ints) -> TraceOutlook:
    """`so_far` is the readings that were known at the read, and `latest` the last of them."""
    waited = HOURS - now[..., None]
    nearness_to_now = (1 - np.abs(waited)).clip(0)
    at_now = np.where(nearness_to_now == 0, 0, nearness_to_now * agreed).sum(axis=-1)
    error = latest - at_now
    # The hour of the latest reading is no longer to come, unless it is the last.
    is_to_come = (waited > 0.5) | (HOURS[-1] == HOURS)

    def highest_to_come(hours: Floats) -> Floats:
        return np.fmax.reduce(np.where(is_to_come, hours, np.nan), axis=-1)

    def past_error(hours: float) -> Floats:
        mean = _mean_of(so_far - agreed, (waited >= -hours - 0.5) & (waited < -0.5))
        return np.where(np.isnan(mean), error, mean)

    fading = agreed + error[..., None] * np.exp(-waited.clip(0) / ERROR_FADES_IN)
    peak = highest_to_come(fading)
    nearness_to_peak = np.exp(np.where(is_to_come, fading - peak[..., None], -np.inf) / PEAK_SOFTNESS)
    real_peak = np.where(np.isfinite(measured[..., -1] + peak), highest_to_come(measured), np.nan)
    miss = (real_peak - peak).clip(-LARGEST_MISS, LARGEST_MISS)
    return TraceOutlook(
        rise=peak - latest,
        lasting_rise=highest_to_come(agreed) - at_now,
        hours_to_peak=(nearness_to_peak * waited).sum(axis=-1) / nearness_to_peak.sum(axis=-1),
        whole_day=np.fmax.reduce(agreed, axis=-1),
        error=error,
        error_1h_ago=past_error(1),
        error_3h=past_error(3),
        usual_miss=recent_mean(miss, dates),
        usual_error=np.sqrt(recent_mean(miss**2, dates, prior=USUAL_ERROR**2)),
        usual_rise=recent_mean(real_peak - latest, dates, prior=peak - latest),
    )
