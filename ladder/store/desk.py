"""What the user has been shown and told: their last looks, and a watch's events. No forecast reads these."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from ladder.store.database import Store

KEPT_FOR = timedelta(days=21)  # by then every ladder that an event was about has closed


def recall(store: Store, scope: str) -> dict[str, Any]:
    return {
        name: json.loads(value) for name, value in store.rows("SELECT name, value FROM memos WHERE scope = ?", [scope])
    }


def memorise(store: Store, scope: str, memos: Mapping[str, Any]) -> None:
    """A value of None forgets its name."""
    with store.transaction():
        for name, value in memos.items():
            if value is None:
                store.rows("DELETE FROM memos WHERE scope = ? AND name = ?", [scope, name])
            else:
                store.rows("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", [scope, name, json.dumps(value)])


def add_events(store: Store, scope: str, events: Iterable[dict[str, Any]], now: datetime) -> None:
    """Those whose `id` is new to the scope."""
    with store.transaction():
        for event in events:
            row = [scope, event["id"], now.timestamp(), json.dumps(event)]
            store.rows("INSERT OR IGNORE INTO events (scope, id, made_at, content) VALUES (?, ?, ?, ?)", row)
        store.rows("DELETE FROM events WHERE is_delivered AND made_at < ?", [(now - KEPT_FOR).timestamp()])


def waiting_events(store: Store, scope: str, step: str) -> list[dict[str, Any]]:
    """Oldest first. The step is `is_shown` or `is_delivered`."""
    sql = f"SELECT content FROM events WHERE scope = ? AND NOT {step} ORDER BY rowid"
    return [json.loads(content) for (content,) in store.rows(sql, [scope])]


def mark_event(store: Store, scope: str, event: dict[str, Any], step: str) -> None:
    with store.transaction():
        store.rows(f"UPDATE events SET {step} = 1 WHERE scope = ? AND id = ?", [scope, event["id"]])
