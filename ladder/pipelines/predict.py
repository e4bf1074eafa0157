"""`ladder predict`: the backtest's entries on the panel of one read, laid out for a trader."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import partial
from typing import Literal, NamedTuple

import polars as pl

from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.pipelines.changes import last_look, note_the_look, with_changes
from ladder.pipelines.outlook import BUCKET_COLUMNS, CHANGE_COLUMNS, DEGREE_COLUMNS, Outlook
from ladder.pipelines.record import remember, with_past_misses
from ladder.scoring.table import CASE
from ladder.store.database import Store
from ladder.store.view import View, whole_store
from ladder.support import clock
from ladder.support.arrays import Bools, Ints
from ladder.support.errors import InputError, LadderError
from ladder.tasks.task import Target, Task
from ladder.trading.orders import Decision, decide
from ladder.trading.policy import Reason
from ladder.trading.sizing import Sizing

log = logging.getLogger(__name__)

RELATIVE_DATES = ("today", "tomorrow", "open")
PANELS_AT_ONCE = 2


@dataclass(frozen=True)
class Request:
    when: str | date = "tomorrow"
    as_of: datetime | None = None
    entry: str | type | None = None
    quotes: bool = True
    sizing: Sizing = field(default_factory=Sizing)
    by: str = "bucket"
    explains: bool = False
    draws: bool = False
    since: datetime | Literal["last"] | None = None
    is_a_look: bool = False  # by the user, so that `since` can later start from it
    is_recorded: bool = True
    show_provisional: Callable[["Prediction"], None] | None = None  # during a long download


@dataclass(frozen=True)
class Prediction:
    task: Task
    by: str
    outlooks: list[Outlook]
    failures: list[str]  # of downloads
    problems: list[str]  # all that is degraded, the failures included; any makes the exit status 3
    simulated: bool
    since: datetime | None = None

    def table(self) -> pl.DataFrame:
        remarks = ["simulated", *self.failures] if self.simulated else self.failures
        columns, rows_of = (
            (DEGREE_COLUMNS, Outlook.degrees) if self.by == "degree" else (BUCKET_COLUMNS, Outlook.buckets)
        )
        columns = [*columns, *CHANGE_COLUMNS] if self.since else columns
        parts = [rows_of(each, remarks).select(columns) for each in self.outlooks]
        return pl.concat(parts or [pl.DataFrame(schema=columns)]).sort(CASE, maintain_order=True)


class _Cases(NamedTuple):
    """What one panel is asked for."""

    forecaster: Forecaster
    rows: Ints
    unfollowed: list[str]  # subjects that were asked for, but of which the store has nothing
    target: Target


def run_predict(store: Store, task: Task, request: Request) -> Prediction:
    when = str(request.when).lower()
    day = when if when in RELATIVE_DATES else clock.parse_date(request.when, "--date")
    _check(task, request)
    failures: list[str] = []
    if not task.offline:
        from ladder.pipelines.fetch import fetch_for_prediction

        meanwhile = partial(_show_provisional, store, task, request, day) if request.show_provisional else None
        failures = fetch_for_prediction(store, task, day, request.as_of, meanwhile)
    prediction, live = _predict(store, task, request, day, failures)
    try:
        if store.is_writable and request.is_recorded:
            remember(store, task, live)
        if request.is_a_look and store.is_writable and store.is_free():  # a trader never waits for cron
            note_the_look(store, task, prediction.outlooks, is_live=bool(live))
    except LadderError as error:
        prediction.problems.append(f"this forecast was not added to the record ({error})")
    return prediction


def _show_provisional(store: Store, task: Task, request: Request, day: str | date) -> None:
    if request.show_provisional:
        with suppress(LadderError):
            request.show_provisional(
                _predict(store, task.afresh(), replace(request, since=None), day, [], Reason.PROVISIONAL)[0]
            )


def _predict(
    store: Store, task: Task, request: Request, day: str | date, failures: list[str], caution: Reason | None = None
) -> tuple[Prediction, list[Outlook]]:
    """From the store as it is. The outlooks that are live come apart too."""
    view = whole_store(store) if request.quotes else whole_store(store).without_quotes()
    entry = _chosen_entry(task, view, request)
    asked, forecasts = _forecasts(task, view, entry, _cases(task, view, day, request.as_of))
    shown = [each for each in asked if len(each.rows)]
    if caution:
        forecasts = [each.cautioning(caution, each.covered) for each in forecasts]
    books = [each.forecaster.market.books(each.rows) for each in shown]
    decisions = decide(list(zip(forecasts, books, strict=True)), request.sizing)
    outlooks = [_outlook(task, request, entry, *pair) for pair in zip(shown, decisions, strict=True)]
    since = request.since
    if since == "last":
        since = last_look(store, task, outlooks, is_live=any(each.target.live for each in shown))
    if since:
        outlooks = [with_changes(outlook, task, view, since) for outlook in outlooks]

    problems = [*failures, *(problem for each in outlooks for problem in each.problems())]
    present = {subject for each in outlooks for subject in each.cases["subject"]}
    absent = sorted({subject for each in asked for subject in each.unfollowed} - present)
    if not (outlooks or absent or problems):
        log.info("No ladder is due for %s.", day)
        return Prediction(task, request.by, [], [], [], view.simulated), []
    if not any(each.forecast.covered.any() for each in outlooks):
        advice = "Run without --offline to download" if task.offline else "Try again later to download"
        hints = (
            task.read_that_would_work(view, each.forecaster.panel.read, each.target.date, each.target.date)
            for each in shown
        )
        hint = next(filter(None, hints), None)
        raise LadderError(
            f"No forecast could be made for {day}: {problems[0] if problems else 'the store has nothing for it'}. "
            + (hint or f"{advice} what is missing, or bring data with `ladder import`.")
        )
    if absent and (task.selection.subjects or not task.offline):
        problems.append(f"the store has nothing for {', '.join(absent)}")
    elif absent:
        log.info("The store has nothing for %s.", ", ".join(absent))
    rungs = pl.concat(each.rungs for each in decisions)
    if rungs["quote_time"].count() and not (rungs["bid"].count() or rungs["ask"].count()):
        problems.append("every order book is empty, so there are no prices")
    if strays := sorted(set(request.sizing.positions["ticker"]) - set(rungs["ticker"])):
        log.info("Held, but not on a ladder shown, so counted only towards its date's stake: %s.", ", ".join(strays))
    live = [outlook for outlook, each in zip(outlooks, shown, strict=True) if each.target.live]
    return Prediction(task, request.by, outlooks, failures, problems, view.simulated, since), live


def _forecasts(task: Task, view: View, entry: Entry, cases: Iterator[_Cases]) -> tuple[list[_Cases], list[Forecast]]:
    """All that was asked, and a forecast for each that has rows. A panel is forecast while the next is built."""
    if entry.name not in [each.name for each in task.entries(view)]:  # weights or a user's code may not bear threads
        asked = list(cases)
        return asked, [each.forecaster.forecast(entry, each.rows) for each in asked if len(each.rows)]
    asked, under_way = [], []
    with ThreadPoolExecutor(PANELS_AT_ONCE) as workers:
        for each in cases:
            asked.append(each)
            if len(each.rows):
                under_way.append(workers.submit(each.forecaster.forecast, entry, each.rows))
    return asked, [each.result() for each in under_way]


def _outlook(task: Task, request: Request, entry: Entry, cases: _Cases, decision: Decision) -> Outlook:
    forecaster, rows = cases.forecaster, cases.rows
    outlook = Outlook.of(forecaster, rows, entry, decision, task.display, request.sizing)
    outlook = replace(outlook, hourly_close=cases.target.hourly_close)
    if request.explains and task.has_ladders and (entry.pools or entry).name == task.leader:
        outlook = replace(with_past_misses(outlook, forecaster, rows), drivers=task.display.drivers(forecaster, rows))
    if request.draws:
        outlook = replace(outlook, hours=task.display.hours(forecaster, rows))
    return outlook


def _check(task: Task, request: Request) -> None:
    if request.by not in ("bucket", "degree"):
        raise InputError(f"--by {request.by!r}: choose bucket or degree.")
    if request.since and (request.by == "degree" or not task.has_ladders):
        raise InputError("--since compares the rungs of ladders. Leave it out for --by degree or questions.")
    if request.by == "degree" and not task.display.has_degrees:
        raise InputError("--by degree is for temperatures. Use --by bucket.")


def _chosen_entry(task: Task, view: View, request: Request) -> Entry:
    entry = task.entry(view, request.entry or task.default_entry)
    if request.quotes:
        return entry
    if entry.pools and not request.entry:
        return entry.pools
    if entry.uses_market:
        raise InputError(
            f"`{entry.name}` is made from the quotes, so it cannot go with --no-quotes. Name another --entry."
        )
    return entry


def _cases(task: Task, view: View, day: str | date, as_of: datetime | None) -> Iterator[_Cases]:
    is_named = bool(task.selection.subjects and task.selection.quantity)
    for target in task.targets(view, day, as_of, clock.now()):
        for panel in task.target_panels(view.at(target.read_at), target):
            forecaster = task.forecaster(panel)
            rows = target.rows_of(panel)
            expected = _is_followed(forecaster, rows) | is_named
            unfollowed = panel.cases["subject"].gather(rows[~expected]).to_list()
            yield _Cases(forecaster, rows[expected], unfollowed, target)


def _is_followed(forecaster: Forecaster, rows: Ints) -> Bools:
    """Whether each case is one that this store follows, so that its absence would be a fault."""
    panel = forecaster.panel
    followed = panel.cases["subject"].gather(rows).is_in(list(panel.followed)).to_numpy(writable=True)
    if not followed.all():
        followed[forecaster.market.books(rows).ladders["place"]] = True
    return followed
