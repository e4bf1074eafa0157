"""The size of a price's next move, from its recent hourly moves:

    log move ~ Student-t,  log scale = level + Σ coefficient x predictor

`level` is the log of the move to expect from the usual variance of the time between the newest price and the close.
The predictors are recent activity at three speeds, as in HAR (Corsi 2009), trend and the calendar. A constant marked
"tuned" was chosen for log score on data up to TUNED_UNTIL. One marked "limit" is a guard, set by judgement.
"""

from datetime import date

import numpy as np

from ladder.calibration.hourly_moves import Signals
from ladder.calibration.outcomes import Outcomes
from ladder.calibration.regression import Predictor, Prior
from ladder.calibration.shape import MEAN_SIZE, fit_scale
from ladder.support.arrays import Bools, Floats, Ints, zero_filled

TUNED_UNTIL = date(2025, 9, 26)
# Tuned.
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
# Facts.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
FRIDAY = WEEKDAYS.index("Friday")
NORMAL_MEAN_SIZE = 0.8


class MoveModel:
    """Arrays are grids of days and subjects. The values of `moves` are log moves from the newest price to the close.

    `level_from_read` is the level as if the price were of the read itself, and so can be compared from day to day.
    """

    def __init__(
        self, level: Floats, level_from_read: Floats, found: Signals, elsewhere: Signals, moves: Outcomes
    ) -> None:
        self.predictors = _predictors(level_from_read, found, elsewhere, moves)
        self.scale_fit = fit_scale(moves.value, np.exp(level) * MEAN_SIZE, self.predictors, moves)
        self.scale = SHARPENING * self.scale_fit.scale(self.predictors)


def signals_elsewhere(found: Signals, reads: Ints, underlyings: Ints) -> Signals:
    """The mean of other underlyings' signals, shrunk to 0. Only those read no later may count.

    Turmoil shows first in the markets that trade overnight.
    """
    is_another = underlyings[:, None] != underlyings
    counts = (reads[:, None, :] <= reads[:, :, None]) & np.isfinite(found.fast)[:, None, :] & is_another
    return Signals(*((counts @ zero_filled(each)[..., None])[..., 0] / (counts.sum(axis=2) + 1) for each in found))


def _predictors(level: Floats, found: Signals, elsewhere: Signals, outcomes: Outcomes) -> dict[str, Predictor]:
    dates = [date.fromordinal(each) for each in outcomes.dates]
    weekday, day_of_month = np.array([(each.weekday(), each.day) for each in dates]).T

    def on_days(condition: Bools) -> Floats:
        return np.where(condition[:, None], np.ones_like(level), 0)

    usual_level = outcomes.running_mean(outcomes.cells_of(level), half_life=LEVEL_HALF_LIFE, prior_days=1, prior=level)
    return {
        "the subject's usual spread": Predictor(np.ones_like(level), CONSTANT),
        "the last hours' moves": Predictor(zero_filled(found.fast), FAST),
        "the last day's moves": Predictor(zero_filled(found.medium), MEDIUM),
        "the last week's moves": Predictor(zero_filled(found.slow), SLOW),
        "the last hours' moves elsewhere": Predictor(elsewhere.fast, ELSEWHERE),
        "the last day's moves elsewhere": Predictor(elsewhere.medium, ELSEWHERE),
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
