"""The question task."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

import polars as pl

from ladder.catalog import Catalog
from ladder.entries.custom import custom_entry
from ladder.entries.panel import Entry, Panel
from ladder.entries.task import Downloads, Selection, Target, Task
from ladder.errors import unknown
from ladder.store.tables import ANSWERS, DOCUMENTS, QUESTIONS
from ladder.store.view import View
from ladder.tasks.questions.entries import BASELINES, question_entry
from ladder.tasks.questions.panel import SUBJECT, QuestionPanel

if TYPE_CHECKING:
    from ladder.sources.jobs import Context

READS = ("freeze", "due")
AT_ITS_OWN_READ = timedelta(days=-1)  # in place of a lead, which questions do not share


class QuestionTask(Task):
    name = "questions"
    standard_read = "freeze"
    quantities: Sequence[str] = ("yes",)
    leader = default_entry = "market"
    references = ("market", "base-rate")
    tables = (QUESTIONS, ANSWERS, DOCUMENTS)
    outcome_sources = ("kalshi",)
    resample = "subject"

    def __init__(self, catalog: Catalog, selection: Selection) -> None:
        self.catalog, self.selection, self.subjects = catalog, selection, list(selection.subjects)

    def all_subjects(self) -> Sequence[str]:
        return self.subjects  # the others are in the store, not in the catalogue

    def shows(self) -> pl.Expr:
        """A subject is SOURCE/ID, or just the id."""
        return pl.col("subject").is_in(self.subjects) | pl.col("id").is_in(self.subjects) | (not self.subjects)

    def panels(self, view: View, read: str, last: date) -> Iterator[Panel]:
        if read not in READS:
            raise unknown("read", read, READS)
        yield QuestionPanel(view, self.catalog, read)

    def target_panels(self, view: View, target: Target) -> Iterator[Panel]:
        again = None if target.lead == AT_ITS_OWN_READ else (target.date, target.subjects, target.read_at)
        yield QuestionPanel(view, self.catalog, self.standard_read, again)

    def targets(self, view: View, when: str | date, as_of: datetime | None, now: datetime) -> list[Target]:
        """A date's questions at their own reads. Without a date, every question still open, read now."""
        known = View(view.store, as_of or now)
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

    def entries(self, view: View) -> Mapping[str, Entry]:
        return BASELINES

    def entry(self, view: View, name: str) -> Entry:
        return custom_entry(name) if ".py:" in name else question_entry(name)

    def downloads(self, context: "Context") -> Downloads:
        from ladder.tasks.questions.downloads import QuestionDownloads

        return QuestionDownloads(context, self.subjects)
