"""What a task must say about itself, so that the same pipelines can serve it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, Protocol, Self

import polars as pl

from ladder.catalog import Catalog
from ladder.entries import foundation
from ladder.entries.custom import class_method, file_method
from ladder.entries.entry import Entry, Forecaster, entry_name, model_entry
from ladder.entries.panel import Panel
from ladder.market.market import Market
from ladder.market.rungs import AT_THE_STRIKES, StrikeEdges
from ladder.store.tables import Table
from ladder.store.view import View
from ladder.support.arguments import Names, listed
from ladder.support.arrays import Ints
from ladder.support.errors import InputError, unknown
from ladder.tasks.display import Display
from ladder.tasks.recording import Recording

if TYPE_CHECKING:
    from ladder.sources.jobs import Context, Job


@dataclass(frozen=True)
class Selection:
    """`subjects` and `quantity` choose what is shown. `models` and `feeds` choose the inputs."""

    subjects: Sequence[str] = ()
    quantity: str | None = None
    models: Sequence[str] = ()
    feeds: Sequence[str] = ()
    kept_feeds: Sequence[tuple[str, str]] = ()  # models' feeds to download even where another feed repeats them

    @classmethod
    def of(cls, subjects: Names = None, quantity: str | None = None, models: Names = None, feeds: Names = None) -> Self:
        models, feeds = ([name.lower() for name in listed(given)] for given in (models, feeds))
        return cls(listed(subjects), quantity and quantity.lower(), models, feeds)


@dataclass(frozen=True)
class Target:
    """Subjects to predict for one date, at one lead."""

    date: date
    subjects: Sequence[str]
    lead: timedelta  # as the task measures it
    read_at: datetime  # the latest of the subjects' reads
    live: bool = False  # the read is now, and is fixed only once everything has been fetched
    hourly_close: datetime | None = None  # where it is not the date's only or daily one

    def rows_of(self, panel: Panel) -> Ints:
        is_asked = pl.col("subject").is_in(self.subjects) & (pl.col("date") == self.date)
        if self.hourly_close:
            return panel.rows_where(is_asked, pl.col("close_at") == self.hourly_close, panel.is_due)
        return panel.rows_where(is_asked)


class Downloads(Protocol):
    """What a task needs from outside."""

    sources: Sequence[str]
    ignores: Sequence[str]  # the options of `ladder fetch` that would change nothing

    def for_period(self, first: date, last: date, read: str) -> Iterator["Job"]:
        """Everything for a backtest of these dates."""

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, "Job"]]:
        """Jobs for a prediction, each with how soon it is needed: 0 for now, more for history that can wait.

        Up to 1, it is of the history that a first run should have.
        """

    def probes(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """For each of its services, a name and a small request that says what came."""


class Task(ABC):
    name: str
    standard_read: str
    quantities: Sequence[str]
    leader: str  # our best entry, short of pooling
    default_entry = "pool"
    references: Sequence[str] = ("copy", "climatology")
    tables: Sequence[Table]  # what its entries read, beside the ladders
    outcome_sources: Sequence[str]
    resample = "date"
    has_models = False  # whether its inputs can be chosen by model and feed
    has_ladders = True
    strike_edges: StrikeEdges = AT_THE_STRIKES
    outcome_settles_ladders = False  # whether a ladder with no result can be scored on the outcome
    display: Display
    recording = Recording()

    def __init__(self, catalog: Catalog, selection: Selection, offline: bool) -> None:
        """When `offline`, nothing is downloaded for it, not even a model's weights."""
        self.catalog, self.selection, self.offline = catalog, selection, offline
        chosen = self._chosen_subjects(selection.subjects)
        self.subjects = list(dict.fromkeys(subject for subject, _ in chosen))
        if chosen and all(quantity for _, quantity in chosen) and not selection.quantity:
            self.quantities = [each for each in self.quantities if each in {quantity for _, quantity in chosen}]
        if selection.quantity:
            if selection.quantity not in self.quantities:
                raise unknown("quantity", selection.quantity, self.quantities)
            self.quantities = [selection.quantity]
        if (selection.models or selection.feeds) and not self.has_models:
            raise InputError(f"--model and --feed choose weather models, which {self.name} do not use. Leave them out.")

    def afresh(self, **changes: Any) -> Self:
        """With some changes to its selection, and no memory of what the store holds."""
        return type(self)(self.catalog, replace(self.selection, **changes), self.offline)

    def _chosen_subjects(self, given: Sequence[str]) -> list[tuple[str, str | None]]:
        """Each with its quantity, if it was given as a ticker."""
        spelling = {subject.lower(): subject for subject in self.all_subjects()}
        chosen = []
        for text in given or spelling:
            found = (spelling[text.lower()], None) if text.lower() in spelling else self.catalog.subject_called(text)
            if found is None or found[0] not in spelling.values():
                raise unknown("subject", text, spelling.values())
            chosen.append(found)
        return chosen

    @abstractmethod
    def all_subjects(self) -> Sequence[str]: ...

    @abstractmethod
    def in_order(self, reads: Sequence[str]) -> list[str]:
        """Each read once, as its panels spell it, and the earliest first."""

    @abstractmethod
    def panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        """Panels that hold all history up to `last`."""

    @abstractmethod
    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        """What `--date` and `--as-of` ask for."""

    @abstractmethod
    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        """Panels at the lead of a target's read."""

    @abstractmethod
    def entries(self, view: View) -> list[Entry]:
        """The entries of a backtest that names none."""

    @abstractmethod
    def downloads(self, context: "Context") -> Downloads: ...

    def round_panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        """Those of `panels` whose cases can be promised in advance."""
        return self.panels(view, read, last, learning_ends)

    def unmatched_ladders(self, view: View, read: str, first: date | None, last: date | None) -> Counter[str]:
        """How many stored ladders belong to no case at a read, by why."""
        return Counter()

    def read_that_would_work(self, view: View, read: str, first: date | None, last: date | None) -> str | None:
        """A sentence, if many inputs came just too late for a read."""
        return None

    def shows(self) -> pl.Expr:
        return pl.col("subject").is_in(self.subjects)

    def market(self, view: View, cases: pl.DataFrame) -> Market:
        return Market(view, self.catalog, cases.drop("close_at", strict=False), self.strike_edges)

    def forecaster(self, panel: Panel) -> Forecaster:
        return Forecaster(panel, self.market(panel.view, panel.cases))

    def entry(self, view: View, given: str | type) -> Entry:
        entries = {entry.name: entry for entry in self.entries(view)}
        if isinstance(given, type):
            if given.__name__ in (*entries, "market"):
                raise InputError(f"There is already an entry called {given.__name__}. Give your class another name.")
            return model_entry(given.__name__, class_method(given, given.__name__))
        name = entry_name(given)
        if ".py:" in name:
            return model_entry(name, file_method(name))
        return entries.get(name) or self._entry_by_name(name, list(entries))

    def _entry_by_name(self, name: str, others: list[str]) -> Entry:
        """One that is run only when it is asked for."""
        if method := foundation.foundation_method(name, offline=self.offline):
            return model_entry(name, method)
        raise unknown("entry", name, [*others, *foundation.NAMES, "or FILE.py:NAME"])
