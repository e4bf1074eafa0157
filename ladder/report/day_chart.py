"""A day's readings, each model's trace and the rungs, placed for the page's SVG. Matplotlib would take too long for
a board that is redrawn every few minutes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from ladder.report.figures import chance
from ladder.report.ladder_case import Case

WIDTH, HEIGHT = 400, 230
LEFT, RIGHT, TOP, BOTTOM = 30, 356, 6, 210
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f", "#8a6d00", "#6a3d9a")
TICK_HOURS, MOST_DEGREE_TICKS, MARGIN = 6, 6, 2.0
LEAST_LABELLED_HEIGHT = 8


@dataclass(frozen=True)
class DayChart:
    bands: list[tuple[float, float, float, str]]  # each rung's top, height, chance and label
    traces: list[tuple[str, str, str]]  # name, colour and points
    readings: list[tuple[float, float]]
    times: list[tuple[float, str]]
    degrees: list[tuple[float, str]]
    now: float | None


def day_chart(case: Case) -> DayChart | None:
    if case.outlook.hours is None or (points := case.outlook.hours.filter(place=case.facts["place"])).is_empty():
        return None
    start = case.outlook.display.day_start(case.facts["subject"], case.facts["date"])
    rungs = case.rungs.drop_nulls("probability")
    values = [*points["value"], *rungs["lower"].drop_nulls(), *rungs["upper"].drop_nulls()]
    least, most = min(values) - MARGIN, max(values) + MARGIN

    def x(time: datetime) -> float:
        return round(LEFT + (RIGHT - LEFT) * ((time - start) / timedelta(days=1)), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - least) / (most - least), 1)

    bands = []
    for lower, upper, probability in rungs["lower", "upper", "probability"].rows():
        top, bottom = y(most if upper is None else upper + 0.5), y(least if lower is None else lower - 0.5)
        bands.append(
            (top, bottom - top, probability, chance(probability) if bottom - top >= LEAST_LABELLED_HEIGHT else "")
        )
    models = case.outlook.hours["name"].drop_nulls().unique().sort().to_list()
    traces = [
        (
            str(name),
            COLOURS[models.index(name) % len(COLOURS)],
            " ".join(f"{x(t)},{y(v)}" for t, v in own["time", "value"].rows()),
        )
        for (name,), own in points.drop_nulls("name").group_by("name", maintain_order=True)
    ]
    ticks = [start + timedelta(hours=hour) for hour in range(0, 25, TICK_HOURS)]
    step = 5 * max(1, round((most - least) / MOST_DEGREE_TICKS / 5))
    now = x(case.facts["as_of"])
    return DayChart(
        bands,
        traces,
        [(x(time), y(value)) for time, value in points.filter(pl.col("name").is_null())["time", "value"].rows()],
        [(x(each), case.time(each).replace(":00", "")) for each in ticks],
        [(y(each), f"{each}°") for each in range(int(least // step + 1) * step, int(most), step)],
        now if LEFT <= now <= RIGHT else None,
    )
