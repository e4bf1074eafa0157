"""What a task must say about itself, so that the same pipelines can serve it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Protocol, Self

import polars as pl

from ladder.catalog import Catalog
from ladder.entries import foundation
from ladder.entries.custom import custom_entry
from ladder.entries.panel import Entry, Panel
from ladder.errors import unknown
from ladder.store.tables import Table
from ladder.store.view import View

if TYPE_CHECKING:
    from ladder.sources.jobs import Context, Job

Names = str | Sequence[str] | None


def listed(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


@dataclass(frozen=True)
class Selection:
    """`subjects` and `quantity` choose what is shown. `models` and `feeds` choose the inputs."""

    subjects: Sequence[str] = ()
    quantity: str | None = None
    models: Sequence[str] = ()
    feeds: Sequence[str] = ()

    @classmethod
    def of(cls, subjects: Names = None, quantity: str | None = None, models: Names = None, feeds: Names = None) -> Self:
        lower_case = ([name.lower() for name in listed(given)] for given in (models, feeds))
        return cls(listed(subjects), quantity and quantity.lower(), *lower_case)


@dataclass(frozen=True)
class Target:
    """Subjects to predict for one date, at one lead."""

    date: date
    subjects: Sequence[str]
    lead: timedelta  # as the task measures it
    read_at: datetime  # the latest of the subjects' reads
    live: bool = False  # the read is now, and is fixed only once everything has been fetched


class Downloads(Protocol):
    """What a task needs from outside."""

    sources: Sequence[str]

    def for_period(self, first: date, last: date, read: str) -> Iterator["Job"]:
        """Everything for a backtest of these dates."""

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, "Job"]]:
        """Jobs for a prediction, each with how soon it is needed: 0 for now, more for history that can wait."""


class Task(ABC):
    name: str
    standard_read: str
    quantities: Sequence[str]
    leader: str  # our best entry that does not use the market
    references: Sequence[str] = ("copy", "climatology")
    tables: Sequence[Table]  # what its entries read, beside the ladders
    outcome_sources: Sequence[str]
    default_entry = "pool"
    resample = "date"

    def __init__(self, catalog: Catalog, selection: Selection) -> None:
        self.catalog, self.selection = catalog, selection
        spelling = {subject.lower(): subject for subject in self.all_subjects()}
        for subject in selection.subjects:
            if subject.lower() not in spelling:
                raise unknown("subject", subject, spelling.values())
        self.subjects = list(dict.fromkeys(spelling[each.lower()] for each in selection.subjects or spelling))
        if selection.quantity:
            if selection.quantity not in self.quantities:
                raise unknown("quantity", selection.quantity, self.quantities)
            self.quantities = [selection.quantity]

    @abstractmethod
    def all_subjects(self) -> Sequence[str]: ...

    @abstractmethod
    def panels(self, view: View, read: str, last: date) -> Iterator[Panel]:
        """Panels that hold all history up to `last`."""

    @abstractmethod
    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        """What `--date` and `--as-of` ask for."""

    @abstractmethod
    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        """Panels at the lead of a target's read."""

    @abstractmethod
    def entries(self, view: View) -> Mapping[str, Entry]:
        """The entries of a backtest that names none."""

    @abstractmethod
    def downloads(self, context: "Context") -> Downloads: ...

    def shows(self) -> pl.Expr:
        return pl.col("subject").is_in(self.subjects)

    @staticmethod
    def entry_name(given: str) -> str:
        return given if ":" in given else given.lower()

    def entry(self, view: View, name: str) -> Entry:
        if ".py:" in name:
            return custom_entry(name)
        entries = self.entries(view)
        found = entries.get(name) or foundation.foundation_entry(name)
        if found is None:
            raise unknown("entry", name, [*entries, *foundation.NAMES, "or FILE.py:NAME"])
        return found
