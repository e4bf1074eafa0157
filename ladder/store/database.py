"""The SQLite file: opening it, reading frames from it, and all-or-nothing writes."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from ladder.store.tables import DATE, TABLES, TIME, Schema, Table
from ladder.support.errors import LadderError

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 120
ROWS_PER_INSERT = 200
ROWS_PER_FETCH = 20_000

_ADVICE = {
    "FULL": "Free some disk space and run the command again; nothing was changed.",
    "IOERR": "Check the disk and its free space, and run the command again.",
    "READONLY": "Make the folder writable, or set LADDER_HOME to another.",
    "CANTOPEN": "Make the folder writable, or set LADDER_HOME to another.",
    "BUSY": "Another ladder is writing to it. Try again when that has finished.",
    "CORRUPT": "It is damaged. Restore it from a backup, or move it aside and fetch again.",
    "NOTADB": "It is damaged. Restore it from a backup, or move it aside and fetch again.",
}


def _frame(rows: Iterator[Sequence[object]], schema: Schema) -> pl.DataFrame:
    stored = {name: pl.Int64() if kind in (DATE, TIME) else kind for name, kind in schema.items()}
    parts = [pl.DataFrame(schema=stored)]
    while block := list(islice(rows, ROWS_PER_FETCH)):
        parts.append(pl.DataFrame(block, schema=stored, orient="row"))
    return pl.concat(parts, rechunk=True).cast(pl.Schema(schema))


class Store:
    def __init__(self, home: Path, connection: sqlite3.Connection) -> None:
        self.home = home
        self.mirror_folder = home / "cache" / "tables"
        self._connection = connection
        self._lock = threading.RLock()  # threads may read, one at a time

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything inside is stored, or nothing is. Transactions nest."""
        if self._connection.in_transaction:
            yield
            return
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside see the store at one moment, whoever else is writing."""
        with self._lock:
            self._connection.execute("SAVEPOINT snapshot")
            try:
                yield
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("RELEASE snapshot")

    def rows(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    def query(self, sql: str, parameters: Sequence[object], schema: Schema) -> pl.DataFrame:
        with self._lock:
            return _frame(self._connection.execute(sql, parameters), schema)

    def insert(self, table: Table, rows: pl.DataFrame) -> None:
        """Inserts rows whose keys are new. `append` is the way in for everything else."""
        if table.mirrored:
            months = rows[table.axis].cast(DATE).unique().dt.month_start().unique().to_physical()
            stamps = [(table.name, month, os.urandom(8).hex()) for month in months]
            self._connection.executemany("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", stamps)
        used = [name for name in rows.columns if rows[name].null_count() < rows.height]
        stored = rows.select(pl.col(used).to_physical())
        one_row = f"({','.join('?' * len(used))})"
        for block in stored.iter_slices(ROWS_PER_INSERT * 100):
            values = list(chain.from_iterable(zip(*(column.to_list() for column in block), strict=True)))
            for start in range(0, len(values), ROWS_PER_INSERT * len(used)):
                part = values[start : start + ROWS_PER_INSERT * len(used)]
                marks = ",".join([one_row] * (len(part) // len(used)))
                self._connection.execute(
                    f"INSERT OR ROLLBACK INTO {table.name} ({','.join(used)}) VALUES {marks}", part
                )

    def _version(self) -> int:
        return self._connection.execute("PRAGMA user_version").fetchone()[0]

    def _prepare(self) -> None:
        if self._version() == 0:
            self._connection.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                if self._version() == 0:  # another process may have got the lock first
                    for table in TABLES.values():
                        self._connection.execute(table.definition())
                    self._connection.execute("CREATE TABLE stamps (name, month, stamp, PRIMARY KEY (name, month))")
                    self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._version() > FORMAT_VERSION:
            raise LadderError(
                f"The store in {self.home} has format {self._version()}, and this ladder reads format "
                f"{FORMAT_VERSION}. Upgrade ladder."
            )


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LadderError(f"Cannot create {path.parent}: {error.strerror}. {_ADVICE['CANTOPEN']}") from error
    try:
        with closing(
            sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        ) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]
        if kind not in _ADVICE:
            raise
        raise LadderError(f"Cannot use {path}: {error}. {_ADVICE[kind]}") from error


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """The store in a folder, created on first use."""
    with connect(home / "ladder.sqlite") as connection:
        store = Store(home, connection)
        store._prepare()
        yield store
