"""Forecasts scored case by case, with a count of what was left out and why."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution
from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.market.benchmark import FAIR_RULE, EmptyBids
from ladder.market.books import Books
from ladder.scoring.ladders import LadderScorer, settle, with_profit
from ladder.scoring.proper import bucket_scores, seeded_draws
from ladder.scoring.table import CASE, case_columns
from ladder.store.tables import DATE, NUMBER, TEXT, TIME, Schema
from ladder.support import progress
from ladder.support.arrays import Floats, Ints
from ladder.tasks.task import Task
from ladder.trading.orders import decide, sized_orders
from ladder.trading.sizing import Sizing

CASES_AT_ONCE = 1024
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


class _Tradable(NamedTuple):
    """One panel's cases that have quotes."""

    forecast: Forecast
    books: Books
    settled: pl.DataFrame
    cases: pl.DataFrame  # all of the panel's, by row


class Scorecard:
    """Collects the scores of any number of panels."""

    def __init__(self, task: Task, empty_bids: EmptyBids = FAIR_RULE) -> None:
        self._task, self._empty_bids = task, empty_bids
        self._tradable: dict[str, list[_Tradable]] = defaultdict(list)
        self.parts: list[pl.DataFrame] = []
        self.left_out: Counter[tuple[str, str]] = Counter()  # by whom, and why
        self.notes: Counter[tuple[str, str]] = Counter()
        self.disputes: list[str] = []
        self.implausible: list[str] = []

    def add(self, panel: Panel, rows: Ints, entries: Sequence[Entry], *, open_ended: bool = False) -> None:
        """With `open_ended`, the dates after the last outcome are not counted as left out."""
        forecaster, truth = self._task.forecaster(panel), panel.truth()
        observed = truth if self._task.outcome_settles_ladders else np.full(len(truth), np.nan)
        settled = settle(forecaster.market, rows, observed[rows])
        self.left_out.update((LADDERS, why) for why in settled["why_unscored"].drop_nulls())
        for event, value, low, high in settled.filter("is_implausible")[
            "event_ticker", "value", "plausible_from", "plausible_to"
        ].rows():
            paid = "in a bucket" if value is None else f"on {self._task.display.written(value)}"
            self.implausible.append(f"{event} was paid {paid}, outside {low:.5g} to {high:.5g}")
        is_scored = np.isfinite(truth[rows])
        is_scored[settled.filter(pl.col("why_unscored").is_null())["place"]] = True
        if is_scored.any():
            cases = panel.cases[rows].with_columns(is_scored=is_scored)
            awaited = pl.col("is_scored").any().over("subject")
            if open_ended:
                awaited &= pl.col("date") <= pl.col("date").filter("is_scored").max()
            self.left_out[EVERY_ENTRY, "no outcome is stored"] += cases.filter(awaited & ~pl.col("is_scored")).height
            self._score(forecaster, rows[is_scored], truth, observed, entries)
        # Those with no outcome too: `predict` would have spent some of the date's stake on them.
        quoted = settled.filter(pl.col("quoted") > 0)["row"].to_numpy()
        for entry in entries:
            if entry.pools and len(quoted):
                books, winners = forecaster.market.books(quoted), settle(forecaster.market, quoted, observed[quoted])
                self._tradable[entry.name].append(
                    _Tradable(forecaster.forecast(entry, quoted), books, winners, _identities(panel))
                )

    def _score(
        self, forecaster: Forecaster, rows: Ints, truth: Floats, observed: Floats, entries: Sequence[Entry]
    ) -> None:
        panel, display, outcomes = forecaster.panel, self._task.display, truth[rows]
        on_ladders = LadderScorer(
            forecaster.market, rows, observed[rows], self._empty_bids, forecaster.has_outrun_quotes(rows)
        )
        for event, value, *bounds in on_ladders.disputed.select(
            "event_ticker", "observed", *display.shown_bounds()
        ).rows():
            self.disputes.append(
                f"{event} paid {display.label(*bounds)}, but the observation is {display.written(value)}"
            )
        cases = _identities(panel).with_columns(outcome=pl.Series(truth, nan_to_null=True))[rows]
        draws = _draws(cases)

        def scored(entry: Entry, forecast: Forecast) -> pl.DataFrame:
            judged = np.where(forecast.covered & (not entry.ladders_only), outcomes, np.nan)
            scores = pl.DataFrame(_bucket_scores(panel, rows, forecast.distribution, judged, draws), nan_to_null=True)
            measures = [pl.Series(name, values, nan_to_null=True) for name, values in forecast.measures.items()]
            part = cases.with_columns(*scores, *on_ladders.score(forecast), *measures, entry=pl.lit(entry.name))
            return part.filter(forecast.covered)

        pending = []
        with ThreadPoolExecutor(2) as workers:  # one entry is scored while the next forecasts
            for entry in progress.track(entries, "Scoring entries", len(entries)):
                forecast = forecaster.forecast(entry, rows)
                pending.append(workers.submit(scored, entry, forecast))
                self._count(entry.name, forecast)
        self.parts += [each.result() for each in pending]

    def _count(self, name: str, forecast: Forecast) -> None:
        covered = forecast.covered
        self.left_out.update({(name, why): count for why, count in Counter(forecast.missing[~covered]).items()})
        for note, where in (*forecast.notes.items(), *forecast.cautions.items()):
            self.notes[name, str(note)] += int((where & covered).sum())

    def orders(self) -> pl.DataFrame:
        """What `predict --bankroll` would have shown at each read, and what came of it."""
        parts = [pl.DataFrame(schema=ORDERS)]
        for name, panels in self._tradable.items():
            decisions = decide([(each.forecast, each.books) for each in panels], STRATEGY)
            for each, decision in zip(panels, decisions, strict=True):
                orders = with_profit(sized_orders(decision, each.books), each.settled)
                cases = each.cases[orders["row"]].drop(CASE)
                parts.append(orders.with_columns(as_of="read_at", entry=pl.lit(name)).select(*ORDERS).hstack(cases))
        return pl.concat(parts, how="diagonal").sort(*CASE, "as_of", maintain_order=True)

    def scores(self, orders: pl.DataFrame) -> pl.DataFrame:
        case = case_columns(self.parts[0])
        profits = (
            pl.concat([self.parts[0].select(case).clear(), orders], how="diagonal")
            .drop_nulls("profit")
            .group_by(*case, "entry")
            .agg(kelly_trades=pl.len(), kelly_pnl=pl.sum("profit"), kelly_pnl_variance=pl.sum("variance"))
        )

        def with_profits(part: pl.DataFrame) -> pl.DataFrame:
            if part["entry"].first() not in self._tradable:
                return part
            joined, kelly = (
                part.join(profits, on=[*case, "entry"], how="left", maintain_order="left"),
                pl.col("^kelly_.*$"),
            )
            return joined.with_columns(pl.when(pl.col("pnl").is_not_null()).then(kelly.fill_null(0)).otherwise(kelly))

        first = [*CASE, "read", "entry", "outcome"]
        return pl.concat(map(with_profits, self.parts), how="diagonal").select(*first, pl.exclude(first))


def _identities(panel: Panel) -> pl.DataFrame:
    closes = {"close_time": "close_at"} if "close_at" in panel.cases.columns else {}
    return panel.cases.select(*CASE, read=pl.lit(panel.read), **closes)


def _draws(cases: pl.DataFrame) -> Floats:
    names = cases["subject"] + cases["quantity"]
    if "close_time" in cases.columns:
        names += cases["close_time"].dt.strftime("%H")
    seeds = names.replace_strict({name: zlib.crc32(name.encode()) for name in names.unique()}, return_dtype=pl.Int64)
    return seeded_draws((seeds * 100_000 + cases["date"].to_physical()).to_numpy())


def _bucket_scores(
    panel: Panel, rows: Ints, forecast: Distribution, outcomes: Floats, draws: Floats
) -> dict[str, Floats]:
    columns = {name: np.full(len(rows), np.nan) for name in ("log_score", "rps", "pit")}
    scored = np.flatnonzero(np.isfinite(outcomes) & panel.scorable(rows))
    # Cases of like width go together, since each batch is as wide as its widest.
    scored = scored[np.argsort(np.diff(forecast.support()[scored])[:, 0])]
    for start in range(0, len(scored), CASES_AT_ONCE):
        places = scored[start : start + CASES_AT_ONCE]
        part = forecast.take(places)
        edges = panel.scoring_edges(rows[places], part, outcomes[places])
        winner = (edges <= outcomes[places, None]).sum(axis=1)
        for name, values in bucket_scores(part.cdf(edges), winner, draws[places]).items():
            columns[name][places] = values
    return columns | panel.extra_scores(rows, forecast, outcomes)
