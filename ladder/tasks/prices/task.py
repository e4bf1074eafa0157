"""The price task: which underlyings, closes and entries there are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

import polars as pl

from ladder.calibration.volatility import TUNED_UNTIL
from ladder.catalog import Catalog
from ladder.catalog.underlyings import Underlying
from ladder.entries.entry import Entry, Forecaster, model_entry
from ladder.entries.panel import Panel
from ladder.market.market import Market
from ladder.store.tables import BARS, TIME
from ladder.store.view import View
from ladder.support.errors import InputError
from ladder.tasks.prices import baselines
from ladder.tasks.prices.basis import plausible_settlements
from ladder.tasks.prices.display import PriceDisplay
from ladder.tasks.prices.forecaster import PriceForecaster
from ladder.tasks.prices.listings import hourly_closes_listed, unmatched_ladders
from ladder.tasks.prices.newest import Symbol
from ladder.tasks.prices.panel import PricePanel, read_name
from ladder.tasks.prices.recording import PriceRecording
from ladder.tasks.prices.targets import LONGEST_LEAD, STANDARD_LEAD, daily_targets, hourly_targets
from ladder.tasks.prices.volatility import volatility
from ladder.tasks.task import Downloads, Selection, Target, Task
from ladder.trading.pool import WARY_PRIOR, pool_entries

if TYPE_CHECKING:
    from ladder.sources.jobs import Context


def parse_read(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d+)?)h", text.strip().lower())
    if not match or not timedelta() < (lead := timedelta(hours=float(match[1]))) <= LONGEST_LEAD:
        raise InputError(f"--read {text!r} is not a price read. Give the hours before the close, such as 24h or 6h.")
    return lead


class PriceTask(Task):
    name = "prices"
    standard_read = f"{STANDARD_LEAD // timedelta(hours=1)}h"
    quantities: Sequence[str] = ("close",)
    leader = "volatility"
    tables = (BARS,)
    outcome_sources = ("yahoo", "kalshi")
    recording = PriceRecording()

    def __init__(self, catalog: Catalog, selection: Selection, offline: bool) -> None:
        super().__init__(catalog, selection, offline)
        tickers = [text.upper() for text in selection.subjects if text.lower() not in catalog.underlyings]
        named = (catalog.spellings.get(ticker.split("-")[0]) for ticker in tickers)
        self.catalog = catalog.with_only(set(filter(None, named)))  # so that the series asked for is the one pooled
        self.display = PriceDisplay(self.catalog)
        self._symbols: dict[tuple[View, str, str], Symbol] = {}

    def all_subjects(self) -> Sequence[str]:
        return list(self.catalog.underlyings)

    def _symbol(self, view: View, name: str, underlying: Underlying) -> Symbol:
        key = view, name, f"{underlying.timezone} {underlying.trades_at_weekends}"
        if key not in self._symbols:
            self._symbols[key] = Symbol(view, name, underlying)
        return self._symbols[key]

    def in_order(self, reads: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(map(read_name, sorted(map(parse_read, reads), reverse=True))))

    def panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        yield from self.round_panels(view, read, last, learning_ends)
        for subject in hourly_closes_listed(view, self.catalog, self.subjects, None, last)["subject"].unique().sort():
            yield PricePanel(view, self.catalog, self._symbol, parse_read(read), last, subject, learning_ends)

    def round_panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        yield PricePanel(view, self.catalog, self._symbol, parse_read(read), last, None, learning_ends)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        hours_of = target.subjects[0] if target.hourly_close else None
        yield PricePanel(view, self.catalog, self._symbol, target.lead, target.date, hours_of)

    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        """Tomorrow's hourly ladders are many, and come only for a subject that is named."""
        targets = daily_targets(view, self.catalog, self.subjects, when, as_of, now)
        if when != "tomorrow" or self.selection.subjects:
            targets += hourly_targets(view, self.catalog, self.subjects, when, as_of, now)
        return sorted(targets, key=lambda target: (target.date, target.read_at + target.lead))

    def unmatched_ladders(self, view: View, read: str, first: date | None, last: date | None) -> Counter[str]:
        return unmatched_ladders(view, self.catalog, self.subjects, parse_read(read), first, last)

    def entries(self, view: View) -> list[Entry]:
        model = model_entry("volatility", volatility, tuned_until=TUNED_UNTIL)
        return [
            *pool_entries(model, lambda _: WARY_PRIOR),
            model,
            model_entry("copy", baselines.copy),
            model_entry("climatology", baselines.climatology),
        ]

    def market(self, view: View, cases: pl.DataFrame) -> Market:
        """A case with no `close_at` is of the daily close."""
        daily = [self.catalog.underlyings[key].close_on(day) for key, day in cases["subject", "date"].rows()]
        cases = cases.with_columns(pl.col("close_at").fill_null(pl.Series(daily, dtype=TIME)))
        return Market(view, self.catalog, cases, self.strike_edges)

    def forecaster(self, panel: Panel) -> Forecaster:
        assert isinstance(panel, PricePanel)
        market = Market(panel.view, self.catalog, panel.cases, self.strike_edges, plausible_settlements(panel))
        return PriceForecaster(panel, market)

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.prices.downloads import PriceDownloads

        return PriceDownloads(context, self.catalog, self.subjects, is_chosen=bool(self.selection.subjects))
