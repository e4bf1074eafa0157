"""`ladder seal freeze`"""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ladder.entries.panel import Panel
from ladder.seal.ledger import Ledger
from ladder.seal.round import PRIVATE, Round, library_versions, sha256
from ladder.seal.spec import Lock, RoundSpec
from ladder.seal.training import keep_training_data
from ladder.store.append import append
from ladder.store.database import Store
from ladder.store.journal import imported_settings
from ladder.store.tables import FLAGS
from ladder.store.view import View
from ladder.support import clock
from ladder.support.arrays import Ints
from ladder.support.errors import InputError, LadderError
from ladder.support.files import replacing, write_text
from ladder.tasks.task import Task

REGISTERED = "round "  # the start of the name of a flag that holds a spec's path


def window_cases(
    task: Task, spec: RoundSpec, view: View, last: date, learning_ends: datetime | None = None
) -> Iterator[tuple[Panel, Ints]]:
    in_window = pl.col("date").is_between(spec.window.first, spec.window.last)
    for panel in task.round_panels(view, spec.read or task.standard_read, min(last, spec.window.last), learning_ends):
        yield panel, panel.rows_where(task.shows(), in_window, panel.is_due)


def freeze(store: Store, task: Task, sealed: Round, *, dry_run: bool) -> None:
    spec, now = sealed.spec, clock.now()
    if sealed.lock_path.exists():
        raise InputError(f"{sealed.spec_path} is frozen already. For a new round, copy it to another name.")
    if spec.cutoff > now.date():
        raise InputError(f"The cutoff {spec.cutoff} has not come. Choose today or earlier.")
    cutoff = min(now, clock.midnight(spec.cutoff + timedelta(days=1)))
    opening = window_cases(task, spec, View(store, now), spec.window.first + timedelta(days=7))
    first_read = min((read for panel, rows in opening for read in panel.cases["read_at"].gather(rows)), default=None)
    if not dry_run and (spec.window.first <= now.date() or (first_read and first_read <= now)):
        raise InputError(
            f"The window has begun: its first read was due by {clock.stamp(first_read or now)}. Start it later, or "
            "pass --dry-run for a round that proves nothing."
        )
    fitted = _fit(sealed, task, View(store, cutoff), cutoff)
    # Without their paths, which are nobody else's business.
    fitted["imported_settings"] = [each | {"origin": Path(each["origin"]).name} for each in imported_settings(store)]
    keep_training_data(store, task, sealed, cutoff)
    write_text(sealed.folder / ".gitignore", "training/\n")
    write_text(sealed.path_of("round/parameters.json"), json.dumps(fitted, indent=1) + "\n")
    files = {name: sha256(sealed.path_of(name)) for name in sealed.sealed_names()}
    with (
        replacing(sealed.archive) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name in (name for name, digest in files.items() if digest and not name.startswith(PRIVATE)):
            archive.write(sealed.path_of(name), name)
    lock = Lock(format=1, frozen_at=now, cutoff=cutoff, dry_run=dry_run, files=files, libraries=library_versions())
    text = lock.model_dump_json(indent=1) + "\n"
    Ledger.start(sealed, hashlib.sha256(text.encode()).hexdigest())
    append(store, FLAGS, pl.DataFrame({"name": [f"{REGISTERED}{sealed.spec_path}"], "value": [str(spec.window.last)]}))
    write_text(sealed.lock_path, text)  # last, since it is what makes the round frozen


def _fit(sealed: Round, task: Task, view: View, cutoff: datetime) -> dict[str, Any]:
    """Every entry's fit at the cutoff, as the size of its training set and its deciles for the last cases."""
    fitted: dict[str, Any] = {"cutoff": cutoff.isoformat(), "learning": sealed.spec.learning, "panels": []}
    entries = sealed.entries(task, view)
    reasons: dict[str, str] = {}
    for panel in task.round_panels(view, sealed.spec.read or task.standard_read, cutoff.date()):
        known = panel.cases.filter(task.shows(), pl.col("read_at") <= cutoff, panel.is_due)
        rows = known.filter(pl.col("date").rank("dense", descending=True) <= 7)["row"].to_numpy()
        summary: dict[str, Any] = {"outcomes": int(np.isfinite(panel.truth()).sum()), "deciles": {}}
        forecaster = task.forecaster(panel)
        for entry in entries if len(rows) else ():
            name, forecast = entry.name, forecaster.forecast(entry, rows)
            reasons[name] = "" if forecast.covered.any() or reasons.get(name) == "" else forecast.missing[-1]
            places = np.flatnonzero(forecast.covered)
            anchors = task.recording.anchors(panel, rows[places])
            deciles = forecast.distribution.take(places).quantiles(0.1, 0.5, 0.9) / anchors[:, None]
            labels = (
                " ".join(map(str, each))
                for each in panel.cases[rows[places]].select("date", "subject", "quantity").rows()
            )
            summary["deciles"][name] = dict(zip(labels, map(str, deciles.round(5).tolist()), strict=True))
        fitted["panels"].append(summary)
    for name in (entry.name for entry in entries if not entry.ladders_only):
        if reason := reasons.get(name, "the store has nothing for this task"):
            raise LadderError(
                f"{name} cannot forecast at the cutoff: {reason}. Bring more history with `ladder fetch`."
            )
    return fitted
