"""A model that is fetched a run at a time: choosing the runs for a read, and falling back when one fails."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice, takewhile

import numpy as np
import polars as pl

from ladder.sources.grids import HRRR
from ladder.sources.http import NotPublished, SourceError
from ladder.sources.jobs import DAY, Context, Fetched, Job, Reader, Span, missed
from ladder.sources.models import WeatherModel
from ladder.support import clock

RUNS_TO_TRY = 3  # of those that are due
MICROSECOND = timedelta(microseconds=1)


class PublishedLater(NotPublished):
    """The run is there now, but was not by the read."""

    def __init__(self, published: datetime) -> None:
        super().__init__()
        self.published = published


class RunReader(Reader, ABC):
    service: str
    kept_for: timedelta | None = None

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.stations = {
            key: station
            for key, station in context.catalog.stations.items()
            if model.is_global or HRRR.holds(station.latitude, station.longitude)
        }
        self.places = np.array([(each.latitude, each.longitude) for each in self.stations.values()])
        self.places_key = f"{zlib.crc32(self.places.tobytes()):08x}"

    @abstractmethod
    def last_step(self, run: datetime) -> int: ...

    @abstractmethod
    def span(self, day: date, run: datetime) -> Span:
        """What a fetch covers. Its item names the stations, so that adding one brings its history too."""

    @abstractmethod
    def size(self, day: date, run: datetime) -> float: ...

    @abstractmethod
    def tables(self, day: date, run: datetime, read_at: datetime) -> dict[str, pl.DataFrame]:
        """A run's rows. There are always `traces`."""

    def run_jobs(self, day: date, read_at: datetime) -> Iterator[Job]:
        """For the newest run that covers the whole day, and, once the day has begun, the newest of all."""
        if not self.stations:
            return
        starts = [station.day_start(day) for station in self.stations.values()]
        end = max(starts) + DAY
        choices = (self._candidates(read_at, started_by, end) for started_by in (min(starts), end - MICROSECOND))
        for runs in dict.fromkeys(choices):
            if untried := self._untried(day, read_at, runs):
                work = partial(self._first_to_answer, day, read_at, untried)
                yield Job(self.model.source, self.service, self.size(day, untried[0]), work, day)

    def _candidates(self, read_at: datetime, started_by: datetime, end: datetime) -> tuple[datetime, ...]:
        """The runs that may be out and reach the day's end, back to the last of those that must be."""
        due = list(islice(self.model.runs_known(read_at, started_by), RUNS_TO_TRY))
        possible = takewhile(lambda run: due and run >= due[-1], self.model.runs_possible(read_at, started_by))
        return tuple(run for run in possible if run + timedelta(hours=self.last_step(run)) >= end)

    def _untried(self, day: date, read_at: datetime, runs: Sequence[datetime]) -> list[datetime]:
        coverage, untried = self.context.coverage, []
        for run in runs:
            missed_at = coverage.missed_at(self.model.source, run.isoformat())
            if missed_at and missed_at >= read_at:
                continue
            if not coverage.lacks(self.model.source, self.span(day, run)):
                break
            if self.kept_for is None or run >= self.context.now - self.kept_for:
                untried.append(run)
        return untried

    def _first_to_answer(self, day: date, read_at: datetime, runs: Sequence[datetime]) -> Fetched:
        result, parts = Fetched(), []
        for run in runs:
            try:
                parts.append(self.tables(day, run, read_at))
            except PublishedLater as late:
                result.covered.append(missed(run.isoformat(), late.published - MICROSECOND))
                continue
            except NotPublished:
                result.covered.append(missed(run.isoformat(), clock.now()))
                if self.is_missed(run):
                    result.problems.append(f"the {run:%Y-%m-%d %H}Z run is not published")
                continue
            except SourceError as error:
                result.problems.append(str(error))
                continue
            result.covered.append(self.span(day, run))
            if (parts[-1]["traces"]["available_at"] <= read_at).all() or read_at >= self.context.now:
                break
        tables = {name: pl.concat(part[name] for part in parts) for name in next(iter(parts), ())}
        return Fetched(tables, result.covered, result.problems[:1])

    def is_missed(self, run: datetime) -> bool:
        """Whether a run's absence is a fault."""
        return run == next(self.model.runs_known(self.context.now, run), None)
