"""Keeps Celsius from being read as Fahrenheit, and the reverse."""

import polars as pl

from ladder.catalog import POSSIBLE_FAHRENHEIT, Catalog
from ladder.catalog.normals import rough_normal
from ladder.importing.sheet import Sheet

# In °F. Set by judgement, and checked on real stations.
FAR, FAR_ON_ONE_DAY, MUCH_CLOSER, PLAUSIBLE = 22, 10, 20, 30


def check_units(sheet: Sheet, catalog: Catalog, forecaster: tuple[str, ...] = ()) -> Sheet:
    """Converts values that state a `unit` to their station's, and refuses others that look mistaken.

    A forecast may be absurd now and then, and the entries cope with that. A measurement may not.
    """
    station_unit = pl.col("station").replace_strict(
        {key: s.unit for key, s in catalog.stations.items()}, return_dtype=pl.String
    )
    if sheet.rows["unit"].null_count() < sheet.rows.height:
        letter = pl.col("unit").cast(pl.String).str.to_uppercase().str.strip_chars("° ")
        sheet.refuse(~letter.is_in(["F", "C", "FAHRENHEIT", "CELSIUS"]), "unit", "{value} is not F or C.")
        stated = letter.str.head(1).fill_null(station_unit)
        factor = pl.when(stated == station_unit).then(1.0).when(stated == "C").then(1.8).otherwise(1 / 1.8)
        temperatures = pl.col(name for name in ("value", "dew_point") if name in sheet.rows.columns)
        sheet = sheet.with_columns(
            ((temperatures - _freezing(stated)) * factor + _freezing(station_unit)).round(6),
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
    unstated = sheet.rows.filter(pl.col("unit").is_null())
    if "raw" in unstated.columns:
        unstated = unstated.filter(~_agrees_with_metar(station_unit).any().over("station"))
    mistaken = _mistaken_groups(unstated, catalog, groups)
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


def _agrees_with_metar(station_unit: pl.Expr) -> pl.Expr:
    """A report states its own temperature, in whole °C."""
    celsius = pl.col("raw").str.extract(r" (M?\d\d)/(?:M?\d\d)? ").str.replace("M", "-").cast(pl.Float64)
    value = pl.when(station_unit == "F").then((pl.col("value") - 32) / 1.8).otherwise("value")
    return (value - celsius).abs() <= 1


def _freezing(unit: pl.Expr) -> pl.Expr:
    return pl.when(unit == "F").then(32.0).otherwise(0.0)


def _mistaken_groups(rows: pl.DataFrame, catalog: Catalog, groups: list[str]) -> pl.DataFrame:
    """The groups whose values are far from a rough normal, and close to it in the other unit."""
    day = pl.col("date") if "date" in rows.columns else pl.col("time").dt.date()
    latitude = pl.col("station").replace_strict({key: s.latitude for key, s in catalog.stations.items()})
    normal = rough_normal(latitude, day, pl.col("quantity") if "quantity" in rows.columns else pl.lit(""))
    celsius = pl.col("station").is_in([key for key, s in catalog.stations.items() if s.unit == "C"])
    converted = pl.col("value") * 1.8 + 32
    errors = rows.lazy().select(
        *groups,
        day.alias("day"),
        as_stated=(pl.when(celsius).then(converted).otherwise("value") - normal).cast(pl.Float32),
        swapped=(pl.when(celsius).then("value").otherwise(converted) - normal).cast(pl.Float32),
    )
    summary = (
        errors.collect(engine="streaming")
        .group_by(groups, maintain_order=True)
        .agg(pl.col("as_stated", "swapped").median().abs(), days=pl.col("day").n_unique())
    )
    # A few days can be a cold wave, so they must lie further out than a season's worth.
    return summary.filter(
        (pl.col("as_stated") > FAR + FAR_ON_ONE_DAY / pl.col("days").sqrt())
        & (pl.col("as_stated") - pl.col("swapped") > MUCH_CLOSER)
        & (pl.col("swapped") < PLAUSIBLE)
    )
