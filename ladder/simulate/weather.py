"""Simulated weather, models and temperature ladders. It supports no claim of skill."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import Normal
from ladder.catalog import TEMPERATURES, Catalog
from ladder.market.rungs import AT_HALF_UNITS
from ladder.simulate.market import event_ticker, quotes_around
from ladder.store.append import REPORT_DELAY, with_day_end
from ladder.store.tables import TIME
from ladder.support.arrays import Floats

HOUR = timedelta(hours=1)
PUBLICATION_DELAY = 7 * HOUR
TRACE_ERROR = 3.0


@dataclass(frozen=True)
class Model:
    """The expected temperature is intercept + slope x the model's number, give or take `error`. In °F."""

    name: str
    intercept: float = 0.0
    slope: float = 1.0
    error: float = 1.5
    states_spread: bool = False


MODELS = (
    Model("aifs", intercept=3.0, error=1.0),
    Model("ifs", intercept=4.0, slope=0.96, error=1.4),
    Model("gfs", intercept=-1.5, error=2.0),
    Model("icon", intercept=0.5, error=1.5),
    Model("nbm", error=1.3, states_spread=True),
)


@dataclass(frozen=True)
class Weather:
    stations: Sequence[str]
    first: date
    last: date
    seed: int = 0
    models: Sequence[Model] = MODELS
    surprise: float = 1.5  # the usual SD of what nobody can know the day before
    run_hours: Sequence[int] = (-12,)  # from the date's midnight UTC
    quote_hours: Sequence[int] = (5,)  # after the ladder opens
    readings: bool = False
    trace_hours: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by model: the steps of its four runs a day
    traced_from: date = date.min

    def tables(self, catalog: Catalog) -> Iterator[tuple[str, pl.DataFrame]]:
        """Rows for the store by table name, a station at a time."""
        for station in self.stations:
            random = np.random.default_rng([self.seed, zlib.crc32(station.encode())])
            by_quantity = self._days(catalog, station, random)
            hours = _hourly_readings(by_quantity["high"], by_quantity["low"])
            if self.readings:
                yield "readings", hours
            for index, (model, steps) in enumerate(self.trace_hours.items()):
                yield (
                    "traces",
                    _traces(
                        hours.filter(pl.col("time").dt.date() >= self.traced_from),
                        model,
                        steps,
                        np.random.default_rng([self.seed, index]),
                    ),
                )
            for quantity, days in by_quantity.items():
                yield "observations", days.with_columns(source=pl.lit("cli"))
                yield "forecasts", self._forecasts(catalog, days, random)
                for series in (key for key, what in catalog.series.items() if what == (station, quantity)):
                    yield from self._ladders(days.with_columns(series=pl.lit(series)), random)

    def _days(self, catalog: Catalog, key: str, random: np.random.Generator) -> dict[str, pl.DataFrame]:
        station, dates = catalog.stations[key], pl.date_range(self.first, self.last, eager=True)
        summer = np.cos(2 * np.pi * (dates.dt.ordinal_day().to_numpy() - 200) / 365.25)
        mean = 105 - 1.2 * max(abs(station.latitude), 22) + 0.5 * station.latitude * summer
        mean += _persistent(random, len(dates), 0.7) * 6
        days = {}
        for quantity, offset in zip(TEMPERATURES, (10, -10), strict=True):
            expected = station.from_fahrenheit(mean + offset + random.normal(size=len(dates)))
            sd = (
                self.surprise
                * np.exp(0.25 * random.normal(size=len(dates)) - 0.15 * summer)
                / station.fahrenheit_per_degree
            )
            columns = {
                "date": dates,
                "expected": expected,
                "sd": sd,
                "value": np.round(random.normal(expected, sd)),
            }
            frame = pl.DataFrame(columns).with_columns(station=pl.lit(key), quantity=pl.lit(quantity))
            days[quantity] = with_day_end(frame, catalog)
        return days

    def _forecasts(self, catalog: Catalog, days: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
        station = catalog.stations[days["station"][0]]
        expected = (days["expected"].to_numpy() - station.from_fahrenheit(0)) * station.fahrenheit_per_degree
        runs = []
        for model in self.models:
            error = model.error * random.normal(size=days.height)
            for hour in self.run_hours:
                number = (expected + error * 2 ** (-(hour + 12) / 72) - model.intercept) / model.slope
                run_time = pl.col("date").cast(TIME) + hour * HOUR
                runs.append(
                    days.select(
                        "station",
                        "date",
                        "quantity",
                        model=pl.lit(model.name),
                        feed=pl.lit("simulated"),
                        value=station.from_fahrenheit(number).round(1),
                        spread=pl.when(model.states_spread).then(pl.col("sd").round(1)),
                        run_time=run_time,
                        available_at=run_time + PUBLICATION_DELAY,
                    )
                )
        return pl.concat(runs)

    def _ladders(self, days: pl.DataFrame, random: np.random.Generator) -> Iterator[tuple[str, pl.DataFrame]]:
        shape = pl.DataFrame(
            {
                "strike_type": ["less", *["between"] * 4, "greater"],
                "floor": [None, -4, -2, 0, 2, 3],
                "cap": [-4, -3, -1, 1, 3, None],
            }
        )
        centre = np.round(random.normal(days["expected"], 1.0))
        rungs = (
            days.with_columns(centre=centre, event_ticker=event_ticker())
            .join(shape, how="cross")
            .with_columns(floor_strike=pl.col("centre") + pl.col("floor"), cap_strike=pl.col("centre") + pl.col("cap"))
            .with_columns(AT_HALF_UNITS)
            .with_columns(
                ticker=pl.format("{}-SIM{}", "event_ticker", pl.int_range(pl.len()).over("date")),
                open_time=pl.col("date").cast(TIME) - 9 * HOUR,
                close_time="day_end",
                settled_at=pl.col("day_end") + REPORT_DELAY + HOUR,
                result=pl.when(pl.col("value").is_between("lower", "upper"))
                .then(pl.lit("yes"))
                .otherwise(pl.lit("no")),
            )
        )
        truth = Normal(rungs["expected"].to_numpy(), rungs["sd"].to_numpy())
        chance = truth.between(rungs["lower"].to_numpy(), rungs["upper"].to_numpy())
        yield "rungs", rungs
        yield "quotes", quotes_around(rungs, chance, [hour * HOUR for hour in self.quote_hours])


def _hourly_readings(highs: pl.DataFrame, lows: pl.DataFrame) -> pl.DataFrame:
    """From the low at 06:00 to the high at 15:00, and half way back."""
    hours = pl.DataFrame({"hour": range(24), "share": np.interp(range(24), [0, 6, 15, 24], [0.4, 0, 1, 0.4])})
    return (
        highs.with_columns(low=lows["value"])
        .join(hours, how="cross")
        .select(
            "station",
            time=pl.col("day_end") + pl.duration(hours=pl.col("hour") - 24),
            value=(pl.col("low") + pl.col("share") * (pl.col("value") - pl.col("low"))).round(),
        )
    )


def _traces(hours: pl.DataFrame, model: str, steps: Sequence[int], random: np.random.Generator) -> pl.DataFrame:
    """The readings, with an error that each run keeps throughout, and more at each hour."""
    starts = hours.filter(pl.col("time").dt.hour() % 6 == 0)["time"]
    runs = pl.DataFrame({"run_time": starts, "error": random.normal(scale=TRACE_ERROR, size=len(starts))})
    points = runs.join(pl.DataFrame({"step": steps}), how="cross").with_columns(
        time=pl.col("run_time") + pl.duration(hours="step")
    )
    points = points.join(hours, on="time", maintain_order="left")
    value = (pl.col("value") + pl.col("error") + random.normal(size=points.height)).round()
    return points.with_columns(
        model=pl.lit(model),
        feed=pl.lit("simulated"),
        value=value,
        spread=2.0,
        dew_point=value - 10,
        cloud=pl.Series(random.integers(0, 100, points.height)),
        wind_speed=7.0,
        wind_direction=220.0,
        available_at=pl.col("run_time") + HOUR,
    )


def _persistent(random: np.random.Generator, count: int, memory: float) -> Floats:
    """A stationary AR(1) series with unit variance."""
    kernel = memory ** np.arange(40) * np.sqrt(1 - memory**2)
    return np.convolve(random.normal(size=count + len(kernel) - 1), kernel, mode="valid")
