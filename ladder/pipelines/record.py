"""The daily record: every live forecast is remembered, and later scored against the market that it faced."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.records import from_records
from ladder.catalog import Catalog
from ladder.entries.entry import Forecaster
from ladder.entries.forecast import Forecast
from ladder.pipelines.outlook import Outlook
from ladder.scoring.ladders import LadderScorer
from ladder.scoring.proper import seeded_draws
from ladder.scoring.table import CASE, MARKET, ScoreTable
from ladder.store.append import append
from ladder.store.database import Store
from ladder.store.tables import PREDICTIONS, TIME
from ladder.store.view import EPOCH, View
from ladder.support.arrays import Ints
from ladder.tasks import tasks_with_ladders
from ladder.tasks.task import Task

PAST_SHOWN = timedelta(days=60)
RECENT, EARLIER = timedelta(days=30), timedelta(days=120)
FEWEST_LADDERS = 100
COVERAGE_SLACK, SKILL_SLACK = 0.03, 0.02


def remember(store: Store, task: Task, outlooks: Sequence[Outlook]) -> None:
    """The entry shown, and the model in it."""
    parts = []
    for outlook in outlooks:
        for entry, forecast in outlook.forecasts.items():
            if len(places := np.flatnonzero(forecast.covered)):
                records = task.recording.records(forecast.on_ladders.take(places), np.ones(len(places)))
                rows = outlook.cases[places].select(
                    *CASE, entry=pl.lit(entry), available_at="as_of", close_at=pl.lit(outlook.hourly_close, TIME)
                )
                parts.append(rows.with_columns(forecast=pl.Series(map(json.dumps, records))))
    if parts:
        # A date's several closes are told apart by microseconds.
        in_turn = pl.duration(microseconds=pl.int_range(pl.len()).over(PREDICTIONS.key))
        append(store, PREDICTIONS, pl.concat(parts).with_columns(pl.col("available_at") + in_turn))


def _by_entry(view: View, catalog: Catalog) -> Iterator[tuple[Task, str, pl.DataFrame]]:
    remembered = view.versions(PREDICTIONS, first=view.as_of.date() - EARLIER)
    for task in tasks_with_ladders(catalog) if remembered.height else ():
        own = remembered.filter(task.shows(), pl.col("quantity").is_in(task.quantities))
        for (entry,), forecasts in own.group_by("entry", maintain_order=True):
            yield task, str(entry), forecasts


def track_record(view: View, catalog: Catalog) -> tuple[pl.DataFrame, list[str]]:
    """A row for each entry over the last 30 days, and what has slipped."""
    today = view.as_of.date()
    rows, problems = [], []
    for task, entry, own in _by_entry(view, catalog):
        scores = _scored(view, task, own)
        if scores.is_empty():
            continue
        table = ScoreTable.of(scores)
        recent = (table.cases["date"] >= today - RECENT).to_numpy()
        gains, name = table.gain(entry, MARKET), f"{task.name} {entry}"
        gain, before = (table.estimate(np.where(part, gains, np.nan)) for part in (recent, ~recent))
        coverage = table.estimate(table.column(entry, "inside", recent))
        rows.append(
            {"entry": name, "ladders": int(recent.sum()), "earlier_gain": before.value}
            | gain.columns("gain")
            | coverage.columns("coverage")
        )
        if recent.sum() < FEWEST_LADDERS or gain.high is None or coverage.low is None or coverage.high is None:
            continue
        if coverage.high < 0.8 - COVERAGE_SLACK or coverage.low > 0.8 + COVERAGE_SLACK:
            problems.append(f"calibration has slipped: the 80% ranges of {name} held {coverage.value:.0%} of outcomes")
        # The pool should match the market. A model alone trails it, so it is held to its own past.
        uses_market = any(each.uses_market for each in task.entries(view) if each.name == entry)
        expected = 0.0 if uses_market else before.low
        if expected is not None and gain.high < expected - SKILL_SLACK:
            problems.append(f"skill has slipped: {name} scored {gain.value:+.3f} against the market")
    return pl.DataFrame(rows, infer_schema_length=None), problems


def _scored(view: View, task: Task, remembered: pl.DataFrame) -> pl.DataFrame:
    """Each case counts once: by its first forecast that faced sound and fresh books."""
    rows, ones = np.arange(remembered.height), np.ones(remembered.height)
    market = task.market(view, remembered.select(*CASE, "close_at", row=rows, read_at="available_at"))
    scorer = LadderScorer(market, rows, observed=np.nan * ones)
    forecast = Forecast.of(from_records([json.loads(text) for text in remembered["forecast"]], ones), "")
    is_inside = np.abs(scorer.pit(forecast, seeded_draws(rows)) - 0.5) <= 0.4
    scores, _ = scorer.score(forecast)
    remembered = remembered.with_columns(place=rows, inside=is_inside).join(scores, on="place").drop("place")
    return (
        remembered.with_columns(log_score=pl.lit(None, pl.Float64))
        .filter(~pl.col("thin_books"), ~pl.col("broken_books"), ~pl.col("old_quotes"))
        .sort("available_at")
        .with_columns(close_time=pl.col("close_at").fill_null(EPOCH))
        .unique([*CASE, "close_time"], keep="first")
    )


def with_past_misses(outlook: Outlook, forecaster: Forecaster, rows: Ints) -> Outlook:
    """Adds how the model has lately done on each case's subject, at the same lead: what a backtest would show."""
    panel, model = forecaster.panel, outlook.entry.pools or outlook.entry
    past = panel.with_past(rows, PAST_SHOWN)
    if outlook.hourly_close:
        past = past[(rows[0] - past) % panel.cases.filter(date=outlook.cases["date"][0]).height == 0]
    truth = panel.truth(known_by=min(outlook.cases["as_of"]))
    past = past[
        np.isfinite(truth[past])
        & panel.cases["subject"].gather(past).is_in(outlook.cases["subject"].implode()).to_numpy()
    ]
    misses = pl.DataFrame(schema={"subject": pl.String, "miss": pl.Float64, "held": pl.Boolean})
    if len(past):
        low, median, high = outlook.display.rounded(
            forecaster.forecast(model, past).distribution.quantiles(0.1, 0.5, 0.9)
        ).T
        held = (low <= truth[past]) & (truth[past] <= high)
        misses = panel.cases[past].select("subject", miss=np.abs(truth[past] - median), held=held).drop_nans("miss")
    records = misses.group_by("subject").agg(past_days=pl.len(), past_miss=pl.mean("miss"), past_held=pl.sum("held"))
    cases = outlook.cases.join(records, on="subject", how="left", maintain_order="left")
    return replace(outlook, cases=cases.with_columns(pl.col("past_days", "past_miss").fill_null(0)))
