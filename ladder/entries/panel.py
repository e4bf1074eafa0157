"""A panel: every case of a task at one lead, each with its inputs cut at its own read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ladder.arrays import Bools, Floats, Ints, Texts, join_texts, repeated, text_where
from ladder.calibration.distributions import Distribution, whole_number_edges
from ladder.catalog import Catalog
from ladder.market.labels import label
from ladder.market.ladders import Ladders, build_ladders
from ladder.market.rungs import listed_rungs
from ladder.store.view import View


@dataclass(frozen=True)
class Forecast:
    """An entry's answer for some cases."""

    distribution: Distribution
    missing: Texts  # why a case has no forecast; empty where it has one
    notes: Texts
    cautions: Texts  # why no order should rest on it
    settlement: Distribution | None = None  # of the value that ladders pay on, where that is not the outcome itself

    measures: Mapping[str, Floats] = field(default_factory=dict)  # more columns for the scores

    @property
    def on_ladders(self) -> Distribution:
        return self.settlement or self.distribution

    @classmethod
    def of(cls, distribution: Distribution, reason: str | Texts) -> Self:
        """`reason` is given for the cases whose distribution is NaN."""
        absent = ~np.isfinite(distribution.support().sum(axis=1))
        return cls(distribution, text_where(absent, reason), repeated("", len(absent)), repeated("", len(absent)))

    @property
    def covered(self) -> Bools:
        return self.missing == ""

    def noting(self, notes: Texts) -> Self:
        return replace(self, notes=join_texts(self.notes, notes))

    def flagging_release(self, dates: pl.Series, released: date | None) -> Self:
        """A pretrained model may have seen outcomes from before its release."""
        if released is None:
            return self.noting(repeated("its release date is unknown, so it may have seen the outcome", len(dates)))
        note = f"before its release on {released}, so it may have seen the outcome"
        return self.noting(text_where((dates <= released).to_numpy(), note))

    def cautioning(self, cautions: Texts) -> Self:
        return replace(self, cautions=join_texts(self.cautions, cautions))

    def take(self, places: Ints) -> Self:
        return type(self)(
            self.distribution.take(places),
            self.missing[places],
            self.notes[places],
            self.cautions[places],
            self.settlement and self.settlement.take(places),
            {name: values[places] for name, values in self.measures.items()},
        )


class Panel(ABC):
    """Cases are known by their row in `cases`, which has `subject`, `quantity`, `date` and `read_at`.

    `outcomes` has `case`, `value` and `known_at`: every version of the truth, oldest first.
    """

    whole_numbers = True
    inputs_are_public = True
    stops_learning: datetime | None = None  # set by a sealed round whose entries do not go on learning
    followed: set[str]  # the subjects for which the store holds any inputs
    first_input: date  # where a backtest starts by default

    def __init__(self, view: View, catalog: Catalog, read: str, cases: pl.DataFrame, outcomes: pl.DataFrame) -> None:
        self.view, self.catalog, self.read = view, catalog, read
        self.cases = cases.with_columns(case=pl.int_range(pl.len()))
        self.outcomes = outcomes.sort("known_at", maintain_order=True)
        self._ladders: tuple[date, Ladders] | None = None

    def truth(self, known_by: datetime | None = None) -> Floats:
        """Every case's outcome as known at a moment, or NaN."""
        known = self.outcomes if known_by is None else self.outcomes.filter(pl.col("known_at") <= known_by)
        values = np.full(self.cases.height, np.nan)
        values[known["case"].to_numpy()] = known["value"].to_numpy()  # the last version of each stays
        return values

    def refits(self, rows: Ints, every: str = "1mo") -> Iterator[tuple[datetime, Ints]]:
        """The fixed calendar of refits: each moment, and the places in `rows` of the cases that its fit serves."""
        reads = self.cases["read_at"].gather(rows)
        moments = reads.dt.truncate(every).to_frame().with_row_index()
        if self.stops_learning:
            moments = moments.with_columns(
                read_at=pl.when(reads > self.stops_learning).then(self.stops_learning).otherwise("read_at")
            )
        for moment, places in moments.group_by("read_at").agg("index").sort("read_at").iter_rows():
            yield moment, np.array(places)

    def with_past(self, rows: Ints, reach: timedelta) -> Ints:
        """Some rows, and every subject's cases from `reach` before the first of them to the last."""
        dates = self.cases["date"].gather(rows)
        first = min([*dates.unique(), *([self.stops_learning.date()] if self.stops_learning else [])])
        return self.cases.filter(pl.col("date").is_between(first - reach, dates.max()))["case"].to_numpy()

    @property
    def is_due(self) -> Bools:
        """Whether each case is one to forecast. The others are there to be learned from."""
        return np.ones(self.cases.height, bool)

    def anchors(self, rows: Ints) -> Floats:
        """What a published forecast is divided by, so that it does not give away a price."""
        return np.ones(len(rows))

    def deadlines(self, rows: Ints) -> pl.Series:
        """By when a sealed round must have captured each case."""
        return self.cases["read_at"].gather(rows) + timedelta(hours=2)

    def scorable(self, rows: Ints) -> Bools:
        """Whether each case has `scoring_edges`."""
        return np.ones(len(rows), bool)

    def extra_scores(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> dict[str, Floats]:
        return {}

    def underway(self, rows: Ints) -> Bools:
        """Whether each outcome has begun to show by its read, so that the market may have seen more than we have."""
        return np.zeros(len(rows), bool)

    def label(self, lower: float | None, upper: float | None) -> str:
        return label(lower, upper, self.whole_numbers)

    def stand_in_edges(self, low: float, median: float, high: float) -> Floats:
        """The edges of the buckets to show where no ladder is listed, from the median and the 80% range."""
        reach = max(2, round((high - low) / 3))
        return median - 0.5 + 2.0 * np.arange(-reach, reach + 1)

    def ladders(self, rows: Ints) -> Ladders:
        """The ladders of some cases as of their reads, numbered by their place in `rows`."""
        first = min(self.cases["date"].gather(rows).unique(), default=date.max)
        if self._ladders is None or first < self._ladders[0]:
            cases = self.cases.filter(pl.col("date") >= first)
            self._ladders = (
                first,
                build_ladders(listed_rungs(self.view, self.catalog, cases, self.whole_numbers)),
            )
        return self._ladders[1].of(rows)

    def scoring_edges(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> Floats:
        """The inner edges of the buckets that the cases are scored on, shaped (rows, edges)."""
        low, high = forecast.support().T
        return whole_number_edges(np.stack([np.minimum(low, outcomes), np.maximum(high, outcomes)], axis=1))

    @abstractmethod
    def inputs(self, rows: Ints) -> pl.DataFrame:
        """What each case's own read knew, a column per input."""

    def evidence(self, rows: Ints) -> pl.DataFrame:
        """What a trader is shown beside a ladder: `case` (the place in `rows`), `name`, `value`, `note` and more."""
        return pl.DataFrame(schema={"case": pl.Int64, "name": pl.String, "note": pl.String})

    def unlisted_notes(self, rows: Ints) -> Texts:
        """What to say of each case if it has no ladder."""
        return repeated("no ladder is stored", len(rows))


# An entry forecasts some rows of its task's panel, and may use for each only what was known at that row's read.
Entry = Callable[[Any, Ints], Forecast]


def shared(entry: Entry) -> Entry:
    """For an entry that others are built on: what it has forecast on a panel once is not worked out again."""
    done: WeakKeyDictionary[Panel, tuple[Ints, Forecast]] = WeakKeyDictionary()

    def remembering(panel: Panel, rows: Ints) -> Forecast:
        if panel not in done or not np.isin(rows, done[panel][0]).all():
            span = np.arange(rows.min(), rows.max() + 1)
            done[panel] = span, entry(panel, span)
        span, forecast = done[panel]
        return forecast.take(rows - span[0])

    return remembering
