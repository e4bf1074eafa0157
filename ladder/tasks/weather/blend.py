"""The `blend` entry: the calibrated models, updated by the readings of the eve or of the day itself."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, Linear, Pieces, SkewT
from ladder.calibration.outcomes import Subgrid
from ladder.calibration.same_day.learning import LEARNING_DAYS, learn
from ladder.calibration.same_day.model import highest, shipped_terms
from ladder.calibration.same_day.traces import DAYS_NEEDED
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Bools, Ints
from ladder.tasks.weather.freshness import cautioning_of_late_runs
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY
from ladder.tasks.weather.so_far import inner_terms, models_alone, so_far
from ladder.trading.policy import Reason

OVERDUE = timedelta(minutes=90)
NOTED_BORROWING = 0.2
LARGEST_SURPRISE = 2.5  # in scales
CARRY_OVER = 0.2  # tuned: how much of one day's error the next day repeats


def blend(panel: WeatherPanel, rows: Ints) -> Forecast:
    prior = models_alone(panel, rows)
    forecast = Forecast.of(prior, "no model's forecast was known at the read")
    overdue = panel.underway(rows) & forecast.covered
    pieces: list[tuple[Ints, Distribution]] = [(np.arange(len(rows)), _after_the_eve(panel, rows, prior, ~overdue))]
    if overdue.any():
        updated, on_the_day, ages = _on_the_day(panel, rows)
        pieces.append((updated, on_the_day))
        overdue[updated] = (ages > OVERDUE).to_numpy()
    forecast = replace(forecast, distribution=Pieces.of(len(rows), pieces))
    fitted, runs = panel.blend, panel.runs
    borrows = fitted.at(fitted.borrowed_share, rows) > NOTED_BORROWING
    forecast = forecast.noting("little history at this lead, so calibrated at a later one and widened", borrows)
    for index in np.unique(runs.input[fitted.is_outlier]):
        is_left_out = np.isin(rows, runs.cell[fitted.is_outlier & (runs.input == index)])
        forecast = forecast.noting(f"{runs.names[index]} is left out, as it is far from all else", is_left_out)
    forecast = forecast.noting("the models are split, so the range is wide", fitted.at(fitted.split, rows) == 1)
    return cautioning_of_late_runs(forecast, panel, rows).cautioning(Reason.READINGS_OVERDUE, overdue)


def _on_the_day(panel: WeatherPanel, rows: Ints) -> tuple[Ints, Distribution, pl.Series]:
    """The places of the cases that have readings, their forecast, and the age of each one's newest reading."""
    past = panel.with_past(rows, (LEARNING_DAYS + DAYS_NEEDED) * DAY)
    seen = so_far(panel, past, with_traces=True)
    _, asked, places = np.intersect1d(seen.rows, rows, return_indices=True)
    terms = shipped_terms(seen.day, panel.quantity)
    if len(asked):
        subgrid = Subgrid(panel.outcomes, seen.rows)
        slope, offset = inner_terms(panel, seen.rows[subgrid.cell_of_outcome])
        edges = (subgrid.outcomes.value * slope + offset)[:, None] + np.abs(slope)[:, None] * [-0.5, 0.5]
        terms = learn(seen.day, terms, subgrid.cells, subgrid.outcomes, edges)
    inner = highest(seen.day, terms).take(asked)
    return places, Linear(inner, *inner_terms(panel, rows[places])), seen.ages.gather(asked)


def _after_the_eve(panel: WeatherPanel, rows: Ints, forecast: SkewT, is_ahead: Bools) -> SkewT:
    """The eve's report is not out by the read, but its readings already show how the models are erring."""
    eves = rows - panel.width
    outcomes = panel.outcomes
    is_reported = np.isin(eves, outcomes.cell[outcomes.known_on == outcomes.date + 1])
    usable = np.flatnonzero(is_ahead & np.isfinite(models_alone(panel, eves).location) & ~is_reported)
    if not len(usable):
        return forecast
    eve, shift = so_far(panel, eves[usable], later=DAY, with_traces=False), np.zeros(len(rows))
    likeliest = highest(eve.day, shipped_terms(eve.day, panel.quantity)).likeliest
    surprise = ((likeliest - eve.day.median) / eve.day.models.scale).clip(-LARGEST_SURPRISE, LARGEST_SURPRISE)
    shift[usable[np.isin(eves[usable], eve.rows)]] = panel.sign * CARRY_OVER * surprise
    return replace(forecast, location=forecast.location + shift * forecast.scale)
