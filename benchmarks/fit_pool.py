"""Fits the pool's day-ahead prior: python benchmarks/fit_pool.py, on a store of real temperature ladders.

The powers maximise the likelihood of what was paid, on the ladders up to FITTED_UNTIL at both day-ahead reads. A ladder
that has quotes at both counts half at each. The last line is the same fit on later ladders, which is not shipped.
"""

from datetime import date

import numpy as np
import polars as pl

from ladder.calibration import pool
from ladder.pipelines.workspace import open_workspace
from ladder.store.view import View
from ladder.support import clock
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.tasks.weather.pool_prior import DAY_AHEAD_PRIOR, FITTED_UNTIL
from ladder.trading.priced import PricedLadders

READS = ("20:00-1d", "05:00")
NEWTON_STEPS = 8
FITTED = slice(2)  # too few quotes are old to fit the ageing


def ladders_at(view, task, read):
    for panel in task.panels(view, read, view.as_of.date()):
        forecaster = task.forecaster(panel)
        rows = panel.rows_where(pl.col("date") >= panel.first_input)
        rows = forecaster.market.books(rows).main_ladders.filter(pl.col("quoted") > 0)["row"].to_numpy()
        if len(rows):
            model = forecaster.forecast(task.entry(view, "blend"), rows)
            priced = PricedLadders.of(forecaster, rows, model.covered)
            terms = priced.market_view(model.chances(priced.buckets), DAY_AHEAD_PRIOR).terms
            yield priced, terms, panel.cases["date"].gather(priced.ladders["row"])


def fit(parts, first, last):
    chosen = [priced.teaches & dates.is_between(first, last).to_numpy() for priced, _, dates in parts]
    events = [priced.ladders["event_ticker"] for priced, *_ in parts]
    counts = dict(pl.concat(each.filter(kept) for each, kept in zip(events, chosen, strict=True)).value_counts().rows())
    weights = [
        kept / each.replace_strict(counts, default=1).to_numpy() for each, kept in zip(events, chosen, strict=True)
    ]
    powers = np.array(DAY_AHEAD_PRIOR.guess)
    for _ in range(NEWTON_STEPS):
        found = [pool.evidence(terms, priced.won, priced.number, powers) for priced, terms, _ in parts]
        score, information = (
            sum(np.tensordot(weight, each[n], 1) for weight, each in zip(weights, found, strict=True)) for n in (0, 1)
        )
        covariance = np.linalg.inv(information[FITTED, FITTED])
        powers[FITTED] += covariance @ score[FITTED]
    market, model = (
        f"{value:.3f} ± {variance**0.5:.3f}" for value, variance in zip(powers, covariance.diagonal(), strict=False)
    )
    return f"{len(counts):,} ladders: market {market}, model {model}"


if __name__ == "__main__":
    with open_workspace() as workspace:
        view, task = View(workspace.store, clock.now()), make_task("weather", workspace.catalog, Selection())
        parts = [part for read in READS for part in ladders_at(view, task, read)]
    print(f"To {FITTED_UNTIL}:", fit(parts, date.min, FITTED_UNTIL))
    print("Later:", fit(parts, date(FITTED_UNTIL.year + 1, 1, 1), date.max))
