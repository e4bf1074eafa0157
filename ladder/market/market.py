"""The books and settlements of a panel's cases, read from the store once."""

from datetime import date

import numpy as np
import polars as pl

from ladder.catalog import Catalog
from ladder.market.books import Books, build_books
from ladder.market.rungs import StrikeEdges, listed_rungs
from ladder.market.settlement import NO_LIMITS, settlements
from ladder.store.view import View
from ladder.support.arrays import Ints

_CASE_COLUMNS = "^(row|date|subject|quantity|read_at|close_at)$"


class Market:
    """A case has a `row` among all the cases. In what is returned, it also has its `place` among those asked for."""

    def __init__(
        self, view: View, catalog: Catalog, cases: pl.DataFrame, edges: StrikeEdges, plausible: pl.DataFrame = NO_LIMITS
    ) -> None:
        """`plausible` says, for some rows, what they can have settled on: see `settlements`."""
        self._view, self._catalog, self._edges, self._plausible = view, catalog, edges, plausible
        self._cases = cases.select(_CASE_COLUMNS)
        self._loaded: tuple[date, Books, pl.DataFrame] | None = None

    def books(self, rows: Ints) -> Books:
        """As of each case's read."""
        books, _ = self._from_first_of(rows)
        return Books(_placed(books.rungs, rows), _placed(books.ladders, rows), books.fees)

    def settled_ladders(self, rows: Ints) -> pl.DataFrame:
        """The cases' main ladders, with the columns of `settlements`."""
        books, settled = self._from_first_of(rows)
        return _placed(books.main_ladders, rows).join(settled.drop("row"), on="ladder", maintain_order="left")

    def _from_first_of(self, rows: Ints) -> tuple[Books, pl.DataFrame]:
        first = min(self._cases["date"].gather(rows).unique(), default=date.max)
        if self._loaded is None or first < self._loaded[0]:
            cases = self._cases.filter(pl.col("date") >= first)
            books = build_books(listed_rungs(self._view, self._catalog, cases, self._edges), self._catalog.fees)
            self._loaded = first, books, settlements(self._view, books.rungs, self._plausible)
        return self._loaded[1:]


def _placed(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    places = pl.DataFrame({"row": rows, "place": np.arange(len(rows))})
    return frame.join(places, on="row", maintain_order="left")
