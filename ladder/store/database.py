"""The SQLite file: opening it, reading frames from it, and all-or-nothing writes."""

import json
import logging
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from ladder.store.migrations import FORMAT_VERSION, back_up, statements_from
from ladder.store.tables import DATE, TIME, Schema, Table
from ladder.support.errors import LadderError

log = logging.getLogger(__name__)

FILE_NAME = "ladder.sqlite"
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


class DamagedError(LadderError):
    pass


def _frame(rows: Iterator[Sequence[object]], schema: Schema) -> pl.DataFrame:
    stored = {name: pl.Int64() if kind in (DATE, TIME) else kind for name, kind in schema.items()}
    parts = [pl.DataFrame(schema=stored)]
    while block := list(islice(rows, ROWS_PER_FETCH)):
        parts.append(pl.DataFrame(block, schema=stored, orient="row"))
    return pl.concat(parts, rechunk=True).cast(pl.Schema(schema))


class Store:
    def __init__(self, home: Path, connection: sqlite3.Connection, is_writable: bool) -> None:
        self.home, self.is_writable = home, is_writable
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

    def is_free(self) -> bool:
        """Whether a write would start at once."""
        self._connection.execute("PRAGMA busy_timeout = 0")
        try:
            with self.transaction():
                return True
        except sqlite3.OperationalError:
            return False
        finally:
            self._connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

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

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    def query(self, sql: str, parameters: Sequence[object], schema: Schema) -> pl.DataFrame:
        with self._lock:
            return _frame(self._connection.execute(sql, parameters), schema)

    def _renew_stamps(self, table: Table, positions: pl.Series) -> None:
        """Of the months that some points on a table's axis lie in, so that their mirror is made again."""
        if table.stamped:
            days = positions.cast(DATE).unique()
            months = pl.concat([days - table.reach, days + table.reach]).dt.month_start().unique().to_physical()
            stamps = [(table.name, month, os.urandom(8).hex()) for month in months]
            self._connection.executemany("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", stamps)

    def delete_batches(self, table: Table, batches: Sequence[int]) -> None:
        sql = f"DELETE FROM {table.name} WHERE batch IN (SELECT value FROM json_each(?)) RETURNING {table.axis}"
        deleted = self.query(sql, [json.dumps(batches)], {table.axis: table.schema[table.axis]})
        self._renew_stamps(table, deleted.to_series())

    def insert(self, table: Table, rows: pl.DataFrame, batch: int | None = None, *, replace: bool = False) -> None:
        """Inserts rows whose keys are new, or with `replace` known. `append` is the way in for everything else."""
        self._renew_stamps(table, rows[table.axis])
        used = [name for name in rows.columns if rows[name].null_count() < rows.height]
        stored = rows.select(pl.col(used).to_physical())
        one_row = f"({'NULL' if batch is None else batch},{','.join('?' * len(used))})"
        verb = "INSERT OR REPLACE" if replace else "INSERT OR ROLLBACK"
        for block in stored.iter_slices(ROWS_PER_INSERT * 100):
            values = list(chain.from_iterable(zip(*(column.to_list() for column in block), strict=True)))
            for start in range(0, len(values), ROWS_PER_INSERT * len(used)):
                part = values[start : start + ROWS_PER_INSERT * len(used)]
                marks = ",".join([one_row] * (len(part) // len(used)))
                self._connection.execute(f"{verb} INTO {table.name} (batch,{','.join(used)}) VALUES {marks}", part)


def is_writable(path: Path) -> bool:
    """SQLite writes to a file's folder too."""
    folder = next(each for each in path.parents if each.exists())
    return os.access(folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LadderError(f"Cannot create {path.parent}: {error.strerror}. {_ADVICE['CANTOPEN']}") from error
    address = path.absolute().as_uri()
    if path.exists() and not is_writable(path):
        # A reader must make a write-ahead log if there is none, unless it is told that nobody is writing.
        address += "?mode=ro" if Path(f"{path}-wal").exists() else "?mode=ro&immutable=1"
    try:
        with closing(_connection(address)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]
        if kind not in _ADVICE:
            raise
        kind_of_error = DamagedError if kind in ("CORRUPT", "NOTADB") else LadderError
        raise kind_of_error(f"Cannot use {path}: {error}. {_ADVICE[kind]}") from error


def _connection(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _migrate(connection: sqlite3.Connection, path: Path | None) -> None:
    """In one transaction, so that a kill leaves the old format whole. A store at a `path` is backed up first."""
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        version = _version(connection)  # another process may have got the lock first
        if path and 0 < version < FORMAT_VERSION:
            log.info(
                "Upgrading the store to format %d. The old one is kept as %s.", FORMAT_VERSION, back_up(path, version)
            )
        for statement in statements_from(version):
            connection.execute(statement)


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """The store in a folder, created or brought up to date on first use."""
    path = home / FILE_NAME
    with connect(path) as connection, ExitStack() as stack:
        version, writable = _version(connection), is_writable(path)
        if version > FORMAT_VERSION:
            raise LadderError(
                f"The store in {home} has format {version}, and this ladder reads format {FORMAT_VERSION}. "
                "Upgrade ladder."
            )
        if version < FORMAT_VERSION and not writable:
            copy = stack.enter_context(closing(_connection("")))  # a temporary file
            connection.backup(copy)
            _migrate(copy, None)
            copy.execute("PRAGMA query_only = ON")
            connection = copy
        elif version < FORMAT_VERSION:
            _migrate(connection, path)
        yield Store(home, connection, writable)
