"""Forecasts that came just too late for a read, and the read that would have had them."""

import math
from datetime import date, timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.store.tables import FORECASTS, TIME
from ladder.store.view import View
from ladder.support.clock import midnight
from ladder.tasks.weather.reads import LATEST_LEAD, read_name
from ladder.tasks.weather.traces import trace_days

JUST_AFTER = timedelta(hours=3)
ROUNDED_TO = timedelta(minutes=15)
LEAST_SHARE = 0.25  # of some model's forecasts


def near_misses(
    view: View, catalog: Catalog, series: pl.DataFrame, lead: timedelta, first: date | None, last: date | None
) -> str | None:
    forecast = ["station", "model", "feed", "date"]
    sources = [
        view.scan(FORECASTS, first, last).filter(pl.col("quantity").is_in(series["quantity"].unique().implode()))
    ]
    if series["has_trace"].any():
        sources.append(trace_days(view, catalog, first, last or view.as_of.date()).drop_nulls("high"))
    waited = pl.col("waited")
    just_missed = waited.is_between(lead, min(lead + JUST_AFTER, LATEST_LEAD), "right")
    models = (
        pl.concat(each.select(*forecast, waited=pl.col("available_at") - pl.col("date").cast(TIME)) for each in sources)
        .filter(pl.col(name).is_in(series[name].unique().implode()) for name in ("station", "model", "feed"))
        .group_by(forecast)
        .agg(waited.min())
        .group_by("model")
        .agg(share=just_missed.mean(), latest=waited.filter(just_missed).max())
        .filter(pl.col("share") >= LEAST_SHARE)
        .collect()
    )
    if models.is_empty():
        return None
    latest, names = max(models["latest"]), ", ".join(models["model"].sort())
    better = -(-latest // ROUNDED_TO) * ROUNDED_TO
    option = f"--read {read_name(better)}"
    if first is not None and first == last:
        option += f", or for predict --as-of {midnight(first) + better:%Y-%m-%dT%H:%MZ},"
    minutes = math.ceil((latest - lead) / timedelta(minutes=1))
    return f"Forecasts of {names} came up to {minutes} min after the read {read_name(lead)}: {option} would have them."
