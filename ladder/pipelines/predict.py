"""`ladder predict`: the backtest's entries on the panel of one read, laid out for a trader."""

import logging
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import polars as pl

from ladder import clock
from ladder.arrays import Bools, Ints
from ladder.entries.panel import Panel
from ladder.entries.pool import POOL
from ladder.entries.task import Task
from ladder.errors import InputError, LadderError
from ladder.market.orders import Sizing, capped_contracts, worst_case_loss
from ladder.market.rungs import HAS_ASK, HAS_BID
from ladder.pipelines.outlook import BUCKET_COLUMNS, KEY, Outlook, build_outlook
from ladder.pipelines.record import remember
from ladder.store.database import Store
from ladder.store.view import View

log = logging.getLogger(__name__)

RELATIVE_DATES = ("today", "tomorrow", "open")


@dataclass(frozen=True)
class Request:
    when: str | date = "tomorrow"
    as_of: datetime | None = None
    entry: str | None = None
    offline: bool = False
    quotes: bool = True
    sizing: Sizing = field(default_factory=Sizing)


@dataclass(frozen=True)
class Prediction:
    task: str
    outlooks: list[Outlook]
    problems: list[str]  # what is degraded; any makes the exit status 3
    simulated: bool

    def table(self, by: str = "bucket") -> pl.DataFrame:
        columns = {"bucket": BUCKET_COLUMNS, "degree": [*KEY, "degree", "probability", "note"]}
        if by not in columns:
            raise InputError(f"--by {by!r}: choose bucket or degree.")
        parts = [(each.buckets() if by == "bucket" else each.degrees()).select(columns[by]) for each in self.outlooks]
        return pl.concat(parts or [pl.DataFrame(schema=columns[by])]).sort(KEY[:3], maintain_order=True)


def run_predict(store: Store, task: Task, request: Request) -> Prediction:
    when = str(request.when).lower()
    day = when if when in RELATIVE_DATES else clock.parse_date(when, "--date")
    if request.entry == POOL and not request.quotes:
        raise InputError("`pool` is made from the quotes, so it cannot go with --no-quotes.")
    failures: list[str] = []
    if not request.offline:
        from ladder.pipelines.fetch import fetch_for_prediction

        failures = fetch_for_prediction(store, task, day, request.as_of)
    simulated = View(store).simulated
    remarks = "; ".join(["simulated"] * simulated + [failure.replace("; ", ", ") for failure in failures])
    outlooks, live, unfollowed = [], [], set()
    for target in task.targets(View(store), day, request.as_of, clock.now()):
        for panel in task.target_panels(View(store, target.read_at), target):
            rows = panel.cases.filter(pl.col("subject").is_in(target.subjects), date=target.date)["case"].to_numpy()
            expected = _expected(panel, rows) | bool(task.selection.subjects and task.selection.quantity)
            unfollowed |= set(panel.cases["subject"].gather(rows[~expected]))
            if expected.any():
                outlooks.append(_outlook(task, panel, rows[expected], request, remarks))
                live += outlooks[-1:] * target.live

    problems = [*failures, *(problem for each in outlooks for problem in each.problems())]
    absent = sorted(unfollowed - {subject for each in outlooks for subject in each.cases["subject"]})
    if not (outlooks or absent or problems):
        log.info("No ladder is due for %s.", when)
        return Prediction(task.name, [], [], simulated)
    if not any(each.forecast.covered.any() for each in outlooks):
        advice = "Run without --offline to download" if request.offline else "Try again later to download"
        raise LadderError(
            f"No forecast could be made for {when}: {problems[0] if problems else 'the store has nothing for it'}. "
            f"{advice} what is missing, or bring data with `ladder import`."
        )
    if absent and (task.selection.subjects or not request.offline):
        problems.append(f"the store has nothing for {', '.join(absent)}")
    elif absent:
        log.info("The store has nothing for %s.", ", ".join(absent))
    try:
        if live:
            remember(store, live)
    except LadderError as error:
        problems.append(f"this forecast was not added to the record ({error})")
    rungs = pl.concat(each.rungs for each in outlooks)
    if rungs.select(pl.col("quote_time").is_not_null().any() & ~(HAS_BID | HAS_ASK).any()).item():
        problems.append("every order book is empty, so there are no prices")
    return Prediction(task.name, _sized(outlooks, rungs, request.sizing), problems, simulated)


def _expected(panel: Panel, rows: Ints) -> Bools:
    """Whether each case is one that this store follows, so that its absence would be a fault."""
    expected = panel.cases["subject"].gather(rows).is_in(list(panel.followed)).to_numpy(writable=True)
    if not expected.all():
        expected[panel.ladders(rows).events["case"]] = True
    return expected


def _outlook(task: Task, panel: Panel, rows: Ints, request: Request, remarks: str) -> Outlook:
    name = task.entry_name(request.entry or (task.default_entry if request.quotes else task.leader))
    forecasts = {each: task.entry(panel.view, each)(panel, rows) for each in [name] + [task.leader] * (name == POOL)}
    ladders = panel.ladders(rows) if request.quotes else panel.ladders(rows).without_quotes()
    return build_outlook(panel, rows, forecasts, ladders, request.sizing, remarks)


def _sized(outlooks: list[Outlook], rungs: pl.DataFrame, sizing: Sizing) -> list[Outlook]:
    """The cap on a date's stake spans all of the panels."""
    if strays := sorted(set(sizing.positions["ticker"]) - set(rungs["ticker"])):
        log.info("Held, but not on a ladder shown, so counted only towards its date's stake: %s.", ", ".join(strays))
    contracts, start, sized = capped_contracts(rungs, sizing), 0, []
    for outlook in outlooks:
        own = outlook.rungs.with_columns(contracts=contracts.slice(start, outlook.rungs.height))
        losses = {case: worst_case_loss(part) for (case,), part in own.group_by("case")} if sizing.bankroll else {}
        loss = pl.col("case").replace_strict(losses, default=None, return_dtype=pl.Float64)
        sized.append(replace(outlook, rungs=own.with_columns(worst_case_loss=loss)))
        start += own.height
    return sized
