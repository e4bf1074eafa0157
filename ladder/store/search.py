"""Dated search of the documents, with SQLite's FTS5."""

import re
import sqlite3
import weakref
from bisect import bisect_right
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ladder.store.tables import DOCUMENTS
from ladder.store.view import View

MOST_WORDS = 40
RECENT_DAYS = 60.0


class Document(NamedTuple):
    id: str
    published: datetime
    title: str
    text: str


class Archive:
    """Documents in the order in which they became known, so that any read sees a prefix of them."""

    def __init__(self, view: View) -> None:
        rows = view.versions(DOCUMENTS).sort("available_at", "id").unique("id", keep="first", maintain_order=True)
        self._known = rows["available_at"].to_list()
        self._documents = [
            Document(key, when, title or "", text)
            for key, when, title, text in rows["id", "published_at", "title", "text"].rows()
        ]
        self._places = {each.id: place for place, each in enumerate(self._documents)}
        self._days = np.array([each.published.timestamp() / 86400 for each in self._documents])
        self._lengths = np.array([len(each.text) for each in self._documents])
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61')")
        texts = ((place, f"{each.title} {each.text}") for place, each in enumerate(self._documents))
        self._index.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)

    def search(self, query: str, read_at: datetime, count: int) -> list[Document]:
        """Rare words and recent documents rank first. FTS5's own ranking would count words in later documents too."""
        known = bisect_right(self._known, read_at)
        scores = np.zeros(known)
        for word in list(dict.fromkeys(re.findall(r"\w+", query.lower())))[:MOST_WORDS]:
            found = self._index.execute(
                "SELECT rowid FROM words WHERE words MATCH ? AND rowid < ?", (f'"{word}"', known)
            )
            places = [place for (place,) in found]
            scores[places] += np.log(1 + (known - len(places) + 0.5) / (len(places) + 0.5))
        age = read_at.timestamp() / 86400 - self._days[:known]
        scores *= (1 + 0.5 ** (age.clip(0) / RECENT_DAYS)) / (1 + np.log1p(self._lengths[:known] / 500))
        return [self._documents[place] for place in np.argsort(-scores, kind="stable")[:count] if scores[place] > 0]

    def document(self, key: str, read_at: datetime) -> Document | None:
        place = self._places.get(key)
        return self._documents[place] if place is not None and self._known[place] <= read_at else None
