"""Adding rows. Nothing is ever changed or removed, and nothing changed is backdated."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.store.database import Store
from ladder.store.tables import FLAGS, OUTCOMES, TABLES, TIME, Table
from ladder.store.view import EPOCH, whole_store
from ladder.support import clock

REPORT_DELAY = timedelta(hours=6)
READING_DELAY = timedelta(minutes=15)
SETTLEMENT_DELAY = timedelta(hours=24)

_KNOWN_BY_DEFAULT = {
    "readings": pl.col("time") + READING_DELAY,
    "rungs": pl.col("open_time"),
    "results": pl.col("close_time") + SETTLEMENT_DELAY,
    "quotes": pl.col("time"),
    "bars": pl.col("end_time"),
    "fees": pl.col("since"),
    "observations": pl.col("day_end") + REPORT_DELAY,
}


@dataclass(frozen=True)
class Added:
    new: int = 0
    changed: int = 0  # of the new rows, those that revise a stored value


def with_day_end(rows: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Adds the end of each `station` and `date`'s climate day."""
    years = rows.group_by("station", year=pl.col("date").dt.year()).agg(pl.col("date").first())
    offsets = [catalog.stations[station].standard_offset(day) for station, _, day in years.iter_rows()]
    lookup = years.drop("date").with_columns(offset=pl.Series(offsets, dtype=pl.Duration("us")))
    return (
        rows.with_columns(year=pl.col("date").dt.year())
        .join(lookup, on=["station", "year"], maintain_order="left")
        .with_columns(day_end=pl.col("date").cast(TIME) + timedelta(days=1) - pl.col("offset"))
        .drop("year", "offset")
    )


def append(store: Store, table: Table, rows: pl.DataFrame) -> Added:
    """Stores the rows that are new. Observations without `available_at` need `with_day_end` first.

    A row without `available_at` is known from the table's default time. One that differs from a stored row,
    and has no later time of its own, is known from now.
    """
    if rows.is_empty():
        return Added()
    if "available_at" not in rows.columns:
        rows = rows.with_columns(available_at=pl.lit(None, TIME))
    undated = rows["available_at"].is_null()
    if undated.any():
        default = _KNOWN_BY_DEFAULT.get(table.name, pl.lit(clock.now(), TIME))
        rows = rows.with_columns(pl.col("available_at").fill_null(default))
    rows = table.conform(rows).with_columns(undated=undated).sort(table.key, maintain_order=True)
    with store.transaction():
        bounds = rows.group_by(*table.series).agg(first=pl.min(table.axis), last=pl.max(table.axis))
        stored = whole_store(store).within(table, bounds)
        new, changed = _sort_out(table, rows, stored)
        store.insert(table, pl.concat([new, changed]).drop("undated"))
    return Added(new.height + changed.height, changed.height)


def _sort_out(table: Table, rows: pl.DataFrame, stored: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Splits rows, sorted by key, into the new and the changed, and drops those already stored."""
    fact = [*table.identity, *table.values]
    repeats_key = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in table.key).fill_null(False)
    if stored.is_empty() and not rows.select(repeats_key.any()).item():
        return rows, rows.clear()

    rows = rows.unique([*fact, "available_at"], keep="first", maintain_order=True).with_columns(
        displaced=repeats_key | _is_in(table.key, stored) | (pl.col("undated") & _is_in(table.identity, stored))
    )
    # A displaced row is old news if its values are stored for that time or a later one.
    newest = stored.group_by(fact).agg(stored_at=pl.max("available_at"))
    rows = rows.join(newest, on=fact, how="left", nulls_equal=True, maintain_order="left")
    is_stored = pl.col("stored_at").is_not_null() & (
        pl.col("undated") | (pl.col("stored_at") >= pl.col("available_at"))
    )
    columns = [*table.schema, "undated"]
    latest = stored.group_by(table.identity).agg(latest=pl.max("available_at"))
    changed = (
        rows.filter(pl.col("displaced") & ~is_stored)
        .join(latest, on=table.identity, how="left", maintain_order="left")
        .with_columns(
            available_at=pl.max_horizontal("available_at", "latest", pl.lit(clock.now(), TIME))
            + pl.duration(microseconds=pl.int_range(1, pl.len() + 1).over(table.identity))
        )
    )
    return rows.filter(~pl.col("displaced")).select(columns), changed.select(columns)


def _is_in(columns: list[str], other: pl.DataFrame) -> pl.Expr:
    return pl.struct(columns).is_in(other.select(columns).to_struct().implode())


def append_named(store: Store, name: str, rows: pl.DataFrame) -> Added:
    """As `append`, for rows in the form of an imported file: outcomes become rows of their own."""
    with store.transaction():
        listed = append(store, TABLES[name], rows)
        if name not in OUTCOMES or OUTCOMES[name][1] not in rows.columns:
            return listed
        table, outcome, known = OUTCOMES[name]
        settled = append(store, table, rows.drop_nulls(outcome).with_columns(available_at=known))
    return Added(max(listed.new, settled.new), max(listed.changed, settled.changed))


def mark_simulated(store: Store) -> None:
    append(store, FLAGS, pl.DataFrame({"name": ["simulated"], "value": ["yes"], "available_at": [EPOCH]}))
