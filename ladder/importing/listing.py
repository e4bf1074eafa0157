"""Which of the paths given to `import` are tables, which are grids or settings, and which are not read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from ladder.catalog import CATALOG_FILES
from ladder.importing.formats import FORMATS
from ladder.importing.sheet import SUFFIXES, plain_name, suffix_of
from ladder.support.errors import InputError

OTHER_NAMES = {"asos": "readings", "metar": "readings", "metars": "readings"}
NEEDED_FOR_GRIDS = "Give --model NAME, and --available-at TIME or --delay 5h to say when each run was published"
SIGNATURE_BYTES = 200
# NOAA puts a short bulletin heading before some GRIB messages.
_SIGNATURES = {
    "grib": rb".*GRIB...[\x01\x02]",
    "netcdf3": rb"CDF[\x01\x02\x05]",
    "netcdf4": rb"\x89HDF",
    "bz2": rb"BZh\d1AY&SY",
}


@dataclass
class Listing:
    tables: list[tuple[Path, str]] = field(default_factory=list)
    grids: list[Path] = field(default_factory=list)
    settings: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GridOptions:
    """A run is known from `available_at`, or else `delay` after it began."""

    model: str
    available_at: datetime | None
    delay: timedelta
    variable: str | None


def grid_format(path: Path) -> str | None:
    """By its first bytes, since GRIB files seldom have a suffix."""
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


def list_files(paths: Sequence[Path], table: str | None, home: Path, *, takes_grids: bool = False) -> Listing:
    listing = Listing()
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        if path.is_dir():
            _list_folder(path, table, listing, takes_grids)
        elif grid_format(path):
            if not takes_grids:
                raise InputError(f"{path} is a grid. {NEEDED_FOR_GRIDS}.")
            listing.grids.append(path)
        elif path.name.lower() not in CATALOG_FILES:
            name = table or _table_named_by(path) or ("questions" if suffix_of(path) == ".json" else None)
            if name is None:
                raise InputError(
                    f"Cannot tell what {path} holds. Name it for its table, or pass --table: {', '.join(FORMATS)}."
                )
            listing.tables.append((path, name))
    for folder in dict.fromkeys(path if path.is_dir() else path.parent for path in paths):
        if not (home.exists() and folder.samefile(home)):
            listing.settings += [each for each in sorted(folder.iterdir()) if each.name.lower() in CATALOG_FILES]
    return listing


def _list_folder(folder: Path, table: str | None, listing: Listing, takes_grids: bool) -> None:
    for path in sorted(folder.iterdir()):
        name = table or _table_named_by(path)
        if path.name.lower() in CATALOG_FILES:
            continue
        if path.is_dir():
            listing.skipped.append(f"{path}: it is a folder. Give its own path")
        elif path.name.startswith((".", "~$")):
            listing.skipped.append(f"{path}: it is a hidden or a temporary file")
        elif grid_format(path) and takes_grids:
            listing.grids.append(path)
        elif grid_format(path):
            listing.skipped.append(f"{path}: it is a grid. {NEEDED_FOR_GRIDS}")
        elif suffix_of(path) not in SUFFIXES:
            listing.skipped.append(f"{path}: it is not a CSV, Excel, Parquet or JSON file")
        elif name is None:
            listing.skipped.append(f"{path}: its name is not that of a table")
        else:
            listing.tables.append((path, name))


def _table_named_by(path: Path) -> str | None:
    words = plain_name(path.name).split("_")
    names = OTHER_NAMES | {spelling: name for name in FORMATS for spelling in (name, name.removesuffix("s"))}
    if name := next((names[word] for word in words if word in names), None):
        return name
    is_forecastbench = suffix_of(path) == ".json" and re.match(r"\d{4}-\d\d-\d\d[-_]", path.name)
    return "questions" if is_forecastbench else None
