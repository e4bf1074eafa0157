"""The simple weather entries: each hands the panel's arrays to a method in `calibration`."""

import numpy as np

from ladder.arrays import Floats, Ints
from ladder.calibration import baselines
from ladder.calibration.distributions import Normal
from ladder.calibration.emos import emos
from ladder.entries.forecast import Forecast
from ladder.tasks.weather.panel import WeatherPanel


def climatology(panel: WeatherPanel, rows: Ints) -> Forecast:
    day, station = np.divmod(rows, panel.width)
    days, which = np.unique(day, return_inverse=True)
    after_leap_day = panel.dates.dt.is_leap_year() & (panel.dates.dt.ordinal_day() > 59)
    day_of_year = (panel.dates.dt.ordinal_day() - 1 - after_leap_day).to_numpy()
    mean, sd = baselines.climatology(panel.lessons, day_of_year, days)
    reason = f"fewer than {baselines.FEWEST_DAYS} past values at this time of year"
    return Forecast.of(Normal(mean[which, station], sd[which, station]), reason)


def copy(panel: WeatherPanel, rows: Ints) -> Forecast:
    return Forecast.of(panel.copy(rows), f"fewer than {baselines.FEWEST_DAYS} past errors")


def raw_model(model: str, panel: WeatherPanel, rows: Ints) -> Forecast:
    feeds = {}
    for index in _feeds_of(model, panel):
        values = panel.runs.values[..., index]
        feeds[index] = values, baselines.past_rmse(values, panel.run_lessons)
    return _newest_feed(model, panel, rows, feeds)


def emos_model(model: str, panel: WeatherPanel, rows: Ints) -> Forecast:
    feeds = {}
    for index in _feeds_of(model, panel):
        fit = emos(panel.runs.values[..., index], panel.runs.spreads[..., index], panel.run_lessons)
        feeds[index] = fit.mean, fit.sd
    return _newest_feed(model, panel, rows, feeds)


def _feeds_of(model: str, panel: WeatherPanel) -> list[int]:
    return [index for index, (name, _) in enumerate(panel.runs.inputs) if name == model]


def _newest_feed(model: str, panel: WeatherPanel, rows: Ints, feeds: dict[int, tuple[Floats, Floats]]) -> Forecast:
    """Each feed is calibrated apart. A case takes the newest of those that have enough history."""
    mean, sd, newest = np.full((3, len(rows)), np.nan)
    reasons = np.full(len(rows), f"no {model} forecast was known at the read", dtype=object)
    for index, (means, sds) in feeds.items():
        published = panel.at(rows, panel.runs.published[..., index])
        reasons[np.isfinite(published)] = f"fewer than {baselines.FEWEST_DAYS} past errors"
        better = np.isfinite(published + panel.at(rows, sds)) & ~(published <= newest)
        mean[better], sd[better] = panel.at(rows[better], means), panel.at(rows[better], sds)
        newest[better] = published[better]
    return Forecast.of(Normal(mean, sd), reasons)
