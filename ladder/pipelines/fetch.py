"""Runs a task's downloads, most useful first, and stores each as it arrives."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta

import polars as pl

from ladder.sources.http import CHANGED_SHAPE, Http, SourceError, fault_of
from ladder.sources.jobs import DAY, HOUR, MB, Context, Coverage, Fetched, Job, Span, Stage
from ladder.sources.services import load_services
from ladder.store.append import append_named
from ladder.store.database import Store
from ladder.store.view import whole_store
from ladder.support import clock, progress
from ladder.support.errors import InputError, LadderError, unknown
from ladder.tasks.task import Task

log = logging.getLogger(__name__)

# What `predict` may download, unless the forecast itself needs more.
FIRST_BUDGET = 460.0 * MB  # once a day, until the store has the history of a first run
NEW_HOUR_BUDGET = 150.0 * MB  # for that history at each other hour of the day
DEEPENING_BUDGET = 40.0 * MB  # once a day, in all, while history is being deepened beyond that
LONG_FETCH = 100 * MB
BUDGET_LASTS = timedelta(hours=20)
NO_NETWORK = "no service can be reached, so nothing was downloaded: check the network, or pass --offline"


@contextmanager
def connected(store: Store, task: Task) -> Iterator[Context]:
    if whole_store(store).simulated:
        raise InputError("This store is simulated, and real data must not be mixed in. Pass --offline.")
    with closing(Http(load_services(store.home))) as http:
        yield Context(
            http, whole_store(store), Coverage(whole_store(store)), task.catalog, store.home / "cache", clock.now()
        )


def fetch_period(
    store: Store, task: Task, first: date | None, last: date | None, read: str | None, sources: Sequence[str]
) -> list[str]:
    """`ladder fetch`. Returns what went wrong."""
    with connected(store, task) as context:
        downloads = task.downloads(context)
        for option, value in (("--from", first), ("--to", last), ("--read", read)):
            if value and option in downloads.ignores:
                log.info("%s changes nothing in what is fetched for %s.", option, task.name)
        for name in set(sources) - set(downloads.sources):
            raise unknown("source", name, downloads.sources)
        last = min(last or date.max, context.now.date() + DAY)
        jobs = downloads.for_period(first or last - 7 * DAY, last, read or task.standard_read)
        if sources:
            named = (job for job in jobs if {job.source, job.source.split("/")[-1]} & set(sources))
            jobs = (replace(job, stands_in_for="") for job in named)
        chosen = sorted(jobs, key=lambda job: job.day, reverse=True)
        if not chosen:
            log.info("The store already has all that can be fetched for those dates.")
        stored, problems = _run_jobs(store, context, chosen)
    if problems and not stored:
        raise LadderError(f"Nothing was fetched: {'; '.join(problems)}.")
    return problems


def fetch_for_prediction(
    store: Store, task: Task, when: str | date, as_of: datetime | None, meanwhile: Callable[[], None] | None = None
) -> list[str]:
    """What the forecast needs, and as much history as the budgets leave room for.

    If that takes long, `meanwhile` is called once all but the history is stored.
    """
    with connected(store, task) as context:
        # Which ladders are open is known only after asking.
        days = ["today", "tomorrow"] if when == "open" else [when]
        targets = [target for day in days for target in task.targets(whole_store(store), day, as_of, context.now)]
        first = min((target.date for target in targets), default=context.now.date())
        month = f"{task.name} {first:%Y-%m} {' '.join(task.selection.feeds)}"
        now = context.now
        hour = f"{month} at {max((target.read_at for target in targets), default=now):%H}"
        is_new_day, is_new_hour = (
            context.coverage.lacks("history", Span(item, now, now + HOUR / 60)) for item in (month, hour)
        )
        budget = FIRST_BUDGET if is_new_day else NEW_HOUR_BUDGET if is_new_hour else 0.0
        chosen = _affordable(task.downloads(context).for_targets(targets), budget, is_new_day * DEEPENING_BUDGET)
        jobs = [job for _, job in chosen]
        early = [job for wait, job in chosen if wait == 0 and not job.queue and not job.stands_in_for]
        is_long = sum(job.size for job in jobs if not job.stands_in_for) > LONG_FETCH
        _, problems = _run_jobs(store, context, jobs, (early, meanwhile) if meanwhile and is_long else None)
        if context.http.answered:
            new = [item for item, is_new in ((month, is_new_day), (hour, is_new_hour)) if is_new]
            _keep(store, "history", Fetched(covered=[Span(item, now, now + BUDGET_LASTS) for item in new]))
    return problems


def _affordable(jobs: Iterable[tuple[float, Job]], budget: float, deepening: float) -> list[tuple[float, Job]]:
    """Most useful first. A fallback's history is fetched only if it is needed, and has a budget of its own."""
    chosen, spent = [], {False: 0.0, True: 0.0}
    for wait, job in sorted(jobs, key=lambda pair: pair[0]):
        is_fallback = bool(job.stands_in_for)
        spent[is_fallback] += job.size
        total = sum(spent.values()) if is_fallback else spent[False]
        if wait == 0 or total <= (budget if wait <= 1 else deepening):
            chosen.append((wait, job))
    return chosen


def _run_jobs(
    store: Store, context: Context, jobs: Sequence[Job], early: tuple[list[Job], Callable[[], None]] | None = None
) -> tuple[int, list[str]]:
    """How many jobs brought rows, and a line for each source that failed. `early` is what to do after some jobs."""
    failures: dict[str, list[str]] = defaultdict(list)
    awaited, stored = set(early[0] if early else ()), 0
    _announce([job for job in jobs if not job.stands_in_for])
    for stage in Stage:
        due = [job for job in jobs if job.stage == stage and (not job.stands_in_for or failures[job.stands_in_for])]
        _announce([job for job in due if job.stands_in_for])
        if stage == Stage.MODELS:  # readings and quotes are fetched again at the end, when they are fresh
            due = [job for job in jobs if job in awaited and job.stage != stage] + due
        for job, result in progress.track(_results(context, due), f"Fetching {stage.name.lower()}", len(due)):
            _keep(store, job.source, result)
            if result.tables and (not result.problems or any(len(rows) for rows in result.tables.values())):
                stored += 1
            if job.stage == stage:
                failures[job.source] += result.problems
            if early and job in awaited:
                awaited.remove(job)
                if not awaited:
                    early[1]()
        if due and not context.http.answered and len({job.service for job in due}) > 1:
            break
    for source in (source for source, texts in failures.items() if texts):  # so that `status` knows it to be in use
        _keep(store, source, Fetched(covered=[Span("failed", context.now, context.now)]))
    if jobs and not context.http.answered:
        return 0, [NO_NETWORK]
    return stored, [_summary(source, texts) for source, texts in failures.items() if texts]


def _announce(jobs: Sequence[Job]) -> None:
    if (size := sum(job.size for job in jobs) / MB) >= 5:
        sources = ", ".join(dict.fromkeys(job.source.split("/")[-1] for job in jobs))
        log.info("Downloading about %s MB (%s). If it is stopped, it resumes.", f"{size:,.0f}", sources)


def _summary(source: str, failures: list[str]) -> str:
    others = len(set(failures)) - 1
    return f"{source}: {failures[0]} (and {others} more)" if others else f"{source}: {failures[0]}"


def _attempt(job: Job) -> Fetched:
    try:
        return job.work()
    except SourceError as error:
        return Fetched(problems=[str(error)])
    except CHANGED_SHAPE as error:
        return Fetched(problems=[f"its reply cannot be used: {fault_of(error)}"])


def _results(context: Context, jobs: Sequence[Job]) -> Iterator[tuple[Job, Fetched]]:
    """Each service works through its own jobs in order, so a slow one holds up no other."""
    with ExitStack() as stack:
        pools = {}
        for service, queue in {(job.service, job.queue) for job in jobs}:
            settings = context.http.services[service]
            pools[service, queue] = ThreadPoolExecutor(min(settings.jobs, settings.parallel))
            stack.callback(pools[service, queue].shutdown, wait=False, cancel_futures=True)
        pending: dict[Future[Fetched], Job] = {pools[job.service, job.queue].submit(_attempt, job): job for job in jobs}
        # Once polars is loaded, only a wait that has a timeout wakes for Ctrl-C.
        for future in as_completed(pending, timeout=timedelta(days=365).total_seconds()):
            yield pending.pop(future), future.result()


def _keep(store: Store, source: str, result: Fetched) -> None:
    """The rows and the record of their fetch are stored together, or not at all."""
    with store.transaction():
        for table, rows in result.tables.items():
            append_named(store, table, rows)
        spans = [(source, *span) for span in result.covered if span.start <= span.end]
        append_named(store, "fetches", pl.DataFrame(spans, ["source", "item", "since", "until"], orient="row"))
