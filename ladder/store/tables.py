"""The store's tables. Each row has one `available_at`: the time from which it could be known."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import polars as pl

TEXT = pl.String()
NUMBER = pl.Float64()
COUNT = pl.Int64()
DATE = pl.Date()
TIME = pl.Datetime("us", "UTC")

Schema = dict[str, pl.DataType]

# Beside every table's own columns: the batch that wrote a row, and, if it came to change a stored value and so is known
# only from then, the time that it claimed.
PROVENANCE: Schema = {"batch": COUNT, "revises": TIME}


@dataclass(frozen=True)
class Table:
    name: str
    series: Schema  # rows are read a series at a time ...
    position: Schema  # ... over a range of the first of these columns
    values: Schema
    market_prices: tuple[str, ...] = ()  # the values that `--no-quotes` hides
    reach: timedelta = timedelta()  # how far from a row's own date lie the dates that it bears on

    @property
    def mirrored(self) -> bool:
        """Whether it is read in bulk, through `mirror`."""
        return self.name in ("forecasts", "observations", "readings", "rungs", "results", "bars")

    @property
    def stamped(self) -> bool:
        """Whether `mirror` keeps anything made from it."""
        return self.mirrored or self.name == "traces"

    @cached_property
    def identity(self) -> list[str]:
        """The columns that the versions of one fact share."""
        return [*self.series, *self.position]

    @cached_property
    def key(self) -> list[str]:
        return [*self.identity, "available_at"]

    @cached_property
    def schema(self) -> Schema:
        return self.series | self.position | {"available_at": TIME} | self.values

    @property
    def axis(self) -> str:
        return next(iter(self.position), "available_at")

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The table's columns in order, with nulls for those that are absent."""
        return rows.select(
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
            for name, kind in self.schema.items()
        )

    def definition(self) -> str:
        kinds = {TEXT: "TEXT", NUMBER: "REAL", DATE: "INTEGER", TIME: "INTEGER", COUNT: "INTEGER"}
        columns = ", ".join(f"{name} {kinds[kind]}" for name, kind in (self.schema | PROVENANCE).items())
        return f"CREATE TABLE {self.name} ({columns}, PRIMARY KEY ({', '.join(self.key)})) WITHOUT ROWID"


FORECASTS = Table(
    "forecasts",
    {"quantity": TEXT, "station": TEXT, "model": TEXT, "feed": TEXT},
    {"date": DATE},
    {"value": NUMBER, "spread": NUMBER, "run_time": TIME, "note": TEXT},
)
TRACES = Table(
    "traces",
    {"station": TEXT, "model": TEXT, "feed": TEXT},
    {"time": TIME},
    dict.fromkeys(("value", "spread", "dew_point", "cloud", "wind_speed", "wind_direction"), NUMBER)
    | {"run_time": TIME},
    reach=timedelta(days=1),
)
OBSERVATIONS = Table(
    "observations", {"quantity": TEXT, "station": TEXT, "source": TEXT}, {"date": DATE}, {"value": NUMBER}
)
READINGS = Table("readings", {"station": TEXT}, {"time": TIME}, {"value": NUMBER, "raw": TEXT})
RUNGS = Table(
    "rungs",
    {"series": TEXT},
    {"date": DATE, "ticker": TEXT},
    {
        "event_ticker": TEXT,
        "strike_type": TEXT,
        "floor_strike": NUMBER,
        "cap_strike": NUMBER,
        "open_time": TIME,
        "close_time": TIME,
        "settles_on": TEXT,  # the climate report that the rules name
    },
)
RESULTS = Table(
    "results", {"series": TEXT}, {"date": DATE, "ticker": TEXT}, {"result": TEXT, "expiration_value": NUMBER}
)
QUOTES = Table(
    "quotes",
    {"ticker": TEXT},
    {"time": TIME},
    {"yes_bid": NUMBER, "yes_ask": NUMBER, "yes_bid_size": NUMBER, "yes_ask_size": NUMBER},
    market_prices=("yes_bid", "yes_ask", "yes_bid_size", "yes_ask_size"),
)
BARS = Table(
    "bars",
    {"symbol": TEXT},
    {"end_time": TIME, "start_time": TIME},  # the same, for a price at one moment
    {"open": NUMBER, "high": NUMBER, "low": NUMBER, "close": NUMBER},
)
QUESTIONS = Table(
    "questions",
    {"source": TEXT},
    {"due_date": DATE, "id": TEXT},
    dict.fromkeys(("question", "background", "resolution_criteria", "url"), TEXT)
    | {"freeze_time": TIME, "market_probability": NUMBER},
    market_prices=("market_probability",),
)
ANSWERS = Table("answers", {"source": TEXT, "id": TEXT}, {}, {"outcome": NUMBER})
DOCUMENTS = Table(
    "documents", {"origin": TEXT}, {"published_at": TIME, "id": TEXT}, {"title": TEXT, "text": TEXT, "url": TEXT}
)
FEES = Table("fees", {"series": TEXT}, {"since": TIME}, {"multiplier": NUMBER})
FETCHES = Table("fetches", {"source": TEXT}, {"since": TIME, "item": TEXT, "until": TIME}, {})
PREDICTIONS = Table(
    "predictions",
    {"quantity": TEXT, "subject": TEXT, "entry": TEXT},
    {"date": DATE},
    {"forecast": TEXT, "close_at": TIME},
)
FLAGS = Table("flags", {"name": TEXT}, {}, {"value": TEXT})

TABLES = {
    table.name: table
    for table in (
        FORECASTS,
        TRACES,
        OBSERVATIONS,
        READINGS,
        RUNGS,
        RESULTS,
        QUOTES,
        BARS,
        QUESTIONS,
        ANSWERS,
        DOCUMENTS,
        FEES,
        FETCHES,
        PREDICTIONS,
        FLAGS,
    )
}

# In a file, an outcome shares a row with what it settles. In the store it is a row of its own, with its own time.
OUTCOMES = {RUNGS.name: (RESULTS, "result", "settled_at"), QUESTIONS.name: (ANSWERS, "outcome", "resolved_at")}
