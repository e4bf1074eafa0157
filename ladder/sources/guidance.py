"""Station forecasts through the Iowa Environmental Mesonet: NBM's NBS bulletin, and GFS MOS."""

import threading
from collections.abc import Iterator
from datetime import date, datetime
from functools import partial

import polars as pl

from ladder.sources import bulletin
from ladder.sources.http import NotPublished, Reply, SourceError
from ladder.sources.iem import iem_time, read_csv
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Reader, Span, missed
from ladder.sources.models import PARTIAL, WeatherModel
from ladder.store.append import with_day_end
from ladder.store.tables import NUMBER, TIME
from ladder.support import clock


def parse_guidance(reply: Reply) -> pl.DataFrame:
    rows = read_csv(reply, ("runtime", "ftime", "station"))  # IEM drops a column that is empty throughout
    extreme = next((name for name in ("txn", "n_x") if name in rows.columns), None)
    return rows.select(
        "station",
        pl.col("runtime", "ftime").str.to_datetime("%Y-%m-%d %H:%M:%S", time_zone="UTC").cast(TIME),
        extreme=(pl.col(extreme) if extreme else pl.lit(None)).cast(NUMBER),
        spread=(pl.col("xnd") if "xnd" in rows.columns else pl.lit(None)).cast(NUMBER),
    )


class Guidance(Reader):
    iem_name: str
    bytes_per_day: int

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.stations = [key for key, station in context.catalog.stations.items() if station.climate_report]
        self._newest = next(model.runs_known(context.now))
        self._bulletin: pl.DataFrame | SourceError | None = None
        self._lock = threading.Lock()

    def period_jobs(self, first: date, last: date) -> Iterator[Job]:
        """Spans are of run times. A run reaches three days ahead."""
        end = min(clock.midnight(last + DAY), self._newest + HOUR)
        for station in self.stations:
            for span in self.context.coverage.gaps(
                self.model.name, Span(station, clock.midnight(first - 3 * DAY), end), 366 * DAY
            ):
                size = (span.end - span.start) / DAY * self.bytes_per_day
                yield Job(self.model.name, "iem", size, partial(self._fetch, span), min(span.end.date() + DAY, last))

    def _fetch(self, span: Span) -> Fetched:
        result, rows = Fetched(), pl.DataFrame(schema=bulletin.GUIDANCE)
        is_current = span.end > self._newest
        query = {"station": span.item, "model": self.iem_name, "format": "csv"}
        times = {"sts": iem_time(span.start), "ets": iem_time(span.end - HOUR)}
        try:
            rows = self.context.http.get("iem", "cgi-bin/request/mos.py", parse_guidance, params=query | times)
            rows = rows.filter(station=span.item)
            # A run that IEM does not have yet is asked for again, for a day.
            arrived = max([span.start, self._newest - DAY, *(run + HOUR for run in rows["runtime"].top_k(1))])
            result.covered.append(span._replace(end=min(arrived, span.end)))
        except SourceError as error:
            if not is_current:
                raise
            result.problems.append(str(error))
        if is_current and rows.filter(runtime=self._newest).is_empty():
            rows = pl.concat([rows, self._instead(span.item, result)])
        result.tables["forecasts"] = self._as_forecasts(span.item, rows)
        return result

    def _instead(self, station: str, result: Fetched) -> pl.DataFrame:
        """The newest run from NOAA's bucket, whose one file holds every station."""
        with self._lock:
            if self._bulletin is None:
                try:
                    self._bulletin = self._download_bulletin()
                except SourceError as error:
                    self._bulletin = error
        if isinstance(self._bulletin, pl.DataFrame) and (rows := self._bulletin.filter(station=station)).height:
            if not result.problems:
                result.covered = [each._replace(end=self._newest + HOUR) for each in result.covered]
            return rows
        if not result.problems:
            result.covered.append(missed(f"{station} {self._newest.isoformat()}", clock.now()))
            result.problems.append(f"the {self._newest:%Y-%m-%d %H}Z run is not published")
        return pl.DataFrame(schema=bulletin.GUIDANCE)

    def _download_bulletin(self) -> pl.DataFrame:
        raise NotPublished("there is no other source")

    def _available_at(self, station: str, run: datetime) -> datetime:
        was_late = self.context.coverage.missed_at(self.model.name, f"{station} {run.isoformat()}")
        return clock.now() if was_late else self.model.published(run)

    def _as_forecasts(self, key: str, rows: pl.DataFrame) -> pl.DataFrame:
        """The column for 00Z holds the high of the day before, and that for 12Z the low of its own day."""
        station, hour = self.context.catalog.stations[key], pl.col("ftime").dt.hour()
        rows = (
            rows.filter(hour.is_in([0, 12]), pl.col("extreme").is_between(bulletin.MISSING + 1, 150))
            .group_by("station", "runtime", "ftime")
            .agg(pl.mean("extreme", "spread"))  # a run can come twice, and the twins can differ by a degree
            .select(
                "station",
                date=(pl.col("ftime") - HOUR).dt.date(),
                quantity=pl.when(hour == 0).then(pl.lit("high")).otherwise(pl.lit("low")),
                model=pl.lit(self.model.name),
                feed=pl.lit(self.model.feed),
                value=station.from_fahrenheit(pl.col("extreme")),
                spread=pl.when(pl.col("spread") >= 0).then("spread") / station.fahrenheit_per_degree,
                run_time="runtime",
            )
        )
        times = {run: self._available_at(key, run) for run in rows["run_time"].unique()}
        return with_day_end(rows, self.context.catalog).with_columns(
            available_at=pl.col("run_time").replace_strict(times, return_dtype=TIME),
            note=pl.when(pl.col("run_time") > pl.col("day_end") - DAY).then(pl.lit(PARTIAL)),
        )


class Nbm(Guidance):
    iem_name = "NBS"
    bytes_per_day = 11_700

    def _download_bulletin(self) -> pl.DataFrame:
        path = bulletin.file_path(self._newest)
        rows = self.context.http.get("nbm", path, lambda reply: bulletin.parse_bulletin(reply.text, self.stations))
        return rows.filter(runtime=self._newest)


class Mos(Guidance):
    iem_name = "GFS"
    bytes_per_day = 7_200
