"""`predict --since`: each rung's chance then and now, and what moved it.

The news is let in one kind at a time: readings, with the time that has passed; then model runs; then quotes. So the
three moves add up to the whole.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from ladder.entries.entry import Entry
from ladder.pipelines.outlook import Outlook
from ladder.store import desk
from ladder.store.database import Store
from ladder.store.view import View
from ladder.support import clock
from ladder.support.arrays import Floats
from ladder.support.errors import InputError
from ladder.tasks.task import Task

log = logging.getLogger(__name__)


def _scope(task: Task, is_live: bool) -> str:
    return f"looks {task.name} {'live' if is_live else 'replay'}"


def _reads(outlooks: Sequence[Outlook]) -> dict[str, datetime]:
    return {subject: read for each in outlooks for subject, read in each.cases["subject", "as_of"].rows()}


def note_the_look(store: Store, task: Task, outlooks: Sequence[Outlook], is_live: bool) -> None:
    desk.memorise(store, _scope(task, is_live), {key: read.isoformat() for key, read in _reads(outlooks).items()})


def last_look(store: Store, task: Task, outlooks: Sequence[Outlook], is_live: bool) -> datetime | None:
    """The longest ago of the last looks at the subjects, and no later than the read."""
    looks, reads = desk.recall(store, _scope(task, is_live)), _reads(outlooks)
    times = [datetime.fromisoformat(looks[subject]) for subject in reads if subject in looks]
    if reads and not times:
        log.info("This is your first look, so nothing has changed yet.")
    return min([*times, *reads.values()], default=None)


def with_changes(outlook: Outlook, task: Task, view: View, since: datetime) -> Outlook:
    read_at = max(outlook.cases["as_of"])
    if since > read_at:
        raise InputError(
            f"--since {clock.stamp(since)} is after the read, {clock.stamp(read_at)}. Give an earlier time."
        )
    old_quotes = view.with_quotes_of(since)
    before, with_readings, with_runs = (
        _chances(outlook, task, outlook.entry, *state)
        for state in ((view, since), (old_quotes.with_runs_of(since), read_at), (old_quotes, read_at))
    )
    changes = {
        "probability_before": before,
        "moved_by_readings": with_readings - before,
        "moved_by_runs": with_runs - with_readings,
        "moved_by_quotes": outlook.rungs["probability"].to_numpy() - with_runs,
    }
    return replace(outlook, changes=pl.DataFrame(changes, nan_to_null=True))


def _chances(outlook: Outlook, task: Task, entry: Entry, view: View, read_at: datetime) -> Floats:
    """Of the rungs that are shown now."""
    day, quantity = outlook.cases.select("date", "quantity").row(0)
    own = task.afresh(subjects=outlook.cases["subject"].to_list(), quantity=quantity)
    intervals = (
        outlook.intervals.with_row_index().join(outlook.cases.select("place", "subject"), on="place").drop("place")
    )
    chances = np.full(intervals.height, np.nan)
    try:
        targets = own.targets(view, day, read_at, clock.now())
    except InputError:  # too long before the date for any forecast
        return chances
    for target in (each for each in targets if each.hourly_close == outlook.hourly_close):
        for panel in own.target_panels(view.at(target.read_at), target):
            rows = target.rows_of(panel)
            placed = intervals.join(panel.cases[rows].select("subject", place=np.arange(len(rows))), on="subject")
            chances[placed["index"].to_numpy()] = own.forecaster(panel).forecast(entry, rows).chances(placed)
    return chances
