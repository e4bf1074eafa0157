"""What the readings add to `blend`, by hour of the climate day. Run it on a store with METARs."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.calibration.same_day.model import FITTED_UNTIL
from ladder.entries.entry import model_entry
from ladder.entries.forecast import Caution, Forecast
from ladder.pipelines.scoring import Scorecard
from ladder.pipelines.workspace import open_workspace
from ladder.scoring.table import ScoreTable
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.tasks.weather.blend import blend
from ladder.tasks.weather.so_far import models_alone
from ladder.trading.policy import Reason

AUGUST = (date(2026, 8, 6), date(2026, 8, 21))
PANELS = {
    "highs, KATL KMIA KSEA, after the fit": (
        Selection(["KATL", "KMIA", "KSEA"], "high"),
        FITTED_UNTIL + timedelta(days=1),
        date(2025, 8, 26),
    ),
    "highs, KLAS, 2026": (Selection(["KLAS"], "high"), date(2026, 1, 1), AUGUST[1]),
    "highs, 20 stations, August 2026": (Selection(quantity="high"), *AUGUST),
    "lows, August 2026": (Selection(quantity="low"), *AUGUST),
}


def scores_by_hour(workspace, selection, first, last):
    task, parts = make_task("weather", workspace.catalog, selection), []
    for hour in range(9, 33, 3):
        (panel,) = task.panels(whole_store(workspace.store), f"{hour % 24}:15+{hour // 24}d", last)
        rows = panel.cases.filter(pl.col("subject").is_in(task.subjects), pl.col("date") >= first)["row"].to_numpy()
        rows = rows[panel.underway(rows)]
        rows = rows[~blend(panel, rows).cautions.get(Caution(Reason.READINGS_OVERDUE), np.zeros(len(rows), bool))]
        card = Scorecard(task)
        without = model_entry("without", lambda panel, rows: Forecast.of(models_alone(panel, rows), "none"))
        card.add(panel, rows, [model_entry("with", blend), without])
        hours = (panel.cases["read_at"].gather(rows) - panel.day_starts(rows)).dt.total_hours()
        local = panel.cases[rows].select("date", "subject", hour=hours // 3 * 3)
        parts.append(card.scores(card.orders()).join(local, on=["date", "subject"]))
    return pl.concat(parts).filter(pl.col("hour") < 24).sort("hour").partition_by("hour")


with open_workspace() as workspace:
    for name, panel in PANELS.items():
        print(name)
        for scores in scores_by_hour(workspace, *panel):
            table, pit = ScoreTable(scores), scores.filter(entry="with")["pit"].drop_nulls()
            gain = table.estimate(table.gain("with", "without"))
            if gain.low is not None:
                hours = f"{scores['hour'][0]:02}-{scores['hour'][0] + 3:02}"
                interval, covered = f"[{gain.low:+.2f}, {gain.high:+.2f}]", pit.is_between(0.1, 0.9).mean()
                print(f"  {hours}: {len(pit):5} cases {gain.value:+.2f} {interval}, 80% covers {covered:.2f}")
