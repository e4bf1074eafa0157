"""The as-of view: the only way to read the store. It shows what was known by one moment."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any, Self, TypeVar

import polars as pl

from ladder.store import mirror
from ladder.store.database import Store
from ladder.store.tables import BARS, DATE, FLAGS, FORECASTS, QUOTES, TIME, TRACES, Schema, Table

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

T = TypeVar("T")


def _stored(moment: date | None, default: int) -> int:
    if moment is None:
        return default
    return (moment - EPOCH) // MICROSECOND if isinstance(moment, datetime) else (moment - EPOCH.date()).days


def _as_json(frame: pl.DataFrame) -> str:
    return json.dumps(frame.select(pl.all().to_physical()).rows())


def _matches(table: Table) -> str:
    """Joins table `t` to the series that each array of `wanted` starts with."""
    return " AND ".join(f"t.{name} = wanted.value ->> {index}" for index, name in enumerate(table.series))


@dataclass(frozen=True)
class View:
    store: Store
    as_of: datetime
    shows_quotes: bool = True
    last_runs: datetime = END_OF_TIME
    last_quotes: datetime = END_OF_TIME
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def at(self, moment: datetime) -> Self:
        """What was known by an earlier moment."""
        return replace(self, as_of=min(moment, self.as_of))

    def without_quotes(self) -> Self:
        """As if the store held no market's prices."""
        return replace(self, shows_quotes=False)

    def with_runs_of(self, moment: datetime) -> Self:
        """As if no model had run since."""
        return replace(self, last_runs=moment)

    def with_quotes_of(self, moment: datetime) -> Self:
        """As if the books had stood still since, and were no older for it."""
        return replace(self, last_quotes=moment)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """For what the panels of several reads would each make of the same rows."""
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]

    def _shown(self, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        if self.shows_quotes:
            return rows
        return rows.with_columns(pl.when(False).then(name) for name in table.market_prices)

    @property
    def _cut(self) -> int:
        return (self.as_of - EPOCH) // MICROSECOND

    def scan(self, table: Table, first: date | None = None, last: date | None = None) -> pl.LazyFrame:
        """Every known row between two points of the table's axis. The versions of a fact are adjacent, oldest first."""
        if not table.mirrored:
            return self.versions(table, None, first, last).lazy()
        copy = mirror.Copy(table, table.schema, partial(whole_store(self.store)._month, table))
        rows = self.scan_copy(copy, first, last)
        between = pl.col(table.axis).to_physical().is_between(_stored(first, -(2**62)), _stored(last, 2**62))
        return rows.filter(between)

    def scan_copy(self, copy: mirror.Copy, first: date | None, last: date | None) -> pl.LazyFrame:
        """The known rows of the whole months that reach from `first` to `last`."""
        known_by = min(self.as_of, self.last_runs) if copy.table in (FORECASTS, TRACES) else self.as_of
        return mirror.scan(self.store, copy, first, last).filter(pl.col("available_at") <= known_by)

    def versions(
        self, table: Table, series: pl.DataFrame | None = None, first: date | None = None, last: date | None = None
    ) -> pl.DataFrame:
        """As `scan`, for some series or for all."""
        if table.mirrored:
            rows = self.scan(table, first, last)
            if series is not None:
                rows = rows.filter(pl.col(name).is_in(series[name].unique().implode()) for name in table.series)
                if len(table.series) > 1:
                    rows = rows.join(series.lazy(), on=list(table.series), how="semi", maintain_order="left")
            return rows.collect()
        keys = self.series(table) if series is None else series.select(*table.series).unique(maintain_order=True)
        return self.within(table, keys.with_columns(first=_stored(first, -(2**62)), last=_stored(last, 2**62)))

    def current(
        self, table: Table, series: pl.DataFrame | None = None, first: date | None = None, last: date | None = None
    ) -> pl.DataFrame:
        """As `versions`, with only the newest version of each fact."""
        return self.versions(table, series, first, last).unique(table.identity, keep="last", maintain_order=True)

    def bars_and_opens(self, symbol: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A symbol's versions, and the `time`, `price` and `available_at` of each bar's first open.

        That is all that is known of a bar before it ends. It is as late after the start as the bar was after its end.
        """
        stored = self.remembered("bars", lambda: whole_store(self.store).versions(BARS))
        bars, is_known = stored.filter(pl.col("symbol") == symbol), pl.col("available_at") <= self.as_of
        is_first = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in BARS.position)
        length = pl.col("end_time") - pl.col("start_time")
        opens = bars.filter(is_first, pl.col("open").is_not_null()).select(
            time="start_time", price="open", available_at=pl.col("available_at") - length
        )
        return bars.filter(is_known), opens.filter(is_known)

    def _month(self, table: Table, month: date) -> pl.DataFrame:
        start = pl.lit(month).cast(table.schema[table.axis])
        return self.within(
            table,
            self.series(table).with_columns(
                first=start.to_physical(), last=start.dt.offset_by("1mo").to_physical() - 1
            ),
        )

    def within(self, table: Table, bounds: pl.DataFrame, columns: Schema | None = None) -> pl.DataFrame:
        """Straight from SQLite: each series between its own `first` and `last`. By default, the table's columns."""
        count = len(table.series)
        schema = {name: kind for name, kind in (columns or table.schema).items() if name not in table.series}
        rows = self.store.query(
            f"""SELECT wanted.key, {", ".join(f"t.{name}" for name in schema)}
                FROM json_each(?) AS wanted CROSS JOIN {table.name} AS t ON {_matches(table)}
                AND t.{table.axis} BETWEEN wanted.value ->> {count} AND wanted.value ->> {count + 1}
                WHERE t.available_at <= ?""",
            (_as_json(bounds.select(*table.series, "first", "last")), self._cut),
            {"key": pl.UInt32()} | schema,
        )
        return self._shown(table, bounds.select(*table.series)[rows["key"]].hstack(rows.drop("key")))

    def series(self, table: Table) -> pl.DataFrame:
        """The table's series that had a row by now, found by seeking from each to the next."""
        found: list[tuple[str, ...]] = [()]
        names = list(table.series)
        for depth, name in enumerate(names):
            prefix = "".join(f"{earlier} = ?{index + 1} AND " for index, earlier in enumerate(names[:depth]))
            sql = f"""
                WITH RECURSIVE seen(value) AS (
                    SELECT min({name}) FROM {table.name} WHERE {prefix} 1
                    UNION ALL
                    SELECT (SELECT min({name}) FROM {table.name} WHERE {prefix} {name} > seen.value)
                    FROM seen WHERE value IS NOT NULL
                )
                SELECT value FROM seen WHERE EXISTS (
                    SELECT 1 FROM {table.name} WHERE {prefix} {name} = seen.value AND available_at <= {self._cut}
                )"""
            found = [(*start, *value) for start in found for value in self.store.rows(sql, start)]
        return pl.DataFrame(found, schema=table.series, orient="row")

    def extents(self, table: Table) -> pl.DataFrame:
        """Each series with its `first` and `last` point on the table's axis."""
        series, schema = self.series(table), dict.fromkeys(("first", "last"), table.schema[table.axis])
        known = f"FROM {table.name} AS t WHERE {_matches(table)} AND available_at <= {self._cut}"
        ends = (f"(SELECT {end}({table.axis}) {known})" for end in ("min", "max"))
        return series.hstack(
            self.store.query(f"SELECT {', '.join(ends)} FROM json_each(?) AS wanted", [_as_json(series)], schema)
        )

    def quotes_at(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """Adds to each `ticker` and `read_at` the last quote known then, or nulls."""
        cut = pl.min_horizontal("read_at", pl.lit(min(self.as_of, self.last_quotes), TIME)).to_physical()
        found = self.store.query(
            f"""WITH wanted(place, ticker, cut) AS MATERIALIZED (SELECT key, value->>0, value->>1 FROM json_each(?))
                SELECT wanted.place, q.time, {", ".join(f"q.{name}" for name in QUOTES.values)}
                FROM wanted CROSS JOIN quotes AS q ON q.ticker = wanted.ticker AND (q.time, q.available_at) = (
                    SELECT time, available_at FROM quotes
                    WHERE ticker = wanted.ticker AND time <= wanted.cut AND available_at <= wanted.cut
                    ORDER BY time DESC, available_at DESC LIMIT 1
                )""",
            [_as_json(wanted.select("ticker", cut))],
            {"index": pl.UInt32(), "quote_time": TIME} | QUOTES.values,
        )
        quotes = (
            wanted.with_row_index()
            .select("index")
            .join(found, on="index", how="left", maintain_order="left")
            .drop("index")
        )
        stood_still = wanted.select((pl.col("read_at") - self.last_quotes).clip(timedelta())).to_series()
        quotes = quotes.with_columns(pl.col("quote_time") + stood_still)
        return wanted.hstack(quotes if self.shows_quotes else quotes.clear(quotes.height))

    def months(self, *tables: Table) -> list[date]:
        """The first day of each month in which some stamped tables have a row, whenever it became known."""
        sql = "SELECT DISTINCT month FROM stamps WHERE name IN (SELECT value FROM json_each(?))"
        return self.store.query(sql, [json.dumps([table.name for table in tables])], {"month": DATE})["month"].to_list()

    def flags(self) -> dict[str, str]:
        return dict(self.current(FLAGS).select("name", "value").iter_rows())

    @property
    def simulated(self) -> bool:
        return "simulated" in self.flags()


def whole_store(store: Store) -> View:
    """Every row, whenever it became known: for keeping the store, never for a forecast."""
    return View(store, END_OF_TIME)
