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
from ladder.store.tables import FEES, FLAGS, QUOTES, READINGS, RESULTS, RUNGS, TABLES, TIME
from ladder.store.view import View, whole_store
from ladder.support.files import replacing
from ladder.tasks.task import Task

RECENT = timedelta(days=140)  # as far back as any entry looks at readings or ladders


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


@contextmanager
def round_store(store: Store, task: Task, sealed: Round, cutoff: datetime) -> Iterator[Store]:
    with TemporaryDirectory(prefix="ladder-round-") as folder, open_store(Path(folder)) as scratch:
        with scratch.transaction():
            for name, rows in _rows(whole_store(store), task, cutoff - RECENT):
                table = TABLES[name]
                scratch.insert(table, pl.read_parquet(sealed.path_of(f"{PRIVATE}{name}.parquet")))
                append(
                    scratch,
                    table,
                    rows.filter(pl.max_horizontal("available_at", pl.col(table.axis).cast(TIME)) > cutoff),
                )
        scratch.home = store.home  # for its caches
        yield scratch
