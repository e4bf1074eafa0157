"""The models' numbers for every case, each as known at that case's own read."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.arrays import Floats
from ladder.catalog import Station
from ladder.store.tables import FORECASTS, TIME
from ladder.store.units import POSSIBLE_FAHRENHEIT
from ladder.store.view import View
from ladder.tasks.weather.reads import STANDARD_LEAD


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
    """`series` are the forecast series to use, all of one quantity."""
    labels = {
        "station": list(stations),
        "model": series["model"].unique().sort().to_list(),
        "feed": series["feed"].unique().sort().to_list(),
    }
    waited = pl.col("available_at") - pl.col("date").cast(TIME)
    rows = (
        view.scan(FORECASTS, last=last)
        .filter(pl.col("quantity").is_in(series["quantity"].unique().implode()), waited <= max(lead, STANDARD_LEAD))
        .select(
            *(pl.col(name).cast(pl.Enum(values), strict=False).to_physical() for name, values in labels.items()),
            pl.col("date", "available_at").to_physical(),
            "value",
            "spread",
            in_time=waited <= lead,
        )
        .drop_nulls(list(labels))
        .collect()
    )
    station, model, feed, day, published, value, spread, in_time = (column.to_numpy() for column in rows)
    pair = model.astype(int) * len(labels["feed"]) + feed
    coldest, hottest = (
        np.array([each.from_fahrenheit(end) for each in stations.values()]) for end in POSSIBLE_FAHRENHEIT
    )
    possible = (coldest[station] <= value) & (value <= hottest[station])

    # The versions of a forecast are adjacent, oldest first.
    continues = np.append((np.diff(day) == 0) & (np.diff(pair) == 0) & (station[1:] == station[:-1]), False)[: len(day)]
    own = np.flatnonzero(in_time & ~(continues & np.roll(in_time, -1)) & possible)
    later = np.flatnonzero(~in_time & ~np.roll(continues, 1) & possible)
    used = np.append(own, later)
    epoch = date(1970, 1, 1)
    first = epoch + timedelta(days=int(day[used].min())) if len(used) else last
    pairs = np.flatnonzero(np.bincount(pair[used]))

    def grid(numbers: Floats, chosen: np.ndarray) -> Floats:
        result = np.full(((last - first).days + 1, len(stations), len(pairs)), np.nan)
        result[day[chosen] - (first - epoch).days, station[chosen], np.searchsorted(pairs, pair[chosen])] = numbers[
            chosen
        ]
        return result

    inputs = [
        (labels["model"][each // len(labels["feed"])], labels["feed"][each % len(labels["feed"])]) for each in pairs
    ]
    return Runs(
        first,
        inputs,
        grid(value, own),
        grid(spread, own),
        grid(published, own),
        grid(value, used) if len(later) else None,
    )
