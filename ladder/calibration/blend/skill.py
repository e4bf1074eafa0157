"""Stage 1: what each input's past errors at a station say of its next. Running sums halve every HALF_LIFE days.

    bias = (Σ error + BIAS_PRIOR_DAYS x SHARED_BIAS x its bias at all stations) / (days + BIAS_PRIOR_DAYS)
    variance = (Σ (error - bias)² + VARIANCE_PRIOR_DAYS x expected) / (days + VARIANCE_PRIOR_DAYS)

`expected` is a typical input's variance at the station, times how this input compares with that at all stations.
This is a decaying-average bias correction (Cui et al. 2012), shrunk so that a new station or model starts sensibly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ladder.calibration.blend.inputs import Inputs
from ladder.calibration.outcomes import Outcomes, Subgrid
from ladder.support.arrays import Bools, Floats

# Tuned.
HALF_LIFE = 20.0  # short, so that a model's upgrade is followed within weeks
BIAS_PRIOR_DAYS = 4.0
SHARED_BIAS = 0.3
HALF_TRUST_DAYS = 3.0  # a station with this many has half a say in the bias at all stations
VARIANCE_PRIOR_DAYS = 8.0
USUAL_VARIANCE, USUAL_VARIANCE_DAYS = 9.0, 5.0
NEWCOMER_RATIO, NEWCOMER_DAYS = 1.2, 10.0  # an input with no record is taken to be a little worse than the others
BIAS_DOUBT, BIAS_DOUBT_DAYS = 0.6, 0.5  # the bias itself is uncertain at first, which adds to the variance
# Some models' error variance over a typical input's, from benchmarks/model_priors.py.
USUAL_RATIOS = {"nbm": 0.6, "aifs": 0.7, "nws": 0.75, "icon": 0.8, "mos": 1.0, "ifs": 1.0, "hrrr": 1.1, "gfs": 1.15}
# Limits.
LARGEST_ERROR = 20.0
LARGEST_SQUARE = 150.0


@dataclass(frozen=True)
class Skill:
    bias: Floats  # to add to each number
    variance: Floats  # of each corrected number's error
    typical_sd: Floats  # the grid of a typical input's error


def learn_skill(inputs: Inputs, is_used: Bools, outcomes: Outcomes, subgrids: Sequence[Subgrid]) -> Skill:
    """`subgrids` has each input's own."""
    bias, variance = np.empty(len(inputs.cell)), np.empty(len(inputs.cell))
    counts, squares = np.zeros(len(outcomes.cell)), np.zeros(len(outcomes.cell))
    records = []
    for numbers, subgrid in zip(inputs.slices, subgrids, strict=True):
        own, teaches = subgrid.outcomes, is_used[numbers][subgrid.cell_of_outcome]
        errors = (own.value - inputs.value[numbers][subgrid.cell_of_outcome]).clip(-LARGEST_ERROR, LARGEST_ERROR)
        days, total = own.running_sums(teaches, teaches * errors, half_life=HALF_LIFE)
        own_bias = _shrunk_bias(days, total)
        own_squares = teaches * np.minimum((errors - own.cells_of(own_bias)) ** 2, LARGEST_SQUARE)
        bias[numbers] = subgrid.cells_of(own_bias)
        counts[subgrid.kept] += teaches
        squares[subgrid.kept] += own_squares
        records.append((days, *own.running_sums(own_squares, half_life=HALF_LIFE)))

    all_days, all_squares = outcomes.running_sums(counts, squares, half_life=HALF_LIFE)
    typical = (all_squares + USUAL_VARIANCE_DAYS * USUAL_VARIANCE) / (all_days + USUAL_VARIANCE_DAYS)
    for numbers, model, subgrid, (days, total) in zip(inputs.slices, inputs.models, subgrids, records, strict=True):
        usual_ratio = USUAL_RATIOS.get(model, NEWCOMER_RATIO)
        variance[numbers] = subgrid.cells_of(_shrunk_variance(days, total, subgrid.cut_from(typical), usual_ratio))
    return Skill(bias, variance, np.sqrt(typical))


def _over_stations(grid: Floats) -> Floats:
    return grid.sum(axis=1, keepdims=True)


def _shrunk_bias(days: Floats, total: Floats) -> Floats:
    say = 1 / (days + HALF_TRUST_DAYS)
    at_all_stations = _over_stations(total * say) / (_over_stations(days * say) + 1)
    return (total + BIAS_PRIOR_DAYS * SHARED_BIAS * at_all_stations) / (days + BIAS_PRIOR_DAYS)


def _shrunk_variance(days: Floats, squares: Floats, typical: Floats, usual_ratio: float) -> Floats:
    ratio = (_over_stations(squares / typical) + NEWCOMER_DAYS * usual_ratio) / (_over_stations(days) + NEWCOMER_DAYS)
    variance = (squares + VARIANCE_PRIOR_DAYS * typical * ratio) / (days + VARIANCE_PRIOR_DAYS)
    return variance * (1 + BIAS_DOUBT / (days + BIAS_DOUBT_DAYS))
