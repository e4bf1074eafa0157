"""How a task's cases are put to a trader."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ladder.store.tables import COUNT, NUMBER, TEXT, TIME, Schema
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints

# How far a case's outcome has come by its read.
PROGRESS: Schema = {
    "place": COUNT,
    **dict.fromkeys(("so_far", "so_far_or", "latest_reading", "latest_from", "latest_or"), NUMBER),
    **dict.fromkeys(("so_far_time", "latest_reading_time", "next_report"), TIME),
    "is_from_a_group": pl.Boolean(),
    "trend": TEXT,
}
HOURLY: Schema = {"place": COUNT, "name": TEXT, "time": TIME, "value": NUMBER}


class Display(ABC):
    has_degrees = False  # so that a forecast can be listed by whole degree
    is_yes_no = False
    measurements = "prices"  # what shows how an outcome is coming along

    @abstractmethod
    def label(self, lower: float | None, upper: float | None) -> str:
        """A rung's name, from its `shown_bounds`."""

    @abstractmethod
    def stand_in_edges(self, low: float, median: float, high: float) -> Floats:
        """The edges of the buckets to show where no ladder is listed, from the median and the 80% range."""

    def shown_bounds(self) -> tuple[pl.Expr, pl.Expr]:
        """The first and last outcomes that a rung pays on, or null for an open end."""
        return finite(pl.col("lower")), finite(pl.col("upper"))

    def name(self, subject: str) -> str:
        return subject

    def zone(self, subject: str) -> ZoneInfo:
        return ZoneInfo("UTC")

    def unit(self, subject: str) -> str:
        """What follows a `written` value, where it is spelled out."""
        return ""

    def error_unit(self, subject: str) -> str:
        """Errors can be averaged over the subjects that share one."""
        return self.unit(subject) or subject

    def day_start(self, subject: str, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone(subject))

    def progress(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        return pl.DataFrame(schema=PROGRESS)

    def hours(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        """What there is to draw of each case's day."""
        return pl.DataFrame(schema=HOURLY)

    def out_and_beyond(self) -> tuple[pl.Expr, pl.Expr]:
        """From a rung's `shown_bounds` and its case's progress: whether it can no longer win, or is not reached yet."""
        return pl.lit(False), pl.lit(False)

    def written_miss(self, size: float) -> str:
        return f"{size:.3g}"

    def rounded(self, values: Floats) -> Floats:
        return values

    def written(self, value: float) -> str:
        return f"{value:.6g}"

    def written_input(self, value: float) -> str:
        return self.written(value)

    def unlisted_note(self, view: View, case: Mapping[str, Any]) -> str | None:
        """What to say of a case that has no ladder."""
        return None

    def evidence(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        """The inputs shown beside a ladder: `place`, `name`, `value`, `available_at`, `note` and more."""
        return pl.DataFrame(schema={"place": pl.Int64, "name": pl.String, "note": pl.String})

    def drivers(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        """What moved the leading entry's forecasts: see `drivers_table`."""
        return drivers_table({}, {})


def drivers_table(shifts: Mapping[str, Floats], log_widenings: Mapping[str, Floats]) -> pl.DataFrame:
    """A row for each case's `place` and predictor's `name`: its `shift` of the mean, or its `widening` of the scale."""
    schema = {"place": pl.Int64, "name": pl.String, "shift": pl.Float64, "widening": pl.Float64}
    moved = [(place, name, each, None) for name, values in shifts.items() for place, each in enumerate(values)]
    widened = [
        (place, name, None, each) for name, logs in log_widenings.items() for place, each in enumerate(np.expm1(logs))
    ]
    return pl.DataFrame([*moved, *widened], schema, orient="row")


def finite(bound: pl.Expr) -> pl.Expr:
    return pl.when(bound.is_finite()).then(bound)


def strike_text(value: float) -> str:
    # A true minus sign, since a spreadsheet takes a leading hyphen for a formula. Adding 0 turns -0 into 0.
    return f"{value + 0.0:.10g}".replace("-", "−")
