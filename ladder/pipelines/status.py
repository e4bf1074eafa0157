"""`ladder status`: what the store holds, and what needs attention."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl

from ladder.catalog import Catalog
from ladder.market.rungs import misnamed_station, series_table
from ladder.pipelines.record import track_record
from ladder.sources.models import MODELS
from ladder.store.database import Store
from ladder.store.tables import BARS, FETCHES, FORECASTS, OBSERVATIONS, QUESTIONS, READINGS, RESULTS, RUNGS, TRACES
from ladder.store.view import View
from ladder.support import clock
from ladder.support.errors import LadderError, some_of

RECENT_DAYS = 30
OVERDUE = timedelta(hours=48)
# How old a source's newest row may be. Markets close for long weekends.
STALE = {BARS.name: timedelta(days=4), RUNGS.name: timedelta(days=4)}
USUALLY_STALE = timedelta(hours=42)
UNUSED_AFTER = timedelta(hours=36)  # not asked for, while other sources were
_FORECAST_SOURCE = (
    pl.when(pl.col("feed").str.starts_with("open-meteo"))
    .then("feed")
    .otherwise(
        pl.concat_str("model", "feed", separator="/").replace_strict(
            {f"{model.name}/{model.feed}": source for source, model in MODELS.items()}, default=None
        )
    )
)
# Each table, the name of a row of the status, and the source that the record of fetches knows it by.
_GROUPS = (
    (FORECASTS, pl.concat_str("model", "feed", separator="/"), _FORECAST_SOURCE),
    (TRACES, pl.format("traces/{}/{}", "model", "feed"), _FORECAST_SOURCE),
    (OBSERVATIONS, pl.format("truth/{}", "source"), pl.col("source").replace("acis", None)),
    (READINGS, pl.lit("readings"), pl.lit("metar")),
    (BARS, pl.format("bars/{}", "symbol"), pl.lit("yahoo")),
    (QUESTIONS, pl.format("questions/{}", "source"), pl.lit(None, pl.String)),
    (RUNGS, pl.lit("ladders"), pl.lit("kalshi")),
)  # fmt: skip


@dataclass(frozen=True)
class Status:
    home: Path
    now: datetime
    sources: pl.DataFrame
    record: pl.DataFrame
    problems: list[str]
    simulated: bool


def check_store(store: Store, catalog: Catalog) -> Status:
    now = clock.now()
    view = View(store, now)
    sources = _sources(view)
    if sources.is_empty():
        raise LadderError(f"The store in {store.home} is empty. Run `ladder predict` or `ladder import`.")
    stale = sources.filter(state="stale").select("source", "newest")
    problems = [f"{name} has had nothing new since {clock.stamp(newest)}" for name, newest in stale.iter_rows()]
    record, slips = track_record(view, catalog)
    return Status(store.home, now, sources, record, problems + _ladder_problems(view, catalog) + slips, view.simulated)


def _sources(view: View) -> pl.DataFrame:
    """Only what ladder still downloads can go stale: nobody has promised to keep an import up to date."""
    downloaded, unused, rows = set(view.series(FETCHES)["source"]), _unused(view, "source"), []
    for table, name, fetched_as in _GROUPS:
        extents = view.extents(table).with_columns(name=name, fetched_as=fetched_as)
        for (source, origin), group in extents.group_by("name", "fetched_as", maintain_order=True):
            first, last = group.select(pl.min("first"), pl.max("last")).row(0)
            since = max(first, last - timedelta(days=RECENT_DAYS - 1))
            recent = view.versions(table, group, since)
            days, newest = recent[table.axis].cast(pl.Date).n_unique(), max(recent["available_at"].top_k(1))
            is_stale = view.as_of - newest > STALE.get(table.name, USUALLY_STALE)
            if origin not in downloaded:
                state = "history"
            elif origin in unused:
                state = "not in use"
            else:
                state = "stale" if is_stale else "fresh"
            rows.append(
                {"source": source, "series": group.height, "first": _day(first), "last": _day(last), "newest": newest}
                | {"gaps": None if table in (BARS, QUESTIONS) else (_day(last) - _day(since)).days + 1 - days}
                | {"state": state}
            )
    return pl.DataFrame(rows, infer_schema_length=None)


def _unused(view: View, column: str) -> set[str]:
    """The sources, or the items, that later fetches have not asked for."""
    asked = view.versions(FETCHES).group_by(column).agg(pl.max("available_at"))
    return set(asked.filter(pl.col("available_at") < pl.max("available_at") - UNUSED_AFTER)[column])


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _ladder_problems(view: View, catalog: Catalog) -> list[str]:
    since = view.as_of.date() - timedelta(days=RECENT_DAYS)
    rungs = view.current(RUNGS, first=since).join(series_table(catalog), on="series")
    rungs = rungs.filter(~pl.col("current_series").is_in(list(_unused(view, "item"))))
    unsettled = rungs.join(view.current(RESULTS, first=since), on="ticker", how="anti")
    overdue = unsettled.filter(pl.col("close_time") < view.as_of - OVERDUE)["event_ticker"].unique().sort()
    problems = []
    if len(overdue):
        problems.append(f"settlement is overdue for {some_of(overdue.to_list())}")
    newest = rungs.sort("date").unique("current_series", keep="last", maintain_order=True)
    for series, station, named in (
        newest.filter(misnamed_station(catalog)).select("series", "subject", "settles_on").rows()
    ):
        problems.append(
            f"the rules of {series} no longer name {station} (the station in them is {named}): check markets.yaml"
        )
    return problems
