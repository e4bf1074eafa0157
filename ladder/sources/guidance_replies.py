"""Station guidance as IEM gives it, and as rows for the store."""

from collections.abc import Mapping

import polars as pl

from ladder.catalog import Station
from ladder.sources.http import Reply
from ladder.sources.iem import read_csv
from ladder.sources.jobs import HOUR
from ladder.store.tables import NUMBER, TEXT, TIME

# IEM's name for each element, and its possible range. Beyond that lie the codes for "missing": -99, 99 and 999.
ELEMENTS = {
    "txn": (-98, 150),  # the daytime high, or the overnight low
    "xnd": (0, 50),
    "tmp": (-98, 150),
    "tsd": (0, 50),
    "dpt": (-98, 150),
    "sky": (0, 100),
    "wsp": (0, 98),
    "wdr": (0, 360),
}
GUIDANCE = {"station": TEXT, "runtime": TIME, "ftime": TIME} | dict.fromkeys(ELEMENTS, NUMBER)
CLOUD_CLASSES = {"CL": 0, "FW": 19, "SC": 44, "BK": 75, "OV": 100}  # the middle of each one's eighths, in percent


def parse_archive(reply: Reply) -> pl.DataFrame:
    return _typed(read_csv(reply, ("runtime", "ftime", "station")))


def parse_run(reply: Reply) -> pl.DataFrame:
    records = reply.json()["data"]
    return _typed(pl.DataFrame(records, infer_schema_length=None)) if records else pl.DataFrame(schema=GUIDANCE)


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    """IEM drops a column that is empty throughout, and the time from a column of midnights."""
    rows = rows.with_columns(pl.lit(None).alias(name) for name in (*ELEMENTS, "n_x", "cld") if name not in rows.columns)
    if rows.height and not rows.select(pl.any_horizontal(pl.col("tmp", "txn", "n_x").is_not_null()).any()).item():
        raise KeyError("tmp")
    times = (pl.col("runtime", "ftime").str.replace("T", " ") + " 00:00").str.head(len("2026-12-01 18:00"))
    classes = pl.col("cld").cast(TEXT).str.strip_chars().replace_strict(CLOUD_CLASSES, default=None)
    rows = rows.with_columns(
        pl.col(*ELEMENTS, "n_x").cast(NUMBER), times.str.to_datetime("%Y-%m-%d %H:%M", time_zone="UTC")
    )
    rows = rows.with_columns(txn=pl.coalesce("txn", "n_x"), sky=pl.coalesce("sky", classes))
    return rows.select(*GUIDANCE).cast(pl.Schema(GUIDANCE))


def as_tables(rows: pl.DataFrame, stations: Mapping[str, Station]) -> dict[str, pl.DataFrame]:
    """Forecasts and traces, each with its `runtime`, in the stations' units."""
    rows = (
        rows.with_columns(pl.when(pl.col(name).is_between(*ends)).then(name) for name, ends in ELEMENTS.items())
        .group_by("station", "runtime", "ftime", maintain_order=True)
        .agg(pl.exclude("wdr").mean(), pl.first("wdr"))  # a run can come twice, and the twins can differ by a degree
    )
    is_celsius = pl.col("station").is_in([key for key, station in stations.items() if station.unit == "C"])
    degree = pl.when(is_celsius).then(1.8).otherwise(1.0)
    rows = rows.with_columns((pl.col("txn", "tmp", "dpt") - 32 * is_celsius) / degree, pl.col("xnd", "tsd") / degree)
    # The column for 00Z holds the high of the day before, and that for 12Z the low of its own day.
    quantity = pl.col("ftime").dt.hour().replace_strict({0: "high", 12: "low"}, default=None)
    forecasts = rows.select(
        "station", "runtime", date=(pl.col("ftime") - HOUR).dt.date(), quantity=quantity, value="txn", spread="xnd"
    )
    traces = rows.select(
        *("station", "runtime"),
        time="ftime",
        value="tmp",
        spread="tsd",
        dew_point="dpt",
        cloud="sky",
        wind_speed="wsp",
        wind_direction="wdr",
    )
    return {"forecasts": forecasts.drop_nulls(["quantity", "value"]), "traces": traces.drop_nulls("value")}
