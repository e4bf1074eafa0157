"""`ladder import`: users' files into the store, all or nothing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml

from ladder.catalog import CATALOG_FILES, Catalog, load_catalog, merged
from ladder.importing.cells import Conventions
from ladder.importing.forecastbench import read_forecastbench
from ladder.importing.formats import ANSWER_FORMAT, FORMATS, checked_rows, read_rows
from ladder.importing.sheet import PARQUET_SUFFIXES, plain_name
from ladder.store.append import Added, append_named
from ladder.store.database import Store
from ladder.support.errors import InputError, unknown
from ladder.support.files import write_text
from ladder.support.specs import read_yaml

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".json", *PARQUET_SUFFIXES)


@dataclass(frozen=True)
class ImportedFile:
    path: Path
    table: str
    rows: pl.DataFrame
    added: Added


def import_files(
    store: Store, paths: Sequence[Path], table: str | None = None, conventions: Conventions | None = None
) -> list[ImportedFile]:
    if table and table not in FORMATS:
        raise unknown("table", table, FORMATS)
    files = [pair for path in paths for pair in _tables_in(path, table)]
    folders = list(dict.fromkeys(path if path.is_dir() else path.parent for path in paths))
    catalog = load_catalog(store.home, *folders)
    if not files and not any((folder / name).exists() for folder in folders for name in CATALOG_FILES):
        raise InputError(f"Nothing to import in {paths[0]}. Name each file for its table: {', '.join(FORMATS)}.")
    checked = [(path, *_read(path, name, catalog, conventions or Conventions())) for path, name in files]
    imported = []
    with store.transaction():
        for path, name, rows in checked:
            imported.append(ImportedFile(path, name, rows, append_named(store, name, rows)))
        # Before the commit, so that the store never holds rows of a station that the catalogue lacks.
        for folder in folders:
            _keep_catalog_files(folder, store.home)
    return imported


def _read(path: Path, name: str, catalog: Catalog, conventions: Conventions) -> tuple[str, pl.DataFrame]:
    if path.suffix.lower() != ".json":
        return name, read_rows(path, FORMATS[name], catalog, conventions)
    name, sheet = read_forecastbench(path)
    if sheet.rows.is_empty():
        return name, sheet.rows
    return name, checked_rows(sheet, FORMATS.get(name, ANSWER_FORMAT), catalog, conventions)


def _table_named_by(path: Path) -> str | None:
    if path.suffix.lower() == ".json" and re.match(r"\d{4}-\d\d-\d\d[-_]", path.name):  # as ForecastBench names them
        return "questions"
    words = plain_name(path.stem).split("_")
    return next((name for word in words for name in FORMATS if word in (name, name.removesuffix("s"))), None)


def _tables_in(path: Path, table: str | None) -> list[tuple[Path, str]]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if path.is_dir():
        files = [each for each in sorted(path.iterdir()) if each.suffix.lower() in SUFFIXES]
        named = {each: table or _table_named_by(each) for each in files if not each.name.startswith(".")}
        for skipped in (each for each, name in named.items() if name is None):
            log.warning("Skipped %s: its name is not that of a table.", skipped)
        return [(each, name) for each, name in named.items() if name]
    if path.name in CATALOG_FILES:
        return []
    if name := table or ("questions" if path.suffix.lower() == ".json" else _table_named_by(path)):
        return [(path, name)]
    raise InputError(f"Cannot tell what {path} holds. Name it for its table, or pass --table: {', '.join(FORMATS)}.")


def _keep_catalog_files(folder: Path, home: Path) -> None:
    for name in CATALOG_FILES:
        if (folder / name).exists():
            kept = read_yaml(home / name) if (home / name).exists() else {}
            if (whole := merged(kept, read_yaml(folder / name))) != kept:
                write_text(home / name, yaml.safe_dump(whole, sort_keys=False, allow_unicode=True))
