"""The models' numbers for every case, each as known at that case's own read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.calibration.blend.inputs import Inputs
from ladder.catalog import POSSIBLE_FAHRENHEIT, Station
from ladder.store.tables import FORECASTS, TIME
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints
from ladder.tasks.weather.reads import STANDARD_LEAD


@dataclass(frozen=True)
class Runs(Inputs):
    """A cell is a row of the panel."""

    models_and_feeds: Sequence[tuple[str, str]]
    published: Floats  # microseconds since 1970

    def own_numbers(self, index: int) -> Ints:
        """Of one input, without the borrowed ones."""
        numbers = self.slices[index]
        return numbers.start + np.flatnonzero(~self.is_borrowed[numbers])

    def numbers_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """The own numbers of some rows, and the place of each one's row."""
        place_of = np.full(self.shape[0] * self.shape[1], -1)
        place_of[rows] = np.arange(len(rows))
        numbers = np.flatnonzero((place_of[self.cell] >= 0) & ~self.is_borrowed)
        return numbers, place_of[self.cell[numbers]]

    def table(self, values: Floats, rows: Ints) -> Floats:
        """From a value for each number, those of some rows, shaped (rows, inputs). NaN where there is none."""
        numbers, places = self.numbers_of(rows)
        table = np.full((len(rows), len(self.names)), np.nan)
        table[places, self.input[numbers]] = values[numbers]
        return table


def read_forecasts(
    view: View, series: pl.DataFrame, stations: dict[str, Station], lead: timedelta, last: date
) -> pl.DataFrame:
    """For each of the `series`, all of one quantity, and each date: the last version by the read, or else the next."""
    labels = {"station": list(stations)} | {name: series[name].unique().sort().to_list() for name in ("model", "feed")}
    waited = pl.col("available_at") - pl.col("date").cast(TIME)
    rows = (
        view.scan(FORECASTS, last=last)
        .filter(pl.col("quantity").is_in(series["quantity"].unique().implode()), waited <= max(lead, STANDARD_LEAD))
        .select(
            *(pl.col(name).cast(pl.Enum(values), strict=False) for name, values in labels.items()),
            *("date", "available_at", "value", "spread"),
            is_borrowed=waited > lead,
        )
        .drop_nulls(list(labels))
        .collect()
    )

    def same_forecast(offset: int) -> pl.Expr:
        """The versions of a forecast are adjacent, oldest first."""
        columns = (pl.col(name).to_physical() for name in (*labels, "date"))
        return pl.all_horizontal(each.eq_missing(each.shift(offset)) for each in columns)

    is_borrowed = pl.col("is_borrowed")
    is_replaced = same_forecast(-1) & ~is_borrowed.shift(-1, fill_value=True)
    rows = rows.filter(pl.when(is_borrowed).then(~same_forecast(1)).otherwise(~is_replaced))
    station = rows["station"].to_physical().to_numpy()
    coldest, hottest = (
        np.array([each.from_fahrenheit(end) for each in stations.values()])[station] for end in POSSIBLE_FAHRENHEIT
    )
    return rows.filter(pl.col("value").is_between(pl.Series(coldest), pl.Series(hottest)))


def runs_on_grid(forecasts: pl.DataFrame, dates: pl.Series, stations: int) -> Runs:
    model, feed, station = (pl.col(name).to_physical().cast(pl.Int64) for name in ("model", "feed", "station"))
    numbers = forecasts.with_columns(
        input=(model * (feed.max() + 1) + feed).rank("dense").cast(pl.Int64) - 1,
        cell=dates.search_sorted(forecasts["date"]).cast(pl.Int64) * stations + station,
    ).sort(pl.col("input") * (len(dates) * stations) + pl.col("cell"))
    pairs = numbers.filter(pl.col("input").is_first_distinct()).select("model", "feed").rows()
    is_borrowed = numbers["is_borrowed"].to_numpy()
    return Runs(
        names=[f"{model}/{feed}" for model, feed in pairs],
        shape=(len(dates), stations),
        input=numbers["input"].to_numpy(),
        cell=numbers["cell"].to_numpy(),
        value=numbers["value"].to_numpy(),
        spread=np.where(is_borrowed, np.nan, numbers["spread"].to_numpy()),
        is_borrowed=is_borrowed,
        models_and_feeds=pairs,
        published=numbers["available_at"].to_physical().to_numpy().astype(float),
    )
