"""The models' numbers for every case, each as known at that case's own read."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.arrays import Floats
from ladder.catalog import Station
from ladder.store.tables import FORECASTS
from ladder.store.units import POSSIBLE_FAHRENHEIT
from ladder.store.view import View
from ladder.tasks.weather.reads import STANDARD_LEAD

Series = dict[tuple[str, ...], pl.DataFrame]


@dataclass(frozen=True)
class Runs:
    """An input is a model by one feed. Arrays are shaped (days from `first`, stations, inputs), NaN where absent.

    `borrowed` is for reads before the standard one, of which a store often has no history: where a case has no
    value of its own, it holds the next one published, up to the standard read. It may teach, but never forecast.
    """

    first: date
    inputs: list[tuple[str, str]]
    values: Floats
    spreads: Floats
    published: Floats  # microseconds since 1970
    borrowed: Floats | None

    @property
    def names(self) -> list[str]:
        return [f"{model}/{feed}" for model, feed in self.inputs]


def load_runs(view: View, series: pl.DataFrame, stations: dict[str, Station], lead: timedelta, last: date) -> Runs:
    keys = series.select(*FORECASTS.series).rows()
    own = {key: rows for key in keys if (rows := view.forecasts_at(key, lead, last)).height}
    early = keys if lead < STANDARD_LEAD else []
    later = {key: rows for key in early if (rows := view.forecasts_after(key, lead, STANDARD_LEAD, last)).height}
    first = min((rows["date"][0] for rows in (*own.values(), *later.values())), default=last)
    inputs = sorted({(model, feed) for _, _, model, feed in (*own, *later)})
    place = {station: index for index, station in enumerate(stations)}

    def grids(found: Series) -> Floats:
        result = np.full((3, (last - first).days + 1, len(stations), len(inputs)), np.nan)
        for (_, station, model, feed), rows in found.items():
            coldest, hottest = map(stations[station].from_fahrenheit, POSSIBLE_FAHRENHEIT)
            numbers = np.stack([rows[name].to_physical().to_numpy() for name in ("value", "spread", "available_at")])
            possible = (coldest <= numbers[0]) & (numbers[0] <= hottest)
            days = (rows["date"].to_numpy() - np.datetime64(first)).astype(int)
            result[:, days[possible], place[station], inputs.index((model, feed))] = numbers[:, possible]
        return result

    values, spreads, published = grids(own)
    borrowed = np.where(np.isnan(values), grids(later)[0], values) if later else None
    return Runs(first, inputs, values, spreads, published, borrowed)
