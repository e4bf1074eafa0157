"""The `blend` entry: the calibrated models, updated by the readings of the eve or of the day itself."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from ladder.calibration.distributions import Distribution, Pieces, SkewT
from ladder.calibration.same_day import Highest
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Bools, Ints
from ladder.tasks.weather.freshness import cautioning_of_late_runs
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY
from ladder.tasks.weather.so_far import SoFar, inner_terms, models_alone
from ladder.trading.policy import Reason

OVERDUE = timedelta(minutes=90)
NOTED_BORROWING = 0.2
LARGEST_SURPRISE = 2.5  # in scales
CARRY_OVER = 0.2  # tuned: how much of one day's error the next day repeats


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
    fitted, runs = panel.blend, panel.runs
    borrows = fitted.at(fitted.borrowed_share, rows) > NOTED_BORROWING
    forecast = forecast.noting("little history at this lead, so calibrated at a later one and widened", borrows)
    for index in np.unique(runs.input[fitted.is_outlier]):
        is_left_out = np.isin(rows, runs.cell[fitted.is_outlier & (runs.input == index)])
        forecast = forecast.noting(f"{runs.names[index]} is left out, as it is far from all else", is_left_out)
    forecast = forecast.noting("the models are split, so the range is wide", fitted.at(fitted.split, rows) == 1)
    return cautioning_of_late_runs(forecast, panel, rows).cautioning(Reason.READINGS_OVERDUE, overdue)


def _after_the_eve(panel: WeatherPanel, rows: Ints, forecast: SkewT, is_ahead: Bools) -> SkewT:
    """The eve's report is not out by the read, but its readings already show how the models are erring."""
    eves = rows - panel.width
    outcomes = panel.outcomes
    is_reported = np.isin(eves, outcomes.cell[outcomes.known_on == outcomes.date + 1])
    usable = np.flatnonzero(is_ahead & np.isfinite(models_alone(panel, eves).location) & ~is_reported)
    if not len(usable):
        return forecast
    eve, shift = SoFar.of(panel, eves[usable], later=DAY), np.zeros(len(rows))
    shift[usable[eve.places]] = panel.sign * CARRY_OVER * eve.surprise.clip(-LARGEST_SURPRISE, LARGEST_SURPRISE)
    return replace(forecast, location=forecast.location + shift * forecast.scale)
