"""Stores that agree on everything known by a read, and differ in what came after."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution
from ladder.entries.foundation import VARIANTS
from ladder.pipelines.workspace import open_workspace
from ladder.store.database import open_store
from ladder.store.tables import NUMBER, TABLES
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.trading.orders import decide
from ladder.trading.sizing import Sizing

PRETRAINED = [f"chronos-2{variant}" for variant in VARIANTS]
ASKED = ["api:m+tools", "api:m+judge+prompts", "api:m+search+calibrated+mix", "market+calibrated"]
RENAMED = {
    "model": "newcomer",
    "feed": "other",
    "source": "other",
    "station": "KDEN",
    "result": "yes",
    "outcome": 1.0,
    "text": "The council vote on the bridge has passed.",
}
ANY_EDGE = Sizing(bankroll=1000, min_edge=0)


class Seen(NamedTuple):
    shapes: list
    words: list


def dump(home):
    with open_store(home) as store:
        return {name: whole_store(store).versions(table) for name, table in TABLES.items()}


def restore(home, tables):
    """Replaces the store, and leaves any cache beside it warm."""
    for old in home.glob("ladder.sqlite*"):
        old.unlink()
    with open_store(home) as store, store.transaction():
        for name, rows in tables.items():
            store.insert(TABLES[name], rows.unique(TABLES[name].key, keep="first", maintain_order=True))


def _changed(rows, random):
    return rows.with_columns(
        pl.col(name) * random.uniform(0.85, 1.0, rows.height) for name, kind in rows.schema.items() if kind == NUMBER
    )


def _late_copies(rows, random, after, share, days):
    copies = _changed(rows.filter(random.random(rows.height) < share), random)
    delay = pl.Series(np.exp(random.uniform(0, np.log(days * 86400e6), copies.height)).astype(int)).cast(
        pl.Duration("us")
    )
    return copies.with_columns(available_at=pl.max_horizontal("available_at", after) + delay)


def roughen(tables, random):
    """Adds what real stores have: holes, late arrivals and corrections."""
    rough = dict(tables)
    for name in ("forecasts", "traces", "observations", "readings", "bars"):
        rows = tables[name].filter(random.random(tables[name].height) > 0.02)
        rough[name] = pl.concat([rows, _late_copies(tables[name], random, pl.col("available_at"), 0.05, 60)])
    return rough


def other_future(tables, read_at, random):
    """Deletes and changes rows that came after the read, and adds late news of any day."""
    future = {}
    for name, rows in tables.items():
        known = pl.col("available_at") <= read_at
        if name == "bars":
            rows = _with_other_ends_of_begun_bars(rows, read_at, random)
            known |= pl.col("has_begun")
        later = rows.filter(~known)
        later = _changed(later.filter(random.random(later.height) < random.choice([0, 0.5, 1])), random)
        # A bar's open is known a bar's length before the rest of it.
        added = [_late_copies(rows, random, pl.lit(read_at + timedelta(hours=name == "bars")), 0.2, 10)]
        for column in RENAMED.keys() & set(rows.columns):
            added.append(
                _late_copies(rows, random, pl.lit(read_at), 0.05, 10).with_columns(
                    pl.lit(RENAMED[column]).alias(column)
                )
            )
        if "date" in rows.columns:
            added.append(added[0].head(50).with_columns(pl.col("date") - timedelta(days=400)))
        future[name] = pl.concat([rows.filter(known), later, *added]).drop("has_begun", strict=False)
    return future


def _with_other_ends_of_begun_bars(bars, read_at, random):
    """Of a bar that has begun, only the open is known."""
    has_begun = pl.col("available_at") - (pl.col("end_time") - pl.col("start_time")) <= read_at
    is_forming = has_begun & (pl.col("available_at") > read_at)
    factor = pl.when(is_forming).then(random.uniform(0.9, 1.1)).otherwise(1)
    return bars.with_columns(pl.col("high", "low", "close") * factor, has_begun=has_begun)


def forecasts_at(home, task_name, subjects, read, day, names=None, extra=()):
    """Each entry's numbers and words for a date, as a backtest that sees the whole store has them, and their read."""
    with open_workspace(home) as workspace:
        view = whole_store(workspace.store)
        task = make_task(task_name, workspace.catalog, Selection(subjects))
        names = names or [
            *(each.name for each in task.entries(view)),
            *(ASKED if task_name == "questions" else PRETRAINED),
        ]
        entries = [*(task.entry(view, name) for name in names), *extra]
        found, reads = {entry.name: Seen([], []) for entry in entries}, set()
        for panel in task.panels(view, read, day + timedelta(days=20)):
            rows = panel.rows_where(pl.col("subject").is_in(subjects), pl.col("date") >= day, panel.is_due)
            if not len(rows):
                continue
            on_the_day, forecaster = np.flatnonzero(panel.cases["date"].gather(rows) == day), task.forecaster(panel)
            reads |= set(panel.cases["read_at"].gather(rows[on_the_day]))
            for entry in entries:
                forecast = forecaster.forecast(entry, rows).take(on_the_day)
                (decision,) = decide([(forecast, forecaster.market.books(rows[on_the_day]))], ANY_EDGE)
                found[entry.name].shapes.extend([*_shape(forecast.distribution), *_shape(forecast.on_ladders)])
                found[entry.name].words.append(
                    {
                        "missing": list(forecast.missing),
                        "notes": _flagged(forecast.notes),
                        "cautions": _flagged(forecast.cautions),
                        "reasons": _flagged(decision.reasons),
                        "orders": decision.rungs.select("ticker", "side", "contracts", pl.col("edge").round(7)).rows(),
                    }
                )
    return found, max(reads)


def _flagged(flags):
    return {str(flag): where.tolist() for flag, where in flags.items() if where.any()}


def _shape(distribution: Distribution):
    span = distribution.support()
    return np.hstack([span, distribution.cdf(np.linspace(span[:, 0], span[:, 1], 201, axis=1))])


def leaking(before, after):
    return [
        name
        for name, seen in before.items()
        if seen.words != after[name].words
        or not np.allclose(np.vstack(seen.shapes), np.vstack(after[name].shapes), rtol=1e-9, atol=1e-9, equal_nan=True)
    ]
