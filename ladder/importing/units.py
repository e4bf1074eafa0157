"""Keeps Celsius from being read as Fahrenheit, and the reverse."""

import math

import polars as pl

from ladder.catalog import POSSIBLE_FAHRENHEIT, Catalog
from ladder.importing.sheet import Sheet


def check_units(sheet: Sheet, catalog: Catalog, forecaster: tuple[str, ...] = ()) -> Sheet:
    """Converts values that state a `unit` to their station's, and refuses others that look mistaken.

    A forecast may be absurd now and then, and the entries cope with that. A measurement may not.
    """
    station_unit = pl.col("station").replace_strict({key: s.unit for key, s in catalog.stations.items()})
    if sheet.rows["unit"].null_count() < sheet.rows.height:
        letter = pl.col("unit").str.to_uppercase().str.strip_chars("° ")
        sheet.refuse(~letter.is_in(["F", "C", "FAHRENHEIT", "CELSIUS"]), "unit", "{value} is not F or C.")
        stated = letter.str.head(1).fill_null(station_unit)
        factor = pl.when(stated == station_unit).then(1.0).when(stated == "C").then(1.8).otherwise(1 / 1.8)
        sheet = sheet.with_columns(
            ((pl.col("value") - _freezing(stated)) * factor + _freezing(station_unit)).round(6).alias("value"),
            *([pl.col("spread") * factor] if forecaster else []),
        )
    if not forecaster:
        fahrenheit = pl.when(station_unit == "F").then("value").otherwise(pl.col("value") * 1.8 + 32)
        sheet.refuse(
            ~fahrenheit.is_between(*POSSIBLE_FAHRENHEIT),
            "value",
            "{value} is not a possible temperature in this station's unit. Correct it, add a `unit` column, "
            "or remove the row.",
        )
    groups = ["station", *forecaster]
    mistaken = _mistaken_groups(sheet.rows.filter(pl.col("unit").is_null()), catalog, groups)
    if mistaken.height:
        station = mistaken["station"][0]
        unit = catalog.stations[station].unit
        sheet.refuse(
            pl.all_horizontal(pl.col(name) == mistaken[name][0] for name in groups),
            "value",
            f"{station} is in °{unit}, but {{value}} and the rows like it look like °{'C' if unit == 'F' else 'F'} "
            "for the place and season. Add a `unit` column that says which they are.",
        )
    return sheet


def _freezing(unit: pl.Expr) -> pl.Expr:
    return pl.when(unit == "F").then(32.0).otherwise(0.0)


def _mistaken_groups(rows: pl.DataFrame, catalog: Catalog, groups: list[str]) -> pl.DataFrame:
    """The groups whose values are far from a rough normal, and close to it in the other unit."""
    day = pl.col("date") if "date" in rows.columns else pl.col("time").dt.date()
    part_of_day = (
        pl.when(pl.col("quantity") == "high").then(9).otherwise(-9) if "quantity" in rows.columns else pl.lit(0)
    )
    latitude = pl.col("station").replace_strict({key: s.latitude for key, s in catalog.stations.items()})
    celsius = pl.col("station").is_in([key for key, s in catalog.stations.items() if s.unit == "C"])
    season = ((day.dt.ordinal_day() - 200) * (2 * math.pi / 365)).cos()
    normal = 80 - 1.25 * (latitude.abs() - 22).clip(0) + 0.5 * latitude * season + part_of_day
    converted = pl.col("value") * 1.8 + 32
    summary = rows.group_by(groups, maintain_order=True).agg(
        as_stated=(pl.when(celsius).then(converted).otherwise("value") - normal).median().abs(),
        swapped=(pl.when(celsius).then("value").otherwise(converted) - normal).median().abs(),
        days=day.n_unique(),
    )
    # A few days can be a cold wave, so they must lie further out than a season's worth.
    return summary.filter(
        (pl.col("as_stated") > 22 + 10 / pl.col("days").sqrt())
        & (pl.col("as_stated") - pl.col("swapped") > 20)
        & (pl.col("swapped") < 30)
    )
