"""Fits ladder/calibration/same_day.json by maximum likelihood, on a store with METARs.

    LADDER_HOME=... python benchmarks/fit_same_day.py

The panel has no model forecast of the low for those years, so one is simulated for fitting alone: the true low plus
the blend's error on the high at the same station 200 days before, times 0.85.
"""

import json
from dataclasses import fields, replace
from datetime import date

import numpy as np
import polars as pl
from scipy.optimize import minimize

from ladder.calibration import same_day
from ladder.calibration.same_day import COEFFICIENTS_FILE, FITTED_UNTIL, HOURS, DaySoFar
from ladder.pipelines.workspace import open_workspace
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.tasks.weather.so_far import models_alone, readings_so_far

STATIONS = ["KATL", "KMIA", "KSEA"]
SMOOTHING, SHRINKING = 30.0, 1.0


def training_cases(workspace, first=date(2022, 1, 1), last=FITTED_UNTIL):
    task, found = (
        make_task("weather", workspace.catalog, Selection(STATIONS, feeds=["open-meteo-day2"])),
        {"high": [], "low": []},
    )
    for hour in range(6, 33):
        highs, lows = task.panels(whole_store(workspace.store), f"{hour % 24}:15+{hour // 24}d", last)
        chosen = [
            each.cases.filter(pl.col("subject").is_in(STATIONS), pl.col("date") >= first)["row"].to_numpy()
            for each in (highs, lows)
        ]
        earlier = chosen[0] - 200 * len(highs.stations)
        past = models_alone(highs, earlier)
        error = past.location - highs.truth()[earlier]
        stand_in = replace(
            past, location=lows.truth()[chosen[1]] + 0.85 * error, scale=0.85 * past.scale, skew=-past.skew
        )
        for panel, rows, prior in ((highs, chosen[0], models_alone(highs, chosen[0])), (lows, chosen[1], stand_in)):
            usable = np.flatnonzero(panel.underway(rows) & np.isfinite(prior.location + panel.truth()[rows]))
            places, day, _ = readings_so_far(panel, rows[usable], prior.take(usable))
            found[panel.quantity].append(
                [*(getattr(day, each.name) for each in fields(day)), panel.sign * panel.truth()[rows[usable][places]]]
            )
    return {
        quantity: [np.concatenate(column) for column in zip(*parts, strict=True)] for quantity, parts in found.items()
    }


def fit(day, outcome):
    location, scale = same_day.predictors(day)
    hats = np.stack([np.interp(day.hour, HOURS, row) for row in np.eye(len(HOURS))], axis=1)
    start = np.zeros((location.shape[1] + scale.shape[1], len(HOURS)))
    start[1], start[location.shape[1] + 1] = np.linspace(1, 0, len(HOURS)), 0.5
    edges = outcome[:, None] + np.array([-0.5, 0.5])

    def unpack(vector):
        table = vector[2:].reshape(start.shape)
        return {"missed": vector[:2], "location": table[: location.shape[1]], "scale": table[location.shape[1] :]}

    def losses(floor, missed, rest):
        return -np.log(np.diff(floor.cdf(edges) * missed.cdf(edges) * rest.cdf(edges))[:, 0] + 1e-4)

    def objective(vector, step=1e-5):
        floor, missed, rest = same_day.parts(day, unpack(vector))
        loss = losses(floor, missed, rest)
        nudged = [
            (replace(each, location=each.location + step), replace(each, scale=each.scale * np.exp(step)))
            for each in (missed, rest)
        ]
        by_missed = [(losses(floor, each, rest) - loss).sum() / step for each in nudged[0]]
        by_location, by_scale = ((losses(floor, missed, each) - loss) / step for each in nudged[1])
        gradient = np.hstack([location * by_location[:, None], scale * by_scale[:, None]]).T @ hats
        away = vector[2:].reshape(start.shape) - start
        bends = np.diff(np.eye(len(HOURS)), axis=0)
        pull = SHRINKING * away + SMOOTHING * away @ bends.T @ bends * (np.arange(len(away)) > 0)[:, None]
        return loss.sum() + (pull * away).sum() / 2, np.concatenate([by_missed, (gradient + pull).ravel()])

    best = minimize(objective, np.append([0.3, -0.5], start), jac=True, method="L-BFGS-B", options={"maxiter": 600})
    return {name: values.round(3).tolist() for name, values in unpack(best.x).items()}


if __name__ == "__main__":
    with open_workspace() as workspace:
        cases = training_cases(workspace)
    fitted = {quantity: fit(DaySoFar(*columns[:-1]), columns[-1]) for quantity, columns in cases.items()}
    COEFFICIENTS_FILE.write_text(
        json.dumps(fitted).replace("[[", "[\n  [").replace("], [", "],\n  [").replace(', "', ',\n"') + "\n"
    )
