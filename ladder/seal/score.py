"""`ladder seal score`"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from ladder.calibration.records import from_records
from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.pipelines.backtest_result import Backtest
from ladder.pipelines.scoring import EVERY_ENTRY, Scorecard
from ladder.scoring.leaderboard import Lineup
from ladder.seal.capture import LOOK_AHEAD, SEPARATOR, Case, anchor_digest, is_late, key_of
from ladder.seal.freeze import window_cases
from ladder.seal.ledger import Ledger
from ladder.seal.revisions import revised_outcomes
from ladder.seal.round import Round
from ladder.store.database import Store
from ladder.store.view import View
from ladder.support import clock
from ladder.support.arrays import Bools, Ints
from ladder.support.errors import LadderError
from ladder.tasks.task import Task
from ladder.trading.policy import Reason

SETTLED_AFTER = timedelta(hours=39)  # from the last date's midnight UTC


@dataclass(frozen=True)
class Scored:
    backtest: Backtest
    hypotheses: pl.DataFrame
    revisions: list[str]
    problems: list[str]


def score(store: Store, task: Task, sealed: Round) -> Scored:
    """The round has been verified."""
    spec, ledger, problems = sealed.spec, Ledger(sealed), []
    if not ledger.captures:
        raise LadderError(f"The ledger is empty. Run `ladder seal capture {sealed.spec_path}` after each read.")
    if not task.offline:
        from ladder.pipelines.fetch import fetch_period

        problems = fetch_period(store, task, spec.window.first, spec.window.last, spec.read, task.outcome_sources)
    revisions: list[str] = []
    now, card = clock.now(), Scorecard(task)
    view = View(store, now)
    built_in = {entry.name: entry for entry in task.entries(view)}
    captured = {
        key_of(case): (case, each["captured_at"]) for each in reversed(ledger.captures) for case in each["cases"]
    }
    for panel, rows in window_cases(task, spec, view, now.date() + LOOK_AHEAD):
        counted: dict[int, Case] = {}
        for row, anchor in zip(
            panel.cases[rows].iter_rows(named=True), task.recording.anchors(panel, rows), strict=True
        ):
            case, moment = captured.get(key_of(row), (None, ""))
            if case is None:
                if row["read_at"] <= now:
                    card.found.left_out[EVERY_ENTRY, "no capture"] += 1
            elif is_late(case, datetime.fromisoformat(moment)) and not sealed.lock.dry_run:
                card.found.left_out[EVERY_ENTRY, "captured after the deadline"] += 1
            elif case["anchor_sha256"] != anchor_digest(anchor):
                card.found.left_out[EVERY_ENTRY, "this store has another last price than the capture had"] += 1
            else:
                counted[row["row"]] = case
        if counted:
            replays = [_replayed(task, counted, built_in.get(name), name) for name in spec.names]
            card.add(panel, np.array(list(counted)), replays)
            revisions += revised_outcomes(store, sealed, panel, np.array(list(counted)))
    found = card.finish()
    if not found.scores:
        reasons = ", ".join(f"{why}: {count}" for (_, why), count in card.found.left_out.items() if count)
        raise LadderError(f"No captured case has an outcome yet ({reasons or 'none has settled'}). Score again later.")

    marks = []
    if sealed.lock.dry_run:
        marks.append("DRY RUN: frozen or captured with the outcomes in sight, so it proves nothing.")
    if now < clock.midnight(spec.window.last) + SETTLED_AFTER:
        marks.append(f"PROVISIONAL: the window runs to {spec.window.last}, and its last outcomes are not in.")
    if revisions:
        marks.append(
            f"REVISED: {len(revisions)} outcomes have changed since they were first stored, and the new ones count."
        )
    lineup = Lineup(spec.names, spec.names, task.leader, task.references)
    result = Backtest(task, task.in_order([spec.read or task.standard_read]), lineup, found, view.simulated, marks)
    verdicts = []
    for rule in spec.rules:
        gains = result.table.gain(rule.entry, rule.other)
        gain = result.table.estimate(gains)
        verdict = {"hypothesis": rule.text, "verdict": rule.verdict(gain)}
        verdicts.append(verdict | {"cases": int(np.isfinite(gains).sum())} | gain.columns("gain"))
    return Scored(result, pl.DataFrame(verdicts), revisions, problems)


def _replayed(task: Task, cases: dict[int, Case], original: Entry | None, name: str) -> Entry:
    """An entry that reads its forecasts from the ledger, and so runs nobody's own code."""
    pools, ladders_only = (original.pools, original.ladders_only) if original else (None, False)
    return Entry(
        name, partial(_from_ledger, task, cases, name, pools is not None), pools=pools, ladders_only=ladders_only
    )


def _from_ledger(
    task: Task, cases: dict[int, Case], name: str, pooled: bool, forecaster: Forecaster, rows: Ints
) -> Forecast:
    written, anchors = [cases[row]["forecasts"][name] for row in rows], task.recording.anchors(forecaster.panel, rows)
    outcome = from_records([each["outcome"] for each in written], anchors)
    forecast = replace(Forecast.of(outcome, ""), pooled=np.full(len(rows), pooled))
    if "settlement" in written[0]:
        forecast = replace(forecast, settlement=from_records([each["settlement"] for each in written], anchors))
    for note, where in _flags([each["notes"] for each in written]).items():
        forecast = forecast.noting(note, where)
    for caution, where in _flags([each["cautions"] for each in written]).items():
        forecast = forecast.cautioning(Reason.RECORDED, where, caution)
    return forecast


def _flags(texts: list[str]) -> dict[str, Bools]:
    by_case = [text.split(SEPARATOR) if text else [] for text in texts]
    return {flag: np.array([flag in own for own in by_case]) for flag in dict.fromkeys(chain(*by_case))}
