"""A panel: every case of a task at one lead, each with its inputs cut at its own read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, whole_number_edges
from ladder.catalog import Catalog
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints


class Panel(ABC):
    """A case's `row` is its number in `cases`. Its `place` is its position among some chosen rows.

    `cases` has `subject`, `quantity`, `date` and `read_at`. `truth_versions` has `row`, `value` and `known_at`: every
    version of the truth, oldest first. Outcomes known after `learning_ends` change no fit.
    """

    has_fixed_buckets = True  # `scoring_edges` do not depend on the read
    followed: set[str]  # the subjects for which the store holds any inputs
    first_input: date  # where a backtest starts by default

    def __init__(
        self,
        view: View,
        catalog: Catalog,
        read: str,
        cases: pl.DataFrame,
        truth_versions: pl.DataFrame,
        learning_ends: datetime | None,
    ) -> None:
        self.view, self.catalog, self.read, self.learning_ends = view, catalog, read, learning_ends
        self.cases = cases.with_columns(row=pl.int_range(pl.len()))
        self.truth_versions = truth_versions.sort("known_at", maintain_order=True)

    def rows_where(self, *conditions: pl.Expr | Bools) -> Ints:
        return self.cases.filter(*conditions)["row"].to_numpy()

    def truth(self, known_by: datetime | None = None) -> Floats:
        """Every case's outcome as known at a moment, or NaN."""
        known = self.truth_versions if known_by is None else self.truth_versions.filter(pl.col("known_at") <= known_by)
        values = np.full(self.cases.height, np.nan)
        values[known["row"].to_numpy()] = known["value"].to_numpy()  # the last version of each stays
        return values

    def refits(self, rows: Ints) -> Iterator[tuple[datetime, Ints]]:
        """The first of each month, and the places of the cases that a fit made then serves."""
        reads = self.cases["read_at"].gather(rows)
        moments = reads.dt.truncate("1mo").to_frame().with_row_index()
        if self.learning_ends:
            moments = moments.with_columns(
                read_at=pl.when(reads > self.learning_ends).then(self.learning_ends).otherwise("read_at")
            )
        for moment, places in moments.group_by("read_at").agg("index").sort("read_at").iter_rows():
            yield moment, np.array(places)

    def with_past(self, rows: Ints, reach: timedelta) -> Ints:
        """Some rows, and every subject's cases from `reach` before the first of them to the last."""
        dates = self.cases["date"].gather(rows).unique().to_list()
        first = min(dates)
        if self.learning_ends:
            first = min(first, self.learning_ends.date())
        return self.rows_where(pl.col("date").is_between(first - reach, max(dates)))

    @property
    def is_due(self) -> Bools:
        """Whether each case is one to forecast. The others are there to be learned from."""
        return np.ones(self.cases.height, bool)

    def underway(self, rows: Ints) -> Bools:
        """Whether each outcome has begun to show by its read."""
        return np.zeros(len(rows), bool)

    def scorable(self, rows: Ints) -> Bools:
        """Whether each case has `scoring_edges`."""
        return np.ones(len(rows), bool)

    def scoring_edges(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> Floats:
        """The inner edges of the buckets that the cases are scored on, shaped (rows, edges)."""
        low, high = forecast.support().T
        return whole_number_edges(np.stack([np.minimum(low, outcomes), np.maximum(high, outcomes)], axis=1))

    def extra_scores(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> dict[str, Floats]:
        return {}

    @abstractmethod
    def inputs(self, rows: Ints) -> pl.DataFrame:
        """What each case's own read knew, a column per input."""
