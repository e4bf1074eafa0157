"""The weather task: which stations, dates and entries there are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import polars as pl

from ladder.catalog import TEMPERATURES
from ladder.clock import midnight, stamp
from ladder.entries.isotonic import isotonic
from ladder.entries.panel import Entry, Panel
from ladder.entries.pool import pool
from ladder.entries.task import Downloads, Target, Task
from ladder.errors import InputError, unknown
from ladder.market.rungs import open_dates
from ladder.sources.schedule import FEEDS
from ladder.store.database import Store
from ladder.store.tables import FORECASTS, OBSERVATIONS, READINGS
from ladder.store.view import View
from ladder.tasks.weather import entries
from ladder.tasks.weather.blend import blend
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.reads import DAY, EARLIEST_LEAD, LATEST_LEAD, STANDARD_LEAD, STANDARD_READ, parse_read
from ladder.tasks.weather.ridge import ridge

if TYPE_CHECKING:
    from ladder.sources.jobs import Context

# These may be chosen even while the store lacks them, as after a failed download.
DOWNLOADABLE = {"model": set(FEEDS), "feed": {*FEEDS.values(), "open-meteo"}}


@lru_cache(maxsize=1)
def _stored_series(store: Store) -> pl.DataFrame:
    return View(store).series(FORECASTS)


class WeatherTask(Task):
    name = "weather"
    standard_read = STANDARD_READ
    quantities: Sequence[str] = TEMPERATURES
    leader = "blend"
    tables = (FORECASTS, OBSERVATIONS, READINGS)
    outcome_sources = ("cli", "kalshi")

    def all_subjects(self) -> Sequence[str]:
        return list(self.catalog.stations)

    def _series(self, view: View) -> pl.DataFrame:
        """The selected forecast series. Their names come from the whole store; their rows never do."""
        series = _stored_series(view.store).filter(pl.col("station").is_in(list(self.catalog.stations)))
        for column, chosen in (("feed", self.selection.feeds), ("model", self.selection.models)):
            if strays := set(chosen) - set(series[column]) - DOWNLOADABLE[column]:
                raise unknown(f"{column} in this store", min(strays), series[column].unique().sort())
            series = series.filter(pl.col(column).is_in(chosen)) if chosen else series
        return series

    def _panels(self, view: View, lead: timedelta, last: date) -> Iterator[WeatherPanel]:
        series = self._series(view)
        for quantity in self.quantities:
            yield WeatherPanel(
                view, self.catalog, quantity, lead, last, series.filter(quantity=quantity), self.subjects
            )

    def panels(self, view: View, read: str, last: date) -> Iterator[Panel]:
        return self._panels(view, parse_read(read), last)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        panels = []
        for panel in self._panels(view, target.lead, target.date):
            panel.start_blend()
            panels.append(panel)
        return iter(panels)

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

    def entries(self, view: View) -> Mapping[str, Entry]:
        models = self._series(view).filter(pl.col("quantity").is_in(self.quantities))["model"].unique().sort()
        return {
            "pool": partial(pool, blend),
            "blend": blend,
            "isotonic": partial(isotonic, blend),
            "ridge": partial(ridge, self.selection.models),
            **{f"emos-{model}": partial(entries.emos_model, model) for model in models},
            **{f"raw-{model}": partial(entries.raw_model, model) for model in models},
            "copy": entries.copy,
            "climatology": entries.climatology,
        }

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.weather.downloads import WeatherDownloads

        return WeatherDownloads(context, self.selection)
