"""What each importable file holds, and the checks that its rows must pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import polars as pl

from ladder.catalog import TEMPERATURES, Catalog
from ladder.importing.cells import Conventions, typed
from ladder.importing.question_checks import check_answers, check_documents, check_questions
from ladder.importing.sheet import DATE_PART, Sheet, read_sheet
from ladder.importing.units import check_units
from ladder.store import tables
from ladder.store.append import with_day_end
from ladder.store.strikes import STRIKE_TYPES, strikes_from_rules
from ladder.store.tables import NUMBER, TEXT, TIME, Schema, Table
from ladder.support.errors import InputError

HOUR = timedelta(hours=1)
IMPORTED = "import"
_UPPER_CASE = ("station", "ticker", "event_ticker", "series", "symbol")
_LOWER_CASE = ("quantity", "model", "feed", "source", "strike_type", "result")


@dataclass(frozen=True)
class Format:
    table: Table
    required: tuple[str, ...]
    check: Callable[[Sheet, Catalog, Conventions], Sheet]
    extra: Schema = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)


def read_columns(sheet: Sheet, schema: Schema, required: tuple[str, ...], conventions: Conventions) -> Sheet:
    """Gives every column of the schema its type, and refuses a required one that is absent or empty."""
    if absent := [name for name in required if name not in sheet.rows.columns]:
        hint = ", or pass --symbol" if "symbol" in absent else ""
        raise InputError(f"{sheet.path} has no column {', '.join(absent)}. It needs {', '.join(required)}{hint}.")
    sheet = sheet.with_columns(*(pl.lit(None).alias(name) for name in schema if name not in sheet.rows.columns))
    sheet = sheet.with_columns(*(typed(sheet, name, kind, conventions) for name, kind in schema.items()))
    for name in required:
        sheet.refuse(pl.col(name).is_null(), name, "the value is missing. Fill it in or remove the row.")
    return sheet.with_columns(
        *(pl.col(name).str.to_uppercase() for name in _UPPER_CASE if name in schema),
        *(pl.col(name).str.to_lowercase() for name in _LOWER_CASE if name in schema),
    )


def read_rows(path: Path, form: Format, catalog: Catalog, conventions: Conventions) -> pl.DataFrame:
    return checked_rows(read_sheet(path, form.table.schema | form.extra, form.aliases), form, catalog, conventions)


def checked_rows(sheet: Sheet, form: Format, catalog: Catalog, conventions: Conventions) -> pl.DataFrame:
    schema = form.table.schema | form.extra
    if conventions.symbol and "symbol" in schema:
        sheet = sheet.with_columns(pl.lit(conventions.symbol).alias("symbol"))
    if DATE_PART in sheet.rows.columns and "start_time" in sheet.rows.columns:
        sheet = sheet.with_columns(pl.concat_str(DATE_PART, "start_time", separator=" ").alias("start_time"))
    sheet = read_columns(sheet, schema, form.required, conventions)
    return form.check(sheet, catalog, conventions).rows


def one_of(sheet: Sheet, column: str, choices: tuple[str, ...]) -> None:
    sheet.refuse(~pl.col(column).is_in(choices), column, f"{{value}} is not one of {', '.join(choices)}.")


def _known_stations(sheet: Sheet, catalog: Catalog) -> None:
    sheet.refuse(
        ~pl.col("station").is_in(list(catalog.stations)),
        "station",
        "{value} is not a known station. Add it to a stations.yaml beside this file, with its latitude, "
        "longitude, timezone and unit.",
    )


def _forecasts(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    _known_stations(sheet, catalog)
    one_of(sheet, "quantity", TEMPERATURES)
    sheet.refuse(pl.col("spread") < 0, "spread", "{value} is negative. A spread is a standard deviation.")
    sheet.refuse(
        pl.col("available_at") < pl.col("run_time"),
        "available_at",
        "{value} is before run_time. Give the time at which the run was published.",
    )
    return check_units(sheet.with_columns(pl.col("feed").fill_null(IMPORTED)), catalog, ("model", "feed"))


def _observations(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    _known_stations(sheet, catalog)
    one_of(sheet, "quantity", TEMPERATURES)
    sheet = sheet.with_columns(pl.col("source").fill_null(IMPORTED), with_day_end(sheet.rows, catalog)["day_end"])
    return check_units(sheet, catalog)


def _readings(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    _known_stations(sheet, catalog)
    _not_known_before(sheet, "time")
    return check_units(sheet, catalog)


def _not_known_before(sheet: Sheet, column: str, known: str = "available_at") -> None:
    sheet.refuse(pl.col(known) < pl.col(column), known, f"{{value}} is before {column}. Check the time zones.")


def _rungs(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    if sheet.rows["strike_type"].has_nulls():
        columns = {"strike_type": TEXT, "floor_strike": NUMBER, "cap_strike": NUMBER}
        stated = [
            (strikes[0] is None and strikes_from_rules(rules or "")) or strikes
            for rules, *strikes in sheet.rows.select("rules_primary", *columns).iter_rows()
        ]
        sheet = sheet.with_columns(*pl.DataFrame([tuple(each) for each in stated], columns, orient="row"))
    kind, floor, cap = pl.col("strike_type"), pl.col("floor_strike"), pl.col("cap_strike")
    sheet.refuse(kind.is_null(), "strike_type", "the value is missing, and no rules_primary states the bounds.")
    one_of(sheet, "strike_type", STRIKE_TYPES)
    one_of(sheet, "result", ("yes", "no", "scalar"))
    sheet.refuse(floor.is_null() & ~kind.str.starts_with("less"), "floor_strike", "this strike type needs it.")
    sheet.refuse(cap.is_null() & ~kind.str.starts_with("greater"), "cap_strike", "this strike type needs it.")
    sheet.refuse((kind == "between") & (cap < floor), "cap_strike", "{value} is below floor_strike.")
    for later in ("close_time", "settled_at", "available_at"):
        _not_known_before(sheet, "open_time", later)
    return sheet


def _quotes(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    for side in ("yes_bid", "yes_ask"):
        sheet.refuse(~pl.col(side).is_between(0, 1), side, "{value} is not from 0 to 1. Give dollars, not cents.")
        sheet.refuse(pl.col(f"{side}_size") < 0, f"{side}_size", "{value} is negative.")
    _not_known_before(sheet, "time")
    return sheet


def _bars(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    for column in tables.BARS.values:
        sheet.refuse(pl.col(column) <= 0, column, "{value} is not a positive price.")
    if sheet.rows["end_time"].null_count() == sheet.rows.height:
        sheet.refuse(pl.col("start_time").is_null(), "end_time", "the value is missing, and there is no start_time.")
        sheet = sheet.with_columns(_bar_ends(sheet, catalog))
    sheet.refuse(pl.col("end_time").is_null(), "end_time", "the value is missing. Fill it in or remove the row.")
    _not_known_before(sheet, "end_time")
    return sheet


def _bar_ends(sheet: Sheet, catalog: Catalog) -> pl.Series:
    """A bar lasts an hour, but for a session's last one, which the close cuts short."""
    start = pl.col("start_time")
    step = start.unique().sort().diff().median().over("symbol")
    sheet.refuse(step != HOUR, "start_time", "bars that give their start must be hourly. For others, give end_time.")
    ends = sheet.rows.select(end_time=start + HOUR).to_series()
    underlyings = {each.symbol: each for each in catalog.underlyings.values()}
    last_bars = sheet.rows.with_row_index().filter(~(start + HOUR).is_in(start.implode()).over("symbol"))
    for index, symbol, begins in last_bars.select("index", "symbol", "start_time").iter_rows():
        if symbol in underlyings and begins < (close := underlyings[symbol].close_on(begins.date())) < begins + HOUR:
            ends[index] = close
    return ends


_ANSWER: Schema = {"outcome": TEXT, "resolved_at": TEXT}  # as text, since each may be written in two ways
ANSWER_FORMAT = Format(tables.ANSWERS, ("id", "outcome"), check_answers, _ANSWER)
FORMATS = {
    form.table.name: form
    for form in (
        Format(
            tables.FORECASTS,
            ("station", "date", "quantity", "model", "value", "available_at"),
            _forecasts,
            {"unit": TEXT},
        ),
        Format(tables.OBSERVATIONS, ("station", "date", "quantity", "value"), _observations, {"unit": TEXT}),
        Format(tables.READINGS, ("station", "time", "value"), _readings, {"unit": TEXT}, {"metar": "raw"}),
        Format(
            tables.RUNGS,
            ("ticker", "event_ticker", "series", "date", "open_time", "close_time"),
            _rungs,
            tables.RESULTS.values | {"settled_at": TIME, "rules_primary": TEXT},
            {"series_ticker": "series", "settlement_ts": "settled_at"},
        ),
        Format(
            tables.QUOTES,
            ("ticker", "time", "yes_bid", "yes_ask"),
            _quotes,
            aliases={f"yes_{side}_dollars": f"yes_{side}" for side in ("bid", "ask")}
            | {name: f"yes_{side}_size" for side in ("bid", "ask") for name in (f"{side}_size", f"yes_{side}_size_fp")},
        ),
        Format(
            tables.BARS,
            ("symbol", "close"),
            _bars,
            {"start_time": TIME},
            # Yahoo and brokers stamp a bar with its start. Taking an end for a start would only delay it.
            dict.fromkeys(("datetime", "date_time", "timestamp", "time", "date", "open_time", "gmt_time"), "start_time")
            | {"ticker": "symbol", "last": "close"},
        ),
        Format(tables.QUESTIONS, ("id", "question", "freeze_time"), check_questions, _ANSWER),
        Format(tables.DOCUMENTS, ("published_at", "text"), check_documents, {"captured_at": TIME}),
    )
}
