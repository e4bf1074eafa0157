"""`ladder import`: users' files into the store, all or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ladder.catalog import Catalog, Settings
from ladder.importing.cells import Conventions
from ladder.importing.formats import FORMATS, read_table
from ladder.importing.listing import GridOptions, list_files
from ladder.importing.screening import SCREENS, WITNESSES_FIRST
from ladder.importing.settings import take_settings
from ladder.importing.sheet import LINE, Sheet
from ladder.store import journal
from ladder.store.append import Added, append_named
from ladder.store.database import Store
from ladder.store.journal import Batch, Kind
from ladder.store.units import keep_units
from ladder.store.view import whole_store
from ladder.support import clock
from ladder.support.errors import InputError, some_of, unknown

FILE = "#file"


@dataclass(frozen=True)
class ImportedTable:
    """The files of one import that fill one table."""

    name: str
    sheets: Sequence[Sheet]
    rows: pl.DataFrame
    added: Added
    set_aside: list[str]  # each row, with its file and line, and why


@dataclass(frozen=True)
class Imported:
    number: int
    catalog: Catalog
    tables: list[ImportedTable]
    settings: list[str]  # what was taken, and what was not
    skipped: list[str]


def import_files(
    store: Store,
    paths: Sequence[Path],
    table: str | None = None,
    conventions: Conventions | None = None,
    *,
    insist: bool = False,
    grids: GridOptions | None = None,
) -> Imported:
    if table and table not in FORMATS:
        raise unknown("table", table, FORMATS)
    listing = list_files(paths, table, store.home, takes_grids=bool(grids))
    if grids and not listing.grids:
        raise InputError(
            f"--model is for GRIB and NetCDF files, and {paths[0]} is neither. A table has a model column."
        )
    if not (listing.tables or listing.settings or listing.grids):
        skipped = "".join(f"\n  Skipped {each}." for each in listing.skipped)
        raise InputError(
            f"Nothing to import in {paths[0]}. Name each file for its table: {', '.join(FORMATS)}.{skipped}"
        )
    taken = take_settings(Settings.of(store.home, journal.imported_settings(store)), listing.settings)
    catalog = taken.settings.catalog()
    sheets: dict[str, list[Sheet]] = {}
    for path, named in listing.tables:
        name, sheet = read_table(path, named, catalog, conventions or Conventions())
        sheets.setdefault(name, []).append(sheet)
    if grids:
        from ladder.importing.gridded.runs import read_grids  # xarray is slow to load

        for name, sheet in read_grids(listing.grids, grids, catalog).items():
            sheets.setdefault(name, []).append(sheet)

    with store.transaction():
        keep_units(store, catalog, taken.settings)
        batch = journal.new_batch(store, Kind.INSISTED_IMPORT if insist else Kind.IMPORT, clock.now())
        tables = [
            _import_table(store, catalog, batch, name, sheets[name])
            for name in sorted(sheets, key=WITNESSES_FIRST.index)
        ]
        files = [f"{sheet.path} ({sheet.rows.height:,} {each.name})" for each in tables for sheet in each.sheets]
        settings = [{"origin": source.origin, "content": source.content} for source in taken.files]
        number = journal.record_import(
            store, batch, some_of([*files, *(each.origin for each in taken.files)]), settings
        )
    return Imported(number, catalog, tables, taken.messages, listing.skipped)


def _import_table(store: Store, catalog: Catalog, batch: Batch, name: str, sheets: Sequence[Sheet]) -> ImportedTable:
    """As one offer, so that repeating the command changes nothing even where its files disagree."""
    parts = [sheet.rows.with_columns(pl.lit(index, pl.UInt32).alias(FILE)) for index, sheet in enumerate(sheets)]
    rows = pl.concat(parts, how="diagonal_relaxed")
    journal.keep_offer(store, batch, name, rows.drop(FILE, LINE, strict=False))
    added, doubted = play(store, catalog, batch, name, rows)
    set_aside = [f"{sheets[row[FILE]].place(row[LINE])}: {row['why']}" for row in doubted.iter_rows(named=True)]
    return ImportedTable(name, sheets, rows, added, set_aside)


def play(store: Store, catalog: Catalog, batch: Batch, name: str, rows: pl.DataFrame) -> tuple[Added, pl.DataFrame]:
    """Stores a batch's rows for one table, but for those that are set aside. They are returned, each with `why`."""
    if batch.kind != Kind.IMPORT or name not in SCREENS or rows.is_empty():
        return append_named(store, name, rows, batch), pl.DataFrame()
    doubts = SCREENS[name](whole_store(store), catalog, rows.with_row_index().cast({pl.Categorical: pl.String}))
    doubts = doubts.unique("index", keep="first").sort("index")
    kept = rows.filter(~pl.int_range(pl.len()).is_in(doubts["index"].implode())) if doubts.height else rows
    return append_named(store, name, kept, batch), rows[doubts["index"]].with_columns(doubts["why"])
