"""Who wrote each row, and what each import offered, so that an import can be taken back as if it had never been.

Every row has the number of its `batch`, and batches are numbered in order. An import's rows are kept as offered, and so
are a download's where they meet an import's. Such batches can be deleted and played again.
"""

import hashlib
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import polars as pl

from ladder.store.database import Store
from ladder.store.view import EPOCH, MICROSECOND


class Kind(StrEnum):
    DOWNLOAD = "download"  # and all else that ladder writes by itself. It is never played again
    CONTESTED_DOWNLOAD = "contested download"
    IMPORT = "import"
    INSISTED_IMPORT = "insisted import"


@dataclass(frozen=True)
class Batch:
    number: int
    kind: Kind
    made_at: datetime

    @property
    def is_import(self) -> bool:
        return self.kind in (Kind.IMPORT, Kind.INSISTED_IMPORT)


@dataclass(frozen=True)
class Import:
    number: int
    batch: int | None  # None once it has been undone
    made_at: datetime
    summary: str
    settings: list[dict[str, Any]]  # the `origin` and `content` of each YAML file that it took


def _time(stored: int) -> datetime:
    return EPOCH + stored * MICROSECOND


def new_batch(store: Store, kind: Kind, now: datetime) -> Batch:
    """Downloads that follow one another share a number."""
    last = store.rows("SELECT batch, kind FROM batches ORDER BY batch DESC LIMIT 1")
    if kind == Kind.DOWNLOAD and last and last[0][1] == kind:
        return Batch(last[0][0], kind, now)
    ((number,),) = store.rows(
        "INSERT INTO batches VALUES (NULL, ?, ?) RETURNING batch", [kind, (now - EPOCH) // MICROSECOND]
    )
    return Batch(number, kind, now)


def replayable_batches(store: Store) -> list[Batch]:
    found = store.rows("SELECT batch, kind, made_at FROM batches WHERE kind != ? ORDER BY batch", [Kind.DOWNLOAD])
    return [Batch(number, Kind(kind), _time(made_at)) for number, kind, made_at in found]


def keep_offer(store: Store, batch: Batch, name: str, rows: pl.DataFrame) -> None:
    """A file that cron imports every day is kept once."""
    buffer = io.BytesIO()
    rows.write_parquet(buffer, compression_level=1, statistics=False)
    digest = hashlib.sha256(buffer.getbuffer()).hexdigest()
    store.rows("INSERT OR IGNORE INTO payloads VALUES (?, ?)", [digest, buffer.getbuffer()])
    store.rows(
        "INSERT INTO offers SELECT ?1, count(*), ?2, ?3 FROM offers WHERE batch = ?1", [batch.number, name, digest]
    )


def offers(store: Store, batch: Batch) -> Iterator[tuple[str, pl.DataFrame]]:
    for name, digest in store.rows("SELECT name, digest FROM offers WHERE batch = ? ORDER BY position", [batch.number]):
        ((content,),) = store.rows("SELECT content FROM payloads WHERE digest = ?", [digest])
        yield name, pl.read_parquet(content)


def record_import(store: Store, batch: Batch, summary: str, settings: list[dict[str, Any]]) -> int:
    values = [batch.number, (batch.made_at - EPOCH) // MICROSECOND, summary, json.dumps(settings, default=str)]
    ((number,),) = store.rows("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?) RETURNING number", values)
    return number


def imports(store: Store) -> list[Import]:
    found = store.rows("SELECT number, batch, made_at, summary, settings FROM imports ORDER BY number")
    return [
        Import(number, batch, _time(at), summary, json.loads(settings))
        for number, batch, at, summary, settings in found
    ]


def imported_settings(store: Store) -> list[dict[str, Any]]:
    """Of the imports that stand, oldest first."""
    found = store.rows("SELECT settings FROM imports WHERE settings != '[]' GROUP BY settings ORDER BY max(number)")
    return [file for (settings,) in found for file in json.loads(settings)]


def forget(store: Store, undone: Import) -> None:
    """Its batch keeps its number, as one of downloads, so that no later batch takes it."""
    store.rows("UPDATE batches SET kind = ? WHERE batch = ?", [Kind.DOWNLOAD, undone.batch])
    store.rows("UPDATE imports SET batch = NULL, settings = '[]' WHERE number = ?", [undone.number])
    store.rows("DELETE FROM offers WHERE batch = ?", [undone.batch])
    store.rows("DELETE FROM payloads WHERE digest NOT IN (SELECT digest FROM offers)")
