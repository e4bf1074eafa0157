"""Open-Meteo, by choice only: its free tier is for non-commercial use."""

import os
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ladder.sources.http import NotPublished, Reply
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span
from ladder.sources.models import MODELS
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.support import clock

FEED = "open-meteo"
PREVIOUS_FEEDS = {f"{FEED}-day{days}": days for days in range(1, 8)}
MODEL_IDS = {model.name: model.open_meteo_id for model in MODELS.values() if model.open_meteo_id}
KEY_VARIABLE = "LADDER_OPEN_METEO_KEY"
INGEST_DELAY = timedelta(minutes=45)
LONGEST_DELAY = 8 * HOUR
FIRST_SINGLE_RUN = date(2026, 4, 2)
DAYS_AT_ONCE = 92
DAYS_PER_CALL = 140  # of one variable at one place: what the free tier counts as one request


def hourly_series(reply: Reply, variable: str) -> list[dict[datetime, float]]:
    """For each location. Several come as an array, and one does not."""
    body = reply.json()
    return [
        {
            clock.parse_time(time, "time"): value
            for time, value in zip(place["hourly"]["time"], place["hourly"][variable], strict=True)
            if value is not None
        }
        for place in (body if isinstance(body, list) else [body])
    ]


class OpenMeteo:
    def __init__(self, context: Context, model: str) -> None:
        self.context, self.model, self.stations = context, model, context.catalog.stations
        self._item = f"{model} {' '.join(sorted(self.stations))} with traces"

    def live_jobs(self, days: Sequence[date]) -> Iterator[Job]:
        """The reply names no run, so it is known from when it came."""
        span = Span(f"live {max(days)} {self._item}", self.context.now, self.context.now + HOUR)
        if self.context.coverage.lacks(FEED, span._replace(end=span.start + timedelta(seconds=1))):
            work = partial(self._fetch, FEED, FEED, days, _dates(days), span, None)
            yield Job(FEED, FEED, self._size(days), work, max(days))

    def single_run_jobs(self, day: date, read_at: datetime) -> Iterator[Job]:
        if self.model not in MODEL_IDS or day <= FIRST_SINGLE_RUN:
            return
        start = min(station.day_start(day) for station in self.stations.values())
        run = next(MODELS[self.model].runs_known(read_at - INGEST_DELAY, start))
        span = Span(f"{day} {self._item}", run, run + HOUR)
        if self.context.coverage.lacks(FEED, span):
            query = {"run": f"{run:%Y-%m-%dT%H:%M}", "forecast_days": (day - run.date()).days + 2}
            yield Job(FEED, f"{FEED}-single", self._size([day]), partial(self._single_run, day, query, span), day)

    def _single_run(self, day: date, query: dict[str, Any], span: Span) -> Fetched:
        try:
            return self._fetch(f"{FEED}-single", FEED, [day], query, span, span.start)
        except NotPublished:
            settled = span.start < self.context.now - DAY
            return Fetched(
                {}, [span] if settled else [], [f"the {span.start:%Y-%m-%d %H}Z run of {self.model} is not published"]
            )

    def previous_run_jobs(self, feed: str, first: date, last: date) -> Iterator[Job]:
        """Only days whose every hour is out already: until then the service fills in from older runs."""
        complete = (self.context.now - LONGEST_DELAY - 12 * HOUR).date() + (PREVIOUS_FEEDS[feed] - 1) * DAY
        whole = Span(self._item, clock.midnight(first), clock.midnight(min(last, complete) + DAY))
        for span in self.context.coverage.gaps(feed, whole, DAYS_AT_ONCE * DAY):
            days = [span.start.date() + n * DAY for n in range((span.end - span.start).days)]
            work = partial(self._fetch, f"{FEED}-previous", feed, days, _dates(days), span, None)
            yield Job(feed, f"{FEED}-previous", self._size(days), work, days[-1])

    def _size(self, days: Sequence[date]) -> float:
        return 600 * len(self.stations) * (len(days) + 2)

    def _fetch(
        self, service: str, feed: str, days: Sequence[date], query: dict[str, Any], span: Span, run: datetime | None
    ) -> Fetched:
        variable = "temperature_2m" + (f"_previous_day{PREVIOUS_FEEDS[feed]}" if feed in PREVIOUS_FEEDS else "")
        key = os.environ.get(KEY_VARIABLE)
        query = query | {
            "latitude": ",".join(str(station.latitude) for station in self.stations.values()),
            "longitude": ",".join(str(station.longitude) for station in self.stations.values()),
            "hourly": variable,
            "models": MODEL_IDS.get(self.model, self.model),
        }
        tables = self.context.http.get(
            service,
            "v1/forecast",
            lambda reply: self._tables(hourly_series(reply, variable), feed, days, run),
            params=query | ({"apikey": key} if key else {}),
            cost=0 if key else len(self.stations) * max(1, len(days) / DAYS_PER_CALL),
            host=lambda base: base.replace("://", "://customer-") if key and base.endswith(".open-meteo.com") else base,
        )
        labels = {"model": pl.lit(self.model), "feed": pl.lit(feed), "run_time": run}
        return Fetched({name: rows.with_columns(**labels) for name, rows in tables.items()}, [span])

    def _tables(
        self, places: list[dict[datetime, float]], feed: str, days: Sequence[date], run: datetime | None
    ) -> dict[str, pl.DataFrame]:
        rows, hours, now = [], [], clock.now()
        for (key, station), series in zip(self.stations.items(), places, strict=True):
            for day in days:
                first_hour = (station.day_start(day) + HOUR / 2).replace(minute=0)
                values = np.array([series.get(first_hour + n * HOUR, np.nan) for n in range(24)])
                if feed in PREVIOUS_FEEDS:
                    # Each hour comes from a run that began that many days before it, so the last hour decides.
                    known = station.day_end(day) - PREVIOUS_FEEDS[feed] * DAY + LONGEST_DELAY
                else:
                    known = MODELS[self.model].published(run) + INGEST_DELAY if run else now
                hours += [(key, first_hour + n * HOUR, station.from_celsius(values[n]), known) for n in range(24)]
                if np.isfinite(values).all():
                    for quantity, value in (("high", values.max()), ("low", values.min())):
                        rows.append((key, day, quantity, round(station.from_celsius(value), 2), known))
        schema = {"station": TEXT, "date": DATE, "quantity": TEXT, "value": NUMBER, "available_at": TIME}
        traces = pl.DataFrame(
            hours, {"station": TEXT, "time": TIME, "value": NUMBER, "available_at": TIME}, orient="row"
        )
        return {
            "forecasts": pl.DataFrame(rows, schema, orient="row"),
            "traces": traces.drop_nans("value").with_columns(pl.col("value").round(2)),
        }


def _dates(days: Sequence[date]) -> dict[str, Any]:
    """In GMT, with a day to spare on each side: a named zone would bring in daylight saving."""
    return {"start_date": str(min(days) - DAY), "end_date": str(max(days) + DAY)}
