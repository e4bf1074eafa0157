"""An entry's forecasts of one panel's cases, turned into its score sheet."""

import zlib
from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.calibration.distributions import Normal
from ladder.entries.entry import Entry
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.scoring import reliability
from ladder.scoring.buckets import score_outcomes
from ladder.scoring.ladders import LadderScorer
from ladder.scoring.proper import seeded_draws
from ladder.scoring.table import CASE, ScoreSheet
from ladder.store.cache import digest
from ladder.support.arrays import Floats, Ints


class _OnOutcomes(NamedTuple):
    scores: pl.DataFrame
    tally: pl.DataFrame
    forecast_digest: bytes | None


# By entry and quantity, at the read before. Most reads bring a simple entry no news, and so the same scores.
LastScores = dict[tuple[str, str], _OnOutcomes]


def identities(panel: Panel, rows: Ints) -> pl.DataFrame:
    closes = {"close_time": "close_at"} if "close_at" in panel.cases.columns else {}
    return panel.cases[rows].select(*CASE, read=pl.lit(panel.read), **closes)


class SheetMaker:
    def __init__(
        self, panel: Panel, rows: Ints, outcomes: Floats, on_ladders: LadderScorer, resample: str, last: LastScores
    ) -> None:
        self._panel, self._rows, self._outcomes = panel, rows, outcomes
        self._on_ladders, self._last = on_ladders, last
        self._cases = identities(panel, rows).with_columns(outcome=pl.Series(outcomes, nan_to_null=True))
        self._draws, self._groups = _draws(self._cases), _groups(panel, resample)[rows]

    def score(self, entry: Entry, forecast: Forecast) -> tuple[ScoreSheet, pl.DataFrame]:
        """The sheet, and the tallies of its rungs."""
        on_outcomes = self._on_outcomes(entry, forecast)
        on_ladders, rungs = self._on_ladders.score(forecast)
        covered = np.flatnonzero(forecast.covered).astype(np.int32)
        measures = [pl.Series(name, each[covered], nan_to_null=True) for name, each in forecast.measures.items()]
        sheet = ScoreSheet(entry.name, self._cases, covered, on_outcomes.scores.with_columns(measures), on_ladders)
        tally = reliability.tally(entry.name, reliability.LADDERS, rungs, self._groups)
        return sheet, pl.concat([on_outcomes.tally, tally])

    def _on_outcomes(self, entry: Entry, forecast: Forecast) -> _OnOutcomes:
        outcomes = np.where(forecast.covered & (not entry.ladders_only), self._outcomes, np.nan)
        given, key = forecast.distribution, (entry.name, self._cases["quantity"][0])
        forecast_digest = None
        if self._panel.has_fixed_buckets and type(given) is Normal:
            forecast_digest = digest(data=np.stack([self._draws, outcomes, given.location, given.scale]).tobytes())
            if key in self._last and self._last[key].forecast_digest == forecast_digest:
                return self._last[key]
        scores, rungs = score_outcomes(self._panel, self._rows, given, outcomes, self._draws)
        self._last[key] = _OnOutcomes(
            pl.DataFrame(scores, nan_to_null=True).filter(forecast.covered),
            reliability.tally(entry.name, reliability.THRESHOLDS, rungs, self._groups),
            forecast_digest,
        )
        return self._last[key]


def _groups(panel: Panel, resample: str) -> Ints:
    """A number for each case's date, or question, that is the same in every panel."""
    values = panel.cases[resample]
    return (values.to_physical() if resample == "date" else values.rank("dense")).to_numpy().astype(int)


def _draws(cases: pl.DataFrame) -> Floats:
    names = cases["subject"] + cases["quantity"]
    if "close_time" in cases.columns:
        names += cases["close_time"].dt.strftime("%H")
    seeds = names.replace_strict({name: zlib.crc32(name.encode()) for name in names.unique()}, return_dtype=pl.Int64)
    return seeded_draws((seeds * 100_000 + cases["date"].to_physical()).to_numpy())
