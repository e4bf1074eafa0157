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
# Bars gain their start, by the rule of `bar_starts`. Times are in microseconds.
_BAR_STARTS = [
    "ALTER TABLE bars RENAME TO bars_without_starts",
    """CREATE TABLE bars (
        symbol TEXT, end_time INTEGER, start_time INTEGER, available_at INTEGER, open REAL, high REAL, low REAL,
        close REAL, batch INTEGER, revises INTEGER, PRIMARY KEY (symbol, end_time, start_time, available_at)
    ) WITHOUT ROWID""",
    """WITH ends AS (
        SELECT symbol, end_time, count(open) > 0 AS has_open, end_time - lag(end_time) OVER in_order AS since_last,
            lead(end_time) OVER in_order - end_time AS next_length
        FROM bars_without_starts GROUP BY symbol, end_time WINDOW in_order AS (PARTITION BY symbol ORDER BY end_time)
    )
    INSERT INTO bars
    SELECT symbol, end_time, end_time - CASE
            WHEN since_last <= 3600000000 THEN since_last
            WHEN has_open AND next_length < 1800000000 THEN next_length
            ELSE 3600000000
        END, available_at, open, high, low, close, batch, revises
    FROM ends JOIN bars_without_starts USING (symbol, end_time)""",
    "DROP TABLE bars_without_starts",
    "UPDATE stamps SET stamp = lower(hex(randomblob(8))) WHERE name = 'bars'",
]
_PREDICTED_CLOSES = [
    "ALTER TABLE predictions RENAME TO predictions_without_closes",
    """CREATE TABLE predictions (
        quantity TEXT, subject TEXT, entry TEXT, date INTEGER, available_at INTEGER, forecast TEXT, close_at INTEGER,
        batch INTEGER, revises INTEGER, PRIMARY KEY (quantity, subject, entry, date, available_at)
    ) WITHOUT ROWID""",
    """INSERT INTO predictions
    SELECT quantity, subject, entry, date, available_at, forecast, NULL, batch, revises
    FROM predictions_without_closes""",
    "DROP TABLE predictions_without_closes",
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
    4: [*_BAR_STARTS, *_PREDICTED_CLOSES],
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
