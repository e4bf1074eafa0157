"""What changed since some moment, as grids."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl

from ladder.report.figures import Row, chance, clock_time
from ladder.report.grid import Columns, Grid
from ladder.report.ladder_case import Case, around_the_money

LEAST_SHOWN_MOVE, LEAST_LISTED_CHANGE = 0.005, 0.05


def _points(move: float | None) -> str:
    return "" if move is None else f"{move * 100:+.0f}" if abs(move) >= LEAST_SHOWN_MOVE else "·"


def _grid(case: Case, title: str, first_columns: Columns, rows: Sequence[Row]) -> Grid:
    measurements = case.outlook.display.measurements
    columns: Columns = {
        **first_columns,
        "rung": lambda row: row["label"],
        ">before": lambda row: chance(row["probability_before"]) or "none",
        ">now": lambda row: chance(row["probability"]),
        f">{measurements}": lambda row: _points(row["moved_by_readings"]),
        ">model runs": lambda row: _points(row["moved_by_runs"]),
        ">quotes": lambda row: _points(row["moved_by_quotes"]),
    }
    caption = f"The moves are in points. That of the {measurements} includes the time that has passed."
    return Grid.of(title, columns, rows, caption)


def _title(since: datetime, zone: ZoneInfo) -> str:
    day = since.astimezone(zone)
    return f"What changed since {clock_time(since, zone, with_zone=True)} on {day:%a} {day.day} {day:%b}"


def of_a_ladder(case: Case, since: datetime) -> Grid:
    return _grid(case, _title(since, case.zone), {}, around_the_money(case.ladders[0]))


def largest(cases: Sequence[Case], since: datetime, zone: ZoneInfo) -> Grid:
    moved = (pl.col("probability") - pl.col("probability_before")).abs() >= LEAST_LISTED_CHANGE
    rows = [row | {"case": case} for case in cases for row in case.rungs.filter(moved).rows(named=True)]
    if not rows:
        return Grid.of(_title(since, zone), {"moved": lambda _: f"no rung by {LEAST_LISTED_CHANGE:.0%}"}, [{}])
    columns: Columns = {"ladder": lambda row: f"{row['case'].name}, {row['case'].facts['date']:%a}"}
    return _grid(cases[0], _title(since, zone), columns, rows)
