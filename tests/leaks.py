"""Stores that agree on everything known by a read, and differ in what came after."""

from datetime import timedelta

import numpy as np
import polars as pl

from ladder import extras
from ladder.calibration.distributions import Distribution
from ladder.entries.foundation import VARIANTS
from ladder.entries.task import Selection
from ladder.pipelines.workspace import open_workspace
from ladder.store.database import open_store
from ladder.store.tables import NUMBER, TABLES
from ladder.store.view import View
from ladder.tasks import make_task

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


def dump(home):
    with open_store(home) as store:
        return {name: View(store).versions(table) for name, table in TABLES.items()}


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
    for name in ("forecasts", "observations", "readings", "bars"):
        rows = tables[name].filter(random.random(tables[name].height) > 0.02)
        rough[name] = pl.concat([rows, _late_copies(tables[name], random, pl.col("available_at"), 0.05, 60)])
    return rough


def other_future(tables, read_at, random):
    """Deletes and changes rows that came after the read, and adds late news of any day."""
    future = {}
    for name, rows in tables.items():
        known = pl.col("available_at") <= read_at
        later = rows.filter(~known)
        later = _changed(later.filter(random.random(later.height) < random.choice([0, 0.5, 1])), random)
        added = [_late_copies(rows, random, pl.lit(read_at), 0.2, 10)]
        for column in RENAMED.keys() & set(rows.columns):
            added.append(
                _late_copies(rows, random, pl.lit(read_at), 0.05, 10).with_columns(
                    pl.lit(RENAMED[column]).alias(column)
                )
            )
        if "date" in rows.columns:
            added.append(added[0].head(50).with_columns(pl.col("date") - timedelta(days=400)))
        future[name] = pl.concat([rows.filter(known), later, *added])
    return future


def forecasts_at(home, task_name, subjects, read, day, names=None, extra=None):
    """Each entry's forecasts for a date, as a backtest that sees the whole store makes them, and their read."""
    extras.offline.set(False)  # as each command does for itself
    with open_workspace(home) as workspace:
        view = View(workspace.store)
        task = make_task(task_name, workspace.catalog, Selection(subjects))
        names = names or [*task.entries(view), *(ASKED if task_name == "questions" else PRETRAINED)]
        entries = {name: task.entry(view, name) for name in names} | (extra or {})
        found, reads = {name: [] for name in entries}, set()
        for panel in task.panels(view, read, day + timedelta(days=20)):
            rows = panel.cases.filter(pl.col("subject").is_in(subjects), pl.col("date") >= day, panel.is_due)[
                "case"
            ].to_numpy()
            on_the_day = np.flatnonzero(panel.cases["date"].gather(rows) == day)
            reads |= set(panel.cases["read_at"].gather(rows[on_the_day]))
            for name, entry in entries.items():
                forecast = entry(panel, rows).take(on_the_day)
                found[name] += [_shape(forecast.distribution), _shape(forecast.on_ladders)]
    return {name: np.concatenate(parts) for name, parts in found.items()}, max(reads)


def _shape(distribution: Distribution):
    span = distribution.support()
    return np.hstack([span, distribution.cdf(np.linspace(span[:, 0], span[:, 1], 201, axis=1))])


def leaking(before, after):
    return [name for name in before if not np.allclose(before[name], after[name], rtol=1e-9, atol=1e-9, equal_nan=True)]
