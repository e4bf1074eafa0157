"""Hourly bars from Yahoo's chart API, which stamps each with its start."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import quote

import polars as pl

from ladder.sources.http import Reply
from ladder.sources.jobs import DAY, Context, Fetched, Job, Span, Stage
from ladder.store.tables import BARS, NUMBER, TIME
from ladder.support import clock

REACH = 729 * DAY
OVERLAP = timedelta(hours=3)
FEED_DELAY_SECONDS = 20 * 60  # futures are quoted late, so a bar may have ended and still be filling
HOUR_SECONDS = 3600


def parse_bars(reply: Reply, now: datetime) -> pl.DataFrame:
    """Only finished bars."""
    (chart,) = reply.json()["chart"]["result"]
    meta, (quotes,) = chart["meta"], chart["indicators"]["quote"]
    session_ends = [period["end"] for day in meta.get("tradingPeriods") or () for period in day]
    complete = min(now.timestamp(), max(meta["regularMarketTime"], now.timestamp() - FEED_DELAY_SECONDS))
    starts, rows = chart.get("timestamp", []), []
    for index, start in enumerate(starts):
        prices = [quotes[name][index] for name in BARS.values]
        # A session's last bar may be short. Futures sessions "end" a minute before the hour, which is no early end.
        end = min([start + HOUR_SECONDS, *(each for each in session_ends if start < each < start + HOUR_SECONDS - 60)])
        is_last_trade = index == len(starts) - 1 and not quotes["volume"][index] and len(set(prices)) == 1
        if end <= complete and (prices[-1] or 0) > 0 and not is_last_trade:
            rows.append((end * 1_000_000, *(price or None for price in prices)))
    bars = pl.DataFrame(rows, {"end_time": pl.Int64} | dict.fromkeys(BARS.values, NUMBER), orient="row")
    return bars.with_columns(pl.col("end_time").cast(TIME)).unique("end_time", keep="first", maintain_order=True)


def bar_jobs(context: Context, symbols: Sequence[str], reach: timedelta = REACH) -> Iterator[Job]:
    """As far back as Yahoo goes, which is one small request. A symbol with a colon is a user's own feed."""
    for symbol in dict.fromkeys(symbol for symbol in symbols if ":" not in symbol):
        for span in context.coverage.gaps("yahoo", Span(symbol, context.now - reach, context.now), reach):
            size = 2_200 * ((span.end - span.start) / DAY)
            yield Job("yahoo", "yahoo", size, partial(_fetch, context, span), span.end.date(), Stage.READINGS)


def _fetch(context: Context, span: Span) -> Fetched:
    query = {
        "interval": "1h",
        "period1": int(span.start.timestamp()),
        "period2": int(span.end.timestamp()),
        "includePrePost": "false",
    }
    path = f"v8/finance/chart/{quote(span.item, safe='')}"
    bars = context.http.get("yahoo", path, lambda reply: parse_bars(reply, clock.now()), params=query)
    # The first bar may have been cut by the start of the period, and is stored already.
    bars = bars.filter(pl.col("end_time") >= span.start + timedelta(hours=1))
    return Fetched({"bars": bars.with_columns(symbol=pl.lit(span.item))}, [span._replace(end=span.end - OVERLAP)])
