"""The forecasters' own grid, from api.weather.gov. It has no archive, so a store has only what it fetched live."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from ladder.catalog import Station
from ladder.sources.http import NotPublished, Reply
from ladder.sources.jobs import DAY, HOUR, LATEST_DAY_END, Fetched, Job, Reader, Span, hours_kept, what_came
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.support import clock
from ladder.support.files import replacing

REPLY_BYTES = 130_000
ASKED_EVERY = timedelta(minutes=30)
REACHES_THE_API = timedelta(minutes=30)  # after its `updateTime`
SHORTEST_WINDOW = 11 * HOUR  # the first is cut short by the time of issue
POSSIBLE_CELSIUS = (-62, 60)
KNOTS_PER_KM_H = 1 / 1.852
# Each column's layer and unit.
LAYERS = {
    "value": ("temperature", "degC"),
    "dew_point": ("dewpoint", "degC"),
    "cloud": ("skyCover", "percent"),
    "wind_speed": ("windSpeed", "km_h-1"),
    "wind_direction": ("windDirection", "degree_(angle)"),
}
_DURATION = TypeAdapter(timedelta)


def _periods(grid: Any, layer: str, unit: str) -> Iterator[tuple[datetime, timedelta, float]]:
    if grid[layer]["values"] and grid[layer]["uom"] != f"wmoUnit:{unit}":
        raise ValueError(f"{layer} is in {grid[layer]['uom']}, not {unit}")
    for each in grid[layer]["values"]:
        start, length = each["validTime"].split("/")
        value = each["value"]
        if value is not None and (unit != "degC" or POSSIBLE_CELSIUS[0] < value < POSSIBLE_CELSIUS[1]):
            yield datetime.fromisoformat(start), min(_DURATION.validate_python(length), 10 * DAY), float(value)


def parse_grid(station: Station, reply: Reply) -> tuple[datetime, pl.DataFrame, pl.DataFrame]:
    """When it was issued, its daytime highs and overnight lows, and its hours."""
    grid = reply.json()["properties"]
    hours: dict[datetime, dict[str, Any]] = {}
    for column, (layer, unit) in LAYERS.items():
        for start, length, value in _periods(grid, layer, unit) if column == "value" or layer in grid else ():
            for time in (start + n * HOUR for n in range(length // HOUR)):
                hours.setdefault(time, {"time": time})[column] = (
                    station.from_celsius(value) if unit == "degC" else value
                )
    traces = pl.DataFrame(list(hours.values()), {"time": TIME} | dict.fromkeys(LAYERS, NUMBER)).drop_nulls("value")
    if traces.is_empty():
        raise ValueError("it has no temperatures")
    extremes = [
        (station.climate_day(start + length * 3 / 4), quantity, station.from_celsius(value))
        for quantity, layer in (("high", "maxTemperature"), ("low", "minTemperature"))
        for start, length, value in _periods(grid, layer, "degC")
        if SHORTEST_WINDOW <= length < DAY
    ]
    return (
        datetime.fromisoformat(grid["updateTime"]),
        pl.DataFrame(extremes, {"date": DATE, "quantity": TEXT, "value": NUMBER}, orient="row"),
        traces.with_columns(pl.col("dew_point").round(1), (pl.col("wind_speed") * KNOTS_PER_KM_H).round(1)),
    )


def _grid_path(reply: Reply) -> str:
    """Only the path is taken, so that a reply cannot send ladder to another host."""
    found = re.search(r"gridpoints/\w+/\d+,\d+$", reply.json()["properties"]["forecastGridData"])
    if not found:
        raise ValueError("it names no grid")
    return found[0]


class Nws(Reader):
    def period_jobs(self, first: date, last: date) -> Iterator[Job]:
        now, coverage = self.context.now, self.context.coverage
        hours = hours_kept(last, now)
        for key, station in (
            self.context.catalog.stations.items() if clock.midnight(last) + LATEST_DAY_END > now else ()
        ):
            look = Span(f"{key} {hours} hours", now, now + ASKED_EVERY)
            if station.climate_report and coverage.lacks(self.model.source, look._replace(end=now + HOUR / 3600)):
                yield Job(self.model.source, "nws", REPLY_BYTES, partial(self._fetch, key, look, hours), last)

    def probe(self) -> str:
        today = self.context.now.date()
        return what_came(next(self.period_jobs(today, today)))

    def _fetch(self, key: str, look: Span, hours: int) -> Fetched:
        coverage, source = self.context.coverage, self.model.source
        issued, extremes, traces = self._grid(self.context.catalog.stations[key])
        version = Span(f"issued {look.item}", issued, issued + HOUR / 3600)
        if not coverage.lacks(source, version):
            return Fetched(covered=[look])
        # It was not there at the last look.
        known = max([issued + REACHES_THE_API, *(start for start, _ in coverage.spans(source, look.item))])
        end = look.start + hours * HOUR
        tables = {
            "forecasts": extremes.filter(pl.col("date") < end.date()),
            "traces": traces.filter(pl.col("time") <= end),
        }
        return Fetched(
            {
                name: self.labelled(
                    rows.with_columns(station=pl.lit(key)), min(issued, clock.now()), min(known, clock.now())
                )
                for name, rows in tables.items()
            },
            [look, version],
        )

    def _grid(self, station: Station) -> tuple[datetime, pl.DataFrame, pl.DataFrame]:
        """A place's grid seldom changes, so its path is kept until it is gone."""
        http, parse = self.context.http, partial(parse_grid, station)
        place = f"{round(station.latitude, 4)},{round(station.longitude, 4)}"  # more digits would be redirected
        kept = self.context.cache / "nws" / place
        with suppress(OSError, ValueError, NotPublished):
            if re.fullmatch(r"gridpoints/\w+/\d+,\d+", path := kept.read_text()):
                return http.get("nws", path, parse)
        path = http.get("nws", f"points/{place}", _grid_path)
        with replacing(kept) as scratch:
            scratch.write_text(path)
        return http.get("nws", path, parse)
