"""Station forecasts through the Iowa Environmental Mesonet: NBM's NBS bulletin, GFS MOS and LAMP.

IEM's archive gives many runs of one station, but takes a request only every five seconds. Its API gives one run of six
stations at once, and so serves the last two days.
"""

import threading
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import pairwise, takewhile

import polars as pl

from ladder.sources import bulletin
from ladder.sources.guidance_replies import GUIDANCE, as_tables, parse_archive, parse_run
from ladder.sources.http import NotPublished, SourceError
from ladder.sources.iem import ARCHIVE, ask_archive, iem_time
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Reader, Span, in_groups, missed, what_came
from ladder.sources.models import PARTIAL, WeatherModel
from ladder.store.append import with_day_end
from ladder.store.tables import TIME
from ladder.support import clock

RECENT = 2 * DAY
RUN_REACHES = 3 * DAY
STATIONS_AT_ONCE = 6
JSON_BYTES_PER_CSV_BYTE = 4


def _item(station: str) -> str:
    """Spans that were fetched without their traces go by the bare station, and so are fetched again."""
    return f"{station} with traces"


class Guidance(Reader):
    iem_name: str
    bytes_per_day: int
    minutes_past_its_label = 0

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.stations = [key for key, station in context.catalog.stations.items() if station.climate_report]
        self._recent = list(takewhile(lambda run: run > context.now - RECENT, model.runs_known(context.now)))
        self._due = self._recent[0]
        self._bulletin: pl.DataFrame | SourceError | None = None
        self._lock = threading.Lock()

    def period_jobs(self, first: date, last: date) -> Iterator[Job]:
        """Spans are of run times."""
        start, end = clock.midnight(first) - RUN_REACHES, min(clock.midnight(last + DAY), self._due + HOUR)
        archived, longest = set(), self.model.depth.first_run * DAY + 2 * RUN_REACHES
        for station in self.stations:
            for span in self.context.coverage.gaps(self.model.name, Span(_item(station), start, end), longest):
                if span.start <= self._recent[-1]:
                    archived |= {(station, run) for run in self._recent[1:] if span.start <= run < span.end}
                    size, day = (span.end - span.start) / DAY * self.bytes_per_day, min(span.end.date() + DAY, last)
                    yield Job(self.model.name, "iem", size, partial(self._archive, station, span), day, queue=ARCHIVE)

        # Each run stands for the hours since the one before it.
        runs = {run: before + HOUR for run, before in pairwise(self._recent)}
        newest = self.model.newest_run(self.context.now)
        runs.setdefault(newest, newest)
        for run, since in sorted(runs.items(), reverse=True):
            lacking = [
                station
                for station in self.stations
                if (station, run) not in archived
                and self.context.coverage.lacks(self.model.name, Span(_item(station), since, run + HOUR))
            ]
            for stations in in_groups(lacking, STATIONS_AT_ONCE) if start <= run < clock.midnight(last + DAY) else ():
                size = len(stations) * self.bytes_per_day / 4 * JSON_BYTES_PER_CSV_BYTE
                yield Job(self.model.name, "iem", size, partial(self._run, stations, run, since), last)

    def probe(self) -> str:
        """Of the API and the archive, whose replies differ."""
        station, run = self.stations[0], self._recent[1]
        works = partial(self._run, [station], run, run), partial(self._archive, station, Span(station, run, run + HOUR))
        return "; ".join(what_came(Job(self.model.source, "iem", 0, work, run.date())) for work in works)

    def _archive(self, station: str, span: Span) -> Fetched:
        query = {"station": station, "model": self.iem_name, "format": "csv"}
        times = {"sts": iem_time(span.start), "ets": iem_time(span.end - HOUR)}
        rows = ask_archive(self.context, "mos.py", parse_archive, query | times).filter(station=station)
        # A run that IEM does not have yet is asked for again, while it is recent.
        arrived = max([span.start, self._recent[-1] + HOUR, *(run + HOUR for run in rows["runtime"].top_k(1))])
        return Fetched(self._tables(rows), [span._replace(end=min(arrived, span.end))])

    def _run(self, stations: Sequence[str], run: datetime, since: datetime) -> Fetched:
        rows, problems = pl.DataFrame(schema=GUIDANCE), []
        query = {"station": stations, "model": self.iem_name, "runtime": iem_time(run)}
        try:
            rows = self.context.http.get("iem", "api/1/mos.json", parse_run, params=query)
        except NotPublished:
            pass
        except SourceError as error:
            problems.append(str(error))
        is_wanted = pl.col("station").is_in(stations) & (pl.col("runtime") == run)
        rows = rows.filter(is_wanted)
        if run == self._due and rows["station"].n_unique() < len(stations):
            rows = pl.concat([rows, self._from_noaa().filter(is_wanted).join(rows, on="station", how="anti")])
        given = set(rows["station"])
        covered = [Span(_item(station), since, run + HOUR) for station in stations if station in given]
        if not problems and (absent := [station for station in stations if station not in given]):
            covered += [missed(f"{station} {run.isoformat()}", clock.now()) for station in absent]
            if run == self._due:
                problems.append(f"the {run:%Y-%m-%d %H}Z run is not published")
        return Fetched(self._tables(rows), covered, problems)

    def _from_noaa(self) -> pl.DataFrame:
        """The run that is due, from NOAA's bucket, whose one file holds every station."""
        with self._lock:
            if self._bulletin is None:
                try:
                    self._bulletin = self._download_bulletin()
                except SourceError as error:
                    self._bulletin = error
        return self._bulletin if isinstance(self._bulletin, pl.DataFrame) else pl.DataFrame(schema=GUIDANCE)

    def _download_bulletin(self) -> pl.DataFrame:
        raise NotPublished("there is no other source")

    def _available_at(self, station: str, run: datetime) -> datetime | None:
        """A run that was late is known from now. If a newer one is out, it would hide that one, and is of no use."""
        if not self.context.coverage.missed_at(self.model.name, f"{station} {run.isoformat()}"):
            return self.model.published(run)
        return clock.now() if run >= self.model.newest_run(self.context.now) else None

    def _tables(self, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
        runs = rows.select("station", "runtime").unique()
        runs = runs.with_columns(
            model=pl.lit(self.model.name),
            feed=pl.lit(self.model.feed),
            run_time=pl.col("runtime") + pl.duration(minutes=self.minutes_past_its_label),
            available_at=pl.Series([self._available_at(*run) for run in runs.iter_rows()], dtype=TIME),
        ).drop_nulls()
        tables = as_tables(rows, self.context.catalog.stations)
        tables = {name: each.join(runs, on=["station", "runtime"]) for name, each in tables.items()}
        tables["forecasts"] = with_day_end(tables["forecasts"], self.context.catalog).with_columns(
            note=pl.when(pl.col("run_time") > pl.col("day_end") - DAY).then(pl.lit(PARTIAL))
        )
        return tables


class Nbm(Guidance):
    iem_name = "NBS"
    bytes_per_day = 11_700

    def probe_bucket(self) -> str:
        path, start = bulletin.file_path(self._recent[1]), (0, bulletin.PROBED_BYTES)
        return self.context.http.get("nbm", path, lambda reply: bulletin.describe(reply.text), byte_range=start)

    def _download_bulletin(self) -> pl.DataFrame:
        path = bulletin.file_path(self._due)
        return self.context.http.get("nbm", path, lambda reply: bulletin.parse_bulletin(reply.text, self.stations))


class Mos(Guidance):
    iem_name = "GFS"
    bytes_per_day = 7_200


class Lamp(Guidance):
    iem_name = "LAV"
    bytes_per_day = 15_200
    minutes_past_its_label = 30  # IEM calls the run of 12:30 that of 12:00
