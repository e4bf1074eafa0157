"""Whether each case had the runs that it should have had."""

from datetime import timedelta

import numpy as np

from ladder.arrays import Ints, Texts, join_texts, repeated, text_where
from ladder.clock import midnight
from ladder.sources import schedule
from ladder.tasks.weather.panel import WeatherPanel

SLACK = timedelta(hours=3)  # under the time between two runs
USUAL_WITHIN_DAYS = 2


def run_faults(panel: WeatherPanel, rows: Ints) -> Texts:
    """Names the downloaded models that are on an older run than was due, or have dropped out."""
    faults, width = repeated("", len(rows)), panel.width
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
        faults = join_texts(faults, text_where(published < np.array(due)[which], f"{model} is on a fallback run"))
        faults = join_texts(faults, text_where(np.isnan(published) & usual, f"{model} has dropped out"))
    return faults
