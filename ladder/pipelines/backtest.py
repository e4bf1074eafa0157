"""`ladder backtest`: every entry on every past case, each fitted only on what its read knew."""

import gc
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from ladder.entries.custom import EntryError
from ladder.entries.entry import Entry
from ladder.entries.panel import Panel
from ladder.market.benchmark import FAIR_RULE, EmptyBids
from ladder.pipelines.backtest_result import Backtest
from ladder.pipelines.scoring import LADDERS, Findings, Scorecard
from ladder.scoring.leaderboard import Lineup
from ladder.scoring.sheets import LastScores
from ladder.store.database import Store
from ladder.store.view import View
from ladder.support import clock
from ladder.support.arrays import Ints
from ladder.support.errors import InputError, LadderError
from ladder.tasks.task import Task

MOST_READS = 100
MOST_REASONS = 4


def run_backtest(
    store: Store,
    task: Task,
    first: date | None,
    last: date | None,
    reads: Sequence[str],
    named: Sequence[str | type],
    empty_bids: EmptyBids = FAIR_RULE,
) -> Backtest:
    if len(reads := task.in_order(reads or [task.standard_read])) > MOST_READS:
        raise InputError(f"{len(reads)} reads are over the limit of {MOST_READS}. Split them over several runs.")
    view, found = View(store, clock.now()), Findings()
    asked = _named_entries(task, view, named, found) if named else task.entries(view)
    if not asked and found.failures:
        raise next(iter(found.failures.values()))
    references = [task.entry(view, name) for name in task.references if name not in [each.name for each in asked]]
    last_scores: LastScores = {}
    for read in reads:
        card = Scorecard(task, empty_bids, last_scores)
        working = [each for each in (*asked, *references) if each.name not in found.failures]
        for panel in task.panels(view, read, min(last or date.max, view.as_of.date() + timedelta(days=1))):
            card.add(panel, _wanted(task, panel, first, last), working, open_ended=last is None)
        found.take_in(card.finish())
        for why, count in task.unmatched_ladders(view, read, first, last).items():
            found.left_out[LADDERS, why] += count
        gc.collect(1)  # a read leaves large arrays in cycles, which are too few to set off a collection

    scored = {sheet.entry for sheet in found.scores} - found.failures.keys()
    expected = [each.name for each in asked] if named else [task.leader]
    silent = [name for name in expected if name not in scored and name not in found.failures]
    problems = [f"{name} could not run: {str(error).rstrip('.')}" for name, error in found.failures.items()]
    problems += [
        f"{name} has no forecast: {_main_reason(found, name)}" for name in silent if name not in task.references
    ]
    hint = task.read_that_would_work(view, reads[-1], first, last) if _misses(found, expected) else None
    lineup = _lineup(task, asked, scored, found, is_named=bool(named))
    result = Backtest(task, reads, lineup, found, view.simulated, problems=problems, hints=[hint] if hint else [])
    is_any_scored = any(each.name in scored for each in asked)
    if is_any_scored and lineup.main_cases(result.table).any():
        return result
    if found.failures and not is_any_scored:
        raise next(iter(found.failures.values()))
    raise LadderError(_nothing_scored(result, [*lineup.case_setters, *silent], first, last))


def _named_entries(task: Task, view: View, named: Sequence[str | type], found: Findings) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for given in dict.fromkeys(named):
        try:
            entry = task.entry(view, given)
        except EntryError as error:
            found.failures[str(given)] = error
        else:
            if entry.name in entries and isinstance(given, type):
                raise InputError(f"Two entries are called {entry.name}. Give each class a name of its own.")
            entries.setdefault(entry.name, entry)
    return list(entries.values())


def _wanted(task: Task, panel: Panel, first: date | None, last: date | None) -> Ints:
    narrowed = task.selection.models or task.selection.feeds
    followed = pl.col("subject").is_in(list(panel.followed)) | (not narrowed)
    in_period = pl.col("date").is_between(first or panel.first_input, last or date.max)
    return panel.rows_where(task.shows(), followed, in_period, pl.col("read_at") <= panel.view.as_of, panel.is_due)


def _lineup(task: Task, asked: Sequence[Entry], scored: set[str], found: Findings, *, is_named: bool) -> Lineup:
    """An entry with no forecast at all sets no cases."""
    shown = [each.name for each in asked if each.name not in found.failures]
    setters = [name for name in (shown if is_named else [task.leader, *task.references]) if name in scored]
    needless = [
        each.name
        for each in asked
        if each.uses_market and not is_named and not (found.has_quotes if task.has_ladders else each.name in scored)
    ]
    references = sorted(task.references, key=lambda name: name not in scored)
    controls = [each.name for each in asked if each.ladders_only]
    return Lineup(shown, setters or sorted(scored)[:1], task.leader, references, controls, needless)


def _misses(found: Findings, entries: Sequence[str]) -> bool:
    """Whether any of some entries has more cases without an input at the read than it has scores."""
    scored = Counter[str]()
    for sheet in found.scores:
        scored[sheet.entry] += len(sheet.covered)
    return any(
        name in entries and "known at the read" in reason and count > scored[name]
        for (name, reason), count in found.left_out.items()
    )


def _main_reason(found: Findings, entry: str) -> str:
    return next((reason for (name, reason), _ in found.left_out.most_common() if name == entry), "there is no case")


def _nothing_scored(result: Backtest, culprits: Sequence[str], first: date | None, last: date | None) -> str:
    reasons = result.left_out.filter(pl.col("entry").is_in([*culprits, *result.task.references, LADDERS])).head(
        MOST_REASONS
    )
    why = "".join(f"\n  {entry}: {reason} ({count:,} cases)" for entry, reason, count in reasons.iter_rows())
    fetch = f"ladder fetch {result.task.name} --from {first or 'DATE'} --to {last or 'DATE'}"
    cause = f"the entries share none.{why}" if why else "no outcome is stored for these dates."
    advice = " ".join(result.hints) or f"Bring more with `{fetch}` or `ladder import`."
    return f"No case could be scored: {cause}\n{advice}"
