"""The published figures beside ours."""

import polars as pl

from ladder.pipelines.reproduce import FIRST, LAST
from ladder.report.figures import number, with_interval
from ladder.report.grid import Columns, Grid

SOURCE = "Published: physicalreasoning/forward."


def weather_grid(table: pl.DataFrame) -> Grid:
    columns: Columns = {
        "entry": lambda row: row["entry"],
        ">published": lambda row: number(row["published"]),
        ">the study's way (LEAKING)": lambda row: number(row["leaking"]),
        ">known at the read": lambda row: number(row["honest"]),
    }
    caption = (
        f"{SOURCE} Its blend of five is ridge, and its calibrated models are emos. The study's way "
        f"({table['leaking_cases'][0]:,} cases) uses yesterday's final high and previous-day runs, neither of which "
        f"is out by the read. The last column ({table['honest_cases'][0]:,} cases) uses runs of two days before, "
        "which are older than a trader's."
    )
    return Grid.of(f"Log scores of daily highs, {FIRST} to {LAST}", columns, table.iter_rows(named=True), caption)


def price_grid(table: pl.DataFrame) -> Grid:
    columns: Columns = {
        "read": lambda row: row["read"],
        "entry": lambda row: row["entry"],
        ">ladders": lambda row: row["ladders"],
        ">published vs copy": lambda row: number(row["published"], "+.3f"),
        ">ours vs copy [95%]": lambda row: "" if row["entry"] == "copy" else with_interval(row, "gain"),
        ">vs market": lambda row: number(row["over_market"], "+.3f"),
    }
    return Grid.of(f"Price ladders, {FIRST} to {LAST}", columns, table.iter_rows(named=True), SOURCE)
