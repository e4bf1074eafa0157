"""Whether each case had the runs that it should have had."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np

from ladder.catalog import Station
from ladder.entries.forecast import Forecast
from ladder.sources.models import BY_FEED, OPEN_DATA, WeatherModel
from ladder.support.arrays import Ints
from ladder.support.clock import midnight
from ladder.tasks.weather.panel import WeatherPanel
from ladder.trading.policy import Reason

SLACK = timedelta(hours=3)  # under the time between two runs
USUAL_WITHIN_DAYS = 2


def cautioning_of_late_runs(forecast: Forecast, panel: WeatherPanel, rows: Ints) -> Forecast:
    """Names the downloaded models that are on an older run than was due, or have dropped out, by all their feeds."""
    runs = panel.runs
    days, which = np.unique(rows // panel.width, return_inverse=True)
    inputs = [(index, BY_FEED[each]) for index, each in enumerate(runs.models_and_feeds) if each in BY_FEED]
    zones = {station.timezone: station for station in panel.stations.values()}.values()
    for name in dict.fromkeys(model.name for _, model in inputs):
        is_present, is_fresh, is_late, is_usual = np.zeros((4, len(rows)), bool)
        for index, model in (each for each in inputs if each[1].name == name):
            numbers = runs.own_numbers(index)
            published = panel.on_grid(runs.cell[numbers], runs.published[numbers])
            before = [panel.outcomes.days_before(published, count) for count in range(1, USUAL_WITHIN_DAYS + 1)]
            is_usual |= np.isfinite(before).any(axis=0).ravel()[rows]
            is_present |= np.isfinite(published.ravel()[rows])
            has_a_run, due = np.isfinite(published[days]).any(axis=1), np.zeros(len(days))
            due[has_a_run] = [_fresh_from(model, panel, zones, day) for day in panel.dates.gather(days[has_a_run])]
            is_fresh |= published.ravel()[rows] >= due[which]
            if not (model.is_repeated or model.feed == OPEN_DATA):  # no other feed has its runs as soon
                is_late |= published.ravel()[rows] < due[which]
        forecast = forecast.cautioning(Reason.FALLBACK_RUN, is_late | (is_present & ~is_fresh), name)
        forecast = forecast.cautioning(Reason.DROPPED_OUT, ~is_present & is_usual, name)
    return forecast


def _fresh_from(model: WeatherModel, panel: WeatherPanel, zones: Iterable[Station], day: date) -> float:
    """In microseconds since 1970: what was published before this is older than the run that was due."""
    start = min(station.day_start(day) for station in zones)
    run = next(model.runs_known(midnight(day) + panel.lead, start), None)
    if run is None:
        return 0
    return min(model.published(run) - SLACK, model.earliest(run)).timestamp() * 1e6
