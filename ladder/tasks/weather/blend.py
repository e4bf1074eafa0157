"""The `blend` entry: the calibrated models, updated by the readings of the eve or of the day itself."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from ladder.arrays import Bools, Ints
from ladder.calibration.distributions import Distribution, Pieces, SkewT
from ladder.calibration.same_day import Highest
from ladder.entries.forecast import Forecast
from ladder.tasks.weather.freshness import cautioning_of_late_runs
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY
from ladder.tasks.weather.so_far import SoFar, inner_terms, models_alone
from ladder.trading.policy import Reason

OVERDUE = timedelta(minutes=90)
NOTED_BORROWING = 0.2
CARRY_OVER = 0.2  # how much of one day's error the next day repeats


def blend(panel: WeatherPanel, rows: Ints) -> Forecast:
    prior = models_alone(panel, rows)
    forecast = Forecast.of(prior, "no model's forecast was known at the read")
    overdue = panel.underway(rows) & forecast.covered
    underway = np.flatnonzero(overdue)
    pieces: list[tuple[Ints, Distribution]] = [(np.arange(len(rows)), _after_the_eve(panel, rows, prior, ~overdue))]
    if len(underway):
        day = SoFar.of(panel, rows[underway])
        updated = underway[day.places]
        pieces.append(
            (updated, Highest(day.floor, day.missed, day.rest, prior.take(updated), *inner_terms(panel, rows[updated])))
        )
        overdue[updated] = (day.ages > OVERDUE).to_numpy()
    forecast = replace(forecast, distribution=Pieces.of(len(rows), pieces))
    borrows = panel.at(rows, panel.blend.borrowed_share) > NOTED_BORROWING
    forecast = forecast.noting("little history at this lead, so calibrated at a later one and widened", borrows)
    for name, is_outlier in zip(panel.runs.names, panel.at(rows, panel.blend.is_outlier).T, strict=True):
        forecast = forecast.noting(f"{name} is left out, as it is far from all else", is_outlier == 1)
    forecast = forecast.noting("the models are split, so the range is wide", panel.at(rows, panel.blend.split) == 1)
    return cautioning_of_late_runs(forecast, panel, rows).cautioning(Reason.READINGS_OVERDUE, overdue)


def _after_the_eve(panel: WeatherPanel, rows: Ints, forecast: SkewT, is_ahead: Bools) -> SkewT:
    """The eve's report is not out by the read, but its readings already show how the models are erring."""
    eves = rows - panel.width
    reported = np.zeros(panel.lessons.shape, bool)
    next_day = panel.lessons.where(panel.lessons.known == panel.lessons.day + 1)
    reported[next_day.day, next_day.station] = True
    usable = np.flatnonzero(is_ahead & np.isfinite(models_alone(panel, eves).location) & ~reported.ravel()[eves])
    if not len(usable):
        return forecast
    eve, shift = SoFar.of(panel, eves[usable], later=DAY), np.zeros(len(rows))
    shift[usable[eve.places]] = panel.sign * CARRY_OVER * eve.surprise.clip(-2.5, 2.5)
    return replace(forecast, location=forecast.location + shift * forecast.scale)
