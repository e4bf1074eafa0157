"""`ladder predict`: the backtest's entries on the panel of one read, laid out for a trader."""

import logging
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import polars as pl

from ladder import clock
from ladder.arrays import Ints, join_texts, repeated, text_where
from ladder.entries.panel import Panel
from ladder.entries.task import Task
from ladder.errors import InputError, LadderError
from ladder.market.rungs import HAS_ASK, HAS_BID
from ladder.pipelines.outlook import BUCKET_COLUMNS, KEY, Outlook
from ladder.store.database import Store
from ladder.store.view import View

log = logging.getLogger(__name__)

RELATIVE_DATES = ("today", "tomorrow", "open")


@dataclass(frozen=True)
class Prediction:
    task: str
    outlooks: list[Outlook]
    problems: list[str]  # what is degraded; any makes the exit status 3
    simulated: bool

    def table(self, by: str) -> pl.DataFrame:
        if by not in ("bucket", "degree"):
            raise InputError(f"--by {by!r}: choose bucket or degree.")
        if not self.outlooks:
            return pl.DataFrame(schema=BUCKET_COLUMNS if by == "bucket" else [*KEY, "degree", "probability"]).drop(
                "case"
            )
        parts = [each.buckets if by == "bucket" else each.degrees() for each in self.outlooks]
        return pl.concat(parts).sort("date", "subject", "quantity", maintain_order=True).drop("case")


@dataclass(frozen=True)
class Request:
    when: str | date = "tomorrow"
    as_of: datetime | None = None
    entry: str | None = None
    offline: bool = False
    quotes: bool = True


def run_predict(store: Store, task: Task, request: Request) -> Prediction:
    when = str(request.when).lower()
    day = when if when in RELATIVE_DATES else clock.parse_date(when, "--date")
    failures: list[str] = []
    if not request.offline:
        from ladder.pipelines.fetch import fetch_for_prediction

        failures = fetch_for_prediction(store, task, day, request.as_of)
    simulated = View(store).simulated
    outlooks, unfollowed = [], []
    for target in task.targets(View(store), day, request.as_of, clock.now()):
        for panel in task.target_panels(View(store, target.read_at), target):
            rows = panel.cases.filter(pl.col("subject").is_in(target.subjects), date=target.date)["case"].to_numpy()
            expected = _expected(panel, rows) | bool(task.selection.subjects and task.selection.quantity)
            unfollowed += panel.cases["subject"].gather(rows[~expected]).to_list()
            if expected.any():
                remarks = ["simulated"] * simulated + [failure.replace("; ", ", ") for failure in failures]
                outlooks.append(_outlook(task, panel, rows[expected], request, "; ".join(remarks)))
    problems = [*failures, *(problem for each in outlooks for problem in each.problems())]
    absent = sorted(set(unfollowed) - {subject for each in outlooks for subject in each.cases["subject"]})
    if not any(each.forecast.covered.any() for each in outlooks):
        if not (absent or problems):
            log.info("No ladder is due for %s.", when)
            return Prediction(task.name, [], [], simulated)
        advice = "Run without --offline to download" if request.offline else "Try again later to download"
        raise LadderError(
            f"No forecast could be made for {when}: {problems[0] if problems else 'the store has nothing for it'}. "
            f"{advice} what is missing, or bring data with `ladder import`."
        )
    if absent and (task.selection.subjects or not request.offline):
        problems.append(f"the store has nothing for {', '.join(absent)}")
    elif absent:
        log.info("The store has nothing for %s.", ", ".join(absent))
    books = pl.concat(each.buckets for each in outlooks).drop_nulls("quote_time")
    if books.height and books.select(~(HAS_BID | HAS_ASK).any()).item():
        problems.append("every order book is empty, so there are no prices")
    return Prediction(task.name, outlooks, problems, simulated)


def _expected(panel: Panel, rows: Ints) -> np.ndarray:
    """Whether each case is one that this store follows, so that its absence would be a fault."""
    expected = panel.cases["subject"].gather(rows).is_in(list(panel.followed)).to_numpy(writable=True)
    expected[panel.ladders(rows).events["case"]] = True
    return expected


def _outlook(task: Task, panel: Panel, rows: Ints, request: Request, remarks: str) -> Outlook:
    name = request.entry or task.leader
    forecast = task.entry(panel.view, name)(panel, rows)
    ladders = panel.ladders(rows) if request.quotes else panel.ladders(rows).without_quotes()
    unlisted = ~np.isin(np.arange(len(rows)), ladders.events["case"])
    notes = join_texts(
        repeated(remarks, len(rows)),
        text_where(unlisted, panel.unlisted_notes(rows)),
    )
    evidence = panel.evidence(rows)
    for case, source, note in evidence.drop_nulls("note").select("case", "name", "note").iter_rows():
        notes[[case]] = join_texts(notes[[case]], repeated(f"{source}: {note}", 1))
    return Outlook(panel, rows, name, forecast.noting(notes), forecast, ladders, evidence)
