"""The `ridge` entry: the published recipe, refitted for each station on the first of each month."""

from collections.abc import Sequence

import numpy as np

from ladder.calibration.distributions import Normal
from ladder.calibration.ridge import FEWEST_DAYS, ridge_forecast
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Bools, Ints, Texts
from ladder.tasks.weather.panel import WeatherPanel

MOST_FEEDS_NAMED = 3


def ridge(required: Sequence[str], panel: WeatherPanel, rows: Ints) -> Forecast:
    """Uses every input that had appeared by the refit. `required` names the models chosen by the user."""
    runs, width, names = panel.runs, panel.width, np.array(panel.runs.names, dtype=object)
    months, reads = panel.dates.dt.month().to_numpy(), panel.cases["read_at"].gather_every(width)
    first_days = np.array(
        [runs.cell[runs.own_numbers(index)].min(initial=panel.cases.height) // width for index in range(len(names))]
    )
    refits = [
        (reads.search_sorted(moment, side="right"), panel.truth(moment).astype(np.float32), served)
        for moment, served in panel.refits(rows)
    ]
    mean, sd = np.full((2, len(rows)), np.nan)
    reasons = np.full(len(rows), f"under {FEWEST_DAYS} days of history", dtype=object)
    for station in np.unique(rows % width):
        values = runs.table(runs.value, np.arange(station, panel.cases.height, width))
        days_with_any = np.flatnonzero(np.isfinite(values).any(axis=1))
        for days_past, truth, served in refits:
            places, used = served[rows[served] % width == station], first_days < days_past
            past = days_with_any[days_with_any < days_past]
            past = past[np.isfinite(truth[past * width + station])]
            has = np.isfinite(values[np.ix_(past, used)])
            days = past[has.all(axis=1)]
            absent = set(required) - {runs.models_and_feeds[index][0] for index in np.flatnonzero(used).tolist()}
            if absent or len(days) < FEWEST_DAYS or not used.any():
                if culprits := [*sorted(absent), *_culprits(has, names[used])]:
                    reasons[places] = f"under {FEWEST_DAYS} days have all the models, because of {', '.join(culprits)}"
                continue
            today = values[np.ix_(rows[places] // width, used)]
            outcomes = truth[days * width + station].astype(float)
            mean[places], sd[places] = ridge_forecast(
                values[np.ix_(days, used)], outcomes, months[days], today, months[rows[places] // width]
            )
            for place, lacks in zip(places, np.isnan(today), strict=True):
                if lacks.any():
                    reasons[place] = f"it lacks {', '.join(names[used][lacks])} at the read"
    floor = 1 / panel.fahrenheit_per_degree[rows % width]
    return Forecast.of(Normal(mean, np.maximum(sd, floor)), reasons)


def _culprits(has: Bools, names: Texts) -> list[str]:
    """The inputs, rarest first, that would have to go for the rest to share enough days."""
    order = np.argsort(has.sum(axis=0), kind="stable")
    days_shared_from = np.logical_and.accumulate(has[:, order[::-1]], axis=1).sum(axis=0)[::-1]
    culprits = sorted(names[order[days_shared_from < FEWEST_DAYS]])
    return culprits if len(culprits) <= MOST_FEEDS_NAMED else sorted({name.rsplit("/", 1)[0] for name in culprits})
