"""Runs a task's downloads, most useful first, and stores each as it arrives."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, timedelta

import polars as pl

from ladder.sources.http import Http, SourceError
from ladder.sources.jobs import DAY, HOUR, MB, Context, Coverage, Fetched, Job, Span, Stage
from ladder.sources.services import load_services
from ladder.store.append import append_named
from ladder.store.database import Store
from ladder.store.view import whole_store
from ladder.support import clock, progress
from ladder.support.errors import InputError, LadderError, unknown
from ladder.tasks.task import Task

log = logging.getLogger(__name__)

DAILY_BUDGET = 460.0 * MB  # what `predict` may download in a day, unless the forecast itself needs more
BUDGET_LASTS = timedelta(hours=20)
NO_NETWORK = "no service can be reached, so nothing was downloaded: check the network, or pass --offline"
JOBS_AT_ONCE = 4  # for each service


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
        chosen = sorted(
            (job for job in jobs if job.source in sources or not sources), key=lambda job: job.day, reverse=True
        )
        if not chosen:
            log.info("The store already has all that can be fetched for those dates.")
        stored, problems = run_jobs(store, context, chosen)
    if problems and not stored:
        raise LadderError(f"Nothing was fetched: {'; '.join(problems)}.")
    return problems


def fetch_for_prediction(store: Store, task: Task, when: str | date, as_of: datetime | None) -> list[str]:
    """What the forecast needs, and once a day as much history as the budget leaves room for."""
    with connected(store, task) as context:
        # Which ladders are open is known only after asking.
        days = ["today", "tomorrow"] if when == "open" else [when]
        targets = [target for day in days for target in task.targets(whole_store(store), day, as_of, context.now)]
        first = min((target.date for target in targets), default=context.now.date())
        month = f"{task.name} {first:%Y-%m} {' '.join(task.selection.feeds)}"
        budget = Span(month, context.now, context.now + BUDGET_LASTS)
        has_budget = context.coverage.lacks("history", budget._replace(end=context.now + HOUR / 60))
        jobs, left = [], DAILY_BUDGET if has_budget else 0.0
        for wait, job in sorted(task.downloads(context).for_targets(targets), key=lambda pair: pair[0]):
            left -= job.size
            if wait == 0 or left >= 0:
                jobs.append(job)
        _, problems = run_jobs(store, context, jobs)
        if has_budget and context.http.answered:
            _keep(store, "history", Fetched(covered=[budget]))
    return problems


def run_jobs(store: Store, context: Context, jobs: Sequence[Job]) -> tuple[int, list[str]]:
    """How many jobs brought rows, and a line for each source that failed."""
    if (size := sum(job.size for job in jobs) / MB) >= 5:
        sources = ", ".join(dict.fromkeys(job.source for job in jobs))
        log.info("Downloading about %s MB (%s). If it is stopped, it resumes.", f"{size:,.0f}", sources)
    failures: dict[str, list[str]] = defaultdict(list)
    stored = 0
    for stage in Stage:
        due = [job for job in jobs if job.stage == stage]
        for job, result in progress.track(_results(context, due), f"Fetching {stage.name.lower()}", len(due)):
            _keep(store, job.source, result)
            if result.tables and (not result.problems or any(len(rows) for rows in result.tables.values())):
                stored += 1
            failures[job.source] += result.problems
        if due and not context.http.answered and len({job.service for job in due}) > 1:
            break
    if jobs and not context.http.answered:
        return 0, [NO_NETWORK]
    return stored, [_summary(source, texts) for source, texts in failures.items() if texts]


def _summary(source: str, failures: list[str]) -> str:
    others = len(set(failures)) - 1
    return f"{source}: {failures[0]} (and {others} more)" if others else f"{source}: {failures[0]}"


def _attempt(job: Job) -> Fetched:
    try:
        return job.work()
    except SourceError as error:
        return Fetched(problems=[str(error)])


def _results(context: Context, jobs: Sequence[Job]) -> Iterator[tuple[Job, Fetched]]:
    """Each service works through its own jobs in order, so a slow one holds up no other."""
    with ExitStack() as stack:
        pools = {}
        for service in {job.service for job in jobs}:
            pools[service] = ThreadPoolExecutor(min(JOBS_AT_ONCE, context.http.services[service].parallel))
            stack.callback(pools[service].shutdown, wait=False, cancel_futures=True)
        pending: dict[Future[Fetched], Job] = {pools[job.service].submit(_attempt, job): job for job in jobs}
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
