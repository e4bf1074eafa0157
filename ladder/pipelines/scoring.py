"""Forecasts scored case by case, with a count of what was left out and why."""

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ladder.arrays import Floats, Ints, join_texts
from ladder.calibration.distributions import Distribution
from ladder.catalog import Fees
from ladder.entries.panel import Forecast, Panel
from ladder.entries.pool import POOL
from ladder.market.fees import taker_fees
from ladder.market.labels import label, shown_bounds
from ladder.market.orders import Sizing, capped_contracts
from ladder.scoring.ladders import LadderScorer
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

    def add(self, panel: Panel, rows: Ints, forecasts: Iterable[tuple[str, Forecast]]) -> None:
        outcomes = panel.truth()[rows]
        on_ladders = LadderScorer(panel.ladders(rows), outcomes, panel.catalog)
        settled = np.isfinite(outcomes)
        settled[on_ladders.events.filter(pl.col("fault").is_null())["case"]] = True
        self.left_out.update((LADDERS, fault) for fault in on_ladders.events["fault"].drop_nulls())
        if panel.whole_numbers:
            self.disputes += [
                f"{event} paid {label(*shown_bounds(lower, upper, True), True)}, but the observation is {observed:g}°"
                for event, observed, lower, upper in on_ladders.disputed.iter_rows()
            ]
        cases = panel.cases[rows].select(
            "date",
            "subject",
            "quantity",
            read=pl.lit(panel.read),
            outcome=pl.Series(outcomes, nan_to_null=True),
        )
        draws, forecast_by_any = _draws(cases), np.zeros(len(rows), bool)
        for name, forecast in forecasts:
            covered = forecast.covered
            forecast_by_any |= covered
            self.left_out.update({(name, why): n for why, n in Counter(forecast.missing[settled & ~covered]).items()})
            for notes, count in Counter(join_texts(forecast.notes, forecast.cautions)[settled & covered]).items():
                self.notes.update({(name, note): count for note in notes.split("; ") if note})
            if name == POOL:
                self.orders.append(on_ladders.orders(forecast.distribution, forecast.cautions, STRATEGY))
            scores = _bucket_scores(panel, rows, forecast.distribution, np.where(covered, outcomes, np.nan), draws)
            columns = pl.DataFrame(scores | on_ladders.score(forecast.distribution), nan_to_null=True)
            part = cases.with_columns(entry=pl.lit(name)).hstack(columns).filter(settled & covered)
            self.parts.append(part.with_columns(pl.col("thin_books").cast(bool), pl.col("^.*trades$").cast(int)))
        self.left_out[EVERY_ENTRY, "no outcome is stored"] += int((forecast_by_any & ~settled).sum())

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
    scored = np.flatnonzero(np.isfinite(outcomes))
    # Cases of like width go together, since each batch is as wide as its widest.
    scored = scored[np.argsort(np.diff(forecast.support()[scored])[:, 0])]
    for start in range(0, len(scored), CASES_AT_ONCE):
        places = scored[start : start + CASES_AT_ONCE]
        part = forecast.take(places)
        edges = panel.scoring_edges(rows[places], part, outcomes[places])
        winner = (edges <= outcomes[places, None]).sum(axis=1)
        for name, values in bucket_scores(part.cdf(edges), winner, draws[places]).items():
            columns[name][places] = values
    return columns
