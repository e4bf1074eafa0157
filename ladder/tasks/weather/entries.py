"""The simple weather entries: each hands the panel's arrays to a method in `calibration`."""

from collections.abc import Callable

import numpy as np

from ladder.calibration import baselines
from ladder.calibration.distributions import Normal
from ladder.calibration.emos import emos
from ladder.calibration.outcomes import Outcomes, Subgrid
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Floats, Ints
from ladder.tasks.weather.panel import WeatherPanel

LAST_OF_FEBRUARY = 59


def climatology(panel: WeatherPanel, rows: Ints) -> Forecast:
    day, station = np.divmod(rows, panel.width)
    days, which = np.unique(day, return_inverse=True)
    after_leap_day = panel.dates.dt.is_leap_year() & (panel.dates.dt.ordinal_day() > LAST_OF_FEBRUARY)
    day_of_year = (panel.dates.dt.ordinal_day() - 1 - after_leap_day).to_numpy()
    mean, sd = baselines.climatology(panel.outcomes, day_of_year, days)
    reason = f"fewer than {baselines.FEWEST_DAYS} past values at this time of year"
    return Forecast.of(Normal(mean[which, station], sd[which, station]), reason)


def copy(panel: WeatherPanel, rows: Ints) -> Forecast:
    return Forecast.of(panel.copy(rows), f"fewer than {baselines.FEWEST_DAYS} past errors")


def raw_model(model: str, panel: WeatherPanel, rows: Ints) -> Forecast:
    def as_published(values: Floats, spreads: Floats, outcomes: Outcomes) -> tuple[Floats, Floats]:
        return values, baselines.past_rmse(values, outcomes)

    return _newest_feed(model, panel, rows, as_published)


def emos_model(model: str, panel: WeatherPanel, rows: Ints) -> Forecast:
    def calibrated(values: Floats, spreads: Floats, outcomes: Outcomes) -> tuple[Floats, Floats]:
        fit = emos(values, spreads, outcomes)
        return fit.mean, fit.sd

    return _newest_feed(model, panel, rows, calibrated)


def _newest_feed(
    model: str,
    panel: WeatherPanel,
    rows: Ints,
    mean_and_sd: Callable[[Floats, Floats, Outcomes], tuple[Floats, Floats]],
) -> Forecast:
    """Each feed is calibrated apart. A case takes the newest of those that have enough history."""
    runs, (mean, sd, newest) = panel.runs, np.full((3, len(rows)), np.nan)
    reasons = np.full(len(rows), f"no {model} forecast was known at the read", dtype=object)
    for index, (name, _) in enumerate(runs.models_and_feeds):
        if name != model or not len(numbers := runs.own_numbers(index)):
            continue
        subgrid = Subgrid(panel.outcomes, runs.cell[numbers])
        grids = mean_and_sd(subgrid.grid(runs.value[numbers]), subgrid.grid(runs.spread[numbers]), subgrid.outcomes)
        own_mean, own_sd, published = (
            panel.on_grid(runs.cell[numbers], values).ravel()[rows]
            for values in (*map(subgrid.cells_of, grids), runs.published[numbers])
        )
        reasons[np.isfinite(published)] = f"fewer than {baselines.FEWEST_DAYS} past errors"
        is_newer = np.isfinite(own_sd) & ~(published <= newest)
        mean[is_newer], sd[is_newer], newest[is_newer] = own_mean[is_newer], own_sd[is_newer], published[is_newer]
    return Forecast.of(Normal(mean, sd), reasons)
