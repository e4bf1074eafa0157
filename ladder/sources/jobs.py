"""A download as a unit of work, and the record of those done, which keeps anything from being asked for twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import polars as pl

from ladder.catalog import Catalog
from ladder.sources.http import Http, SourceError
from ladder.sources.models import WeatherModel
from ladder.store.tables import FETCHES
from ladder.store.view import View
from ladder.support.clock import midnight

DAY = timedelta(days=1)
HOUR = timedelta(hours=1)
MB = 1_000_000
USUAL_HOURS, MOST_HOURS = 72, 240
LATEST_DAY_END = 36 * HOUR  # from the date's midnight UTC


class Stage(IntEnum):
    """What goes stale fastest is fetched last, just before the read is fixed."""

    MODELS = 0
    FALLBACKS = 1
    READINGS = 2
    QUOTES = 3
    PRICES = 4


class Span(NamedTuple):
    item: str
    start: datetime
    end: datetime  # not included


@dataclass
class Fetched:
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    covered: list[Span] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    source: str
    service: str
    size: float  # expected bytes
    work: Callable[[], Fetched]
    day: date  # the newest date that it bears on
    stage: Stage = Stage.MODELS
    queue: str = ""  # within its service
    stands_in_for: str = ""  # a source. The job is run only if that has failed


class Coverage:
    def __init__(self, view: View) -> None:
        self._spans: dict[tuple[str, str], list[tuple[datetime, datetime]]] = defaultdict(list)
        for source, item, start, end in view.versions(FETCHES).select("source", "item", "since", "until").iter_rows():
            self._spans[source, item].append((start, end))

    def spans(self, source: str, item: str) -> list[tuple[datetime, datetime]]:
        return self._spans.get((source, item), [])

    def gaps(self, source: str, span: Span, longest: timedelta) -> Iterator[Span]:
        """The parts of a span that have not been fetched, newest first, none longer than `longest`."""
        holes, start = [], span.start
        for since, until in [*self.spans(source, span.item), (span.end, span.end)]:
            if start < min(since, span.end):
                holes.append((start, min(since, span.end)))
            start = max(start, until)
        for start, end in reversed(holes):
            while start < end:
                yield Span(span.item, max(start, end - longest), end)
                end -= longest

    def lacks(self, source: str, span: Span) -> bool:
        return any(self.gaps(source, span, span.end - span.start))

    def missed_at(self, source: str, item: str) -> datetime | None:
        """When something was last found not to be published."""
        return max((start for start, _ in self.spans(source, f"missing {item}")), default=None)


def hours_kept(day: date, run: datetime) -> int:
    """How much of a long trace is stored, for a forecast of one day."""
    is_near = midnight(day) + LATEST_DAY_END <= run + USUAL_HOURS * HOUR
    return USUAL_HOURS if is_near else MOST_HOURS


def load_library(name: str) -> ModuleType:
    """One that only some sources need. If it is broken, only they drop out."""
    try:
        return import_module(name)
    except (ImportError, OSError, RuntimeError) as error:
        raise SourceError(f"{name} cannot be loaded: {str(error).strip()[:200]}") from error


def in_groups(stations: Sequence[str], size: int) -> list[Sequence[str]]:
    return [stations[start : start + size] for start in range(0, len(stations), size)]


def missed(item: str, moment: datetime) -> Span:
    return Span(f"missing {item}", moment, moment)


@dataclass(frozen=True)
class Context:
    http: Http
    view: View
    coverage: Coverage
    catalog: Catalog
    cache: Path
    now: datetime


class Reader:
    """Downloads one weather model: a run at a time, or many days at once."""

    def __init__(self, context: Context, model: WeatherModel) -> None:
        self.context, self.model = context, model

    def labelled(self, rows: pl.DataFrame, run: datetime, available_at: datetime) -> pl.DataFrame:
        return rows.with_columns(
            pl.col("value").round(2),
            model=pl.lit(self.model.name),
            feed=pl.lit(self.model.feed),
            run_time=run,
            available_at=available_at,
        )

    def run_jobs(self, day: date, read_at: datetime) -> Iterator[Job]:
        """For what one read should know of one day."""
        return iter(())

    def period_jobs(self, first: date, last: date) -> Iterator[Job]:
        """For every run that bears on some days."""
        return iter(())

    def probe(self) -> str:
        """One small request, through the real parser. Says what came, or raises `SourceError`."""
        now = self.context.now
        return what_came(next(self.run_jobs(now.date() + DAY, now)))


def what_came(job: Job) -> str:
    fetched = job.work()
    counts = [f"{rows.height:,} {name}" for name, rows in fetched.tables.items() if rows.height]
    if fetched.problems or not counts:
        raise SourceError(next(iter(fetched.problems), "the reply has no rows"))
    return ", ".join(counts)
