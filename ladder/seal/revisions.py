"""Outcomes of a round that have changed. A verdict rests on the newest, so a reader must be told."""

import numpy as np
import polars as pl

from ladder.entries.panel import Panel
from ladder.market.rungs import series_table
from ladder.seal.round import Round
from ladder.store import desk
from ladder.store.database import Store
from ladder.store.tables import RESULTS
from ladder.support.arrays import Ints
from ladder.support.clock import stamp


def revised_outcomes(store: Store, sealed: Round, panel: Panel, rows: Ints) -> list[str]:
    return [*_of_the_truth(store, sealed, panel, rows), *_of_the_ladders(panel, rows)]


def _of_the_truth(store: Store, sealed: Round, panel: Panel, rows: Ints) -> list[str]:
    """An import that is undone leaves no version behind, so what each scoring saw is remembered too."""
    scope, truth = f"outcomes {sealed.lock.frozen_at.isoformat()}", panel.truth()
    scored_before = desk.recall(store, scope)
    versions = panel.truth_versions.filter(pl.col("row").is_in(rows[np.isfinite(truth[rows])]))
    versions = versions.group_by("row").agg(first=pl.first("value"), changed_at=pl.last("known_at")).sort("row")
    revised, first_seen = [], {}
    for row, first, changed_at in versions.iter_rows():
        case = "{date} {subject} {quantity}".format(**panel.cases.row(row, named=True))
        first_seen[case] = scored_before.get(case, truth[row])
        if first != truth[row]:
            revised.append(f"{case}: {first:.10g} became {truth[row]:.10g} at {stamp(changed_at)}")
        elif first_seen[case] != truth[row]:
            revised.append(
                f"{case}: {first_seen[case]:.10g} when the round was first scored, and now {truth[row]:.10g}"
            )
    if store.is_writable:
        desk.memorise(store, scope, {case: value for case, value in first_seen.items() if case not in scored_before})
    return revised


def _of_the_ladders(panel: Panel, rows: Ints) -> list[str]:
    cases, series = panel.cases[rows].select("subject", "quantity", "date"), series_table(panel.catalog)
    results = panel.view.versions(RESULTS, series, *cases.select(first=pl.min("date"), last=pl.max("date")).row(0))
    own = results.join(series, on="series", maintain_order="left").join(cases, on=cases.columns, how="semi")
    changed = own.group_by("ticker").agg(first=pl.first("result"), last=pl.last("result"), at=pl.last("available_at"))
    changed = changed.filter(pl.col("first") != pl.col("last")).sort("ticker")
    return [f"{ticker}: {first} became {last} at {stamp(at)}" for ticker, first, last, at in changed.iter_rows()]
