"""Prices as a trader reads them."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ladder.catalog import Catalog
from ladder.store.tables import TIME
from ladder.store.view import View
from ladder.support.arrays import Floats, Ints
from ladder.tasks.display import Display, drivers_table, finite, strike_text
from ladder.tasks.prices.listings import why_no_ladder
from ladder.tasks.prices.panel import PricePanel
from ladder.tasks.prices.volatility import fit_moves

BUCKETS_IN_RANGE = 4  # about how many stand-in buckets the 80% range spans
ROUND_STEPS = (1, 2, 5, 10)


class PriceDisplay(Display):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def name(self, subject: str) -> str:
        return self._catalog.names[subject]

    def zone(self, subject: str) -> ZoneInfo:
        return ZoneInfo(self._catalog.underlyings[subject].timezone)

    def label(self, lower: float | None, upper: float | None) -> str:
        low, high = (None if end is None else strike_text(end) for end in (lower, upper))
        if low is None:
            return f"below {high}"
        if high is None:
            return f"above {low}"
        return low if low == high else f"{low} to {high}"

    def stand_in_edges(self, low: float, median: float, high: float) -> Floats:
        width = (high - low) / BUCKETS_IN_RANGE
        magnitude = 10 ** np.floor(np.log10(width))
        step = magnitude * min(ROUND_STEPS, key=lambda each: abs(each * magnitude - width))
        return (round(median / step) + np.arange(-BUCKETS_IN_RANGE, BUCKETS_IN_RANGE + 1)) * step

    def shown_bounds(self) -> tuple[pl.Expr, pl.Expr]:
        """A rung's `upper` has been stretched by a tick to meet the next."""
        return finite(pl.col("lower")), pl.when(pl.col("upper").is_finite()).then(pl.coalesce("cap_strike", "upper"))

    def unlisted_note(self, view: View, case: Mapping[str, Any]) -> str:
        return why_no_ladder(view.at(case["read_at"]), self._catalog, case["subject"], case["close_at"])

    def evidence(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        panel: PricePanel = forecaster.panel
        price, time, is_carried = (each[rows] for each in panel.newest)
        underlyings = [panel.underlyings[key] for key in panel.cases["subject"].gather(rows)]
        names = [
            f"{each.symbol}, moved by {each.future}" if carried else each.symbol
            for each, carried in zip(underlyings, is_carried, strict=True)
        ]
        columns = {
            "place": np.arange(len(rows)),
            "name": names,
            "value": price,
            "available_at": time,
            "correction": price * np.expm1(forecaster.basis(rows).mean),
        }
        table = pl.DataFrame(columns, nan_to_null=True).drop_nulls("value")
        return table.with_columns(pl.col("available_at").cast(pl.Int64).cast(TIME), note=pl.lit(None, pl.String))

    def drivers(self, forecaster: Any, rows: Ints) -> pl.DataFrame:
        model = fit_moves(forecaster.panel)
        return drivers_table({}, model.scale_fit.fit.terms_at(model.predictors, rows))
