"""Readings: the last hours from aviationweather.gov, which has them about ten minutes sooner, and the rest from IEM."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial

import polars as pl

from ladder.catalog import Station
from ladder.sources.http import Reply, SourceError
from ladder.sources.iem import ARCHIVE, ask_archive, iem_time, read_csv
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span, Stage, in_groups
from ladder.store.append import READING_DELAY
from ladder.store.tables import NUMBER, READINGS, TIME
from ladder.support import clock

log = logging.getLogger(__name__)

SOURCE = "metar"
IEM_IS_WHOLE_AFTER = 2 * HOUR
IEM_EVERY_HOURS = 3
DAYS_AT_ONCE = 62
LIVE_HOURS = 6  # back to where IEM's part ends, at the most
STATIONS_AT_ONCE, MOST_LIVE_ROWS = 12, 400
BYTES_PER_STATION_DAY, LIVE_BYTES_PER_STATION = 3_600, 4_000

_TENTHS = re.compile(r"\bRMK\b.* T([01])(\d{3})(?:[01]\d{3})?\b")
_WHOLE_DEGREES = re.compile(r" (M?)(\d\d)/(?:M?\d\d|//)?(?: |$)")


def reading_jobs(context: Context, first: date, last: date) -> Iterator[Job]:
    stations, end = context.catalog.stations, clock.midnight(last + 2 * DAY)
    whole = context.now - IEM_IS_WHOLE_AFTER
    whole = whole.replace(hour=whole.hour - whole.hour % IEM_EVERY_HOURS, minute=0, second=0, microsecond=0)
    past = Span(" ".join(sorted(stations)), clock.midnight(first), min(end, whole))
    for span in context.coverage.gaps(SOURCE, past, DAYS_AT_ONCE * DAY):
        size = BYTES_PER_STATION_DAY * len(stations) * ((span.end - span.start) / DAY)
        yield Job(SOURCE, "iem", size, partial(_past, context, span), span.end.date() + DAY, queue=ARCHIVE)
    if end > whole:
        size = LIVE_BYTES_PER_STATION * len(stations)
        yield Job(SOURCE, "aviationweather", size, partial(_live, context, whole), last, Stage.READINGS)


def _past(context: Context, span: Span) -> Fetched:
    return Fetched({"readings": _from_iem(context, span.start, span.end)}, [span])


def _live(context: Context, since: datetime) -> Fetched:
    try:
        groups = in_groups(list(context.catalog.stations), STATIONS_AT_ONCE)
        rows = pl.concat(_from_aviationweather(context, stations) for stations in groups)
        if rows.is_empty():
            raise SourceError("it has no reports")
    except SourceError as error:
        log.warning("Readings come from IEM, about ten minutes late, since aviationweather.gov failed: %s.", error)
        rows = _from_iem(context, since, context.now + HOUR)
    # A report that has come sooner than usual is known from now.
    now = pl.lit(clock.now(), TIME)
    rows = rows.filter(pl.col("time").is_between(since, now))
    return Fetched(
        {"readings": rows.with_columns(available_at=pl.when(pl.col("time") + READING_DELAY > now).then(now))}
    )


def probe_live(context: Context) -> str:
    rows = _from_aviationweather(context, list(context.catalog.stations))
    if rows.is_empty():
        raise SourceError("the reply has no reports")
    return f"{rows.height} readings, the newest of {clock.stamp(max(rows['time']))}"


def _from_aviationweather(context: Context, stations: Sequence[str]) -> pl.DataFrame:
    query = {"ids": ",".join(stations), "format": "json", "hours": LIVE_HOURS}
    return context.http.get(
        "aviationweather", "api/data/metar", partial(parse_live, context.catalog.stations), params=query
    )


def parse_live(stations: Mapping[str, Station], reply: Reply) -> pl.DataFrame:
    """`reportTime` is rounded to the hour, so it is not used."""
    reports = reply.json() if reply.content else []
    if len(reports) >= MOST_LIVE_ROWS:
        raise ValueError(f"it is cut off at {MOST_LIVE_ROWS} reports")
    rows = []
    for report in reports:
        key, raw, time = report["icaoId"], report["rawOb"], datetime.fromtimestamp(report["obsTime"], UTC)
        if key in stations and (value := _temperature(raw, stations[key])) is not None:
            rows.append({"station": key, "time": time, "value": value, "raw": raw})
    # The newest come first, and so does a correction.
    return pl.DataFrame(rows, READINGS.schema).unique(["station", "time"], keep="first", maintain_order=True)


def _temperature(raw: str, station: Station) -> float | None:
    if tenths := _TENTHS.search(raw):
        celsius = int(tenths[2]) / (-10 if tenths[1] == "1" else 10)
        # The station measured whole °F, and wrote them as tenths of °C.
        return round(station.from_celsius(celsius)) if station.unit == "F" else celsius
    if whole := _WHOLE_DEGREES.search(raw):
        return round(station.from_celsius(-int(whole[2]) if whole[1] else int(whole[2])), 2)
    return None


def _asos_name(station: str) -> str:
    return station[1:] if len(station) == 4 and station.startswith("K") else station


def _from_iem(context: Context, start: datetime, end: datetime) -> pl.DataFrame:
    query = {
        "station": [_asos_name(key) for key in context.catalog.stations],
        "data": ["tmpf", "metar"],
        "sts": iem_time(start),
        "ets": iem_time(end),
        "tz": "UTC",
        "format": "onlycomma",
        "report_type": [3, 4],  # routine and special: the five-minute feed is in whole °C
    }
    return ask_archive(context, "asos.py", partial(parse_readings, context.catalog.stations), query)


def parse_readings(stations: Mapping[str, Station], reply: Reply) -> pl.DataFrame:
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
