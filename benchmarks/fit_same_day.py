"""Fits the same-day model's coefficients by penalised maximum likelihood, on real forecasts, traces and METARs.

    python benchmarks/fit_same_day.py HOME...

Each HOME is a store. Every day up to FITTED_UNTIL is read every hour, at times with older runs than it had.
Days that have a trace also serve the form without one.
"""

import json
import re
import sys
from dataclasses import fields, is_dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from ladder.calibration.same_day.learning import log_likelihood, slopes
from ladder.calibration.same_day.model import COEFFICIENTS_FILE, FITTED_UNTIL, FORMS, KNOTS, summed
from ladder.pipelines.workspace import open_workspace
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.tasks.weather.reads import read_name
from ladder.tasks.weather.so_far import so_far

HOUR = timedelta(hours=1)
RUN_AGES = (0 * HOUR, 10 * HOUR, 0 * HOUR)
SMOOTHING, SHRINKING = 100.0, 30.0  # penalties on a coefficient's change between knots, and on its distance from START
# Some are held more firmly, since the blend is calibrated already.
FIRMNESS = {("models' shift", "constant"): 10, ("models' width", "constant"): 10, ("rise", "gap beyond the usual"): 100}
START = {
    ("missed", "constant"): 0.3,
    ("missed width", "constant"): -0.5,
    ("rise", "trace's rise"): 1.0,
    ("rise", "usual miss"): 0.5,
    ("rise width", "trace's usual error"): 0.5,
    ("models' odds", "surprise"): 0.5,
    ("rise", "gap to the models"): 0.5,
    ("rise", "gap beyond the usual"): (1, 1, 0.9, 0.6, 0.2, 0, 0),
    ("rise", "models over the trace"): (1, 1, 0.8, 0.5, 0.3, 0, 0),
    ("rise width", "models' width"): (1, 1, 1, 0.7, 0.3, 0, 0),
}
START_ODDS = {"high": (4, 3, 1, -1, -2, -2, -2), "low": (1, -1, -2, -2, -2, -2, -2)}
STEPS = 40


def leafwise(function, parts):
    """Applies a function to the matching arrays of some alike objects."""
    first = parts[0]
    if isinstance(first, np.ndarray):
        return function(parts)
    if is_dataclass(first):
        names = [each.name for each in fields(first)]
        return type(first)(*(leafwise(function, [getattr(part, name) for part in parts]) for name in names))
    if isinstance(first, tuple):
        leaves = [leafwise(function, each) for each in zip(*parts, strict=True)]
        return first._make(leaves) if hasattr(first, "_make") else tuple(leaves)
    return first


def taken(whole, places):
    return leafwise(lambda parts: parts[0][places], [whole])


def training_days(home):
    """For each quantity: days so far, with their outcomes and dates."""
    with open_workspace(Path(home)) as workspace:
        task = make_task("weather", workspace.catalog, Selection())
        for hour in range(6, 33):
            age = RUN_AGES[hour % len(RUN_AGES)]
            read = read_name(hour * HOUR + HOUR / 4 - age)
            for panel in task.panels(whole_store(workspace.store), read, FITTED_UNTIL):
                seen = so_far(panel, panel.rows_where(pl.col("date") >= panel.first_input), age, with_traces=True)
                outcome = panel.sign * panel.truth()[seen.rows]
                usable = np.flatnonzero(np.isfinite(outcome) & (seen.ages < 1.5 * HOUR).to_numpy())
                yield panel.quantity, taken((seen.day, outcome, seen.rows), usable)


def fit(day, outcome, form, quantity):
    predictors = FORMS[form](day)
    names = [(term, name) for term, named in predictors.items() for name in named]
    hats = np.stack([np.interp(day.hour, KNOTS, row) for row in np.eye(len(KNOTS))], axis=1)
    guesses = START | {("models' odds", "constant"): START_ODDS[quantity]}
    start = np.concatenate([np.broadcast_to(guesses.get(each, 0.0), len(KNOTS)) for each in names])
    changes = np.diff(np.eye(len(KNOTS)), axis=0)
    # A predictor of a large size is held as firmly as one of size 1.
    sizes = [max(np.mean(predictors[term][name] ** 2), 1) ** 0.5 for term, name in names]
    firmness = [FIRMNESS.get((term, name), 0.1 if name == "constant" else 1) for term, name in names]
    penalty = np.kron(
        np.diag(np.multiply(sizes, firmness)), SMOOTHING * changes.T @ changes + SHRINKING * np.eye(len(KNOTS))
    )
    edges = outcome[:, None] + np.array([-0.5, 0.5])

    def unpacked(vector):
        coefficients = {term: {} for term in predictors}
        for (term, name), row in zip(names, vector.reshape(len(names), -1), strict=True):
            coefficients[term][name] = row.tolist()
        return coefficients

    def objective(vector):
        terms = summed(predictors, unpacked(vector), day.hour)
        return log_likelihood(day, terms, edges).sum() - (vector - start) @ penalty @ (vector - start) / 2

    vector = start
    for _ in range(STEPS):  # Berndt, Hall, Hall and Hausman's (1974), with halved steps
        by_term = slopes(day, summed(predictors, unpacked(vector), day.hour), edges, predictors)
        scores = np.hstack([(by_term[term] * predictors[term][name])[:, None] * hats for term, name in names])
        step = np.linalg.solve(scores.T @ scores + penalty, scores.sum(axis=0) - penalty @ (vector - start))
        before = objective(vector)
        while not objective(vector + step) >= before:
            step /= 2
        vector = vector + step
    return unpacked(vector.round(3))


def fit_forms(quantity, day, outcome):
    traced = taken((day, outcome), np.flatnonzero(day.has_trace))
    return {"with a trace": fit(*traced, "with a trace", quantity), "without": fit(day, outcome, "without", quantity)}


if __name__ == "__main__":
    found = [each for home in sys.argv[1:] for each in training_days(home)]
    fitted = {
        quantity: fit_forms(quantity, *leafwise(np.concatenate, [days[:2] for kind, days in found if kind == quantity]))
        for quantity in ("high", "low")
    }
    one_line_each = re.sub(r"\s+(?=-?\d|\])", " ", json.dumps(fitted, indent=1))
    COEFFICIENTS_FILE.write_text(one_line_each + "\n")
