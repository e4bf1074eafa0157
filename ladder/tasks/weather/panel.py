"""The weather panel: one quantity at one lead, on a grid of days and stations."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ladder.arrays import Bools, Floats, Ints
from ladder.calibration.baselines import past_rmse
from ladder.calibration.blend import Blend, blend
from ladder.calibration.distributions import Normal
from ladder.calibration.lessons import Lessons
from ladder.catalog import Catalog
from ladder.entries.series_panel import CONTEXT, SeriesPanel
from ladder.store.append import with_day_end
from ladder.store.tables import TIME
from ladder.store.truth import truth_versions
from ladder.store.view import View
from ladder.tasks.weather.reads import DAY, read_name
from ladder.tasks.weather.runs import load_runs


class WeatherPanel(SeriesPanel):
    """The days run from the first with any data to `last`."""

    def __init__(
        self,
        view: View,
        catalog: Catalog,
        quantity: str,
        lead: timedelta,
        last: date,
        series: pl.DataFrame,
        shown: Sequence[str],
        learning_ends: datetime | None,
    ) -> None:
        """`series` are the forecast series to use, and `shown` the stations to include even without data."""
        truth = truth_versions(view, catalog, quantity, last)
        present = {*shown, *truth["station"].unique(), *series["station"]}
        self.stations = {key: station for key, station in sorted(catalog.stations.items()) if key in present}
        self.quantity, self.lead = quantity, lead
        self.series = series
        self._blend: Future[Blend] | None = None
        self.followed = set(series["station"])
        self.runs = load_runs(view, series, self.stations, lead, last)
        first = min([self.runs.first, *truth["date"].bottom_k(1)])
        self.dates = pl.date_range(first, last, eager=True).alias("date")
        self.first_input = self.runs.first if self.runs.inputs else first
        self.first_run_day = (self.runs.first - first).days
        cases = self.dates.to_frame().join(
            pl.DataFrame({"subject": list(self.stations)}), how="cross", maintain_order="left_right"
        )
        place = pl.col("station").replace_strict(list(self.stations), range(len(self.stations)), return_dtype=pl.Int64)
        super().__init__(
            view,
            catalog,
            read_name(lead),
            cases.with_columns(quantity=pl.lit(quantity), read_at=pl.col("date").cast(TIME) + lead),
            truth.select(
                (((pl.col("date") - first).dt.total_days()) * len(self.stations) + place).alias("row"),
                "value",
                "known_at",
            ),
            learning_ends,
        )

    @cached_property
    def _newest(self) -> Floats:
        return self.lessons.newest()

    def copy(self, rows: Ints) -> Normal:
        return Normal(self.at(rows, self._newest), self.at(rows, past_rmse(self._newest, self.lessons)))

    def histories(self, rows: Ints) -> tuple[list[Floats], Ints]:
        histories: list[Floats] = [np.empty(0)] * len(rows)
        steps = np.zeros(len(rows), int)
        for station in np.unique(rows % self.width):
            own = self.lessons.where((self.lessons.station == station) & (self.lessons.sign > 0))
            values, start = np.full(len(self.dates), np.nan), 0
            for place in np.flatnonzero(rows % self.width == station):
                day = rows[place] // self.width
                stop = int(np.searchsorted(own.known, day, side="right"))
                values[own.day[start:stop]], start = own.value[start:stop], stop
                if stop:
                    newest = own.day[:stop].max()
                    histories[place] = values[max(own.day[:stop].min(), newest + 1 - CONTEXT) : newest + 1].copy()
                    steps[place] = day - newest
        return histories, steps

    @cached_property
    def run_lessons(self) -> Lessons:
        """The lessons on the grid of `runs`."""
        return self.lessons.since(self.first_run_day)

    @cached_property
    def fahrenheit_per_degree(self) -> Floats:
        return np.array([station.fahrenheit_per_degree for station in self.stations.values()])

    @cached_property
    def north(self) -> Floats:
        return np.copysign(1, [station.latitude for station in self.stations.values()])

    def start_blend(self) -> None:
        """On a thread of its own: numpy works on it while the store is read for what else is needed."""
        if self._blend is None:
            runs, worker = self.runs, ThreadPoolExecutor(1)
            arrays = runs.values, runs.spreads, self.run_lessons, self.fahrenheit_per_degree, self.north, runs.borrowed
            self._blend = worker.submit(blend, *arrays)
            worker.shutdown(wait=False)

    @property
    def blend(self) -> Blend:
        self.start_blend()
        assert self._blend is not None
        return self._blend.result()

    @property
    def sign(self) -> int:
        return 1 if self.quantity == "high" else -1

    def day_starts(self, rows: Ints) -> pl.Series:
        return with_day_end(self.cases[rows].select("date", station="subject"), self.catalog)["day_end"] - DAY

    def underway(self, rows: Ints) -> Bools:
        return (self.day_starts(rows) < self.cases["read_at"].gather(rows)).to_numpy(writable=True)

    def at(self, rows: Ints, grid: NDArray[Any]) -> Floats:
        """Some cases' cells of a grid that ends on the panel's last day. NaN for days before its first."""
        day, station = np.divmod(rows, len(self.stations))
        day = day - (len(self.dates) - len(grid))
        cells = grid[day.clip(0), station].astype(float)
        cells[day < 0] = np.nan
        return cells

    def inputs(self, rows: Ints) -> pl.DataFrame:
        columns = {"latest": self.at(rows, self._newest)}
        columns |= zip(self.runs.names, self.at(rows, self.runs.values).T, strict=True)
        for name, spreads in zip(self.runs.names, self.at(rows, self.runs.spreads).T, strict=True):
            if np.isfinite(spreads).any():
                columns[f"{name}/spread"] = spreads
        return pl.DataFrame(columns, nan_to_null=True)
