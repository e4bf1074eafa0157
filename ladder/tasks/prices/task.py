"""The price task: which underlyings, closes and entries there are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import polars as pl

from ladder.calibration.volatility import TUNED_UNTIL
from ladder.catalog import Catalog
from ladder.entries.entry import Entry, Forecaster, model_entry
from ladder.entries.panel import Panel
from ladder.market.market import Market
from ladder.market.rungs import open_dates
from ladder.store.tables import BARS, TIME
from ladder.store.view import View
from ladder.support.clock import stamp
from ladder.support.errors import InputError
from ladder.tasks.prices import baselines
from ladder.tasks.prices.basis import PriceForecaster
from ladder.tasks.prices.display import PriceDisplay
from ladder.tasks.prices.panel import PricePanel
from ladder.tasks.prices.recording import PriceRecording
from ladder.tasks.prices.volatility import volatility
from ladder.tasks.task import Downloads, Selection, Target, Task
from ladder.trading.pool import WARY_PRIOR, pool_entries

if TYPE_CHECKING:
    from ladder.sources.jobs import Context


DAY = timedelta(days=1)
LONGEST_LEAD = 8 * DAY


def parse_read(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d+)?)h", text.strip().lower())
    if not match or not timedelta() < (lead := timedelta(hours=float(match[1]))) <= LONGEST_LEAD:
        raise InputError(f"--read {text!r} is not a price read. Give the hours before the close, such as 24h or 6h.")
    return lead


class PriceTask(Task):
    name = "prices"
    standard_read = "24h"
    quantities: Sequence[str] = ("close",)
    leader = "volatility"
    tables = (BARS,)
    outcome_sources = ("yahoo", "kalshi")
    recording = PriceRecording()

    def __init__(self, catalog: Catalog, selection: Selection, offline: bool) -> None:
        super().__init__(catalog, selection, offline)
        self.display = PriceDisplay(catalog)

    def all_subjects(self) -> Sequence[str]:
        return list(self.catalog.underlyings)

    def panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        yield PricePanel(view, self.catalog, parse_read(read), last, learning_ends)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        yield PricePanel(view, self.catalog, target.lead, target.date)

    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        moment = as_of or now
        listed = open_dates(view, self.catalog, moment) if when == "open" else {}
        groups: dict[tuple[date, timedelta, bool], dict[str, datetime]] = defaultdict(dict)
        for subject in self.subjects:
            underlying = self.catalog.underlyings[subject]
            today = moment.astimezone(ZoneInfo(underlying.timezone)).date()
            named = {"today": [today], "tomorrow": [today + DAY], "open": listed.get(subject, [])}
            for day in filter(underlying.has_ladder, named[when] if isinstance(when, str) else [when]):
                close = underlying.close_on(day)
                ended = as_of is None and now >= close
                read_at = close - parse_read(self.standard_read) if ended else moment
                if timedelta() < close - read_at <= LONGEST_LEAD and not (ended and when == "open"):
                    groups[day, close - read_at, as_of is None and not ended][subject] = read_at
                elif close > read_at and when != "open":
                    raise InputError(f"{day} is over 8 days after {stamp(read_at)}. Change --date or --as-of.")
        return [
            Target(day, list(reads), lead, max(reads.values()), live)
            for (day, lead, live), reads in sorted(groups.items())
        ]

    def entries(self, view: View) -> list[Entry]:
        model = model_entry("volatility", volatility, tuned_until=TUNED_UNTIL)
        return [
            *pool_entries(model, lambda _: WARY_PRIOR),
            model,
            model_entry("copy", baselines.copy),
            model_entry("climatology", baselines.climatology),
        ]

    def market(self, view: View, cases: pl.DataFrame) -> Market:
        if "close_at" not in cases.columns:
            closes = [self.catalog.underlyings[key].close_on(day) for key, day in cases["subject", "date"].rows()]
            cases = cases.with_columns(close_at=pl.Series(closes, dtype=TIME))
        return super().market(view, cases)

    def forecaster(self, panel: Panel) -> Forecaster:
        return PriceForecaster(panel, self.market(panel.view, panel.cases))

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.prices.downloads import PriceDownloads

        return PriceDownloads(context)
