"""The weather task: which stations, dates and entries there are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from ladder.calibration.blend.fit import TUNED_UNTIL
from ladder.catalog import TEMPERATURES, Catalog
from ladder.entries.entry import Entry, model_entry
from ladder.entries.isotonic import isotonic_entry
from ladder.entries.panel import Panel
from ladder.market.rungs import AT_HALF_UNITS, open_dates
from ladder.sources.models import MODELS
from ladder.store.tables import FORECASTS, OBSERVATIONS, READINGS, TRACES
from ladder.store.view import View, whole_store
from ladder.support.clock import midnight, stamp
from ladder.support.errors import InputError, unknown
from ladder.tasks.task import Downloads, Selection, Target, Task
from ladder.tasks.weather import entries, pool_prior
from ladder.tasks.weather.blend import blend
from ladder.tasks.weather.display import WeatherDisplay
from ladder.tasks.weather.near_misses import near_misses
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import (
    DAY,
    EARLIEST_LEAD,
    LATEST_LEAD,
    STANDARD_LEAD,
    STANDARD_READ,
    parse_read,
    read_name,
)
from ladder.tasks.weather.ridge import ridge
from ladder.trading.pool import pool_entries

if TYPE_CHECKING:
    from ladder.sources.jobs import Context

# These may be chosen even while the store lacks them, as after a failed download.
DOWNLOADABLE = {
    "model": {model.name for model in MODELS.values()},
    "feed": {*(model.feed for model in MODELS.values()), "open-meteo"},
}


class WeatherTask(Task):
    name = "weather"
    standard_read = STANDARD_READ
    quantities: Sequence[str] = TEMPERATURES
    leader = "blend"
    tables = (FORECASTS, TRACES, OBSERVATIONS, READINGS)
    outcome_sources = ("cli", "kalshi")
    has_models = True
    strike_edges = AT_HALF_UNITS
    outcome_settles_ladders = True

    def __init__(self, catalog: Catalog, selection: Selection, offline: bool) -> None:
        super().__init__(catalog, selection, offline)
        self._stored: pl.DataFrame | None = None
        self.display = WeatherDisplay(catalog)

    def all_subjects(self) -> Sequence[str]:
        return list(self.catalog.stations)

    def _stored_series(self, view: View) -> pl.DataFrame:
        if self._stored is None:
            published, traced = (whole_store(view.store).series(table) for table in (FORECASTS, TRACES))
            traced = traced.join(pl.DataFrame({"quantity": TEMPERATURES}), how="cross")
            both = [published.with_columns(has_trace=False), traced.with_columns(has_trace=True)]
            self._stored = pl.concat(both, how="diagonal").unique(
                list(FORECASTS.series), keep="last", maintain_order=True
            )
        return self._stored

    def _series(self, view: View) -> pl.DataFrame:
        """The selected forecast series. Their names come from the whole store; their rows never do."""
        series = self._stored_series(view).filter(pl.col("station").is_in(list(self.catalog.stations)))
        for column, chosen in (("feed", self.selection.feeds), ("model", self.selection.models)):
            if strays := set(chosen) - set(series[column]) - DOWNLOADABLE[column]:
                raise unknown(f"{column} in this store", min(strays), series[column].unique().sort())
            series = series.filter(pl.col(column).is_in(chosen)) if chosen else series
        return series

    def _panels(
        self, view: View, lead: timedelta, last: date, learning_ends: datetime | None
    ) -> Iterator[WeatherPanel]:
        series = self._series(view)
        for quantity in self.quantities:
            yield WeatherPanel(
                view, self.catalog, quantity, lead, last, series.filter(quantity=quantity), self.subjects, learning_ends
            )

    def in_order(self, reads: Sequence[str]) -> list[str]:
        return [read_name(lead) for lead in sorted(set(map(parse_read, reads)))]

    def read_that_would_work(self, view: View, read: str, first: date | None, last: date | None) -> str | None:
        series = self._series(view).filter(
            pl.col("station").is_in(self.subjects), pl.col("quantity").is_in(self.quantities)
        )
        return near_misses(view, self.catalog, series, parse_read(read), first, last)

    def panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        return self._panels(view, parse_read(read), last, learning_ends)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        return self._panels(view, target.lead, target.date, None)

    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        moment = as_of or now
        listed = open_dates(view, self.catalog, moment) if when == "open" else {}
        groups = defaultdict(list)
        for subject in self.subjects:
            station = self.catalog.stations[subject]
            today = station.climate_day(moment)
            named = {"today": [today], "tomorrow": [today + DAY], "open": listed.get(subject, [])}
            for day in named[when] if isinstance(when, str) else [when]:
                ended = as_of is None and when != "open" and now >= station.day_end(day)
                read_at = midnight(day) + STANDARD_LEAD if ended else moment
                if not EARLIEST_LEAD <= read_at - midnight(day) <= LATEST_LEAD:
                    raise InputError(
                        f"{day} cannot be forecast at {stamp(read_at)}. A read lies from 8 days before the date "
                        "to the end of its climate day: change --date or --as-of."
                    )
                groups[day, read_at, as_of is None and not ended].append(subject)
        return [
            Target(day, subjects, read_at - midnight(day), read_at, live)
            for (day, read_at, live), subjects in sorted(groups.items())
        ]

    def entries(self, view: View) -> list[Entry]:
        models = self._series(view).filter(pl.col("quantity").is_in(self.quantities))["model"].unique().sort()
        blended = model_entry("blend", blend, tuned_until=TUNED_UNTIL)
        return [
            *pool_entries(blended, pool_prior.prior_of, pool_prior.FITTED_UNTIL),
            blended,
            isotonic_entry(blended),
            model_entry("ridge", partial(ridge, self.selection.models)),
            *(model_entry(f"emos-{model}", partial(entries.emos_model, model)) for model in models),
            *(model_entry(f"raw-{model}", partial(entries.raw_model, model)) for model in models),
            model_entry("copy", entries.copy),
            model_entry("climatology", entries.climatology),
        ]

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.weather.downloads import WeatherDownloads

        return WeatherDownloads(context, self.selection)
