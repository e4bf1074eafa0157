"""The store's format, and the step from each released format to the next. A step is frozen once it is released."""

import filecmp
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from ladder.store.tables import TABLES
from ladder.support.files import replacing

_STAMPS = "CREATE TABLE stamps (name, month, stamp, PRIMARY KEY (name, month))"
_TABLES_OF_FORMAT_1 = (
    "forecasts", "observations", "readings", "rungs", "results", "quotes", "bars", "questions", "answers", "documents",
    "fees", "fetches", "predictions", "flags",
)  # fmt: skip
_JOURNAL = [
    "CREATE TABLE batches (batch INTEGER PRIMARY KEY, kind TEXT, made_at INTEGER)",
    "CREATE TABLE imports (number INTEGER PRIMARY KEY, batch INTEGER, made_at INTEGER, summary TEXT, settings TEXT)",
    "CREATE TABLE offers (batch INTEGER, position INTEGER, name TEXT, digest TEXT, PRIMARY KEY (batch, position))",
    "CREATE TABLE payloads (digest TEXT PRIMARY KEY, content BLOB)",
    "CREATE TABLE units (station TEXT PRIMARY KEY, unit TEXT)",
]
_DESK = [
    "CREATE TABLE memos (scope TEXT, name TEXT, value TEXT, PRIMARY KEY (scope, name))",
    """CREATE TABLE events (
        scope TEXT, id TEXT, made_at REAL, content TEXT, is_shown DEFAULT 0, is_delivered DEFAULT 0, UNIQUE (scope, id)
    )""",
]

# The statements that turn each format into the next. None of them changes or sets aside a row.
STEPS = {
    1: [
        *(
            f"ALTER TABLE {name} ADD COLUMN {column} INTEGER"
            for name in _TABLES_OF_FORMAT_1
            for column in ("batch", "revises")
        ),
        *_JOURNAL,
    ],
    2: [
        """CREATE TABLE traces (
            station TEXT, model TEXT, feed TEXT, time INTEGER, available_at INTEGER, value REAL, spread REAL,
            dew_point REAL, cloud REAL, wind_speed REAL, wind_direction REAL, run_time INTEGER, batch INTEGER,
            revises INTEGER, PRIMARY KEY (station, model, feed, time, available_at)
        ) WITHOUT ROWID""",
    ],
    3: _DESK,
}
FORMAT_VERSION = max(STEPS) + 1


def statements_from(version: int) -> list[str]:
    """What brings a store up to date. Version 0 is an empty file."""
    if version == 0:
        steps = [*(table.definition() for table in TABLES.values()), _STAMPS, *_JOURNAL, *_DESK]
    else:
        steps = [statement for each in range(version, FORMAT_VERSION) for statement in STEPS[each]]
    return [*steps, f"PRAGMA user_version = {FORMAT_VERSION}"]


def back_up(path: Path, version: int) -> Path:
    """A copy beside the store. An earlier copy is never replaced by one that differs."""
    newest = path.with_name(f"ladder.format{version}.new")
    with (
        replacing(newest) as scratch,
        closing(sqlite3.connect(path)) as source,
        closing(sqlite3.connect(scratch)) as copy,
    ):
        source.backup(copy)
    for number in count(1):
        backup = path.with_name(
            f"ladder.format{version}.sqlite" if number == 1 else f"ladder.format{version}-{number}.sqlite"
        )
        if not backup.exists() or filecmp.cmp(backup, newest, shallow=False):
            return newest.replace(backup)
    raise AssertionError
