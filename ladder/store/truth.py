"""Which observation counts as the truth for a day, and from when."""

from datetime import date

import polars as pl

from ladder.catalog import Catalog
from ladder.store.append import with_day_end
from ladder.store.tables import OBSERVATIONS
from ladder.store.view import View

CLIMATE_REPORT = "cli"


def truth_versions(view: View, catalog: Catalog, quantity: str, last: date | None = None) -> pl.DataFrame:
    """`station`, `date`, `value` and `known_at`: a row for each time that a day's truth changed, oldest first.

    The climate report outranks other sources, and among equals the newest counts. A value published before
    its day had ended is partial, and never counts.
    """
    stored = view.scan(OBSERVATIONS, last=last).filter(
        pl.col("station").is_in(list(catalog.stations)), quantity=quantity
    )
    rows = (
        with_day_end(stored.collect(), catalog)
        .filter(pl.col("available_at") >= pl.col("day_end"))
        .with_columns(official=pl.col("source") == CLIMATE_REPORT, value=(pl.col("value") + 0.5).floor())
        .sort("station", "date", "available_at", "official", "source")
        .with_columns(day=pl.struct("station", "date").rle_id())
    )
    last_official_day = pl.when("official").then("day").forward_fill()
    rows = rows.filter(pl.col("official") | pl.col("day").ne_missing(last_official_day))
    changes = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("day", "value"))
    return rows.filter(changes).select("station", "date", "value", known_at="available_at")
