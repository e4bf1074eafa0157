"""A round's own copy of what was known by its cutoff.

An entry has no state but the data that it learns from, and later downloads can add to the past. So a round keeps
that data, and forecasts from it and from what came after the cutoff.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ladder.seal.round import PRIVATE, Round
from ladder.store.append import append
from ladder.store.database import Store, open_store
from ladder.store.tables import FEES, FLAGS, FORECASTS, QUOTES, READINGS, RESULTS, RUNGS, TABLES, TIME, Table
from ladder.store.view import View, whole_store
from ladder.support.files import replacing
from ladder.tasks.task import Task

RECENT = timedelta(days=230)  # as far back as any entry looks at readings or ladders


def _rows(view: View, task: Task, recent: datetime) -> Iterator[tuple[str, pl.DataFrame]]:
    for table in (*task.tables, FEES, FLAGS):
        yield table.name, view.versions(table, first=recent if table is READINGS else None)
    since: date = recent.date()
    rungs = view.versions(RUNGS, first=since)
    yield from (
        (RUNGS.name, rungs),
        (RESULTS.name, view.versions(RESULTS, first=since)),
        (QUOTES.name, view.versions(QUOTES, rungs)),
    )


def keep_training_data(store: Store, task: Task, sealed: Round, cutoff: datetime) -> None:
    for name, rows in _rows(View(store, cutoff), task, cutoff - RECENT):
        with replacing(sealed.path_of(f"{PRIVATE}{name}.parquet")) as scratch:
            rows.sort(TABLES[name].key).write_parquet(scratch)


def _frozen(sealed: Round, table: Table) -> pl.DataFrame:
    """A round of format 1 has no traces, and one of prices no forecasts."""
    path = sealed.path_of(f"{PRIVATE}{table.name}.parquet")
    return table.conform(pl.read_parquet(path)) if path.exists() else pl.DataFrame(schema=table.schema)


def frozen_feeds(sealed: Round) -> list[tuple[str, str]]:
    """Each model and feed that the round was frozen with."""
    return _frozen(sealed, FORECASTS).select("model", "feed").unique().rows()


@contextmanager
def round_store(store: Store, task: Task, sealed: Round, cutoff: datetime) -> Iterator[Store]:
    with TemporaryDirectory(prefix="ladder-round-") as folder, open_store(Path(folder)) as scratch:
        with scratch.transaction():
            for name, rows in _rows(whole_store(store), task, cutoff - RECENT):
                table = TABLES[name]
                scratch.insert(table, _frozen(sealed, table))
                append(
                    scratch,
                    table,
                    rows.filter(pl.max_horizontal("available_at", pl.col(table.axis).cast(TIME)) > cutoff),
                )
        scratch.home = store.home  # for its caches
        yield scratch
