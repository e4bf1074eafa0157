"""Ridge regression that learns as outcomes arrive, and shares strength across stations (Lindley and Smith 1972):

    target = Σ coefficient[station] x predictor + noise
    coefficient[station] ~ Normal(common, own_sd),  common ~ Normal(guess, common_sd)

The posterior mean is worked out afresh each week, from running sums of the predictors' products.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladder.calibration.outcomes import Outcomes, discounted_totals
from ladder.support.arrays import Floats, Ints

WEEK = 7
# Weeks are fitted in batches, on a fixed calendar. A `Sparse` predictor that has been absent for long is then dropped.
BATCH_DAYS = 13 * WEEK
FORGOTTEN_AFTER_DAYS = 730


class Prior(NamedTuple):
    guess: float  # the coefficient before anything is learned
    common_sd: float  # how far the coefficient that all stations share may be from the guess
    own_sd: float  # how far a station's may be from the shared one


class Sparse(NamedTuple):
    """A grid that is 0 but for some cells, which ascend."""

    cells: Ints
    values: Floats


class Predictor(NamedTuple):
    values: Floats | Sparse
    prior: Prior

    def at(self, cells: Ints) -> Floats:
        if not isinstance(self.values, Sparse):
            return self.values.ravel()[cells]
        found = np.searchsorted(self.values.cells, cells).clip(max=len(self.values.cells) - 1)
        return np.where(self.values.cells[found] == cells, self.values.values[found], 0.0)


Predictors = Mapping[str, Predictor]


def guessed(predictors: Predictors) -> Floats:
    """The grid of Σ guess x predictor. No `Sparse` predictor has a guess."""
    return np.sum([prior.guess * values for values, prior in predictors.values() if not isinstance(values, Sparse)], 0)


@dataclass(frozen=True)
class Fit:
    """What has been learned at each read: each coefficient less its guess."""

    steps: Mapping[str, Floats]  # shaped (weeks, stations)
    week: Ints  # in force on each day of the grid
    stations: int

    def step_at(self, name: str, cells: Ints) -> Floats:
        return self.steps[name][self.week[cells // self.stations], cells % self.stations]

    def learned(self, predictors: Predictors) -> Floats:
        """The grid of Σ (coefficient - guess) x predictor."""
        total = np.zeros((len(self.week), self.stations))
        for name, (values, _) in predictors.items():
            if isinstance(values, Sparse):
                total.ravel()[values.cells] += self.step_at(name, values.cells) * values.values
            else:
                total += self.steps[name][self.week] * values
        return total

    def terms_at(self, predictors: Predictors, cells: Ints) -> dict[str, Floats]:
        """Coefficient x predictor, by name."""
        return {
            name: (each.prior.guess + self.step_at(name, cells)) * each.at(cells) for name, each in predictors.items()
        }


def running_fit(
    predictors: Predictors, target: Floats, precision: Floats | float, outcomes: Outcomes, half_life: float
) -> Fit:
    """`target` is what the guesses leave unexplained. It and its `precision` have a value for each outcome."""
    refits, week = np.unique(np.minimum(outcomes.dates, outcomes.learning_ends) // WEEK * WEEK, return_inverse=True)
    due = np.searchsorted(refits, outcomes.known_on)  # the first refit that knows each outcome
    age = np.append(refits, refits[-1])[due] - outcomes.date
    weights = precision * outcomes.sign * 0.5 ** (age.clip(0) / half_life)
    order = np.argsort(due * outcomes.stations + outcomes.station, kind="stable")

    names = list(predictors)
    steps = np.zeros((len(names), len(refits), outcomes.stations))
    memory = _Memory(outcomes.stations, half_life)
    for batch in np.split(np.arange(len(refits)), np.flatnonzero(np.diff(refits // BATCH_DAYS)) + 1):
        first, stop = np.searchsorted(due, [batch[0], batch[-1] + 1], sorter=order)
        new = order[first:stop]
        in_use, features = memory.admit(predictors, outcomes.cell[new], refits[batch[0]])
        slots = (due[new] - batch[0]) * outcomes.stations + outcomes.station[new]
        products = _products(
            features * weights[new, None],
            np.column_stack([features, target[new]]),
            slots,
            len(batch) * outcomes.stations,
        )
        moments = memory.accumulate(products.reshape(len(batch), outcomes.stations, *products.shape[1:]), refits[batch])
        solved = posterior_steps(moments, [predictors[name].prior for name in in_use])
        for index, name in enumerate(in_use):
            steps[names.index(name), batch] = solved[..., index]
    return Fit(dict(zip(names, steps, strict=True)), week, outcomes.stations)


class _Memory:
    """Each station's weighted sums of predictor x predictor, and in a last column of predictor x target."""

    def __init__(self, stations: int, half_life: float) -> None:
        self._half_life = half_life
        self._last_seen: dict[str, int] = {}
        self._moments = np.zeros((stations, 0, 1))
        self._date: int | None = None

    def admit(self, predictors: Predictors, cells: Ints, today: int) -> tuple[list[str], Floats]:
        """Makes room for a batch's outcomes. Returns the predictors now in use, and their values in those cells."""
        known = list(self._last_seen)
        kept = [index for index, name in enumerate(known) if today - self._last_seen[name] <= FORGOTTEN_AFTER_DAYS]
        self._last_seen = {known[index]: self._last_seen[known[index]] for index in kept}
        values = {name: predictor.at(cells) for name, predictor in predictors.items()}
        for name, predictor in predictors.items():
            if not isinstance(predictor.values, Sparse):
                self._last_seen[name] = np.iinfo(np.int32).max
            elif values[name].any():
                self._last_seen[name] = today
        before, count = self._moments[:, kept], len(self._last_seen)
        self._moments = np.zeros((len(before), count, count + 1))
        self._moments[:, : len(kept), : len(kept)] = before[..., kept]
        self._moments[:, : len(kept), count] = before[..., len(known)]
        return list(self._last_seen), np.column_stack([values[name] for name in self._last_seen])

    def accumulate(self, products: Floats, refits: Ints) -> Floats:
        """The moments at each of a batch's refits, from what each added."""
        if self._date is not None:
            products[0] += self._moments * 0.5 ** ((refits[0] - self._date) / self._half_life)
        moments = discounted_totals(products, refits, self._half_life)
        self._moments, self._date = moments[-1], refits[-1]
        return moments


def posterior_steps(moments: Floats, priors: list[Prior]) -> Floats:
    """Shaped (weeks, stations, predictors). With a station's moments A and b, and prior precisions P (own) and Q:

    common = (Q + P Σ (A + P)⁻¹ A)⁻¹ P Σ (A + P)⁻¹ b,  and the station's own = common + (A + P)⁻¹ (b - A common)
    """
    count = len(priors)
    own_precision = np.diag([each.own_sd**-2 for each in priors])
    common_precision = np.diag([each.common_sd**-2 for each in priors])
    has_data = moments.any(axis=(0, 2, 3))
    solved = np.zeros_like(moments)
    solved[:, has_data] = np.linalg.solve(moments[:, has_data, :, :count] + own_precision, moments[:, has_data])
    pooled = own_precision @ solved.sum(axis=1, keepdims=True)
    common = np.linalg.solve(pooled[..., :count] + common_precision, pooled[..., count:])
    return (common + solved[..., count:] - solved[..., :count] @ common)[..., 0]


def _products(left: Floats, right: Floats, slots: Ints, count: int) -> Floats:
    """left.T @ right over the rows of each slot, which ascend. A week's go in one product, and any more one by one."""
    position = np.arange(len(slots)) - np.searchsorted(slots, slots)
    usual = position < WEEK
    padded = [np.zeros((count, WEEK, side.shape[1])) for side in (left, right)]
    for table, side in zip(padded, (left, right), strict=True):
        table[slots[usual], position[usual]] = side[usual]
    products = padded[0].transpose(0, 2, 1) @ padded[1]
    np.add.at(products, slots[~usual], left[~usual, :, None] * right[~usual, None, :])
    return products
