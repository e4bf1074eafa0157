"""`ladder undo`: an import's rows are removed with those of every later one, and the later ones are played again."""

import polars as pl

from ladder.catalog import Catalog, Settings
from ladder.importing.importer import play
from ladder.store import journal
from ladder.store.database import Store
from ladder.store.journal import Batch, Import
from ladder.store.tables import TABLES
from ladder.store.units import keep_units
from ladder.support.errors import InputError, LadderError, some_of


def undo_import(store: Store, number: int | None) -> Import:
    """By default the last that stands."""
    with store.transaction():
        undone = _chosen(journal.imports(store), number)
        assert undone.batch is not None
        taken_back = [each for each in journal.replayable_batches(store) if each.number >= undone.batch]
        for table in TABLES.values():
            store.delete_batches(table, [each.number for each in taken_back])
        journal.forget(store, undone)
        settings = Settings.of(store.home, journal.imported_settings(store))
        try:
            catalog = settings.catalog()
            for batch in taken_back[1:]:
                _play_again(store, catalog, batch)
            keep_units(store, catalog, settings)
        except InputError as error:
            raise InputError(
                f"Import {undone.number} was not undone, since something needs its settings. {error}"
            ) from error
    return undone


def _chosen(imports: list[Import], number: int | None) -> Import:
    standing = {each.number: each for each in imports if each.batch is not None}
    if number is None and not standing:
        raise LadderError("There is no import to undo.")
    if number is not None and number not in standing:
        state = "has been undone already" if number in [each.number for each in imports] else "does not exist"
        raise InputError(f"Import {number} {state}. See `ladder undo --list`.")
    return standing[number or max(standing)]


def _play_again(store: Store, catalog: Catalog, batch: Batch) -> None:
    for name, rows in journal.offers(store, batch):
        stations = set(rows["station"].unique().cast(pl.String)) if "station" in rows.columns else set()
        if batch.is_import and (strays := sorted(stations - catalog.stations.keys())):
            later = next(each.number for each in journal.imports(store) if each.batch == batch.number)
            raise InputError(
                f"Import {later} has rows of {some_of(strays)}. Undo that first, or add them to your stations.yaml."
            )
        play(store, catalog, batch, name, rows)
