"""Truth and readings through the Iowa Environmental Mesonet: NWS climate reports, and METARs."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from functools import partial

import polars as pl

from ladder.catalog import TEMPERATURES, Station
from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span, Stage
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.store.truth import CLIMATE_REPORT
from ladder.support import clock

REPORT_DUE = 5 * HOUR  # after the climate day
OPEN_TO_LATE_REPORTS = 7 * DAY


def iem_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M}Z"


def read_csv(reply: Reply, needed: Sequence[str]) -> pl.DataFrame:
    rows = pl.read_csv(reply.content, infer_schema=False, comment_prefix="#", null_values="M")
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


def _asos_name(station: str) -> str:
    return station[1:] if len(station) == 4 and station.startswith("K") else station


def parse_readings(stations: dict[str, Station], reply: Reply) -> pl.DataFrame:
    rows = read_csv(reply, ("station", "valid", "tmpf", "metar")).select(
        station=pl.col("station").replace_strict({_asos_name(key): key for key in stations}, default=None),
        time=pl.col("valid").str.to_datetime("%Y-%m-%d %H:%M", time_zone="UTC").cast(TIME),
        value=pl.col("tmpf").cast(NUMBER),
        raw="metar",
    )
    return (
        pl.concat(
            rows.filter(station=key).with_columns(value=station.from_fahrenheit(pl.col("value")).round(2))
            for key, station in stations.items()
        )
        .drop_nulls("value")
        .unique(["station", "time"], keep="last", maintain_order=True)
    )


def reading_jobs(context: Context, first: date, last: date) -> Iterator[Job]:
    stations = context.catalog.stations
    whole = Span(" ".join(sorted(stations)), clock.midnight(first), min(clock.midnight(last + 2 * DAY), context.now))
    for span in context.coverage.gaps("metar", whole, 31 * DAY):
        size = 3600 * len(stations) * ((span.end - span.start) / DAY)
        yield Job("metar", "iem", size, partial(_fetch_readings, context, span), span.end.date() + DAY, Stage.READINGS)


def _fetch_readings(context: Context, span: Span) -> Fetched:
    query = {
        "station": [_asos_name(key) for key in context.catalog.stations],
        "data": ["tmpf", "metar"],
        "sts": iem_time(span.start),
        "ets": iem_time(span.end + HOUR),
        "tz": "UTC",
        "format": "onlycomma",
        "report_type": [3, 4],  # routine and special: the five-minute feed is in whole °C
    }
    parse = partial(parse_readings, context.catalog.stations)
    rows = context.http.get("iem", "cgi-bin/request/asos.py", parse, params=query)
    return Fetched({"readings": rows}, [span._replace(end=min(span.end, context.now - 2 * HOUR))])
