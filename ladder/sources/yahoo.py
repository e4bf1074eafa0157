"""Bars and the latest price from Yahoo's chart API, which stamps each bar with its start.

A price at one moment is stored as a bar of no length.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, Context, Fetched, Job, Span, Stage
from ladder.store.tables import BARS, NUMBER, TIME
from ladder.support import clock


class Interval(NamedTuple):
    name: str
    seconds: int
    reach: timedelta  # as far back as Yahoo goes, in one request


HOURLY = Interval("1h", 3600, 729 * DAY)
FIVE_MINUTES = Interval("5m", 300, 59 * DAY)
UNIT_SECONDS = {"m": 60, "h": 3600}
OVERLAP = timedelta(hours=3)
FUTURES_DELAY = timedelta(minutes=10)
LONGEST_DELAY_SECONDS = 20 * 60  # a bar may have ended, and still be filling until then
LATEST_CLOSING_PRINT_SECONDS = 3 * 3600  # after the session's end
BYTES_PER_BAR = 90

Chart = dict[str, Any]


def delay_of(symbol: str) -> timedelta:
    """How late Yahoo shows a price. A reply does not say."""
    return FUTURES_DELAY if symbol.endswith("=F") else timedelta()


def parse_bars(reply: Reply, now: datetime, delay: timedelta = timedelta(), asked: Interval = HOURLY) -> pl.DataFrame:
    """The finished bars, the open of one that is still forming, and the latest price."""
    (chart,) = reply.json()["chart"]["result"]
    bars = _frame(_bar_rows(chart, now, asked)).with_columns(available_at=pl.col("end_time") + delay)
    latest = _frame(_latest_row(chart, now)).with_columns(available_at=pl.lit(now, TIME))
    return (
        pl.concat([bars.with_columns(pl.col("available_at").clip(upper_bound=now)), latest])
        .unique(["start_time", "end_time", "close"], keep="first", maintain_order=True)
        .sort("end_time", "available_at")
    )


def _frame(rows: list[tuple[Any, ...]]) -> pl.DataFrame:
    schema = {"start_time": pl.Int64, "end_time": pl.Int64} | dict.fromkeys(BARS.values, NUMBER)
    times = (pl.col("start_time", "end_time") * 1_000_000).cast(TIME)
    return pl.DataFrame(rows, schema, orient="row").with_columns(times).filter(pl.col("close") > 0)


def _moment(second: int, price: float | None) -> tuple[Any, ...]:
    return second, second, None, None, None, price


def _sessions(meta: Chart) -> list[tuple[int, int]]:
    current = (meta.get("currentTradingPeriod") or {}).get("regular")
    periods = [period for day in meta.get("tradingPeriods") or () for period in day] + ([current] if current else [])
    return [(period["start"], period["end"]) for period in periods]


def _bar_rows(chart: Chart, now: datetime, asked: Interval) -> list[tuple[Any, ...]]:
    meta, (quotes,), starts = chart["meta"], chart["indicators"]["quote"], chart.get("timestamp", [])
    granularity = meta.get("dataGranularity", asked.name)
    length = int(granularity[:-1]) * UNIT_SECONDS[granularity[-1]]
    sessions = _sessions(meta)
    closing_times = {end for _, end in sessions} - {start for start, _ in sessions}
    complete = min(now.timestamp(), max(meta["regularMarketTime"], now.timestamp() - LONGEST_DELAY_SECONDS))
    rows = []
    for index, start in enumerate(starts):
        prices = {name: quotes[name][index] or None for name in BARS.values}
        has_volume = bool(quotes["volume"][index])
        # A session's last bar may be short. Futures sessions "end" a minute before the hour, which is no early end.
        end = min([start + length, *closing_times.intersection(range(start + 60, start + length - 60, 60))])
        if start in closing_times and not has_volume:  # on a half day it takes the place of the last bar
            rows.append(_moment(start, prices["close"]))
        elif index == len(starts) - 1 and not has_volume and len(set(prices.values())) == 1:
            continue  # the latest trade
        elif end <= complete:
            rows.append((start, end, *prices.values()))
        elif start <= complete:
            rows.append(_moment(start, prices["open"]))
    return rows


def _latest_row(chart: Chart, now: datetime) -> list[tuple[Any, ...]]:
    """An index's close may be stamped half an hour after it stopped moving."""
    meta = chart["meta"]
    second, sessions = min(meta["regularMarketTime"], int(now.timestamp())), _sessions(meta)
    if not any(start <= second <= end for start, end in sessions):
        second = max((end for _, end in sessions if 0 < second - end <= LATEST_CLOSING_PRINT_SECONDS), default=second)
    return [_moment(second, meta.get("regularMarketPrice"))]


def bar_jobs(context: Context, symbols: Sequence[str], interval: Interval = HOURLY) -> Iterator[Job]:
    """A symbol with a colon is a user's own feed. They come after the quotes, so that ours is the newer price."""
    for symbol in dict.fromkeys(symbol for symbol in symbols if ":" not in symbol):
        whole = Span(f"{symbol} {interval.name}", context.now - interval.reach, context.now)
        for span in context.coverage.gaps("yahoo", whole, interval.reach):
            size = BYTES_PER_BAR * (span.end - span.start).total_seconds() / interval.seconds
            work = partial(_fetch, context, symbol, span, interval)
            yield Job("yahoo", "yahoo", size, work, span.end.date(), Stage.PRICES)


def _fetch(context: Context, symbol: str, span: Span, interval: Interval) -> Fetched:
    query = {
        "interval": interval.name,
        "period1": int(span.start.timestamp()),
        "period2": int((clock.now() if span.end == context.now else span.end).timestamp()),
        "includePrePost": "false",
    }
    path = f"v8/finance/chart/{quote(symbol, safe='')}"
    bars = context.http.get(
        "yahoo", path, lambda reply: parse_bars(reply, clock.now(), delay_of(symbol), interval), params=query
    )
    # The first bar may have been cut by the start of the period, and is stored already.
    bars = bars.filter((pl.col("start_time") >= span.start) | (pl.col("start_time") == pl.col("end_time")))
    return Fetched({"bars": bars.with_columns(symbol=pl.lit(symbol))}, [span._replace(end=span.end - OVERLAP)])
