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
from ladder.pipelines.outlook import Outlook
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
        parts = [each.buckets if by == "bucket" else each.degrees() for each in self.outlooks]
        return pl.concat(parts).sort("date", "subject", "quantity", maintain_order=True).drop("case")


def run_predict(
    store: Store, task: Task, when: str | date, as_of: datetime | None, entry_name: str | None
) -> Prediction:
    when = str(when).lower() if str(when).lower() in RELATIVE_DATES else clock.parse_date(when, "--date")
    now = clock.now()
    simulated = View(store).simulated
    outlooks, problems, unfollowed = [], [], []
    for target in task.targets(View(store), when, as_of, now):
        view = View(store, target.read_at)
        for panel in task.target_panels(view, target):
            rows = panel.cases.filter(pl.col("subject").is_in(target.subjects), date=target.date)["case"].to_numpy()
            expected = _expected(panel, rows) | bool(task.selection.subjects and task.selection.quantity)
            unfollowed += panel.cases["subject"].gather(rows[~expected]).to_list()
            if expected.any():
                outlooks.append(_outlook(task, panel, rows[expected], entry_name, simulated))
    shown = {subject for each in outlooks for subject in each.cases["subject"]}
    if nothing_stored := sorted(set(unfollowed) - shown):
        message = f"The store has nothing for {', '.join(nothing_stored)}."
        problems.append(message) if task.selection.subjects else log.info(message)
    problems += [problem for each in outlooks for problem in each.problems()]
    if not any(each.forecast.covered.any() for each in outlooks):
        reason = problems[0] if problems else "The store has nothing for it."
        raise LadderError(
            f"No forecast could be made for {when}. {reason}\n"
            "Run without --offline to download what is missing, or bring data with `ladder import`."
        )
    return Prediction(task.name, outlooks, problems, simulated)


def _expected(panel: Panel, rows: Ints) -> np.ndarray:
    """Whether each case is one that this store follows, so that its absence would be a fault."""
    expected = panel.cases["subject"].gather(rows).is_in(list(panel.followed)).to_numpy(writable=True)
    expected[panel.ladders(rows).events["case"]] = True
    return expected


def _outlook(task: Task, panel: Panel, rows: Ints, entry_name: str | None, simulated: bool) -> Outlook:
    name = entry_name or task.leader
    forecast = task.entry(panel.view, name)(panel, rows)
    ladders = panel.ladders(rows)
    unlisted = ~np.isin(np.arange(len(rows)), ladders.events["case"])
    notes = join_texts(
        repeated("simulated" * simulated, len(rows)),
        text_where(unlisted, panel.unlisted_notes(rows)),
    )
    return Outlook(panel, rows, name, forecast.noting(notes), forecast, ladders, panel.evidence(rows))
