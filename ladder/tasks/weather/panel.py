"""The weather panel: one quantity at one lead, on a grid of days and stations."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from ladder.calibration.baselines import past_rmse
from ladder.calibration.blend.fit import Blend, fit_blend
from ladder.calibration.distributions import Normal
from ladder.catalog import Catalog
from ladder.entries.series_panel import CONTEXT, SeriesPanel, grid_dates
from ladder.store.append import with_day_end
from ladder.store.tables import FORECASTS, OBSERVATIONS, RUNGS, TIME, TRACES
from ladder.store.truth import truth_versions
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints
from ladder.tasks.weather.reads import DAY, read_name
from ladder.tasks.weather.runs import read_forecasts, runs_on_grid


class WeatherPanel(SeriesPanel):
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
        truth = view.remembered(("truth", quantity, last), lambda: truth_versions(view, catalog, quantity, last))
        present = {*shown, *truth["station"].unique(), *series["station"]}
        self.stations = {key: station for key, station in sorted(catalog.stations.items()) if key in present}
        self.quantity, self.lead, self.series = quantity, lead, series
        self.trace_series = series.filter("has_trace").select(*TRACES.series)
        self.followed = set(series["station"])
        forecasts = read_forecasts(view, catalog, series, self.stations, lead, last)
        first_forecast, first_truth = forecasts["date"].bottom_k(1), truth["date"].bottom_k(1)
        self.first_input = next(iter([*first_forecast, *first_truth, last]))
        first = min([*first_forecast, *first_truth, last])
        self.dates = grid_dates(view.months(FORECASTS, TRACES, OBSERVATIONS, RUNGS), first, last)
        self.runs = runs_on_grid(forecasts, self.dates, len(self.stations))

        subjects = pl.DataFrame({"subject": list(self.stations)})
        cases = self.dates.to_frame().join(subjects, how="cross", maintain_order="left_right")
        station = pl.col("station").cast(pl.Enum(list(self.stations))).to_physical()
        row = self.dates.search_sorted(truth["date"]).cast(pl.Int64) * len(self.stations) + station
        super().__init__(
            view,
            catalog,
            read_name(lead),
            cases.with_columns(quantity=pl.lit(quantity), read_at=pl.col("date").cast(TIME) + lead),
            truth.select("value", "known_at", row=row),
            learning_ends,
        )

    @cached_property
    def _newest(self) -> Floats:
        return self.outcomes.newest()

    def copy(self, rows: Ints) -> Normal:
        return Normal(self._newest.ravel()[rows], past_rmse(self._newest, self.outcomes).ravel()[rows])

    def histories(self, rows: Ints) -> tuple[list[Floats], Ints]:
        histories: list[Floats] = [np.empty(0) for _ in rows]
        steps, dates = np.zeros(len(rows), int), self.outcomes.dates
        for station in np.unique(rows % self.width):
            own = self.outcomes.where((self.outcomes.station == station) & (self.outcomes.sign > 0))
            since_first = own.date - dates[0]
            values, start = np.full(dates[-1] - dates[0] + 1, np.nan), 0
            for place in np.flatnonzero(rows % self.width == station):
                today = dates[rows[place] // self.width]
                stop = int(np.searchsorted(own.known_on, today, side="right"))
                values[since_first[start:stop]], start = own.value[start:stop], stop
                if stop:
                    oldest, newest = since_first[:stop].min(), since_first[:stop].max()
                    histories[place] = values[max(oldest, newest + 1 - CONTEXT) : newest + 1].copy()
                    steps[place] = today - dates[0] - newest
        return histories, steps

    @cached_property
    def fahrenheit_per_degree(self) -> Floats:
        return np.array([station.fahrenheit_per_degree for station in self.stations.values()])

    @cached_property
    def north(self) -> Floats:
        return np.copysign(1, [station.latitude for station in self.stations.values()])

    @cached_property
    def blend(self) -> Blend:
        return fit_blend(self.runs, self.outcomes, self.fahrenheit_per_degree, self.north)

    @property
    def sign(self) -> int:
        return 1 if self.quantity == "high" else -1

    def day_starts(self, rows: Ints) -> pl.Series:
        return with_day_end(self.cases[rows].select("date", station="subject"), self.catalog)["day_end"] - DAY

    def underway(self, rows: Ints) -> Bools:
        return (self.day_starts(rows) < self.cases["read_at"].gather(rows)).to_numpy(writable=True)

    def inputs(self, rows: Ints) -> pl.DataFrame:
        runs, columns = self.runs, {"latest": self._newest.ravel()[rows]}
        columns |= zip(runs.names, runs.table(runs.value, rows).T, strict=True)
        for name, spreads in zip(runs.names, runs.table(runs.spread, rows).T, strict=True):
            if np.isfinite(spreads).any():
                columns[f"{name}/spread"] = spreads
        return pl.DataFrame(columns, nan_to_null=True)
