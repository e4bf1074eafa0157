"""Costly results, kept under a hash of all that went into them. The file can be deleted at any time."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from ladder.store.database import connect
from ladder.support import progress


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
    with connect(home / "cache" / "results.sqlite") as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID")
        found = {
            key: row[0] for key in keys for row in connection.execute("SELECT value FROM results WHERE key = ?", (key,))
        }
        absent = batches(list({key: place for place, key in enumerate(keys) if key not in found}.values()))
        for batch in progress.track(absent, name, len(absent)) if name and absent else absent:
            fresh = dict(zip((keys[place] for place in batch), compute(batch), strict=True))
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", fresh.items())
            found |= fresh
    return [found[key] for key in keys]
