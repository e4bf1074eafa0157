"""The question task."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ladder.entries.entry import Entry
from ladder.entries.panel import Panel
from ladder.store.tables import ANSWERS, DOCUMENTS, QUESTIONS, TIME
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints
from ladder.support.errors import unknown
from ladder.tasks.display import Display, finite
from ladder.tasks.questions.entries import BASELINES, question_entry
from ladder.tasks.questions.panel import SUBJECT, QuestionPanel
from ladder.tasks.recording import Recording
from ladder.tasks.task import Downloads, Target, Task

if TYPE_CHECKING:
    from ladder.sources.jobs import Context

READS = ("freeze", "due")
AT_ITS_OWN_READ = timedelta(days=-1)  # in place of a lead, which questions do not share


class QuestionDisplay(Display):
    is_yes_no = True

    def stand_in_edges(self, low: float, median: float, high: float) -> Floats:
        return np.array([0.5])

    def shown_bounds(self) -> tuple[pl.Expr, pl.Expr]:
        return finite(pl.col("lower") + 0.5), finite(pl.col("upper") - 0.5)

    def label(self, lower: float | None, upper: float | None) -> str:
        return "NO" if lower is None else "YES"


class QuestionRecording(Recording):
    inputs_are_public = False  # a market's price is among them

    def deadlines(self, panel: QuestionPanel, rows: Ints) -> pl.Series:
        end_of_due_date = pl.col("date").cast(TIME) + timedelta(days=1)
        return panel.cases[rows].select(pl.max_horizontal(end_of_due_date, super().deadlines(panel, rows))).to_series()


class QuestionTask(Task):
    name = "questions"
    standard_read = "freeze"
    quantities: Sequence[str] = ("yes",)
    leader = default_entry = "market"
    references = ("market", "base-rate")
    tables = (QUESTIONS, ANSWERS, DOCUMENTS)
    outcome_sources = ("kalshi",)
    resample = "subject"
    has_ladders = False
    display = QuestionDisplay()
    recording = QuestionRecording()

    def _chosen_subjects(self, given: Sequence[str]) -> list[tuple[str, str | None]]:
        return [(each, None) for each in given]

    def all_subjects(self) -> Sequence[str]:
        return self.subjects  # the others are in the store, not in the catalogue

    def shows(self) -> pl.Expr:
        """A subject is SOURCE/ID, or just the id."""
        return pl.col("subject").is_in(self.subjects) | pl.col("id").is_in(self.subjects) | (not self.subjects)

    def in_order(self, reads: Sequence[str]) -> list[str]:
        given = {read.strip().lower() for read in reads}
        for read in given - set(READS):
            raise unknown("read", read, READS)
        return [read for read in READS if read in given]

    def panels(self, view: View, read: str, last: date, learning_ends: datetime | None = None) -> Iterator[Panel]:
        (read,) = self.in_order([read])
        yield QuestionPanel(view, self.catalog, read, learning_ends=learning_ends)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        again = None if target.lead == AT_ITS_OWN_READ else (target.date, target.subjects, target.read_at)
        yield QuestionPanel(view, self.catalog, self.standard_read, again)

    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        """A date's questions at their own reads. Without a date, every question still open, read now."""
        known = view.at(as_of or now)
        asked = (
            known.versions(QUESTIONS)
            .with_columns(subject=SUBJECT)
            .filter(self.shows())
            .sort("due_date", "available_at")
        )
        if isinstance(when, date):
            asked = asked.filter(due_date=when).unique("subject", keep="first")
        if at_own_read := isinstance(when, date) and as_of is None:
            moment = max(asked["available_at"], default=now)
        else:
            moment = known.as_of
            asked = asked.join(known.versions(ANSWERS), on=["source", "id"], how="anti").unique("subject", keep="last")
        lead = AT_ITS_OWN_READ if at_own_read else timedelta()
        return [
            Target(day, subjects, lead, moment)
            for day, subjects in asked.group_by("due_date").agg("subject").sort("due_date").rows()
        ]

    def entries(self, view: View) -> list[Entry]:
        return [question_entry(name, self.offline) for name in BASELINES]

    def _entry_by_name(self, name: str, others: list[str]) -> Entry:
        return question_entry(name, self.offline)

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.questions.downloads import QuestionDownloads

        return QuestionDownloads(context, self.subjects)
