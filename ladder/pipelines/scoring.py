"""Forecasts scored case by case, with a count of what was left out and why."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.market.benchmark import FAIR_RULE, EmptyBids
from ladder.market.books import Books
from ladder.scoring import reliability
from ladder.scoring.ladders import LadderScorer, settle, with_profit
from ladder.scoring.sheets import LastScores, SheetMaker, identities
from ladder.scoring.table import CASE, ScoreSheet, case_columns
from ladder.store.tables import DATE, NUMBER, TEXT, TIME, Schema
from ladder.support import progress
from ladder.support.arrays import Floats, Ints
from ladder.support.errors import LadderError
from ladder.tasks.task import Task
from ladder.trading.orders import decide, sized_orders
from ladder.trading.pool import rows_to_learn_from
from ladder.trading.sizing import Sizing

STRATEGY = Sizing(bankroll=1000)  # the same every day: profits are not reinvested
EVERY_ENTRY, LADDERS = "every entry", "ladders"
ORDERS: Schema = {
    "date": DATE,
    "subject": TEXT,
    "quantity": TEXT,
    "as_of": TIME,
    **dict.fromkeys(("entry", "ticker", "side"), TEXT),
    "contracts": pl.Int64(),
    **dict.fromkeys(("limit_price", "order_fee", "probability", "edge", "profit", "variance"), NUMBER),
}


@dataclass
class Findings:
    """All that scoring found, at one read or at several."""

    scores: list[ScoreSheet] = field(default_factory=list)
    orders: list[pl.DataFrame] = field(default_factory=list)
    tallies: list[pl.DataFrame] = field(default_factory=list)  # for reliability
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)  # by whom, and why
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)
    disputes: dict[str, str] = field(default_factory=dict)  # by event
    implausible: dict[str, str] = field(default_factory=dict)
    failures: dict[str, LadderError] = field(default_factory=dict)  # by entry
    has_quotes: bool = False

    def take_in(self, other: "Findings") -> None:
        self.scores += other.scores
        self.orders += other.orders
        self.tallies = [reliability.summed([*self.tallies, *other.tallies])]
        self.left_out += other.left_out
        self.notes += other.notes
        self.disputes |= other.disputes
        self.implausible |= other.implausible
        self.failures |= other.failures
        self.has_quotes |= other.has_quotes


class _Tradable(NamedTuple):
    """One panel's cases that have quotes."""

    forecast: Forecast
    books: Books
    settled: pl.DataFrame
    cases: pl.DataFrame


class Scorecard:
    """Collects the scores of the panels of one read. An entry that fails is noted, and the others go on."""

    def __init__(self, task: Task, empty_bids: EmptyBids = FAIR_RULE, last: LastScores | None = None) -> None:
        self._task, self._empty_bids = task, empty_bids
        self._last_scores = {} if last is None else last
        self._tradable: dict[str, list[_Tradable]] = defaultdict(list)
        self.found = Findings()

    def add(self, panel: Panel, rows: Ints, entries: Sequence[Entry], *, open_ended: bool = False) -> None:
        """With `open_ended`, the dates after the last outcome are not counted as left out."""
        forecaster, truth, found = self._task.forecaster(panel), panel.truth(), self.found
        if any(entry.uses_market for entry in entries) and len(rows):
            rows_to_learn_from(forecaster, rows)  # so that the ladders are read from the store once, with their past
        observed = truth if self._task.outcome_settles_ladders else np.full(len(truth), np.nan)
        settled = settle(forecaster.market, rows, observed[rows])
        found.left_out.update((LADDERS, why) for why in settled["why_unscored"].drop_nulls())
        self._name_the_implausible(settled)
        is_scored = np.isfinite(truth[rows])
        is_scored[settled.filter(pl.col("why_unscored").is_null())["place"]] = True
        # Those with no outcome too: `predict` would have spent some of the date's stake on them.
        quoted = settled.filter(pl.col("quoted") > 0)["row"].to_numpy()
        if len(quoted):
            found.has_quotes = True
            self._keep_tradable(forecaster, rows[is_scored], quoted, observed, entries)
        if is_scored.any():
            cases = panel.cases[rows].with_columns(is_scored=is_scored)
            awaited = pl.col("is_scored").any().over("subject")
            if open_ended:
                awaited &= pl.col("date") <= pl.col("date").filter("is_scored").max()
            found.left_out[EVERY_ENTRY, "no outcome is stored"] += cases.filter(awaited & ~pl.col("is_scored")).height
            self._score(forecaster, rows[is_scored], truth, observed, entries)

    def _keep_tradable(
        self, forecaster: Forecaster, scored: Ints, quoted: Ints, observed: Floats, entries: Sequence[Entry]
    ) -> None:
        both = np.union1d(scored, quoted)  # so that each pool is worked out once
        for entry in (each for each in entries if each.pools):
            forecast = forecaster.forecast(entry, both).take(np.searchsorted(both, quoted))
            books, winners = forecaster.market.books(quoted), settle(forecaster.market, quoted, observed[quoted])
            self._tradable[entry.name].append(_Tradable(forecast, books, winners, identities(forecaster.panel, quoted)))

    def _name_the_disputed(self, disputed: pl.DataFrame) -> None:
        display = self._task.display
        for event, value, *bounds in disputed.select("event_ticker", "observed", *display.shown_bounds()).rows():
            said = f"{event} paid {display.label(*bounds)}, but the observation is {display.written(value)}"
            self.found.disputes[event] = said

    def _name_the_implausible(self, settled: pl.DataFrame) -> None:
        implausible = settled.filter("is_implausible").select("event_ticker", "value", "plausible_from", "plausible_to")
        for event, value, low, high in implausible.rows():
            paid = "in a bucket" if value is None else f"on {self._task.display.written(value)}"
            self.found.implausible[event] = f"{event} was paid {paid}, outside {low:.5g} to {high:.5g}"

    def _score(
        self, forecaster: Forecaster, rows: Ints, truth: Floats, observed: Floats, entries: Sequence[Entry]
    ) -> None:
        panel, outrun = forecaster.panel, forecaster.has_outrun_quotes(rows)
        on_ladders = LadderScorer(forecaster.market, rows, observed[rows], self._empty_bids, outrun)
        self._name_the_disputed(on_ladders.disputed)
        maker = SheetMaker(panel, rows, truth[rows], on_ladders, self._task.resample, self._last_scores)
        working, pending = [each for each in entries if each.name not in self.found.failures], []
        with ThreadPoolExecutor(2) as workers:  # one entry is scored while the next forecasts
            for entry in progress.track(working, f"Scoring the read {panel.read}", len(working)):
                try:
                    forecast = forecaster.forecast(entry, rows)
                except LadderError as error:
                    self.found.failures[entry.name] = error
                    continue
                self._count(entry.name, forecast)
                if forecast.covered.any():
                    pending.append(workers.submit(maker.score, entry, forecast))
        for sheet, tallies in (each.result() for each in pending):
            self.found.scores.append(sheet)
            self.found.tallies.append(tallies)

    def _count(self, name: str, forecast: Forecast) -> None:
        covered = forecast.covered
        self.found.left_out.update({(name, why): count for why, count in Counter(forecast.missing[~covered]).items()})
        for note, where in (*forecast.notes.items(), *forecast.cautions.items()):
            self.found.notes[name, str(note)] += int((where & covered).sum())

    def finish(self) -> Findings:
        """With the orders that `predict --bankroll` would have shown at each read, and what came of them."""
        for name, panels in self._tradable.items():
            decisions, parts = decide([(each.forecast, each.books) for each in panels], STRATEGY), []
            for each, decision in zip(panels, decisions, strict=True):
                orders = with_profit(sized_orders(decision, each.books), each.settled)
                named = orders.with_columns(as_of="read_at", entry=pl.lit(name)).select(*ORDERS)
                parts.append(named.hstack(each.cases[orders["place"]].drop(CASE)))
            self.found.orders.append(orders := pl.concat(parts))
            self.found.scores = [
                _with_profits(each, orders) if each.entry == name else each for each in self.found.scores
            ]
        return self.found


def _with_profits(sheet: ScoreSheet, orders: pl.DataFrame) -> ScoreSheet:
    """A scored ladder with no order has a profit of 0. An order on one that was not scored counts too."""
    case = case_columns(sheet.cases)
    covered = sheet.cases[sheet.covered].with_columns(place=sheet.covered.astype(int))
    profits = (
        orders.drop_nulls("profit")
        .join(covered, on=case)
        .group_by("place")
        .agg(kelly_trades=pl.len(), kelly_pnl=pl.sum("profit"), kelly_pnl_variance=pl.sum("variance"))
    )
    joined = sheet.on_ladders.join(profits, on="place", how="full", coalesce=True)
    return sheet._replace(on_ladders=joined.with_columns(pl.col("^kelly_.*$").fill_null(0)))
