"""The `ridge` entry: the published recipe, refitted for each station on the first of each month."""

from collections.abc import Sequence

import numpy as np

from ladder.arrays import Bools, Ints
from ladder.calibration.distributions import Normal
from ladder.calibration.ridge import FEWEST_DAYS, ridge_forecast
from ladder.entries.forecast import Forecast
from ladder.tasks.weather.panel import WeatherPanel


def ridge(required: Sequence[str], panel: WeatherPanel, rows: Ints) -> Forecast:
    """Uses every input that had appeared by the refit. `required` names the models chosen by the user."""
    width, names = panel.width, np.array(panel.runs.names, dtype=object)
    months = panel.dates.dt.month().to_numpy()
    reads = panel.cases["read_at"].gather_every(width, panel.first_run_day * width)
    present, today = np.isfinite(panel.runs.values), panel.at(rows, panel.runs.values)
    mean, sd = np.full((2, len(rows)), np.nan)
    reasons = np.full(len(rows), f"under {FEWEST_DAYS} days of history", dtype=object)
    for moment, served in panel.refits(rows):
        past = reads.search_sorted(moment, side="right")
        truth = panel.truth(moment).reshape(-1, width)[panel.first_run_day :][:past]
        used = present[:past].sum(axis=(0, 1)) > 0
        absent = set(required) - {model for (model, _), kept in zip(panel.runs.inputs, used, strict=True) if kept}
        for station in np.unique(rows[served] % width):
            places = served[rows[served] % width == station]
            has = present[:past, station, used] & np.isfinite(truth[:, [station]])
            days = np.flatnonzero(has.all(axis=1))
            if absent or len(days) < FEWEST_DAYS or not used.any():
                if culprits := [*sorted(absent), *_culprits(has, names[used])]:
                    reasons[places] = f"under {FEWEST_DAYS} days have all the models, because of {', '.join(culprits)}"
                continue
            mean[places], sd[places] = ridge_forecast(
                panel.runs.values[days, station][:, used],
                truth[days, station],
                months[panel.first_run_day + days],
                today[places][:, used],
                months[rows[places] // width],
            )
            for place in places[np.isnan(mean[places])]:
                reasons[place] = f"it lacks {', '.join(names[used & np.isnan(today[place])])} at the read"
    floor = 1 / panel.fahrenheit_per_degree[rows % width]
    return Forecast.of(Normal(mean, np.maximum(sd, floor)), reasons)


def _culprits(has: Bools, names: np.ndarray) -> list[str]:
    """The inputs, rarest first, that would have to go for the rest to share enough days."""
    order = np.argsort(has.sum(axis=0), kind="stable")
    keep = next((n for n in range(len(order)) if has[:, order[n:]].all(axis=1).sum() >= FEWEST_DAYS), len(order))
    culprits = sorted(names[order[:keep]])
    return culprits if keep <= 3 else sorted({name.rsplit("/", 1)[0] for name in culprits})
