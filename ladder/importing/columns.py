"""A file's columns given their types, a part at a time, and the checks that several tables share."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta

import polars as pl

from ladder.importing.cells import Conventions, typed
from ladder.importing.sheet import Sheet
from ladder.store.tables import Schema
from ladder.support import clock
from ladder.support.errors import InputError

_UPPER_CASE = ("station", "ticker", "event_ticker", "series", "symbol")
_LOWER_CASE = ("quantity", "model", "feed", "source", "strike_type", "result")
_LABELS = ("station", "quantity", "model", "feed", "unit", "note", "member")  # few, and each on many rows
CLOCK_SLACK = timedelta(minutes=5)  # between this machine's and the one that stamped a row

Prepare = Callable[[Sheet, Conventions], tuple[Sheet, Conventions]]


def as_it_is(sheet: Sheet, conventions: Conventions) -> tuple[Sheet, Conventions]:
    return sheet, conventions


def read_columns(
    parts: Iterable[Sheet],
    schema: Schema,
    required: tuple[str, ...],
    conventions: Conventions,
    prepare: Prepare = as_it_is,
) -> Sheet:
    """Gives every column of the schema its type, and refuses a required one that is absent or empty."""
    sheets = [_typed(*prepare(part, conventions), schema, required) for part in parts]
    notes = list(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    return replace(sheets[0], rows=pl.concat(each.rows for each in sheets), notes=notes)


def _typed(sheet: Sheet, conventions: Conventions, schema: Schema, required: tuple[str, ...]) -> Sheet:
    if absent := [name for name in required if name not in sheet.rows.columns]:
        hint = ", or pass --symbol" if "symbol" in absent else ""
        ignored = "".join(f" It {note}." for note in sheet.notes)
        raise InputError(
            f"{sheet.path} has no column {', '.join(absent)}. It needs {', '.join(required)}{hint}.{ignored}"
        )
    sheet = sheet.with_columns(*(pl.lit(None).alias(name) for name in schema if name not in sheet.rows.columns))
    sheet = sheet.with_columns(*(typed(sheet, name, kind, conventions) for name, kind in schema.items()))
    for name in required:
        sheet.refuse(pl.col(name).is_null(), name, "the value is missing. Fill it in or remove the row.")
    return sheet.with_columns(
        *(pl.col(name).str.to_uppercase() for name in _UPPER_CASE if name in schema),
        *(pl.col(name).str.to_lowercase() for name in _LOWER_CASE if name in schema),
    ).with_columns(*(pl.col(name).cast(pl.Categorical) for name in _LABELS if name in schema))


def one_of(sheet: Sheet, column: str, choices: tuple[str, ...]) -> None:
    sheet.refuse(~pl.col(column).is_in(choices), column, f"{{value}} is not one of {', '.join(choices)}.")


def not_before(sheet: Sheet, earlier: str, column: str = "available_at") -> None:
    sheet.refuse(pl.col(column) < pl.col(earlier), column, f"{{value}} is before {earlier}. Check the time zones.")


def not_in_the_future(sheet: Sheet, *columns: str) -> None:
    for column in columns:
        sheet.refuse(
            pl.col(column) > clock.now() + CLOCK_SLACK,
            column,
            "{value} has not come yet. Check its year and time zone, or remove the row.",
        )
