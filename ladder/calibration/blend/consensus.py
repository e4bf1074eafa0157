"""Stage 2: a weighted mean of the corrected inputs that a cell has.

    weight ∝ variance^-WEIGHT_POWER / twins / (1 + departure² / (OUTLIER_VARIANCES x variance))

`twins` counts the inputs that have lately said the same, so that they share one weight (Sanderson et al. 2015). The
last factor is a Student-t's, which gives less to an input that strays. It is left out where the inputs are split.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladder.calibration.blend.inputs import Inputs
from ladder.calibration.blend.skill import Skill
from ladder.calibration.outcomes import discounted_totals
from ladder.support.arrays import Bools, Floats, Ints, ratio

# Tuned.
WEIGHT_POWER = 1.5  # above 1, since the inputs' errors are correlated
OUTLIER_VARIANCES = 12.0
REWEIGHTINGS = 2
TWIN_DISTANCE = 0.1  # inputs that differ by this share of their error variance count almost as one
TWIN_HALF_LIFE = np.log(0.5) / np.log(0.98)  # 2% a day
STRANGER_CASES = 2.0  # two inputs are first taken to have differed by one error variance in this many cases
# Limits.
FAR, FAR_AMONG_FEW = 18.0, 25.0  # from the median, among three inputs or more, and among fewer
NEAR = 9.0
SPLIT_ERROR_SDS, LEAST_SPLIT = (
    1.5,
    4.0,
)  # a split begins at the larger of these SDs of the inputs, and is whole at twice that


@dataclass(frozen=True)
class Consensus:
    """`weights` and `departures` have a value for each number, and are 0 where it is not used. The others are grids."""

    inputs: Inputs
    mean: Floats  # NaN where no input is used
    weights: Floats
    departures: Floats  # of the corrected number from the mean
    split: Floats  # from 0 to 1: how far the inputs have parted into camps

    @cached_property
    def disagreement(self) -> Floats:
        return np.sqrt(self.inputs.total(self.weights * self.departures**2))


def lone_outliers(inputs: Inputs, is_present: Bools, recent: Floats) -> Bools:
    """The numbers that are far from the median, and that no other input comes near. Two that agree are a camp.

    The grid of the `recent` mean has a vote in the median, which breaks the tie between two inputs.
    """
    present = np.flatnonzero(is_present)
    highest, lowest = recent.ravel().copy(), recent.ravel().copy()
    np.fmax.at(highest, inputs.cell[present], inputs.value[present])
    np.fmin.at(lowest, inputs.cell[present], inputs.value[present])
    suspects = present[(highest - lowest > FAR)[inputs.cell[present]]]
    is_outlier = np.zeros(len(is_present), bool)
    if len(suspects):
        suspects = suspects[np.argsort(inputs.cell[suspects], kind="stable")]
        cells, starts, row, counts = np.unique(inputs.cell[suspects], True, True, True)
        values = np.full((len(cells), counts.max()), np.nan)
        values[row, np.arange(len(suspects)) - starts[row]] = inputs.value[suspects]
        median = np.nanmedian(np.column_stack([values, recent.ravel()[cells]]), axis=1)
        is_far = np.abs(inputs.value[suspects] - median[row]) > np.where(counts > 2, FAR, FAR_AMONG_FEW)[row]
        company = (np.abs(values[row] - inputs.value[suspects, None]) <= NEAR).sum(axis=1) - 1
        is_outlier[suspects] = is_far & (company == 0)
    return is_outlier


@dataclass(frozen=True)
class Likeness:
    """From 0 to 1, for each pair of numbers that share a cell."""

    first: Ints
    second: Ints
    likeness: Floats

    def twins(self, is_used: Bools) -> Floats:
        """For each number, 1 and its likeness to the others in use."""
        size = len(is_used)
        of_first = np.bincount(self.first, self.likeness * is_used[self.second], size)
        of_second = np.bincount(self.second, self.likeness * is_used[self.first], size)
        return np.ones(size) + of_first + of_second


def learn_likeness(inputs: Inputs, is_used: Bools, skill: Skill, dates: Ints) -> Likeness:
    """exp(-distance / TWIN_DISTANCE), where distance is two inputs' running mean square difference at all stations.

    Two feeds of one model have a likeness of 1.
    It counts today's numbers, so `is_used` must leave out the borrowed ones.
    """
    scaled = (inputs.value + skill.bias) / inputs.cells_of(skill.typical_sd)
    number_in = np.full(inputs.shape[0] * inputs.shape[1], -1)  # the first input's, in each cell
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for index, own in enumerate(inputs.slices):
        number_in[inputs.cell[own]] = np.arange(own.start, own.stop)
        for others, model in zip(inputs.slices[index + 1 :], inputs.models[index + 1 :], strict=True):
            second = others.start + np.flatnonzero(number_in[inputs.cell[others]] >= own.start)
            if model == inputs.models[index]:
                parts.append((number_in[inputs.cell[second]], second, np.ones(len(second))))
            elif len(second):
                first, day = number_in[inputs.cell[second]], inputs.cell[second] // inputs.shape[1]
                both, is_new_day = is_used[first] & is_used[second], np.diff(day, prepend=-1) > 0
                row = is_new_day.cumsum() - 1
                daily = np.column_stack(
                    [np.bincount(row, both), np.bincount(row, both * (scaled[first] - scaled[second]) ** 2)]
                )
                cases, squares = discounted_totals(daily.astype(float), dates[day[is_new_day]], TWIN_HALF_LIFE).T
                distance = (squares + STRANGER_CASES) / (cases + STRANGER_CASES)
                parts.append((first, second, np.exp(-distance / TWIN_DISTANCE)[row]))
    return Likeness(*map(np.concatenate, zip(*parts, strict=True)))


def consensus(inputs: Inputs, is_used: Bools, skill: Skill, likeness: Likeness) -> Consensus:
    corrected = inputs.value + skill.bias
    by_record = _normalised(inputs, is_used * skill.variance**-WEIGHT_POWER / likeness.twins(is_used))
    weights = by_record
    for _ in range(REWEIGHTINGS):
        departures = _departures(inputs, corrected, weights)
        weights = _normalised(inputs, by_record / (1 + departures**2 / (OUTLIER_VARIANCES * skill.variance)))
    split = _split(inputs, corrected, by_record, skill.typical_sd)
    weights = weights + inputs.cells_of(split) * (by_record - weights)
    mean = np.where(inputs.total(is_used) > 0, inputs.total(weights * corrected), np.nan)
    return Consensus(inputs, mean, weights, is_used * _departures(inputs, corrected, weights), split)


def _normalised(inputs: Inputs, weights: Floats) -> Floats:
    return ratio(weights, inputs.cells_of(inputs.total(weights)), 0.0)


def _departures(inputs: Inputs, values: Floats, weights: Floats) -> Floats:
    return values - inputs.cells_of(inputs.total(weights * values))


def _split(inputs: Inputs, corrected: Floats, weights: Floats, typical_sd: Floats) -> Floats:
    """By the inputs' SD. Among three or more, the one that is furthest out does not count: it is no camp."""
    is_used = weights > 0
    distance = is_used * np.abs(_departures(inputs, corrected, weights))
    furthest = np.zeros(inputs.shape)
    np.maximum.at(furthest.ravel(), inputs.cell, distance)
    furthest_out = np.flatnonzero((distance == inputs.cells_of(furthest)) & inputs.cells_of(inputs.total(is_used) > 2))
    _, first_in_each_cell = np.unique(inputs.cell[furthest_out], return_index=True)
    is_used[furthest_out[first_in_each_cell]] = False
    equal = _normalised(inputs, is_used.astype(float))
    sd = np.sqrt(inputs.total(equal * _departures(inputs, corrected, equal) ** 2))
    return (sd / np.maximum(SPLIT_ERROR_SDS * typical_sd, LEAST_SPLIT) - 1).clip(0, 1)
