"""Long station histories from ACIS. They are revised after the fact, so the climate report outranks them."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import polars as pl

from ladder.catalog import TEMPERATURES
from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, Context, Fetched, Job, Span
from ladder.store.append import with_day_end
from ladder.store.tables import DATE, NUMBER, TEXT
from ladder.support import clock


def parse_history(reply: Reply) -> pl.DataFrame:
    rows = [
        (date.fromisoformat(day), quantity, float(value))
        for day, *values in reply.json()["data"]
        for quantity, value in zip(TEMPERATURES, values, strict=True)
        if value != "M"
    ]
    return pl.DataFrame(rows, {"date": DATE, "quantity": TEXT, "value": NUMBER}, orient="row")


def history_jobs(context: Context, first: date, last: date) -> Iterator[Job]:
    for key in (key for key, station in context.catalog.stations.items() if station.climate_report):
        whole = Span(key, clock.midnight(first), clock.midnight(last + DAY))
        for span in context.coverage.gaps("acis", whole, 40 * 366 * DAY):
            yield Job("acis", "acis", 25 * (span.end - span.start).days, partial(_fetch, context, span), last)


def _fetch(context: Context, span: Span) -> Fetched:
    body = {
        "sid": span.item,
        "sdate": str(span.start.date()),
        "edate": str(span.end.date() - DAY),
        "elems": "maxt,mint",
    }
    rows = context.http.get("acis", "StnData", parse_history, body=body).with_columns(
        station=pl.lit(span.item),
        source=pl.lit("acis"),
        value=context.catalog.stations[span.item].from_fahrenheit(pl.col("value")).round(),
    )
    return Fetched({"observations": with_day_end(rows, context.catalog)}, [span])
