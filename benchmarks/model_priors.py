"""Each model's error variance over a typical input's, for `skill.USUAL_RATIOS`. Run it on a store of real forecasts."""

import polars as pl

from ladder.calibration.blend.fit import TUNED_UNTIL
from ladder.pipelines.workspace import open_workspace
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection

FEWEST_INPUTS, FEWEST_DAYS, LARGEST_ERROR = 4, 10, 12

with open_workspace() as workspace:
    task = make_task("weather", workspace.catalog, Selection(quantity="high"))
    (panel,) = task.panels(whole_store(workspace.store), task.standard_read, TUNED_UNTIL)
runs = panel.runs
errors = pl.DataFrame(
    {
        "model": pl.Series(runs.models).gather(runs.input),
        "feed": pl.Series([feed for _, feed in runs.models_and_feeds]).gather(runs.input),
        "cell": runs.cell,
        "station": runs.cell % panel.width,
        "error": panel.truth()[runs.cell] - runs.value,
    }
)
own, error = ["model", "feed", "station"], pl.col("error")
squares = (
    errors.filter(error.abs() < LARGEST_ERROR, ~pl.col("feed").str.contains("-day"))  # those are of an older run
    .filter(pl.len().over(own) >= FEWEST_DAYS)
    .with_columns(square=(error - error.mean().over(own)) ** 2)
    .filter(pl.len().over("cell") >= FEWEST_INPUTS)
    .with_columns(typical=pl.mean("square").over("cell"))
)
with pl.Config(tbl_rows=-1):
    print(
        squares.group_by("model")
        .agg(cases=pl.len(), ratio=(pl.sum("square") / pl.sum("typical")).round(2))
        .sort("ratio")
    )
