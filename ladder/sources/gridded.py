"""A model that comes as GRIB: which fields a day needs, and their traces, highs and lows."""

from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from functools import partial
from itertools import groupby

import polars as pl

from ladder.sources.day_cover import Cover, cover
from ladder.sources.grib import Field, Sampler
from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, HOUR, Context, Span, load_library
from ladder.sources.models import LATEST_START_FOR_HIGH, PARTIAL, WeatherModel
from ladder.sources.runs import RunReader
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.support import clock
from ladder.support.arrays import Floats

_EXTREMES = {"station": TEXT, "date": DATE, "quantity": TEXT, "value": NUMBER, "note": TEXT}
_HOURS = {"station": TEXT, "time": TIME, "value": NUMBER}
PROBED_STEP = 24

Sample = tuple[Floats, datetime | None]  # °C at each station, and when the file was last modified


def _holds_the_high(day_start: float) -> bool:
    """The day starts so many hours after the run."""
    return -day_start * HOUR <= LATEST_START_FOR_HIGH


class GriddedModel(RunReader):
    message_bytes: float

    def __init__(self, context: Context, model: WeatherModel) -> None:
        super().__init__(context, model)
        self.name, self.sampler = model.name, Sampler(self.places)

    @abstractmethod
    def steps(self, run: datetime) -> Sequence[int]: ...

    @abstractmethod
    def windows(self, run: datetime) -> Sequence[tuple[int, int]]: ...

    @abstractmethod
    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        """Fields that end at the same step."""

    def sample(self, run: datetime, field: Field, reply: Reply) -> Sample:
        return self.sampler.celsius(reply.content, run, field), reply.modified

    def last_step(self, run: datetime) -> int:
        return self.steps(run)[-1]

    def span(self, day: date, run: datetime) -> Span:
        return Span(f"{day} {self.places_key} with traces", run, run + HOUR)

    def size(self, day: date, run: datetime) -> float:
        return len(self._fields(self._covers(day, run))) * self.message_bytes

    def probe(self) -> str:
        load_library("eccodes")
        run = next(self.model.runs_known(self.context.now))
        ((celsius, _),) = self.download(run, [Field("instant", PROBED_STEP, PROBED_STEP)])
        return f"{celsius[0]:.1f} °C at {next(iter(self.stations))}, from the {run:%H}Z run"

    def _covers(self, day: date, run: datetime) -> dict[str, Cover]:
        steps, windows = self.steps(run), self.windows(run)
        starts = {key: (station.day_start(day) - run) / HOUR for key, station in self.stations.items()}
        by_start = {
            start: cover(max(start, 0), start + 24, steps, windows if _holds_the_high(start) else [], run.hour)
            for start in set(starts.values())
            if 0 < start + 24 <= steps[-1]
        }
        return {key: by_start[start] for key, start in starts.items() if start in by_start}

    @staticmethod
    def _fields(covers: dict[str, Cover]) -> list[Field]:
        return sorted(
            {field for each in covers.values() for field in each.fields}, key=lambda field: (field.end, field)
        )

    def tables(self, day: date, run: datetime, read_at: datetime) -> dict[str, pl.DataFrame]:
        load_library("eccodes")
        covers = self._covers(day, run)
        fields = self._fields(covers)
        by_step = [list(group) for _, group in groupby(fields, key=lambda field: field.end)]
        with ThreadPoolExecutor(self.context.http.services[self.service].parallel) as pool:
            samples = [each for group in pool.map(partial(self.download, run), by_step) for each in group]
        extremes: list[tuple[str, date, str, float, str | None]] = []
        hours = []
        for place, (key, station) in enumerate(self.stations.items()):
            if key not in covers:
                continue
            own = {
                field: station.from_celsius(values[place]) for field, (values, _) in zip(fields, samples, strict=True)
            }
            hours += [(key, run + step * HOUR, own[Field("instant", step, step)]) for step in covers[key].trace]
            start, (high, low) = (station.day_start(day) - run) / HOUR, covers[key].extremes(own)
            if start >= 0:
                extremes += [(key, day, "high", high, None), (key, day, "low", low, None)]
            elif _holds_the_high(start):
                extremes.append((key, day, "high", high, PARTIAL))
        tables = {
            "forecasts": pl.DataFrame(extremes, _EXTREMES, orient="row"),
            "traces": pl.DataFrame(hours, _HOURS, orient="row"),
        }
        available_at = self._available_at(run, [modified for _, modified in samples if modified])
        return {name: self.labelled(rows, run, available_at) for name, rows in tables.items()}

    def _available_at(self, run: datetime, modified: list[datetime]) -> datetime:
        """The schedule's time, unless the run is known to have been late."""
        due = self.model.published(run)
        if self.context.coverage.missed_at(self.name, run.isoformat()):
            return clock.now()
        # A much later time is that of a mirror's copy, not of the publication.
        return min(max([due, *(moment for moment in modified if moment < due + DAY)]), max(due, clock.now()))
