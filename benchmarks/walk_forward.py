"""`blend` walking forward daily, against EMOS refitted for each station and day with scipy. Simulated data."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize
from timing import seconds

from ladder.catalog import load_catalog
from ladder.pipelines.workspace import open_workspace
from ladder.simulate.fill import fill
from ladder.simulate.weather import Weather
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection

SAMPLE, WINDOW = 200, 120


def refit_emos(models, outcomes):
    centred, anomaly, variance = models - models.mean(axis=0), outcomes - outcomes.mean(), models.var(axis=1)

    def loss(theta):
        spread = theta[-2] ** 2 + theta[-1] ** 2 * variance
        return np.sum(np.log(spread) + (anomaly - theta[0] - centred @ theta[1:-2]) ** 2 / spread)

    return minimize(loss, [0, *[0.2] * 5, 1.5, 0.3], method="L-BFGS-B")


weather = Weather(list(load_catalog().stations), date(2024, 1, 1), date(2026, 12, 30))
with TemporaryDirectory() as home:
    fill(Path(home), weather)
    with open_workspace(home) as workspace:
        task, view = make_task("weather", workspace.catalog, Selection(quantity="high")), whole_store(workspace.store)
        (panel,) = task.panels(view, task.standard_read, weather.last)
        rows = np.arange(panel.cases.height)
        ours = seconds(lambda: task.forecaster(panel).forecast(task.entry(view, "blend"), rows))

values, truth = (
    panel.runs.table(panel.runs.value, rows).reshape(*panel.runs.shape, -1),
    panel.truth().reshape(-1, len(panel.stations)),
)
picks = np.random.default_rng(0).integers([WINDOW, 0], truth.shape, size=(SAMPLE, 2))
sample = seconds(
    lambda: [refit_emos(values[day - WINDOW : day, at], truth[day - WINDOW : day, at]) for day, at in picks]
)
theirs = sample / SAMPLE * len(rows)
print(
    f"{len(rows):,} cases: blend {ours:.2f} s, scipy {theirs:.0f} s (scaled from {SAMPLE} fits), {theirs / ours:.0f}x"
)
