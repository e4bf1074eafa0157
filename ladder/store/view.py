"""The as-of view: the only way to read the store. It shows what was known by one moment."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from ladder.store.database import Store
from ladder.store.tables import DATE, FLAGS, FORECASTS, NUMBER, QUOTES, TEXT, TIME, Table

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
MICROSECONDS_PER_DAY = 86_400_000_000


def _stored(moment: date | None, default: int) -> int:
    if moment is None:
        return default
    return (moment - EPOCH) // MICROSECOND if isinstance(moment, datetime) else (moment - EPOCH.date()).days


def _as_json(frame: pl.DataFrame) -> str:
    return json.dumps(frame.select(pl.all().to_physical()).rows())


@dataclass(frozen=True)
class View:
    store: Store
    as_of: datetime = END_OF_TIME

    @property
    def _cut(self) -> int:
        return (self.as_of - EPOCH) // MICROSECOND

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
                    SELECT 1 FROM {table.name}
                    WHERE {prefix} {name} = seen.value AND available_at <= {self._cut}
                )"""
            found = [(*start, value) for start in found for value in self.store.query(sql, start, {name: TEXT})[name]]
        return pl.DataFrame(found, schema=table.series, orient="row")

    def versions(
        self,
        table: Table,
        series: pl.DataFrame | None = None,
        first: date | None = None,
        last: date | None = None,
    ) -> pl.DataFrame:
        """Every known row of some series (by default all), between two points of the table's axis."""
        keys = self.series(table) if series is None else series.select(*table.series).unique(maintain_order=True)
        bounds = keys.with_columns(first=_stored(first, -(2**62)), last=_stored(last, 2**62))
        return self.within(table, bounds)

    def within(self, table: Table, bounds: pl.DataFrame) -> pl.DataFrame:
        """As `versions`, with each series between its own `first` and `last`."""
        count = len(table.series)
        matches = " AND ".join(f"t.{name} = wanted.value ->> {i}" for i, name in enumerate(table.series))
        schema = {name: kind for name, kind in table.schema.items() if name not in table.series}
        rows = self.store.query(
            f"""SELECT wanted.key, {", ".join(f"t.{name}" for name in schema)}
                FROM json_each(?) AS wanted CROSS JOIN {table.name} AS t
                ON {matches} AND t.{table.axis} BETWEEN wanted.value ->> {count} AND wanted.value ->> {count + 1}
                WHERE t.available_at <= ?""",
            (_as_json(bounds.select(*table.series, "first", "last")), self._cut),
            {"key": pl.UInt32()} | schema,
        )
        return bounds.select(*table.series)[rows["key"]].hstack(rows.drop("key"))

    def current(
        self,
        table: Table,
        series: pl.DataFrame | None = None,
        first: date | None = None,
        last: date | None = None,
    ) -> pl.DataFrame:
        """As `versions`, with only the newest version of each fact."""
        return self.versions(table, series, first, last).unique(table.identity, keep="last", maintain_order=True)

    def extents(self, table: Table) -> pl.DataFrame:
        """Each series with its `first` and `last` point on the table's axis."""
        series = self.series(table)
        matches = " AND ".join(f"{name} = wanted.value ->> {i}" for i, name in enumerate(table.series))
        ends = (
            f"(SELECT {end}({table.axis}) FROM {table.name} WHERE {matches} AND available_at <= {self._cut})"
            for end in ("min", "max")
        )
        schema = dict.fromkeys(("first", "last"), table.schema[table.axis])
        return series.hstack(
            self.store.query(f"SELECT {', '.join(ends)} FROM json_each(?) AS wanted", [_as_json(series)], schema)
        )

    def forecasts_at(self, series: Sequence[str], lead: timedelta, last: date) -> pl.DataFrame:
        """One series' newest row for each date, as known `lead` after that date's midnight UTC."""
        return self._by_date("max", series, -timedelta(days=366), lead, last)

    def _by_date(
        self, pick: str, series: Sequence[str], earliest: timedelta, latest: timedelta, last: date
    ) -> pl.DataFrame:
        # SQLite takes the other columns from the row that min or max picks.
        return self.store.query(
            f"""SELECT date, {pick}(available_at), value, spread FROM forecasts
                WHERE {" AND ".join(f"{name} = ?" for name in FORECASTS.series)} AND date <= ?
                AND available_at - date * {MICROSECONDS_PER_DAY} BETWEEN ? AND ? AND available_at <= ?
                GROUP BY date""",
            (*series, _stored(last, 0), earliest // MICROSECOND, latest // MICROSECOND, self._cut),
            {"date": DATE, "available_at": TIME, "value": NUMBER, "spread": NUMBER},
        )

    def forecasts_after(self, series: Sequence[str], lead: timedelta, latest: timedelta, last: date) -> pl.DataFrame:
        """As `forecasts_at`, but each date's first row to come after that lead, and by the `latest` one."""
        return self._by_date("min", series, lead + MICROSECOND, latest, last)

    def quotes_at(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """Adds to each `ticker` and `read_at` the last quote known then, or nulls."""
        values = ", ".join(f"q.{name}" for name in QUOTES.values)
        cut = pl.min_horizontal("read_at", pl.lit(self.as_of, TIME))
        quotes = self.store.query(
            f"""SELECT q.time, {values} FROM json_each(?) AS wanted LEFT JOIN quotes AS q
                ON q.ticker = wanted.value ->> 0 AND (q.time, q.available_at) = (
                    SELECT time, available_at FROM quotes
                    WHERE ticker = wanted.value ->> 0 AND time <= wanted.value ->> 1
                    AND available_at <= wanted.value ->> 1
                    ORDER BY time DESC, available_at DESC LIMIT 1
                ) ORDER BY wanted.key""",
            (_as_json(wanted.select("ticker", cut)),),
            {"quote_time": TIME} | QUOTES.values,
        )
        return wanted.hstack(quotes)

    def flags(self) -> dict[str, str]:
        return dict(self.current(FLAGS).select("name", "value").iter_rows())

    @property
    def simulated(self) -> bool:
        return "simulated" in self.flags()
