"""Past quotes from Kalshi's candles. A candle appears only when something changed, so the last one carries forward."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from ladder.sources.http import NotPublished
from ladder.sources.jobs import DAY, HOUR
from ladder.sources.kalshi_replies import dollars
from ladder.store.tables import NUMBER, TEXT, TIME

BATCH_TICKERS, BATCH_CANDLES = 100, 10_000
MINUTE = timedelta(minutes=1)
KEPT_EVERY = 5 * MINUTE  # of the last hour's minutes
EMPTY_BOOK = (0.0, 1.0)

Get = Callable[..., Any]  # of a path, a function that parses its JSON, and the query
Book = tuple[float, ...]
Changes = dict[int, Book]  # by the second at which a candle ended


class Rung(NamedTuple):
    ticker: str
    start: datetime
    end: datetime


def candles(get: Get, rungs: pl.DataFrame, now: datetime, cutoff: datetime, *, by_minute: bool) -> pl.DataFrame:
    """A quote for every hour, and `by_minute` for every five minutes of the last."""
    windows = rungs.sort("open_time", "ticker").select(
        "ticker", "open_time", pl.min_horizontal("close_time", pl.lit(now))
    )
    wanted = [Rung(*row) for row in windows.iter_rows()]
    hourly = _changes(get, wanted, HOUR, cutoff)
    last_hours = {each.ticker: each._replace(start=max(each.start, each.end - HOUR)) for each in wanted if by_minute}
    minutely = _changes(get, sorted(last_hours.values(), key=lambda each: each.start), MINUTE, cutoff)
    rows = []
    for rung in (each for each in wanted if each.ticker in hourly):
        seconds = _every(HOUR, rung)
        if rung.ticker in minutely:
            seconds = sorted({*seconds, *_every(KEPT_EVERY, last_hours[rung.ticker])})
        rows += quote_rows(rung.ticker, hourly[rung.ticker] | minutely.get(rung.ticker, {}), seconds)
    schema = {"ticker": TEXT, "time": pl.Int64(), "yes_bid": NUMBER, "yes_ask": NUMBER}
    return pl.DataFrame(rows, schema, orient="row").with_columns((pl.col("time") * 1_000_000).cast(TIME))


def _every(step: timedelta, rung: Rung) -> Sequence[int]:
    length = int(step.total_seconds())
    return range((int(rung.start.timestamp()) // length + 1) * length, int(rung.end.timestamp()) + 1, length)


def quote_rows(ticker: str, changes: Changes, seconds: Sequence[int]) -> list[tuple[Any, ...]]:
    rows, book, waiting = [], tuple(EMPTY_BOOK), sorted(changes, reverse=True)
    for second in seconds:
        while waiting and waiting[-1] <= second:
            book = changes[waiting.pop()]
        rows.append((ticker, second, *book))
    return rows


def book_changes(body: dict[str, Any]) -> Changes:
    return {
        candle["end_period_ts"]: tuple(
            dollars(side["close_dollars"] if "close_dollars" in side else side["close"])
            for side in (candle["yes_bid"], candle["yes_ask"])
        )
        for candle in body["candlesticks"]
    }


def _changes(get: Get, wanted: list[Rung], period: timedelta, cutoff: datetime) -> dict[str, Changes]:
    found: dict[str, Changes] = {}
    for batch in _batches([rung for rung in wanted if rung.end >= cutoff - DAY], period):
        tickers = ",".join(rung.ticker for rung in batch)
        found |= get(
            "markets/candlesticks", partial(_of_a_batch, batch), market_tickers=tickers, **_query(batch, period)
        )
    for rung in (rung for rung in wanted if rung.ticker not in found):  # a batch silently omits archived tickers
        with suppress(NotPublished):
            path = f"historical/markets/{quote(rung.ticker, safe='')}/candlesticks"
            found[rung.ticker] = get(path, book_changes, **_query([rung], period))
    return found


def _of_a_batch(batch: list[Rung], body: Any) -> dict[str, Changes]:
    given = {each.get("market_ticker") or each["ticker"]: each for each in body["markets"]}
    return {rung.ticker: book_changes(given[rung.ticker]) for rung in batch if rung.ticker in given}


def _query(batch: list[Rung], period: timedelta) -> dict[str, int]:
    start, end = min(rung.start for rung in batch), max(rung.end for rung in batch)
    return {"start_ts": int(start.timestamp()), "end_ts": int(end.timestamp()), "period_interval": period // MINUTE}


def _batches(rungs: list[Rung], period: timedelta) -> list[list[Rung]]:
    """Kalshi caps the tickers times the periods of the window asked for."""
    batches: list[list[Rung]] = []
    for rung in rungs:
        joined = [*batches[-1], rung] if batches else []
        periods = joined and (max(each.end for each in joined) - joined[0].start) / period + 1
        if periods and len(joined) <= BATCH_TICKERS and len(joined) * periods <= BATCH_CANDLES:
            batches[-1] = joined
        else:
            batches.append([rung])
    return batches
