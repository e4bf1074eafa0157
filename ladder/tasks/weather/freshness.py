"""Whether each case had the runs that it should have had."""

from datetime import timedelta

import numpy as np

from ladder.entries.forecast import Forecast
from ladder.sources.models import MODELS
from ladder.support.arrays import Ints
from ladder.support.clock import midnight
from ladder.tasks.weather.panel import WeatherPanel
from ladder.trading.policy import Reason

SLACK = timedelta(hours=3)  # under the time between two runs
USUAL_WITHIN_DAYS = 2


def cautioning_of_late_runs(forecast: Forecast, panel: WeatherPanel, rows: Ints) -> Forecast:
    """Names the downloaded models that are on an older run than was due, or have dropped out."""
    runs = panel.runs
    days, which = np.unique(rows // panel.width, return_inverse=True)
    for name, feed in dict.fromkeys(runs.models_and_feeds):
        if name not in MODELS or MODELS[name].feed != feed:
            continue
        model, due = MODELS[name], []
        for day in panel.dates.gather(days):
            start = min(station.day_start(day) for station in panel.stations.values())
            run = next(model.runs_known(midnight(day) + panel.lead, start), None)
            due.append((model.published(run) - SLACK).timestamp() * 1e6 if run else 0)
        inputs = [index for index, each in enumerate(runs.models_and_feeds) if each == (name, feed)]
        numbers = np.concatenate([runs.own_numbers(index) for index in inputs])
        published = panel.on_grid(runs.cell[numbers], runs.published[numbers])
        before = [panel.outcomes.days_before(published, count) for count in range(1, USUAL_WITHIN_DAYS + 1)]
        is_usual, published = np.isfinite(before).any(axis=0).ravel()[rows], published.ravel()[rows]
        forecast = forecast.cautioning(Reason.FALLBACK_RUN, published < np.array(due)[which], name)
        forecast = forecast.cautioning(Reason.DROPPED_OUT, np.isnan(published) & is_usual, name)
    return forecast
