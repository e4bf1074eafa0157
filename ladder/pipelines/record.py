"""The daily record: every live forecast is remembered, and later scored against the market that it faced."""

import json
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.records import as_records, from_records
from ladder.catalog import TEMPERATURES, Catalog
from ladder.entries.pool import POOL
from ladder.market.ladders import build_ladders
from ladder.market.rungs import listed_rungs
from ladder.pipelines.outlook import Outlook
from ladder.scoring.ladders import LadderScorer
from ladder.scoring.proper import seeded_draws
from ladder.scoring.table import CASE, ScoreTable
from ladder.store.append import append
from ladder.store.database import Store
from ladder.store.tables import PREDICTIONS
from ladder.store.view import View

RECENT, EARLIER = timedelta(days=30), timedelta(days=120)
FEWEST_LADDERS = 100
COVERAGE_SLACK, SKILL_SLACK = 0.03, 0.02


def remember(store: Store, outlooks: Sequence[Outlook]) -> None:
    with store.transaction():
        for outlook in outlooks:
            for entry, forecast in outlook.forecasts.items():
                if len(places := np.flatnonzero(forecast.covered)):
                    records = as_records(forecast.on_ladders.take(places), outlook.panel.whole_numbers)
                    rows = outlook.cases[places].select(*CASE, entry=pl.lit(entry), available_at="as_of")
                    append(store, PREDICTIONS, rows.with_columns(forecast=pl.Series(map(json.dumps, records))))


def track_record(view: View, catalog: Catalog) -> tuple[pl.DataFrame, list[str]]:
    """A row for each entry over the last 30 days, and what has slipped."""
    today = view.as_of.date()
    remembered = view.versions(PREDICTIONS, first=today - EARLIER)
    rows, problems = [], []
    for (is_weather, entry), own in remembered.group_by(
        pl.col("quantity").is_in(TEMPERATURES), "entry", maintain_order=True
    ):
        scores = _scored(view, catalog, own, whole_numbers=bool(is_weather))
        if scores.is_empty():
            continue
        table = ScoreTable(scores)
        recent = (table.cases["date"] >= today - RECENT).to_numpy()
        gains, name = table.gain(str(entry), "market"), f"{'weather' if is_weather else 'prices'} {entry}"
        gain, before = (table.estimate(np.where(part, gains, np.nan)) for part in (recent, ~recent))
        coverage = table.estimate(table.column(str(entry), "inside", recent))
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
        expected = 0.0 if entry == POOL else before.low
        if expected is not None and gain.high < expected - SKILL_SLACK:
            problems.append(f"skill has slipped: {name} scored {gain.value:+.3f} against the market")
    return pl.DataFrame(rows, infer_schema_length=None), problems


def _scored(view: View, catalog: Catalog, remembered: pl.DataFrame, whole_numbers: bool) -> pl.DataFrame:
    """Each case counts once: by its first forecast that faced a usable market."""
    cases = remembered.select(*CASE, "entry", case=pl.int_range(pl.len()), read_at="available_at")
    if not whole_numbers:
        cases = cases.filter(pl.col("subject").is_in(list(catalog.underlyings)))
        closes = [catalog.underlyings[subject].close_on(day) for subject, day in cases.select("subject", "date").rows()]
        cases = cases.with_columns(close_at=pl.Series(closes, dtype=cases["read_at"].dtype))
    ladders = build_ladders(listed_rungs(view, catalog, cases, whole_numbers))
    scorer = LadderScorer(ladders, np.full(remembered.height, np.nan), catalog)
    forecast = from_records([json.loads(text) for text in remembered["forecast"]])
    pit = scorer.pit(forecast, seeded_draws(np.arange(remembered.height)))
    columns = pl.DataFrame(scorer.score(forecast) | {"inside": np.abs(pit - 0.5) <= 0.4}, nan_to_null=True)
    return remembered.hstack(columns).filter(thin_books=0).sort("available_at").unique(CASE, keep="first")
