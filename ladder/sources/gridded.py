"""What the gridded models share: choosing the run for a read, and turning its fields into highs and lows."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from functools import partial
from itertools import groupby, islice

import numpy as np
import polars as pl

from ladder.sources.day_cover import Cover, cover
from ladder.sources.grib import Field, Sampler
from ladder.sources.http import NotPublished, Reply, SourceError
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Reader, Span, missed
from ladder.sources.models import LATEST_START_FOR_HIGH, PARTIAL, WeatherModel
from ladder.support import clock
from ladder.support.arrays import Floats

RUNS_TO_TRY = 3

Sample = tuple[Floats, datetime | None]  # °C at each station, and when the file was last modified


class GriddedModel(Reader, ABC):
    service: str
    message_bytes: float
    kept_for: timedelta | None = None

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.name, self.stations = model.name, context.catalog.stations
        self.sampler = Sampler(np.array([(each.latitude, each.longitude) for each in self.stations.values()]))
        self.places_key = f"{zlib.crc32(self.sampler.places.tobytes()):08x}"

    @abstractmethod
    def steps(self, run: datetime) -> Sequence[int]: ...

    @abstractmethod
    def windows(self, run: datetime) -> Sequence[tuple[int, int]]: ...

    @abstractmethod
    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        """Fields that end at the same step."""

    def sample(self, run: datetime, field: Field, reply: Reply) -> Sample:
        return self.sampler.celsius(reply.content, run, field), reply.modified

    def run_jobs(self, day: date, read_at: datetime) -> Iterator[Job]:
        """For the newest run that covers the whole day, and, once the day has begun, a newer one for its high."""
        start = min(station.day_start(day) for station in self.stations.values())
        choices = [
            tuple(islice(self.model.runs_known(read_at, started_by), RUNS_TO_TRY))
            for started_by in (start, start + LATEST_START_FOR_HIGH)
        ]
        for runs in dict.fromkeys(choices):
            if untried := self._untried(day, read_at, runs):
                size = len(self._fields(self._covers(day, untried[0]))) * self.message_bytes
                yield Job(self.name, self.service, size, partial(self._first_to_answer, day, read_at, untried), day)

    def _span(self, day: date, run: datetime) -> Span:
        # The item names the stations, so that adding one brings its history too.
        return Span(f"{day} {self.places_key}", run, run + HOUR)

    def _untried(self, day: date, read_at: datetime, runs: Sequence[datetime]) -> list[datetime]:
        coverage, untried = self.context.coverage, []
        for run in runs:
            if not coverage.lacks(self.name, self._span(day, run)):
                break
            missed_at = coverage.missed_at(self.name, run.isoformat())
            gone = self.kept_for is not None and run < self.context.now - self.kept_for
            if not gone and not (missed_at and missed_at >= read_at) and self._covers(day, run):
                untried.append(run)
        return untried

    def _covers(self, day: date, run: datetime) -> dict[str, Cover]:
        steps, windows = self.steps(run), self.windows(run)
        starts = {key: (station.day_start(day) - run) / HOUR for key, station in self.stations.items()}
        by_start = {
            start: cover(max(start, 0), start + 24, steps, windows)
            for start in set(starts.values())
            if start + 24 <= steps[-1]
        }
        return {key: by_start[start] for key, start in starts.items() if start in by_start}

    @staticmethod
    def _fields(covers: dict[str, Cover]) -> list[Field]:
        return sorted(
            {field for each in covers.values() for field in each.fields}, key=lambda field: (field.end, field)
        )

    def _first_to_answer(self, day: date, read_at: datetime, runs: Sequence[datetime]) -> Fetched:
        result, parts = Fetched(), []
        for run in runs:
            try:
                parts.append(self._rows(day, run))
            except NotPublished:
                result.covered.append(missed(run.isoformat(), clock.now()))
                result.problems.append(f"the {run:%Y-%m-%d %H}Z run is not published")
                continue
            except SourceError as error:
                result.problems.append(str(error))
                continue
            result.covered.append(self._span(day, run))
            if parts[-1]["available_at"][0] <= read_at or read_at >= self.context.now:
                break
        return Fetched({"forecasts": pl.concat(parts)} if parts else {}, result.covered, result.problems[:1])

    def _rows(self, day: date, run: datetime) -> pl.DataFrame:
        covers = self._covers(day, run)
        fields = self._fields(covers)
        by_step = [list(group) for _, group in groupby(fields, key=lambda field: field.end)]
        with ThreadPoolExecutor(self.context.http.services[self.service].parallel) as pool:
            samples = [each for group in pool.map(partial(self.download, run), by_step) for each in group]
        rows = []
        for place, (key, station) in enumerate(self.stations.items()):
            if key in covers:
                high, low = covers[key].extremes(
                    {f: values[place] for f, (values, _) in zip(fields, samples, strict=True)}
                )
                whole = run <= station.day_start(day)
                rows.append((key, "high", round(station.from_celsius(high), 2), None if whole else PARTIAL))
                if whole:
                    rows.append((key, "low", round(station.from_celsius(low), 2), None))
        schema = {"station": pl.String, "quantity": pl.String, "value": pl.Float64, "note": pl.String}
        return pl.DataFrame(rows, schema, orient="row").with_columns(
            date=day,
            model=pl.lit(self.name),
            feed=pl.lit(self.model.feed),
            run_time=run,
            available_at=self._available_at(run, [modified for _, modified in samples if modified]),
        )

    def _available_at(self, run: datetime, modified: list[datetime]) -> datetime:
        """The schedule's time, unless the run is known to have been late."""
        due = self.model.published(run)
        if self.context.coverage.missed_at(self.name, run.isoformat()):
            return clock.now()
        # A much later time is that of a mirror's copy, not of the publication.
        return min(max([due, *(moment for moment in modified if moment < due + DAY)]), max(due, clock.now()))
