"""`ladder export`: a table in the form that `ladder import` takes, or forecasts as NetCDF."""

from pathlib import Path

import polars as pl

from ladder.catalog import Catalog
from ladder.importing.formats import FORMATS
from ladder.importing.tabular import write_table
from ladder.store.tables import OUTCOMES
from ladder.store.view import View
from ladder.support.errors import InputError, unknown
from ladder.support.files import replacing


def export_table(view: View, catalog: Catalog, name: str, path: Path) -> int:
    if name not in FORMATS:
        raise unknown("table", name, FORMATS)
    rows = view.versions(FORMATS[name].table).sort(FORMATS[name].table.key)
    if name in OUTCOMES:
        table, _, known = OUTCOMES[name]
        outcomes = view.versions(table).rename({"available_at": known})
        rows = rows.join(outcomes, on=table.identity, how="left", maintain_order="left_right")
    if "station" in rows.columns:
        units = {key: station.unit for key, station in catalog.stations.items()}
        rows = rows.with_columns(unit=pl.col("station").replace_strict(units, default=None))
    rows = rows.select(*FORMATS[name].required, pl.exclude(FORMATS[name].required))
    if path.suffix.lower() != ".nc":
        write_table(rows, path)
    elif name == "forecasts":
        _write_netcdf(rows, path)
    else:
        raise InputError(f"Only forecasts can be written as NetCDF. Give {name} a .csv or .parquet path.")
    return rows.height


def _write_netcdf(rows: pl.DataFrame, path: Path) -> None:
    """One record per forecast: a grid of every model, station and publication time would be nearly empty."""
    import xarray

    rows = rows.with_columns(
        pl.col(pl.String).fill_null(""),
        pl.col(pl.Datetime).dt.replace_time_zone(None),
        pl.col("date").cast(pl.Datetime),
    )
    columns = {column.name: ("record", column.to_numpy()) for column in rows}
    data = xarray.Dataset(columns, attrs={"title": "Station forecasts", "comment": "Times are UTC."})
    with replacing(path) as scratch:
        data.set_coords([name for name in columns if name not in ("value", "spread")]).to_netcdf(
            scratch, engine="h5netcdf"
        )
