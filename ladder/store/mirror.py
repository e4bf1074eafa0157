"""A copy of each large table in Parquet, a file a month, which reads twenty times faster than SQLite's rows.

Every insert gives the months that it touches a new stamp, and a file is named for its month's stamp. So a file is
either exact or unused, and the folder can be deleted at any time.
"""

import io
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import polars as pl

from ladder.store.database import Store
from ladder.store.tables import DATE, TEXT, Schema, Table
from ladder.support import progress
from ladder.support.errors import LadderError
from ladder.support.files import replacing

CHECK_BYTES = 4


class Copy(NamedTuple):
    """What is kept of a table: its rows, or something made from them."""

    table: Table
    schema: Schema
    of_month: Callable[[date], pl.DataFrame]
    version: str = ""  # of all else that it depends on


def scan(store: Store, copy: Copy, first: date | None, last: date | None) -> pl.LazyFrame:
    """The months that reach from `first` to `last`, in order."""
    table = copy.table
    start, end = (each.date() if isinstance(each, datetime) else each for each in (first or date.min, last or date.max))
    with store.snapshot():
        stamps = store.query(
            "SELECT month, stamp FROM stamps WHERE name = ? ORDER BY month",
            [table.name],
            {"month": DATE, "stamp": TEXT},
        )
        names = {
            month: f"{table.name}-{month:%Y-%m}-{stamp}{copy.version}"
            for month, stamp in stamps.rows()
            if start.replace(day=1) <= month <= end
        }
        files = {month: _kept(store, name) for month, name in names.items()}
        absent = [month for month, content in files.items() if not content]
        for month in progress.track(absent, f"Indexing {table.name}", len(absent)) if len(absent) > 3 else absent:
            files[month] = _keep(store, names[month], copy.of_month(month))
    return pl.scan_parquet(list(files.values())) if files else pl.LazyFrame(schema=copy.schema)


def _check(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECK_BYTES)


def _kept(store: Store, name: str) -> bytes:
    try:
        with (store.mirror_folder / name).open("rb", buffering=0) as file:
            check, content = file.read(CHECK_BYTES), file.read()
    except OSError:
        return b""
    return content if check == _check(content) else b""


def _keep(store: Store, name: str, rows: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    rows.write_parquet(buffer, compression="lz4")
    content = buffer.getvalue()
    with suppress(OSError, LadderError):  # a full or read-only disk only costs time
        for outdated in store.mirror_folder.glob(f"{name.rsplit('-', 1)[0]}-*"):
            outdated.unlink()
        with replacing(store.mirror_folder / name) as scratch:
            scratch.write_bytes(_check(content) + content)
    return content
