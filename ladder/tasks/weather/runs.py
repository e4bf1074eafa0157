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


@dataclass(frozen=True)
class Runs:
    """An input is a model by one feed. Arrays are shaped (days from `first`, stations, inputs), NaN where absent."""

    first: date
    inputs: list[tuple[str, str]]
    values: Floats
    spreads: Floats
    published: Floats  # microseconds since 1970

    @property
    def names(self) -> list[str]:
        return [f"{model}/{feed}" for model, feed in self.inputs]


def load_runs(view: View, series: pl.DataFrame, stations: dict[str, Station], lead: timedelta, last: date) -> Runs:
    found = {key: view.forecasts_at(key, lead, last) for key in series.select(*FORECASTS.series).iter_rows()}
    found = {key: rows for key, rows in found.items() if rows.height}
    first = min((rows["date"][0] for rows in found.values()), default=last)
    inputs = sorted({(model, feed) for _, _, model, feed in found})
    place = {station: index for index, station in enumerate(stations)}
    grids = np.full((3, (last - first).days + 1, len(stations), len(inputs)), np.nan)
    for (_, station, model, feed), rows in found.items():
        coldest, hottest = map(stations[station].from_fahrenheit, POSSIBLE_FAHRENHEIT)
        numbers = np.stack([rows[name].to_physical().to_numpy() for name in ("value", "spread", "available_at")])
        possible = (coldest <= numbers[0]) & (numbers[0] <= hottest)
        days = (rows["date"].to_numpy() - np.datetime64(first)).astype(int)
        grids[:, days[possible], place[station], inputs.index((model, feed))] = numbers[:, possible]
    return Runs(first, inputs, *grids)
