"""The blend's stages run in turn, giving a two-piece Student-t for every cell that has an input."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ladder.calibration.blend.consensus import Consensus, consensus, learn_likeness, lone_outliers
from ladder.calibration.blend.inputs import Inputs, Versions
from ladder.calibration.blend.mean import RECENT_HALF_LIFE, MeanModel, RecentWeather
from ladder.calibration.blend.skill import learn_skill
from ladder.calibration.blend.spread import SpreadModel
from ladder.calibration.outcomes import Outcomes, Subgrid
from ladder.calibration.shape import FREEDOM, MEAN_SIZE
from ladder.support.arrays import Bools, Floats, Ints

TUNED_UNTIL = date(2026, 8, 4)
ROUNDING_VARIANCE = 1 / 12
# Limits.
LEAST_SCALE = 0.2
BORROWING_PRIOR_DAYS = 0.001


@dataclass(frozen=True)
class Blend:
    """In each station's own unit. Cells are those of the grid that was given."""

    # For each of `cells`, which ascend. NaN where there is no forecast.
    cells: Ints
    mode: Floats
    scale: Floats
    skew: Floats
    split: Floats
    borrowed_share: Floats  # how much of its recent learning was from borrowed numbers
    # For each number.
    weights: Floats  # a cell's sum to 1
    corrections: Floats  # added to each, so that the weighted sum is the blend's mean
    is_outlier: Bools
    stages: tuple[Subgrid, Consensus, MeanModel, SpreadModel] | None = None

    def at(self, values: Floats, cells: Ints) -> Floats:
        """One of its arrays in some cells, or NaN."""
        found = np.searchsorted(self.cells, cells)
        return np.where(np.append(self.cells, np.nan)[found] == cells, np.append(values, np.nan)[found], np.nan)

    def terms(self, cells: Ints) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """What each predictor added to some cells' mean, in °F, and to the log of their scale."""
        if self.stages is None:
            return {}, {}
        subgrid, agreed, mean_model, spread_model = self.stages
        own = subgrid.cells[np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)]
        return (
            mean_model.fit.terms_at(mean_model.predictors(agreed), own),
            spread_model.scale_fit.fit.terms_at(spread_model.predictors(agreed), own),
        )


def fit_blend(given: Inputs, observed: Outcomes, degree: Floats, north: Floats) -> Blend:
    """Each station's unit is `degree` °F. `north` is 1 for those north of the equator, and -1 for the others."""
    if not given.names:
        none = np.empty(0)
        return Blend(none.astype(int), none, none, none, none, none, none, none, none.astype(bool))
    observed = replace(observed, value=observed.value * degree[observed.station])
    cells = np.flatnonzero(given.total(np.ones(len(given.cell))))
    subgrid = Subgrid(observed, cells)
    inputs = replace(
        given,
        shape=subgrid.outcomes.shape,
        cell=subgrid.cells[np.searchsorted(cells, given.cell)],
        value=given.value * degree[given.cell % observed.stations],
    )
    since_first = observed.where(observed.day >= subgrid.days[0]).live
    recent_sums = since_first.running_sums(
        np.ones(len(since_first.cell)), since_first.value, half_life=RECENT_HALF_LIFE
    )
    recent = RecentWeather(*map(subgrid.cut_from, recent_sums))

    every_number = np.ones(len(inputs.cell), bool)
    is_present = Versions(every_number, ~inputs.is_borrowed if inputs.is_borrowed.any() else every_number)
    is_used = is_present.map(lambda present: present & ~lone_outliers(inputs, present, recent.mean))
    outcomes = subgrid.outcomes.where(subgrid.outcomes.cells_of(inputs.total(is_used.training)) > 0)
    subgrids = [Subgrid(outcomes, inputs.cell[numbers]) for numbers in inputs.slices]

    skill = learn_skill(inputs, is_used.training, outcomes, subgrids)
    likeness = learn_likeness(inputs, is_used.forecast, skill, outcomes.dates)
    agreed = is_used.map(lambda used: consensus(inputs, used, skill, likeness))
    mean_model = MeanModel(agreed.training, skill, recent, north[subgrid.stations], outcomes)
    mean = agreed.map(mean_model.mean)
    errors = outcomes.value - outcomes.cells_of(mean.training)
    spread_model = SpreadModel(errors, agreed.training, skill, recent, outcomes)
    skew = spread_model.skew(agreed.forecast)

    # Outcomes are rounded, and the forecast is rounded again when it is cut into degrees.
    degree = degree[subgrid.stations]
    squared_scale = (spread_model.scale(agreed.forecast) / degree) ** 2 - ROUNDING_VARIANCE * (FREEDOM - 2) / FREEDOM
    scale = np.sqrt(squared_scale.clip(LEAST_SCALE**2))
    weights = mean_model.weights(agreed.forecast)
    shift = mean.forecast - inputs.total(weights * (inputs.value + skill.bias))
    borrowed = outcomes.cells_of(inputs.total(agreed.training.weights * inputs.is_borrowed))
    borrowed_share = outcomes.running_mean(borrowed, half_life=RECENT_HALF_LIFE, prior_days=BORROWING_PRIOR_DAYS)
    return Blend(
        cells=cells,
        mode=subgrid.cells_of(mean.forecast / degree - 2 * skew * scale * MEAN_SIZE),
        scale=subgrid.cells_of(scale),
        skew=subgrid.cells_of(skew),
        split=subgrid.cells_of(agreed.forecast.split),
        borrowed_share=subgrid.cells_of(borrowed_share),
        weights=weights,
        corrections=(skill.bias + inputs.cells_of(shift)) / degree[inputs.cell % outcomes.stations],
        is_outlier=is_present.forecast & ~is_used.forecast,
        stages=(subgrid, agreed.forecast, mean_model, spread_model),
    )
