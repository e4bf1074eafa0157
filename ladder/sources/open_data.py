"""Whole runs from Open-Meteo's open data on AWS, which keeps three months.

No real file has been seen, so each is checked, and a mismatch drops its feed.
"""

from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from ladder.catalog.normals import rough_normal
from ladder.sources.grids import HRRR, Grid, Octahedral, Regular
from ladder.sources.http import NotPublished, Reply
from ladder.sources.jobs import DAY, HOUR, Context, Span, hours_kept, load_library
from ladder.sources.models import OPEN_DATA_DAYS, SYNOPTIC, WeatherModel
from ladder.sources.om_file import Mismatch, Series, read_series
from ladder.sources.runs import PublishedLater, RunReader
from ladder.store.tables import NUMBER, TEXT, TIME
from ladder.support import clock

# Each model's folder, grid, and the last steps of its longer and its shorter runs.
ARCHIVES: dict[str, tuple[str, Grid, int, int]] = {
    "ifs": ("ecmwf_ifs", Octahedral(1280), 240, 90),
    "aifs": ("ecmwf_aifs025_single", Regular((721, 1440), 0.25, 0.25), 240, 240),
    "gfs": ("ncep_gfs013", Regular((1536, 3072), 0.11714935, 360 / 3072), 240, 240),
    "icon": ("dwd_icon", Regular((1441, 2879), 0.125, 0.125), 180, 120),
    "hrrr": ("ncep_hrrr_conus", HRRR, 48, 18),
}
BYTES_PER_STATION = 8_500
LEAST_BYTES = 100_000  # a few stations share no reads of the index
POSSIBLE_CELSIUS = (-62.0, 60.0)
LARGEST_HOURLY_CHANGE = 25.0  # °C
# A grid that is read in the wrong order gives the stations other places' weather.
LARGEST_MEDIAN_DEPARTURE, STATIONS_TO_JUDGE = 30.0, 3  # °F, from a rough normal
GAPS_ARE_USUAL_AFTER = 2 * DAY


class OpenData(RunReader):
    service = "open-data"
    kept_for = timedelta(days=OPEN_DATA_DAYS + 2)

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.folder, self.grid, self._longer, self._shorter = ARCHIVES[model.name]
        self._mismatch: Mismatch | None = None

    def last_step(self, run: datetime) -> int:
        return self._shorter if run.hour not in (SYNOPTIC if self.model.renewed_every else (0, 12)) else self._longer

    def span(self, day: date, run: datetime) -> Span:
        return Span(f"{hours_kept(day, run)} hours {self.places_key}", run, run + HOUR)

    def size(self, day: date, run: datetime) -> float:
        return max(BYTES_PER_STATION * len(self.stations), LEAST_BYTES)

    def is_missed(self, run: datetime) -> bool:
        """The archive has gaps, which nobody can mend."""
        return super().is_missed(run) and run > self.context.now - GAPS_ARE_USUAL_AFTER

    def tables(self, day: date, run: datetime, read_at: datetime) -> dict[str, pl.DataFrame]:
        load_library("omfiles")
        if self._mismatch:
            raise self._mismatch
        http, folder = self.context.http, f"data_run/{self.folder}/{run:%Y/%m/%d/%H%M}Z"
        published = http.get(self.service, f"{folder}/meta.json", _published)
        if read_at < min(published, self.context.now):
            raise PublishedLater(published)
        cells = [self.grid.cell(each.latitude, each.longitude) for each in self.stations.values()]
        path = f"{folder}/temperature_2m.om"
        try:
            series = read_series(http, self.service, path, self.grid.shape, cells)
            if fault := self._fault(series, run, published):
                raise Mismatch(f"{path} cannot be used: {fault}")
        except Mismatch as error:
            if run > self.context.now - GAPS_ARE_USUAL_AFTER:  # one bad file of the past says nothing of today's
                self._mismatch = error
            raise
        if series.times[-1] < max(each.day_end(day) for each in self.stations.values()):
            raise NotPublished("only the start of the run is out")
        missed_at = self.context.coverage.missed_at(self.model.source, run.isoformat())
        known = min(max(each for each in (published, series.modified, missed_at) if each), clock.now())
        rows = [
            (key, time, station.from_celsius(value))
            for (key, station), values in zip(self.stations.items(), series.values.tolist(), strict=True)
            for time, value in zip(series.times, values, strict=True)
            if time <= run + hours_kept(day, run) * HOUR
        ]
        hours = pl.DataFrame(rows, {"station": TEXT, "time": TIME, "value": NUMBER}, orient="row").drop_nans("value")
        return {"traces": self.labelled(hours, run, known)}

    def _fault(self, series: Series, run: datetime, published: datetime) -> str | None:
        times, values = series.times, series.values
        if series.run != run:
            return f"it is of the run of {clock.stamp(series.run)}"
        if published <= run:
            return f"it is said to be from {clock.stamp(published)}, before its run"
        if series.unit.strip("°").lower() not in ("c", "celsius", "degc"):
            return f"its unit is {series.unit[:20]!r}, not °C"
        if not (times and run <= times[0] <= run + 6 * HOUR and all(a < b for a, b in pairwise(times))):
            return "its times do not ascend from the run's"
        if np.isnan(values).mean() > 0.1 or not np.nanstd(values):
            return "its values are missing, or all the same"
        too_sudden = np.abs(np.diff(values)) > LARGEST_HOURLY_CHANGE
        if np.nanmin(values) < POSSIBLE_CELSIUS[0] or np.nanmax(values) > POSSIBLE_CELSIUS[1] or too_sudden.any():
            return "it holds impossible temperatures"
        normals = pl.select(rough_normal(pl.lit(self.places[:, 0]), pl.lit(run), pl.lit(""))).to_series().to_numpy()
        departures = np.abs(np.nanmedian(values, axis=1) * 1.8 + 32 - normals)
        if len(normals) >= STATIONS_TO_JUDGE and np.nanmedian(departures) > LARGEST_MEDIAN_DEPARTURE:
            return "its temperatures are not those of these places"
        return None


def _published(reply: Reply) -> datetime:
    created = datetime.fromisoformat(reply.json()["created_at"])
    return max(created, reply.modified or created)
