"""Price forecasts written down without the prices, which may not be republished."""

import polars as pl

from ladder.calibration.distributions import Distribution
from ladder.calibration.records import Record, as_quantile_records
from ladder.support.arrays import Floats, Ints
from ladder.tasks.prices.panel import PricePanel
from ladder.tasks.recording import Recording


class PriceRecording(Recording):
    inputs_are_public = False

    def records(self, forecast: Distribution, anchors: Floats) -> list[Record]:
        return as_quantile_records(forecast, anchors)

    def anchors(self, panel: PricePanel, rows: Ints) -> Floats:
        """The last hourly close, which no finer bar that is fetched later can change."""
        closes, _ = panel.last_hourly
        return closes[rows]

    def deadlines(self, panel: PricePanel, rows: Ints) -> pl.Series:
        third_of_the_way = pl.col("read_at") + (pl.col("close_at") - pl.col("read_at")) / 3
        return panel.cases[rows].select(pl.min_horizontal(third_of_the_way, super().deadlines(panel, rows))).to_series()
