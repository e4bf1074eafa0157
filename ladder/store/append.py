"""Adding rows. Only an undo removes any, and nothing changed is backdated."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.store import journal
from ladder.store.bar_starts import with_starts
from ladder.store.database import Store
from ladder.store.journal import Batch, Kind
from ladder.store.tables import BARS, FLAGS, OUTCOMES, PROVENANCE, TABLES, TIME, Table
from ladder.store.view import EPOCH, whole_store
from ladder.support import clock

REPORT_DELAY = timedelta(hours=6)
READING_DELAY = timedelta(minutes=15)
SETTLEMENT_DELAY = timedelta(hours=24)
ROWS_AT_ONCE = 200_000
JUST_NOW = timedelta(seconds=1)  # revisions made at one moment follow it by microseconds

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


def append_named(store: Store, name: str, rows: pl.DataFrame, batch: Batch | None = None) -> Added:
    """As `append`, for rows in the form of an imported file: outcomes become rows of their own."""
    with store.transaction():
        if name == BARS.name:
            rows = with_starts(whole_store(store), rows)
        listed = append(store, TABLES[name], rows, batch)
        if name not in OUTCOMES or OUTCOMES[name][1] not in rows.columns:
            return listed
        table, outcome, known = OUTCOMES[name]
        settled = append(store, table, rows.drop_nulls(outcome).with_columns(available_at=known), batch)
    return Added(max(listed.new, settled.new), max(listed.changed, settled.changed))


def append(store: Store, table: Table, rows: pl.DataFrame, batch: Batch | None = None) -> Added:
    """Stores the rows that are new, by default as a download. Undated observations need `with_day_end` first.

    A row without `available_at` is known from the table's default time. One that differs from a stored row,
    and has no later time of its own, is known from now.
    """
    new = changed = 0
    with store.transaction():
        for part in _in_parts(table, rows):
            own_batch = batch or journal.new_batch(store, Kind.DOWNLOAD, clock.now())
            offered = _as_offered(table, part, own_batch)
            bounds = offered.group_by(*table.series).agg(first=pl.min(table.axis), last=pl.max(table.axis))
            stored = whole_store(store).within(table, bounds, table.schema | PROVENANCE)
            shares = (
                [(own_batch, offered)] if batch else _shares_of_a_download(store, table, offered, stored, own_batch)
            )
            for share_batch, share in shares:
                added = _write(store, table, share, stored, share_batch)
                new, changed = new + added.new, changed + added.changed
    return Added(new, changed)


def _in_parts(table: Table, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """So that memory stays small. The versions of a fact stay together, and in order."""
    if rows.height <= ROWS_AT_ONCE:
        yield from rows.iter_slices(ROWS_AT_ONCE)
        return
    fields = [pl.col(name).to_physical() for name in table.identity if name in rows.columns]
    order = rows.select(pl.arg_sort_by(fields, maintain_order=True)).to_series()
    starts = rows.select(
        pl.any_horizontal(each.gather(order).ne_missing(each.gather(order).shift()) for each in fields)
    )
    starts_of_facts = starts.to_series().arg_true()
    cuts = starts_of_facts.filter((starts_of_facts // ROWS_AT_ONCE).is_first_distinct()).to_list()
    for start, stop in zip(cuts, [*cuts[1:], rows.height], strict=True):
        yield rows[order[start:stop]]


def _as_offered(table: Table, rows: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """In the table's own columns and order, with whether each was `undated`."""
    if "available_at" not in rows.columns:
        rows = rows.with_columns(available_at=pl.lit(None, TIME))
    undated = rows["undated"] if "undated" in rows.columns else rows["available_at"].is_null()
    if rows["available_at"].has_nulls():
        default = _KNOWN_BY_DEFAULT.get(table.name, pl.lit(batch.made_at, TIME))
        rows = rows.with_columns(pl.col("available_at").fill_null(default))
    return table.conform(rows).with_columns(undated=undated).sort(table.key, maintain_order=True)


def _shares_of_a_download(
    store: Store, table: Table, offered: pl.DataFrame, stored: pl.DataFrame, batch: Batch
) -> list[tuple[Batch, pl.DataFrame]]:
    """Sets apart the rows that meet an import's, since they must be played again if that is undone."""
    replayable = journal.replayable_batches(store) if stored.height else []
    undoable = stored.filter(pl.col("batch").is_in([each.number for each in replayable]))
    if undoable.is_empty():
        return [(batch, offered)]
    contested = offered.filter(_is_in(table.identity, undoable))
    # A row that merely repeats an import's becomes the download's own.
    unrevised = contested.filter(~_is_in(table.identity, stored.drop_nulls("revises")))
    adopted = undoable.join(unrevised, on=list(table.schema), how="semi", nulls_equal=True)
    store.insert(table, adopted.drop("batch", "revises"), batch.number, replace=True)
    is_imported = pl.col("batch").is_in([each.number for each in replayable if each.is_import]).fill_null(False)
    downloaded = pl.concat([stored.filter(~is_imported), adopted]).with_columns(
        available_at=pl.coalesce("revises", "available_at")
    )
    contested = contested.join(downloaded, on=list(table.schema), how="anti", nulls_equal=True, maintain_order="left")
    shares = [(batch, offered.filter(~_is_in(table.identity, undoable)))]
    if contested.height:
        contested_batch = journal.new_batch(store, Kind.CONTESTED_DOWNLOAD, batch.made_at)
        journal.keep_offer(store, contested_batch, table.name, contested)
        shares.append((contested_batch, contested))
    return shares


def _write(store: Store, table: Table, offered: pl.DataFrame, stored: pl.DataFrame, batch: Batch) -> Added:
    """When a batch is played again, it sees only what was written before it, and leaves later downloads' rows be."""
    is_later = (pl.col("batch") > batch.number).fill_null(False)
    new, changed = _sort_out(table, offered, stored.filter(~is_later), batch)
    rows = pl.concat([new, changed], how="diagonal").select(*table.schema, "revises")
    store.insert(table, rows.filter(~_is_in(table.key, stored.filter(is_later))), batch.number)
    return Added(rows.height, changed.height)


def _sort_out(
    table: Table, rows: pl.DataFrame, stored: pl.DataFrame, batch: Batch
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Splits rows, sorted by key, into the new and the changed, and drops those already stored."""
    fact = [*table.identity, *table.values]
    repeats_key = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in table.key).fill_null(False)
    if stored.is_empty() and not rows.select(repeats_key.any()).item():
        return rows, rows.clear().with_columns(revises=pl.lit(None, TIME))

    rows = rows.unique([*fact, "available_at"], keep="last", maintain_order=True).with_columns(
        is_displaced=repeats_key | _is_in(table.key, stored) | (pl.col("undated") & _is_in(table.identity, stored))
    )
    new, displaced = rows.filter(~pl.col("is_displaced")), rows.filter("is_displaced")
    # A displaced row is old news if its values are stored for that time or a later one.
    newest = stored.group_by(fact).agg(stored_at=pl.max("available_at"))
    is_old_news = pl.col("stored_at").is_not_null() & (
        pl.col("undated") | (pl.col("stored_at") >= pl.col("available_at"))
    )
    displaced = displaced.join(newest, on=fact, how="left", nulls_equal=True, maintain_order="left")
    displaced = displaced.with_columns(is_news=~is_old_news)
    if batch.is_import:
        displaced = _with_the_last_word(table, displaced, rows, stored, batch)

    changed = displaced.filter("is_news").with_columns(
        revises="available_at", available_at=pl.max_horizontal("available_at", pl.lit(batch.made_at, TIME))
    )
    earlier_revisions = (
        changed.select(*table.identity, due="available_at")
        .join(stored, on=table.identity)
        .filter(pl.col("available_at") <= pl.col("due") + JUST_NOW)
        .group_by(table.identity)
        .agg(latest=pl.max("available_at"))
    )
    after_all = pl.max_horizontal("available_at", "latest")
    in_order = pl.duration(microseconds=pl.int_range(1, pl.len() + 1).over(table.identity))
    changed = changed.join(earlier_revisions, on=table.identity, how="left", maintain_order="left")
    return new, changed.with_columns(available_at=after_all + in_order)


def _with_the_last_word(
    table: Table, displaced: pl.DataFrame, offered: pl.DataFrame, stored: pl.DataFrame, batch: Batch
) -> pl.DataFrame:
    """The last import wins: a row is news again if another value has since taken its place.

    An undated row's place is the whole fact's. A dated row's is that of its own time, with the revisions of that time.
    """
    overridden = stored.filter(pl.len().over(table.identity) > 1).sort(table.key)
    known = overridden.filter(pl.col("available_at") <= pl.max_horizontal("revises", batch.made_at) + JUST_NOW)
    by_fact = known.unique(table.identity, keep="last").with_columns(place=pl.lit(None, TIME))
    by_time = overridden.with_columns(place=pl.coalesce("revises", "available_at")).unique(
        [*table.identity, "place"], keep="last"
    )
    # An export holds both a row and its revision, and is no new word on either.
    standing = pl.concat([by_fact, by_time]).join(offered, on=list(table.schema), how="anti", nulls_equal=True)
    standing = standing.select(*table.identity, "place", standing=pl.struct(*table.values))
    place = [*table.identity, "place"]
    differs = pl.col("standing").is_not_null() & pl.col("standing").ne_missing(pl.struct(*table.values))
    is_last = pl.struct(place).is_last_distinct()
    return (
        displaced.with_columns(place=pl.when(~pl.col("undated")).then("available_at"))
        .join(standing, on=place, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(is_news=pl.col("is_news") | (is_last & (differs | pl.col("is_news").any().over(place))))
    )


def _is_in(columns: list[str], other: pl.DataFrame) -> pl.Expr:
    if other.is_empty():
        return pl.lit(False)
    return pl.struct(columns).is_in(other.select(columns).to_struct().implode())


def mark_simulated(store: Store) -> None:
    append(store, FLAGS, pl.DataFrame({"name": ["simulated"], "value": ["yes"], "available_at": [EPOCH]}))
