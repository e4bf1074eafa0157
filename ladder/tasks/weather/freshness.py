"""Whether each case had the runs that it should have had."""

from datetime import timedelta

import numpy as np

from ladder.arrays import Ints
from ladder.clock import midnight
from ladder.entries.forecast import Forecast
from ladder.sources import schedule
from ladder.tasks.weather.panel import WeatherPanel
from ladder.trading.policy import Reason

SLACK = timedelta(hours=3)  # under the time between two runs
USUAL_WITHIN_DAYS = 2


def cautioning_of_late_runs(forecast: Forecast, panel: WeatherPanel, rows: Ints) -> Forecast:
    """Names the downloaded models that are on an older run than was due, or have dropped out."""
    width = panel.width
    days, which = np.unique(rows // width, return_inverse=True)
    for index, (model, feed) in enumerate(panel.runs.inputs):
        if schedule.FEEDS.get(model) != feed:
            continue
        due = []
        for day in panel.dates.gather(days):
            start = min(station.day_start(day) for station in panel.stations.values())
            run = next(schedule.runs_known(model, midnight(day) + panel.lead, start), None)
            due.append((schedule.published(model, run) - SLACK).timestamp() * 1e6 if run else 0)
        grid = panel.runs.published[..., index]
        published = panel.at(rows, grid)
        usual = np.logical_or.reduce(
            [np.isfinite(panel.at(rows - n * width, grid)) for n in range(1, USUAL_WITHIN_DAYS + 1)]
        )
        forecast = forecast.cautioning(Reason.FALLBACK_RUN, published < np.array(due)[which], model)
        forecast = forecast.cautioning(Reason.DROPPED_OUT, np.isnan(published) & usual, model)
    return forecast
