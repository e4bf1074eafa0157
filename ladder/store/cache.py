"""Costly results, kept under a hash of all that went into them. The file can be deleted at any time."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ladder.store.database import DamagedError, connect, is_writable
from ladder.support import progress
from ladder.support.errors import LadderError


def digest(*parts: object, data: bytes = b"") -> bytes:
    return hashlib.sha256(repr(parts).encode() + data).digest()


def cached(
    home: Path,
    keys: Sequence[bytes],
    batches: Callable[[list[int]], list[list[int]]],
    compute: Callable[[list[int]], Sequence[str]],
    name: str = "",
) -> list[str]:
    """A text for each key. The places of absent keys are cut into `batches`, each computed and kept in turn."""
    path = home / "cache" / "results.sqlite"
    found = _read(path, keys)
    absent = batches(list({key: place for place, key in enumerate(keys) if key not in found}.values()))
    for batch in progress.track(absent, name, len(absent)) if name and absent else absent:
        fresh = dict(zip((keys[place] for place in batch), compute(batch), strict=True))
        _keep(path, fresh)
        found |= fresh
    return [found[key] for key in keys]


def _read(path: Path, keys: Sequence[bytes]) -> dict[bytes, str]:
    try:
        if not path.exists():
            return {}
        with connect(path) as connection:
            sql = "SELECT value FROM results WHERE key = ?"
            return {key: value for key in keys for (value,) in connection.execute(sql, (key,))}
    except (DamagedError, sqlite3.OperationalError):
        with suppress(OSError):
            path.unlink()
        return {}


def _keep(path: Path, results: dict[bytes, str]) -> None:
    if not is_writable(path):
        return
    with suppress(LadderError), connect(path) as connection:  # a full disk only costs time
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            connection.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID")
            connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", results.items())
