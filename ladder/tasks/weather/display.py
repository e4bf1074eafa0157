"""Temperatures as a trader reads them, and the models' numbers behind them."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ladder.catalog import Catalog
from ladder.store.tables import FORECASTS, TIME
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints
from ladder.tasks.display import Display, drivers_table, finite, strike_text
from ladder.tasks.weather import today
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY

LADDERS_OPEN = time(10, tzinfo=ZoneInfo("America/New_York"))
RUNG_WIDTH = 2.0  # degrees


class WeatherDisplay(Display):
    has_degrees = True
    measurements = "readings"

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._listed = catalog, set(catalog.series.values())

    def name(self, subject: str) -> str:
        return self._catalog.names[subject]

    def zone(self, subject: str) -> ZoneInfo:
        return ZoneInfo(self._catalog.stations[subject].timezone)

    def unit(self, subject: str) -> str:
        return self._catalog.stations[subject].unit

    def day_start(self, subject: str, day: date) -> datetime:
        return self._catalog.stations[subject].day_start(day)

    def progress(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        return today.progress(forecaster.panel, rows)

    def hours(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        return today.hours(forecaster.panel, rows)

    def out_and_beyond(self) -> tuple[pl.Expr, pl.Expr]:
        is_high, below, above = (
            pl.col("quantity") == "high",
            pl.col("upper") < pl.col("so_far"),
            pl.col("lower") > pl.col("so_far"),
        )
        return pl.when(is_high).then(below).otherwise(above), pl.when(is_high).then(above).otherwise(below)

    def written_miss(self, size: float) -> str:
        return f"{size:.1f}°"

    def label(self, lower: float | None, upper: float | None) -> str:
        low, high = (None if end is None else f"{strike_text(end)}°" for end in (lower, upper))
        if low is None and high is None:
            return "any"
        if low is None:
            return f"{high} or below"
        if high is None:
            return f"{low} or above"
        return low if low == high else f"{low} to {high}"

    def stand_in_edges(self, low: float, median: float, high: float) -> Floats:
        rungs_each_way = max(2, round((high - low) / 3))
        return median - 0.5 + RUNG_WIDTH * np.arange(-rungs_each_way, rungs_each_way + 1)

    def shown_bounds(self) -> tuple[pl.Expr, pl.Expr]:
        return finite(pl.col("lower") + 0.5), finite(pl.col("upper") - 0.5)

    def rounded(self, values: Floats) -> Floats:
        return np.floor(values + 0.5)

    def written(self, value: float) -> str:
        return f"{math.floor(value + 0.5)}°"

    def written_input(self, value: float) -> str:
        return f"{value:.1f}"

    def unlisted_note(self, view: View, case: Mapping[str, Any]) -> str:
        day = case["date"]
        if (case["subject"], case["quantity"]) not in self._listed:
            return "Kalshi lists no ladder"
        if case["read_at"] < datetime.combine(day - DAY, LADDERS_OPEN):
            return f"opens 10:00 ET on {day - DAY}"
        return "no ladder is stored"

    def evidence(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        panel: WeatherPanel = forecaster.panel
        runs, fitted = panel.runs, panel.blend
        if not runs.names:
            return super().evidence(forecaster, rows)
        numbers, places = runs.numbers_of(rows)
        table = panel.cases[rows[places]].select(
            "date",
            station="subject",
            place=places,
            name=pl.Series(runs.names, dtype=pl.String).gather(runs.input[numbers]),
            value=runs.value[numbers],
            available_at=runs.published[numbers],
            correction=fitted.corrections[numbers],
            weight=fitted.weights[numbers],
        )
        stored = panel.view.versions(FORECASTS, panel.series, *panel.cases["date"].gather(rows[[0, -1]]))
        return table.with_columns(pl.col("available_at").cast(pl.Int64).cast(TIME)).join(
            stored.select("station", "date", "available_at", "note", name=pl.format("{}/{}", "model", "feed")),
            on=["station", "date", "available_at", "name"],
            how="left",
            maintain_order="left",
        )

    def drivers(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        panel: WeatherPanel = forecaster.panel
        shifts, log_widenings = panel.blend.terms(rows)
        degree = panel.fahrenheit_per_degree[rows % panel.width]
        return drivers_table({name: each / degree for name, each in shifts.items()}, log_widenings)
