"""Pretrained time-series models as entries: as published, with only their median, or with only their spread."""

import json
import re
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import groupby

import numpy as np

from ladder.calibration.distributions import Normal
from ladder.entries import pretrained
from ladder.entries.entry import Method
from ladder.entries.forecast import Forecast
from ladder.entries.pretrained import CHECKPOINTS, FAMILIES, Checkpoint
from ladder.entries.series_panel import SeriesPanel
from ladder.entries.weights import fingerprint, needing
from ladder.store.cache import cached, digest
from ladder.support.arrays import Floats, Ints
from ladder.support.errors import LadderError

VARIANTS = ("", "-median", "-spread")
NAMES = [name + variant for name in CHECKPOINTS for variant in VARIANTS]
BATCH = 32
SHORTEST_HISTORY = 32
LONGEST_HORIZON = 256
DECILE_WIDTH = 2.5631  # from the 10% to the 90% quantile of a standard normal
CALIBRATION_DAYS = 60
CALIBRATION_PRIOR_DAYS = 10.0
LARGEST_MOVE = 5.0  # in the model's own spreads


def foundation_method(name: str, *, offline: bool) -> Method | None:
    """For a name in NAMES, or for any checkpoint as FAMILY:NAME[@REVISION], with or without a variant."""
    variant = next(each for each in reversed(VARIANTS) if name.endswith(each))
    model = name.removesuffix(variant)
    if other := re.fullmatch(rf"({'|'.join(FAMILIES)}):([^@]+)(?:@(.+))?", model):
        return partial(_entry, Checkpoint(other[1], other[2], other[3], offline=offline), variant)
    return partial(_entry, replace(CHECKPOINTS[model], offline=offline), variant) if model in CHECKPOINTS else None


def _entry(checkpoint: Checkpoint, variant: str, panel: SeriesPanel, rows: Ints) -> Forecast:
    copy = panel.copy(rows)
    if variant == "-spread":
        answer = Normal(copy.location, _calibrated_spread(checkpoint, panel, rows))
    else:
        answer = _as_published(checkpoint, panel, rows)
        answer = Normal(answer.location, copy.scale) if variant else answer
    forecast = panel.forecast(rows, answer, "too little history, or none that is recent")
    return forecast.flagging_release(panel.cases["date"].gather(rows), checkpoint.released)


def _as_published(checkpoint: Checkpoint, panel: SeriesPanel, rows: Ints) -> Normal:
    histories, steps = panel.histories(rows)
    # The libraries answer an empty or a constant series with confident nonsense.
    usable = [
        place
        for place, history in enumerate(histories)
        if 0 < steps[place] <= LONGEST_HORIZON
        and np.isfinite(history).sum() >= SHORTEST_HISTORY
        and np.nanstd(history) > 0
    ]
    quantiles = np.full((len(rows), 3), np.nan)
    if usable:
        quantiles[usable] = _quantiles(
            checkpoint, panel, [histories[place] for place in usable], steps[usable].tolist()
        )
    low, median, high = panel.working(np.sort(quantiles)).T
    return panel.brought_up_to_date(rows, Normal(median, (high - low) / DECILE_WIDTH))


def _quantiles(
    checkpoint: Checkpoint, panel: SeriesPanel, histories: list[Floats], steps: list[int]
) -> list[list[float]]:
    def batches(places: list[int]) -> list[list[int]]:
        """Of one horizon each, so that an answer does not depend on what else is in its batch."""
        alike = [list(group) for _, group in groupby(sorted(places, key=steps.__getitem__), key=steps.__getitem__)]
        return [group[start : start + BATCH] for group in alike for start in range(0, len(group), BATCH)]

    def compute(batch: list[int]) -> list[str]:
        # Centred and scaled in double precision: the models work in single.
        terms = np.array([(histories[place][-1], np.nanstd(histories[place])) for place in batch])
        scaled = [(histories[place] - last) / sd for place, (last, sd) in zip(batch, terms, strict=True)]
        try:
            answers = pretrained.load(checkpoint)(scaled, steps[batch[0]])[:, -1] * terms[:, 1:] + terms[:, :1]
        except (RuntimeError, MemoryError) as error:  # as torch reports a lack of memory
            raise LadderError(f"{checkpoint.name} failed: {error!r}.") from error
        return [json.dumps(each) for each in answers.tolist()]

    with needing("foundation", checkpoint.name, offline=checkpoint.offline):
        weights = fingerprint(checkpoint.name, checkpoint.revision, offline=checkpoint.offline)
    keys = [digest(weights, step, data=history.tobytes()) for step, history in zip(steps, histories, strict=True)]
    return list(map(json.loads, cached(panel.view.store.home, keys, batches, compute, checkpoint.name)))


def _calibrated_spread(checkpoint: Checkpoint, panel: SeriesPanel, rows: Ints) -> Floats:
    """The model's spread, times the root mean square of the subject's recent moves in units of it."""
    past = panel.with_past(rows, timedelta(days=CALIBRATION_DAYS))
    past = np.union1d(rows, past[np.isin(past % panel.width, rows % panel.width) & panel.is_due[past]])
    spread = panel.on_grid(past, _as_published(checkpoint, panel, past).scale)
    outcomes = panel.outcomes
    moves = outcomes.value - outcomes.cells_of(panel.on_grid(past, panel.copy(past).location))
    squares = ((moves / outcomes.cells_of(spread)) ** 2).clip(max=LARGEST_MOVE**2)
    variance = 1 + outcomes.window_mean(squares - 1, days=CALIBRATION_DAYS, prior_days=CALIBRATION_PRIOR_DAYS)
    return (spread * np.sqrt(variance)).ravel()[rows]
