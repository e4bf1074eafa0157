"""A download as a unit of work, and the record of those done, which keeps anything from being asked for twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from ladder.catalog import Catalog
from ladder.sources.models import WeatherModel
from ladder.store.tables import FETCHES
from ladder.store.view import View

if TYPE_CHECKING:
    from ladder.sources.http import Http

DAY = timedelta(days=1)
HOUR = timedelta(hours=1)
MB = 1_000_000


class Stage(IntEnum):
    """What goes stale fastest is fetched last, just before the read is fixed."""

    MODELS = 0
    READINGS = 1
    QUOTES = 2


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


def missed(item: str, moment: datetime) -> Span:
    return Span(f"missing {item}", moment, moment)


@dataclass(frozen=True)
class Context:
    http: "Http"
    view: View
    coverage: Coverage
    catalog: Catalog
    cache: Path
    now: datetime


class Reader:
    """Downloads one weather model: a run at a time, or many days at once."""

    def __init__(self, context: Context, model: WeatherModel) -> None:
        self.context, self.model = context, model

    def run_jobs(self, day: date, read_at: datetime) -> Iterator[Job]:
        """For what one read should know of one day."""
        return iter(())

    def period_jobs(self, first: date, last: date) -> Iterator[Job]:
        """For every run that bears on some days."""
        return iter(())
