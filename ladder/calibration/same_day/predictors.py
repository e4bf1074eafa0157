"""The day so far, as the named predictors of each term of the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.calibration.distributions import SkewT
from ladder.calibration.same_day.traces import USUAL_ERROR, TraceOutlook
from ladder.calibration.shape import MEAN_SIZE
from ladder.support.arrays import Bools, Floats, Ints, zero_filled

USUAL_SCALE, USUAL_GAP = 1.8, 8.0
HALF_CLOUD = 50.0
LEAST_CHANCE = 1e-3  # limit
MEDIAN_SHIFT = 1.6  # of a two-piece Student-t from its mode, in skew x scale x MEAN_SIZE
LARGEST_TREND, LARGEST_ERROR, MOST_NEAR_PEAK = 8.0, 8.0, 5  # limits

Named = dict[str, Floats]


@dataclass(frozen=True)
class DaySoFar:
    floor: Floats  # on a whole degree of the station's unit
    peak: Floats  # the top reading that a higher value may lie beside; NaN if there is none
    near_peak: Floats  # how many such readings come close to it
    midnight: Floats  # the temperature at the day's start, which no report of the day need show; or NaN
    latest: Floats
    trend: Floats
    hour: Floats
    summer: Floats  # from -1 to 1
    is_stormy: Bools
    cloud: Floats  # the traces', in percent, over the hours that matter; or NaN
    models: SkewT  # the forecast that ignores the readings
    trace: TraceOutlook

    def take(self, cases: Ints) -> Self:
        arrays = {name: each[cases] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        trace = TraceOutlook(*(each[cases] for each in self.trace))
        return type(self)(**arrays, models=self.models.take(cases), trace=trace)

    @property
    def median(self) -> Floats:
        return self.models.location + MEDIAN_SHIFT * self.models.skew * self.models.scale * MEAN_SIZE

    @property
    def has_trace(self) -> Bools:
        return np.isfinite(self.trace.rise)


def without_a_trace(day: DaySoFar) -> dict[str, Named]:
    one, gap = np.ones_like(day.latest), day.median - day.latest
    shortfall = np.log1p((day.median - np.maximum(day.floor, day.latest)).clip(0) / day.models.scale)
    fallen, trend = (day.floor - day.latest).clip(0), day.trend.clip(-LARGEST_TREND, LARGEST_TREND)
    at_midnight = (np.fmax(day.peak, day.midnight) == day.midnight) * 1.0
    near_peak = np.log(day.near_peak.clip(1, MOST_NEAR_PEAK)) * (1 - at_midnight)
    # By Bayes's rule, the less likely it is that the high has been, the likelier that it is still to come.
    has_been = day.models.cdf(np.maximum(day.floor, day.latest)[:, None] + 1)[:, 0]
    surprise = -np.log(has_been.clip(LEAST_CHANCE))
    storm = day.is_stormy * 1.0
    width = np.log(day.models.scale / USUAL_SCALE)
    return {
        "missed": {"constant": one, "readings near the peak": near_peak, "peak at midnight": at_midnight},
        "missed width": {"constant": one, "peak at midnight": at_midnight},
        "rise": {
            "constant": one,
            "gap to the models": np.minimum(gap, USUAL_GAP),
            "gap, if upward": gap.clip(0, USUAL_GAP),
            "gap beyond the usual": (gap - USUAL_GAP).clip(0),  # a desert's day is no likelier to fall short
            "fall from the floor": fallen,
            "trend": trend,
            "summer": day.summer,
            "storm clouds": storm,
        },
        "rise width": {
            "constant": one,
            "models' width": width,
            "shortfall": shortfall,
            "fall from the floor": np.log1p(fallen),
            "storm clouds": storm,
            "summer": day.summer,
        },
        "models' odds": {
            "constant": one,
            "surprise": surprise,
            "surprise, while at the high": surprise * np.exp(-fallen),
            "surprise in summer": surprise * day.summer,
            "storm clouds": storm,
            "trend": trend,
            "summer": day.summer,
        },
        "models' shift": {"constant": day.models.scale},
        "models' width": {"constant": one},
    }


def with_a_trace(day: DaySoFar) -> dict[str, Named]:
    trace, terms = day.trace, without_a_trace(day)
    error, error_1h_ago, error_3h = (
        each.clip(-LARGEST_ERROR, LARGEST_ERROR) for each in (trace.error, trace.error_1h_ago, trace.error_3h)
    )
    peak = day.latest + trace.rise
    # The daily forecast corrects the trace's peak only as far as that peak is still to come.
    still_to_come = np.exp(-(trace.whole_day - (day.latest - trace.error + trace.lasting_rise)).clip(0) / USUAL_ERROR)
    terms["rise"] = {
        "constant": terms["rise"]["constant"],
        "trace's rise": trace.rise,
        "if its error lasts": (trace.lasting_rise - trace.rise).clip(-LARGEST_ERROR, LARGEST_ERROR),
        "usual miss": trace.usual_miss,
        "usual rise, over the trace's": (trace.usual_rise - trace.rise).clip(-LARGEST_ERROR, LARGEST_ERROR),
        "error now": error,
        "error an hour ago": error_1h_ago,
        "error over three hours": error_3h,
        "models over the trace": still_to_come * (day.median - trace.whole_day),
    }
    terms["rise width"] = {
        "constant": terms["rise"]["constant"],
        "models' width": terms["rise width"]["models' width"],
        "trace's usual error": np.log(trace.usual_error / USUAL_ERROR),
        "trace's rise": np.log1p(trace.rise.clip(0)),
        "hours to the peak": np.log1p(trace.hours_to_peak.clip(0)),
        "size of the error": np.log1p(np.abs(error)),
    }
    terms["models' odds"] = {
        "constant": terms["rise"]["constant"],
        "surprise": terms["models' odds"]["surprise"],
        "peak still to come": still_to_come,
        "models above the trace": np.log1p((day.median - np.maximum(peak, day.floor)).clip(0) / day.models.scale),
    }
    cloud = zero_filled(day.cloud / HALF_CLOUD - 1)
    for term in ("rise", "rise width"):
        terms[term] |= {"cloud": cloud, "storm clouds": day.is_stormy * 1.0}
    terms["models' odds"]["storm clouds"] = day.is_stormy * 1.0
    return terms
