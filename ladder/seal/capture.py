"""`ladder seal capture`"""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from ladder.entries.entry import Entry
from ladder.entries.forecast import flags_at
from ladder.entries.panel import Panel
from ladder.seal.freeze import window_cases
from ladder.seal.ledger import Ledger
from ladder.seal.round import Round
from ladder.seal.training import frozen_feeds, round_store
from ladder.store.cache import digest
from ladder.store.database import Store
from ladder.store.view import View, whole_store
from ladder.support import clock
from ladder.support.arrays import Ints
from ladder.tasks.task import Task
from ladder.trading.policy import Reason

LOOK_BACK = timedelta(hours=21)
LOOK_AHEAD = timedelta(days=9)
SEPARATOR = "; "  # between the notes of a case in the ledger

Case = dict[str, Any]


@dataclass(frozen=True)
class Captured:
    count: int
    problems: list[str]


def key_of(case: Case) -> tuple[str, str, str]:
    return str(case["date"]), case["subject"], case["quantity"]


def anchor_digest(anchor: float) -> str:
    return digest(float(anchor)).hex()


def _due(task: Task, sealed: Round, store: Store, now: datetime) -> list[tuple[Panel, Ints]]:
    """The cases whose read has come, and that the ledger lacks. A dry run reaches back over its whole window."""
    done, due = Ledger(sealed).keys(), []
    learning_ends = None if sealed.spec.learning else sealed.lock.cutoff
    for panel, rows in window_cases(task, sealed.spec, View(store, now), now.date() + LOOK_AHEAD, learning_ends):
        is_recent = (task.recording.deadlines(panel, rows) > now - LOOK_BACK) | sealed.lock.dry_run
        come = panel.cases[rows].filter(is_recent, pl.col("read_at") <= now)
        if wanted := [case["row"] for case in come.iter_rows(named=True) if key_of(case) not in done]:
            due.append((panel, np.array(wanted)))
    return due


def capture(store: Store, task: Task, sealed: Round) -> Captured:
    """The round has been verified."""
    now, problems, cases = clock.now(), [], []
    Ledger(sealed).check_clock(now)
    due = _due(task, sealed, store, now)
    if not due:
        return Captured(0, [])
    if not task.offline:
        from ladder.pipelines.fetch import fetch_for_prediction

        day, read_at = max(case for panel, rows in due for case in panel.cases[rows].select("date", "read_at").rows())
        problems += fetch_for_prediction(store, task.afresh(kept_feeds=frozen_feeds(sealed)), day, read_at)
    with round_store(store, task, sealed, sealed.lock.cutoff) as own:
        for panel, rows in _due(task, sealed, own, now):
            cases += _forecasts(task, panel, rows, sealed.entries(task, panel.view), problems)
        simulated = whole_store(own).simulated
    with store.transaction():  # the store's lock also keeps two captures from forking the chain
        ledger, captured_at = Ledger(sealed), clock.now()
        ledger.check_clock(captured_at)
        done = ledger.keys()
        if cases := [case for case in cases if key_of(case) not in done]:
            marks = {"dry_run": sealed.lock.dry_run, "simulated": simulated}
            ledger.append({"captured_at": captured_at.isoformat(), **marks, "cases": cases})
    if late := [case for case in cases if is_late(case, captured_at) and not sealed.lock.dry_run]:
        deadline = clock.stamp(datetime.fromisoformat(late[0]["deadline"]))
        problems.append(f"{len(late)} cases were captured after their deadline of {deadline}, and will not count")
    return Captured(len(cases), problems)


def is_late(case: Case, captured_at: datetime) -> bool:
    return captured_at > datetime.fromisoformat(case["deadline"])


def _forecasts(task: Task, panel: Panel, rows: Ints, entries: list[Entry], problems: list[str]) -> list[Case]:
    """Only the cases that every entry covers, so that a later capture can still bring the others."""
    forecaster, recording = task.forecaster(panel), task.recording
    forecasts = {entry.name: forecaster.forecast(entry, rows) for entry in entries}
    for name in (entry.name for entry in entries if entry.pools):  # quotes fetched later must not make it tradable
        forecasts[name] = forecasts[name].cautioning(Reason.NOT_POOLED, ~forecasts[name].pooled)
    for name, forecast in forecasts.items():
        for reason in set(forecast.missing) - {""}:
            subjects = panel.cases["subject"].gather(rows[forecast.missing == reason]).unique().sort()
            problems.append(f"not captured, since {name} has no forecast for {', '.join(subjects)}: {reason}")
    places = np.flatnonzero(np.logical_and.reduce([each.covered for each in forecasts.values()]))
    if not len(places):
        return []
    rows = rows[places]
    anchors = recording.anchors(panel, rows)
    table = panel.cases[rows].select(
        "date", "subject", "quantity", "read_at", deadline=task.recording.deadlines(panel, rows)
    )
    cases: list[Case] = json.loads(table.write_json())
    for case, inputs, anchor in zip(cases, json.loads(panel.inputs(rows).write_json()), anchors, strict=True):
        given = {name: value for name, value in inputs.items() if value is not None}
        case |= {"inputs": given} if recording.inputs_are_public else {"inputs_sha256": digest(given).hex()}
        case |= {"anchor_sha256": anchor_digest(anchor), "forecasts": {}}
    for name, whole in forecasts.items():
        forecast = whole.take(places)
        parts = {"outcome": forecast.distribution} | (
            {"settlement": forecast.settlement} if forecast.settlement else {}
        )
        records = {part: recording.records(each, anchors) for part, each in parts.items()}
        for index, case in enumerate(cases):
            texts = {
                "notes": SEPARATOR.join(flags_at(forecast.notes, index)),
                "cautions": SEPARATOR.join(map(str, flags_at(forecast.cautions, index))),
            }
            case["forecasts"][name] = {part: each[index] for part, each in records.items()} | texts
    return cases
