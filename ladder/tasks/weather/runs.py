"""The models' numbers for every case, each as known at that case's own read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.calibration.blend.inputs import Inputs
from ladder.catalog import POSSIBLE_FAHRENHEIT, Catalog, Station
from ladder.sources.models import BY_FEED, MODELS
from ladder.store.tables import FORECASTS, TIME
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints
from ladder.tasks.weather.reads import STANDARD_LEAD
from ladder.tasks.weather.traces import trace_days

SAME_RUN_WITHIN = timedelta(hours=1)
STALLED_AFTER = timedelta(hours=15)
# Their published numbers are not the climate day's. So with a trace they are another input, calibrated apart.
HALF_DAY_FEEDS = [model.feed for model in MODELS.values() if model.has_half_day_extremes]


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
    view: View, catalog: Catalog, series: pl.DataFrame, stations: dict[str, Station], lead: timedelta, last: date
) -> pl.DataFrame:
    """For each of the `series`, all of one quantity, and each date: the last number by the read, or else the next."""
    labels = {"station": list(stations)} | {name: series[name].unique().sort().to_list() for name in ("model", "feed")}
    quantity = next(iter(series["quantity"]), "high")
    published = view.scan(FORECASTS, last=last).filter(quantity=quantity)
    rows = _at_the_read(published, labels, lead, "value", "spread")
    station = rows["station"].to_physical().to_numpy()
    coldest, hottest = (
        np.array([each.from_fahrenheit(end) for each in stations.values()])[station] for end in POSSIBLE_FAHRENHEIT
    )
    rows = rows.filter(pl.col("value").is_between(pl.Series(coldest), pl.Series(hottest)))
    if not series["has_trace"].any():
        return rows.with_columns(is_traced=False)
    days = trace_days(view, catalog, None, last).rename({quantity: "value"}).drop_nulls("value")
    rows = _of_the_climate_day(rows, _at_the_read(days, labels, lead, "value", "colder_eve"), quantity)
    return _without_stalled_feeds(rows, series)


def _without_stalled_feeds(rows: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    """A downloaded feed's old run is left out where the same model's other feed has a far newer one."""
    downloaded = [model for model, feed in series.select("model", "feed").unique().rows() if (model, feed) in BY_FEED]
    if len(set(downloaded)) == len(downloaded):
        return rows
    feeds = list({feed for _, feed in BY_FEED})
    known = pl.when(pl.col("feed").cast(pl.String).is_in(feeds) & ~pl.col("is_borrowed")).then("available_at")
    return rows.filter((known > known.max().over("station", "model", "date") - STALLED_AFTER).fill_null(True))


def _at_the_read(versions: pl.LazyFrame, labels: dict[str, list[str]], lead: timedelta, *values: str) -> pl.DataFrame:
    waited = pl.col("available_at") - pl.col("date").cast(TIME)
    rows = (
        versions.filter(waited <= max(lead, STANDARD_LEAD))
        .select(
            *(pl.col(name).cast(pl.Enum(known), strict=False) for name, known in labels.items()),
            *("date", "available_at", *values),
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
    return rows.filter(pl.when(is_borrowed).then(~same_forecast(1)).otherwise(~is_replaced))


def _of_the_climate_day(published: pl.DataFrame, traced: pl.DataFrame, quantity: str) -> pl.DataFrame:
    """The more extreme of a run's published number and its trace. Where they are of different runs, the newer."""
    case = ["station", "model", "feed", "date"]
    rows = published.join(traced, on=case, how="full", coalesce=True, suffix="_trace")
    own, trace = pl.col("value"), pl.col("value_trace")
    borrowed, trace_borrowed = pl.col("is_borrowed"), pl.col("is_borrowed_trace")
    trace_is_later_by = pl.col("available_at_trace") - pl.col("available_at")
    is_alike = borrowed == trace_borrowed
    uses_own = trace.is_null() | pl.when(is_alike).then(trace_is_later_by <= SAME_RUN_WITHIN).otherwise(~borrowed)
    uses_trace = own.is_null() | pl.when(is_alike).then(trace_is_later_by >= -SAME_RUN_WITHIN).otherwise(
        ~trace_borrowed
    )
    rows = rows.with_columns(
        pl.when(uses_own).then(pl.col("value", "spread", "available_at", "is_borrowed")),
        pl.when(uses_trace).then(pl.col("value_trace", "colder_eve", "available_at_trace", "is_borrowed_trace")),
    )
    is_half_day = pl.col("feed").cast(pl.String).is_in(HALF_DAY_FEEDS)
    if quantity == "high":
        value = pl.max_horizontal(own, trace)
    else:
        value = pl.min_horizontal(own + (is_half_day * pl.col("colder_eve")).fill_null(0), trace)
    return rows.select(
        *case,
        "spread",
        value=value,
        available_at=pl.max_horizontal("available_at", "available_at_trace"),
        is_borrowed=pl.coalesce(borrowed, trace_borrowed),
        is_traced=is_half_day & trace.is_not_null(),
    )


def runs_on_grid(forecasts: pl.DataFrame, dates: pl.Series, stations: int) -> Runs:
    model, feed, station = (pl.col(name).to_physical().cast(pl.Int64) for name in ("model", "feed", "station"))
    numbers = forecasts.with_columns(
        input=((model * (feed.max() + 1) + feed) * 2 + pl.col("is_traced")).rank("dense").cast(pl.Int64) - 1,
        cell=dates.search_sorted(forecasts["date"]).cast(pl.Int64) * stations + station,
    ).sort(pl.col("input") * (len(dates) * stations) + pl.col("cell"))
    inputs = numbers.filter(pl.col("input").is_first_distinct()).select("model", "feed", "is_traced").rows()
    is_borrowed = numbers["is_borrowed"].to_numpy()
    return Runs(
        names=[f"{model}/{feed}{'+trace' if is_traced else ''}" for model, feed, is_traced in inputs],
        models=[model for model, _, _ in inputs],
        shape=(len(dates), stations),
        input=numbers["input"].to_numpy(),
        cell=numbers["cell"].to_numpy(),
        value=numbers["value"].to_numpy(),
        spread=np.where(is_borrowed, np.nan, numbers["spread"].to_numpy()),
        is_borrowed=is_borrowed,
        models_and_feeds=[(model, feed) for model, feed, _ in inputs],
        published=numbers["available_at"].to_physical().to_numpy().astype(float),
    )
