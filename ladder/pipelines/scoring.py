"""Forecasts scored case by case, with a count of what was left out and why."""

import zlib
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ladder import progress
from ladder.arrays import Floats, Ints
from ladder.calibration.distributions import Distribution
from ladder.catalog import Fees
from ladder.entries.panel import Entry, Forecast, Panel
from ladder.entries.pool import POOL
from ladder.market.fees import taker_fees
from ladder.market.labels import label, shown_bounds
from ladder.market.orders import Sizing, capped_contracts
from ladder.scoring.ladders import LadderScorer, settle
from ladder.scoring.proper import bucket_scores, seeded_draws
from ladder.scoring.table import CASE

CASES_AT_ONCE = 1024
STRATEGY = Sizing(bankroll=1000)  # the same every day: profits are not reinvested
EVERY_ENTRY, LADDERS = "every entry", "ladders"


@dataclass
class Scorecard:
    """Collects the scores of any number of panels."""

    parts: list[pl.DataFrame] = field(default_factory=list)
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)  # by whom, and why
    notes: Counter[tuple[str, str]] = field(default_factory=Counter)
    orders: list[pl.DataFrame] = field(default_factory=list)
    disputes: list[str] = field(default_factory=list)

    def add(self, panel: Panel, rows: Ints, entries: Mapping[str, Entry], *, open_ended: bool = False) -> None:
        """With `open_ended`, the dates after the last outcome are not counted as left out."""
        outcomes = panel.truth()[rows]
        # A bar is never what a price ladder settles on, so those need their results.
        observed = outcomes if panel.whole_numbers else outcomes * np.nan
        settled = settle(panel.ladders(rows), observed)
        is_scored = np.isfinite(outcomes)
        is_scored[settled.filter(pl.col("fault").is_null())["case"]] = True
        self.left_out.update((LADDERS, fault) for fault in settled["fault"].drop_nulls())
        if not is_scored.any():
            return
        cases = panel.cases[rows].with_columns(is_scored=is_scored)
        awaited = pl.col("is_scored").any().over("subject") & (
            (pl.col("date") <= pl.col("date").filter("is_scored").max()) | (not open_ended)
        )
        self.left_out[EVERY_ENTRY, "no outcome is stored"] += cases.filter(awaited & ~pl.col("is_scored")).height
        self._score(panel, rows[is_scored], outcomes[is_scored], observed[is_scored], entries)

    def _score(
        self, panel: Panel, rows: Ints, outcomes: Floats, observed: Floats, entries: Mapping[str, Entry]
    ) -> None:
        on_ladders = LadderScorer(panel.ladders(rows), observed, panel.catalog)
        for event, value, lower, upper in on_ladders.disputed.iter_rows():
            paid = label(*shown_bounds(lower, upper, whole_numbers=True), whole_numbers=True)
            self.disputes.append(f"{event} paid {paid}, but the observation is {value:g}°")
        cases = panel.cases[rows].select(*CASE, read=pl.lit(panel.read), outcome=pl.Series(outcomes, nan_to_null=True))
        draws = _draws(cases)

        def scored(name: str, forecast: Forecast) -> pl.DataFrame:
            scores = _bucket_scores(
                panel, rows, forecast.distribution, np.where(forecast.covered, outcomes, np.nan), draws
            )
            columns = pl.DataFrame(
                scores | on_ladders.score(forecast.on_ladders) | dict(forecast.measures), nan_to_null=True
            )
            part = cases.with_columns(entry=pl.lit(name)).hstack(columns).filter(forecast.covered)
            return part.with_columns(pl.col("thin_books").cast(bool), pl.col("^.*trades$").cast(int))

        pending = []
        with ThreadPoolExecutor(2) as workers:  # one entry is scored while the next forecasts
            for name, entry in progress.track(entries.items(), "Scoring entries", len(entries)):
                forecast = entry(panel, rows)
                pending.append(workers.submit(scored, name, forecast))
                self._count(name, forecast)
                if name == POOL:
                    self.orders.append(on_ladders.orders(forecast.on_ladders, forecast.cautions, STRATEGY))
        self.parts += [each.result() for each in pending]

    def _count(self, name: str, forecast: Forecast) -> None:
        covered = forecast.covered
        self.left_out.update({(name, why): count for why, count in Counter(forecast.missing[~covered]).items()})
        for texts in (forecast.notes, forecast.cautions):
            for notes, count in Counter(texts[covered & (texts != "")]).items():
                self.notes.update({(name, note): count for note in notes.split("; ")})

    def scores(self, fees: Fees) -> pl.DataFrame:
        first = ["date", "subject", "quantity", "read", "entry", "outcome"]
        scores = pl.concat(self.parts, how="diagonal").select(*first, pl.exclude(first))
        if not self.orders:
            return scores
        orders = pl.concat(self.orders)
        orders = orders.with_columns(contracts=capped_contracts(orders, STRATEGY))
        fee = taker_fees(fees, *(orders[name].to_numpy() for name in ("limit_price", "multiplier", "contracts")))
        profits = (
            orders.with_columns(
                profit=pl.col("contracts") * (pl.col("won") - pl.col("limit_price")) - pl.Series(fee),
                entry=pl.lit(POOL),
            )
            .group_by(*CASE, "entry")
            .agg(kelly_trades=(pl.col("contracts") > 0).sum(), kelly_pnl=pl.sum("profit"))
        )
        traded = (pl.col("entry") == POOL) & pl.col("pnl").is_not_null()
        joined = scores.join(profits, on=[*CASE, "entry"], how="left", maintain_order="left")
        return joined.with_columns(pl.when(traded).then(pl.col("^kelly_.*$").fill_null(0)))


def _draws(cases: pl.DataFrame) -> Floats:
    names = cases["subject"] + cases["quantity"]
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
