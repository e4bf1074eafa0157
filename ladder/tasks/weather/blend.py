"""The `blend` entry: the calibrated models, updated by the readings of the eve or of the day itself."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from ladder.arrays import Bools, Ints, text_where
from ladder.calibration.blend import TUNED_UNTIL
from ladder.calibration.distributions import Distribution, Pieces, SkewT
from ladder.calibration.same_day import Highest
from ladder.entries.panel import Forecast, shared
from ladder.tasks.weather.freshness import run_faults
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY
from ladder.tasks.weather.so_far import SoFar, inner_terms, models_alone

OVERDUE = timedelta(minutes=90)
CARRY_OVER = 0.2  # how much of one day's error the next day repeats


@shared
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
    is_tuned_on = (panel.cases["date"].gather(rows) <= TUNED_UNTIL).to_numpy()
    borrows = panel.at(rows, panel.blend.borrowed_share) > 0.2
    return (
        replace(forecast, distribution=Pieces.of(len(rows), pieces))
        .noting(text_where(is_tuned_on, f"blend's settings were chosen on data up to {TUNED_UNTIL}"))
        .noting(text_where(borrows, "little history at this lead, so calibrated at a later one and widened"))
        .cautioning(run_faults(panel, rows))
        .cautioning(text_where(overdue, "the day has begun and its readings are overdue"))
    )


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
