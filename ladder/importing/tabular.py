"""Tables written as CSV, JSON or Parquet."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ladder.support.errors import InputError
from ladder.support.files import replacing

_ISO_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. Import takes it off again."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^(['=+\-@\t\r])", "'$1").replace("", None))


def as_csv(table: pl.DataFrame) -> str:
    return _inert(table).write_csv(datetime_format=_ISO_TIME)


def as_json(table: pl.DataFrame) -> str:
    return table.with_columns(pl.col(pl.Datetime).dt.strftime(_ISO_TIME)).write_json() + "\n"


def check_suffix(path: Path, *others: str) -> str:
    suffixes = (".csv", ".json", ".parquet", *others)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(suffixes)}.")
    return path.suffix.lower()


def write_csv_parts(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        for number, part in enumerate(parts):
            _inert(part).write_csv(file, datetime_format=_ISO_TIME, include_header=number == 0)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Writes atomically, in the format that the suffix names."""
    suffix = check_suffix(path)
    if suffix == ".csv":
        write_csv_parts([table], path)
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".json":
            file.write(as_json(table).encode())
        else:
            table.write_parquet(file)
