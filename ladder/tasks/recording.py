"""How a task's forecasts are written down, in a sealed round's ledger and in the daily record."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution
from ladder.calibration.records import Record, as_whole_number_records
from ladder.support.arrays import Floats, Ints

CAPTURE_WITHIN = timedelta(hours=2)  # of the read


class Recording:
    inputs_are_public = True

    def records(self, forecast: Distribution, anchors: Floats) -> list[Record]:
        return as_whole_number_records(forecast)

    def anchors(self, panel: Any, rows: Ints) -> Floats:
        """What a published forecast is divided by, so that it does not give away a price."""
        return np.ones(len(rows))

    def deadlines(self, panel: Any, rows: Ints) -> pl.Series:
        """By when a sealed round must have captured each case."""
        return panel.cases["read_at"].gather(rows) + CAPTURE_WITHIN
