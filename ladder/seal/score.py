"""`ladder seal score`"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from ladder import clock
from ladder.arrays import Ints, repeated
from ladder.calibration.records import from_records
from ladder.entries.panel import Forecast, Panel
from ladder.entries.task import Task
from ladder.errors import LadderError
from ladder.pipelines.backtest import Backtest
from ladder.pipelines.scoring import EVERY_ENTRY, Scorecard
from ladder.scoring.leaderboard import Lineup
from ladder.seal.capture import LOOK_AHEAD, Case, anchor_digest, is_late, key_of
from ladder.seal.freeze import window_cases
from ladder.seal.ledger import Ledger
from ladder.seal.round import Round
from ladder.store.database import Store
from ladder.store.view import View

SETTLED_AFTER = timedelta(hours=39)  # from the last date's midnight UTC


@dataclass(frozen=True)
class Scored:
    backtest: Backtest
    hypotheses: pl.DataFrame
    problems: list[str]


def score(store: Store, task: Task, sealed: Round, *, offline: bool) -> Scored:
    """The round has been verified."""
    spec, ledger, problems = sealed.spec, Ledger(sealed), []
    if not ledger.captures:
        raise LadderError(f"The ledger is empty. Run `ladder seal capture {sealed.spec_path}` after each read.")
    if not offline:
        from ladder.pipelines.fetch import fetch_period

        problems = fetch_period(store, task, spec.window.first, spec.window.last, spec.read, task.outcome_sources)
    now, card = clock.now(), Scorecard()
    view = View(store, now)
    captured = {
        key_of(case): (case, each["captured_at"]) for each in reversed(ledger.captures) for case in each["cases"]
    }
    for panel, rows in window_cases(task, spec, view, now.date() + LOOK_AHEAD):
        counted: dict[int, Case] = {}
        for row, anchor in zip(panel.cases[rows].iter_rows(named=True), panel.anchors(rows), strict=True):
            case, moment = captured.get(key_of(row), (None, ""))
            if case is None:
                card.left_out[EVERY_ENTRY, "no capture"] += row["read_at"] <= now
            elif is_late(case, datetime.fromisoformat(moment)) and not sealed.lock.dry_run:
                card.left_out[EVERY_ENTRY, "captured after the deadline"] += 1
            elif case["anchor_sha256"] != anchor_digest(anchor):
                card.left_out[EVERY_ENTRY, "this store has another last price than the capture had"] += 1
            else:
                counted[row["case"]] = case
        if counted:
            card.add(
                panel, np.array(list(counted)), {name: partial(_from_ledger, counted, name) for name in spec.names}
            )
    if not card.parts:
        reasons = ", ".join(f"{why}: {count}" for (_, why), count in card.left_out.items() if count)
        raise LadderError(f"No captured case has an outcome yet ({reasons or 'none has settled'}). Score again later.")

    marks = ["DRY RUN: frozen or captured with the outcomes in sight, so it proves nothing."] * sealed.lock.dry_run
    if now < clock.midnight(spec.window.last) + SETTLED_AFTER:
        marks.append(f"PROVISIONAL: the window runs to {spec.window.last}, and its last outcomes are not in.")
    lineup = Lineup(spec.names, spec.names, task.leader, task.references)
    result = Backtest(task, spec.read or task.standard_read, lineup, card, view.simulated, marks)
    verdicts = []
    for rule in spec.rules:
        gains = result.table.gain(rule.entry, rule.other)
        gain = result.table.estimate(gains)
        verdict = {"hypothesis": rule.text, "verdict": "PASS" if rule.passes(gain) else "FAIL"}
        verdicts.append(verdict | {"cases": int(np.isfinite(gains).sum())} | gain.columns("gain"))
    return Scored(result, pl.DataFrame(verdicts), problems)


def _from_ledger(cases: dict[int, Case], name: str, panel: Panel, rows: Ints) -> Forecast:
    written, anchors = [cases[row]["forecasts"][name] for row in rows], panel.anchors(rows)
    outcome, settlement = (
        from_records([each[part] for each in written], anchors) if part in written[0] else None
        for part in ("outcome", "settlement")
    )
    assert outcome is not None
    notes, cautions = (np.array([each[part] for each in written], dtype=object) for part in ("notes", "cautions"))
    return Forecast(outcome, repeated("", len(rows)), notes, cautions, settlement)
