"""The day itself, by hour of the climate day. Run it on a store with METARs and the ladders of August 2026.

First what the readings add to `blend`, and then `blend` and `pool` against the market.
"""

from datetime import date

import polars as pl

from ladder.entries.entry import model_entry
from ladder.entries.forecast import Forecast
from ladder.pipelines.scoring import Scorecard
from ladder.pipelines.workspace import open_workspace
from ladder.scoring.table import MARKET, ScoreTable
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection
from ladder.tasks.weather.so_far import models_alone

AUGUST = (date(2026, 8, 6), date(2026, 8, 21))
PANELS = {
    "highs, KATL KMIA KSEA": (Selection(["KATL", "KMIA", "KSEA"], "high"), date(2024, 5, 1), date(2025, 8, 26)),
    "highs, KLAS, 2026": (Selection(["KLAS"], "high"), date(2026, 1, 1), AUGUST[1]),
    "highs, 20 stations, August 2026": (Selection(quantity="high"), *AUGUST),
    "lows, August 2026": (Selection(quantity="low"), *AUGUST),
}
WITHOUT = model_entry("without", lambda panel, rows: Forecast.of(models_alone(panel, rows), "none"))


def tables_by_hour(workspace, selection, first, last):
    """Each station is read every three hours."""
    task, view, parts = make_task("weather", workspace.catalog, selection), whole_store(workspace.store), []
    for hour in range(6, 33, 3):
        (panel,) = task.panels(view, f"{hour % 24}:15+{hour // 24}d", last)
        rows = panel.rows_where(task.shows(), pl.col("date") >= first)
        rows = rows[panel.underway(rows)]
        if not len(rows):
            continue
        card = Scorecard(task)
        card.add(panel, rows, [task.entry(view, "blend"), task.entry(view, "pool"), WITHOUT])
        hours = (panel.cases["read_at"].gather(rows) - panel.day_starts(rows)).dt.total_hours()
        local = panel.cases[rows].select("date", "subject", hour=hours // 3 * 3)
        parts.append(
            pl.concat((each.frame() for each in card.finish().scores), how="diagonal").join(
                local, on=["date", "subject"]
            )
        )
    scores = pl.concat(parts).filter(pl.col("hour") < 24).sort("hour")
    return [(each["hour"][0], ScoreTable.of(each)) for each in scores.partition_by("hour")]


def gain(table, entry, over):
    gains = table.gain(entry, over)
    estimate, count = table.estimate(gains), pl.Series(gains).is_finite().sum()
    if estimate.low is None:
        return f"too few ({count})"
    return f"{estimate.value:+.3f} [{estimate.low:+.3f}, {estimate.high:+.3f}] of {count}"


with open_workspace() as workspace:
    for name, panel in PANELS.items():
        print(name)
        for hour, table in tables_by_hour(workspace, *panel):
            line = f"  {hour:02}-{hour + 3:02}: readings {gain(table, 'blend', 'without')}"
            if "August" in name:
                line += "".join(f" | {entry} - market {gain(table, entry, MARKET)}" for entry in ("blend", "pool"))
            print(line, flush=True)
