"""What each importable file holds, and the checks that its rows must pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ladder.catalog import Catalog
from ladder.importing.cells import Conventions
from ladder.importing.columns import Prepare, as_it_is, read_columns
from ladder.importing.forecastbench import read_forecastbench
from ladder.importing.market_checks import check_bars, check_quotes, check_rungs, prepare_bars
from ladder.importing.question_checks import check_answers, check_documents, check_questions
from ladder.importing.sheet import Header, Sheet, read_sheets, suffix_of
from ladder.importing.weather_checks import (
    IEM_TEMPERATURES,
    check_forecasts,
    check_observations,
    check_readings,
    check_traces,
    prepare_readings,
)
from ladder.store import tables
from ladder.store.tables import TEXT, TIME, Schema, Table
from ladder.support.files import read_text


@dataclass(frozen=True)
class Format:
    table: Table
    required: tuple[str, ...]
    check: Callable[[Sheet, Catalog, Conventions], Sheet]
    extra: Schema = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    prepare: Prepare = as_it_is  # before its columns have their types
    unchanged: tuple[str, ...] = ()  # more columns, for `prepare` alone

    @property
    def schema(self) -> Schema:
        return self.table.schema | self.extra


def read_table(path: Path, name: str, catalog: Catalog, conventions: Conventions) -> tuple[str, Sheet]:
    """The table that a file fills, and its checked rows."""
    form = FORMATS[name]
    if name == "questions" and suffix_of(path) == ".json" and not read_text(path).lstrip().startswith("["):
        name, sheet = read_forecastbench(path)
        if sheet.rows.is_empty():
            return name, sheet
        form, parts = FORMATS.get(name, ANSWER_FORMAT), iter([sheet])
    else:
        parts = read_sheets(path, Header([*form.schema, *form.unchanged], form.aliases))
    sheet = form.check(read_columns(parts, form.schema, form.required, conventions, form.prepare), catalog, conventions)
    return name, sheet


_ANSWER: Schema = {"outcome": TEXT, "resolved_at": TEXT}  # as text, since each may be written in two ways
ANSWER_FORMAT = Format(tables.ANSWERS, ("id", "outcome"), check_answers, _ANSWER)
_MEMBER_ALIASES = dict.fromkeys(
    ("ensemble_member", "ens_member", "member_id", "realization", "realisation", "number"), "member"
)
FORMATS = {
    form.table.name: form
    for form in (
        Format(
            tables.FORECASTS,
            ("station", "date", "quantity", "model", "value", "available_at"),
            check_forecasts,
            {"unit": TEXT, "member": TEXT},
            _MEMBER_ALIASES,
        ),
        Format(
            tables.TRACES,
            ("station", "time", "model", "value", "available_at"),
            check_traces,
            {"unit": TEXT, "member": TEXT},
            _MEMBER_ALIASES | {"valid_time": "time", "dewpoint": "dew_point", "temperature": "value"},
        ),
        Format(tables.OBSERVATIONS, ("station", "date", "quantity", "value"), check_observations, {"unit": TEXT}),
        Format(
            tables.READINGS,
            ("station", "time", "value"),
            check_readings,
            {"unit": TEXT},
            {"metar": "raw", "valid": "time"},
            prepare_readings,
            tuple(IEM_TEMPERATURES),
        ),
        Format(
            tables.RUNGS,
            ("ticker", "event_ticker", "series", "date", "open_time", "close_time"),
            check_rungs,
            tables.RESULTS.values | {"settled_at": TIME, "rules_primary": TEXT},
            {"series_ticker": "series", "settlement_ts": "settled_at"},
        ),
        Format(
            tables.QUOTES,
            ("ticker", "time", "yes_bid", "yes_ask"),
            check_quotes,
            aliases={f"yes_{side}_dollars": f"yes_{side}" for side in ("bid", "ask")}
            | {name: f"yes_{side}_size" for side in ("bid", "ask") for name in (f"{side}_size", f"yes_{side}_size_fp")},
        ),
        Format(
            tables.BARS,
            ("symbol", "close"),
            check_bars,
            {},
            # Yahoo and brokers stamp a bar with its start. Taking an end for a start would only delay it.
            dict.fromkeys(("datetime", "date_time", "timestamp", "time", "date", "open_time", "gmt_time"), "start_time")
            | {"ticker": "symbol", "last": "close"},
            prepare_bars,
        ),
        Format(tables.QUESTIONS, ("id", "question", "freeze_time"), check_questions, _ANSWER),
        Format(tables.DOCUMENTS, ("published_at", "text"), check_documents, {"captured_at": TIME}),
    )
}
