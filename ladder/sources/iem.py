"""The Iowa Environmental Mesonet: how to ask it, and the NWS climate reports that are the truth."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, TypeVar

import polars as pl

from ladder.catalog import TEMPERATURES, Station
from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.store.truth import CLIMATE_REPORT
from ladder.support import clock

REPORT_DUE = 5 * HOUR  # after the climate day
OPEN_TO_LATE_REPORTS = 7 * DAY
ARCHIVE = "archive"  # a queue of its own, for the scripts that IEM throttles
ARCHIVE_COST = 4.6  # requests, which makes a little over five seconds

T = TypeVar("T")


def iem_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M}Z"


def ask_archive(context: Context, script: str, parse: Callable[[Reply], T], query: Mapping[str, Any]) -> T:
    return context.http.get("iem", f"cgi-bin/request/{script}", parse, params=query, cost=ARCHIVE_COST, queue=ARCHIVE)


def read_csv(reply: Reply, needed: Sequence[str]) -> pl.DataFrame:
    """IEM never quotes, so a quotation mark in a METAR is plain text."""
    rows = pl.read_csv(reply.content, infer_schema=False, comment_prefix="#", null_values="M", quote_char=None)
    for name in set(needed) - set(rows.columns):
        raise KeyError(name)
    return rows


def parse_reports(key: str, station: Station, reply: Reply) -> pl.DataFrame:
    """Nothing marks a partial report but its issue time, with which the product's name begins."""
    rows = []
    for report in reply.json()["results"]:
        day = date.fromisoformat(report["valid"])
        issued = datetime.strptime(report["product"][:12], "%Y%m%d%H%M").replace(tzinfo=UTC)
        if report["station"] == key and issued >= station.day_end(day):
            rows += [
                (key, day, quantity, round(station.from_fahrenheit(report[quantity])), CLIMATE_REPORT, issued)
                for quantity in TEMPERATURES
                if report[quantity] not in ("M", None)
            ]
    schema = {"station": TEXT, "date": DATE, "quantity": TEXT, "value": NUMBER, "source": TEXT, "available_at": TIME}
    return pl.DataFrame(rows, schema, orient="row")


def report_jobs(context: Context, first: date, last: date) -> Iterator[Job]:
    """A request brings a station's whole year, and so any corrections."""
    for key, station in context.catalog.stations.items():
        end = min(last + DAY, station.climate_day(context.now - REPORT_DUE))
        for year in range(first.year, end.year + 1) if station.climate_report else ():
            span = Span(key, clock.midnight(date(year, 1, 1)), clock.midnight(min(end, date(year + 1, 1, 1))))
            if span.start < span.end and context.coverage.lacks("cli", span):
                size = 1400 * (span.end - span.start).days
                yield Job("cli", "iem", size, partial(_fetch_reports, context, span), span.end.date())


def _fetch_reports(context: Context, span: Span) -> Fetched:
    parse = partial(parse_reports, span.item, context.catalog.stations[span.item])
    rows = context.http.get("iem", "json/cli.py", parse, params={"station": span.item, "year": span.start.year})
    arrived = max([context.now - OPEN_TO_LATE_REPORTS, *(clock.midnight(day + DAY) for day in rows["date"].top_k(1))])
    return Fetched({"observations": rows}, [span._replace(end=min(span.end, arrived))])
