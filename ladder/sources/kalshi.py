"""Kalshi's public market data: rungs, results, books, hourly candles and fees. It needs no key."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from ladder.sources.http import NotPublished, Reply, SourceError
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span, Stage
from ladder.sources.kalshi_replies import book_rows, candle_rows, rung_rows
from ladder.store.tables import FEES, QUOTES
from ladder.support import clock

SOURCE = "kalshi"
SETTLED_BY = timedelta(hours=39)  # from a date's midnight UTC
LONGEST_HOLD = 14 * DAY
BATCH_TICKERS, BATCH_CANDLES = 100, 10_000
MOST_PAGES = 500
DAYS_AT_ONCE = 7


class _Rung(NamedTuple):
    ticker: str
    start: datetime
    end: datetime


class Kalshi:
    def __init__(self, context: Context, keep: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone) -> None:
        """`keep` picks the rungs that matter, for series that mix daily and hourly events."""
        self.context, self.keep = context, keep
        self._archives: dict[str, tuple[Iterator[pl.DataFrame], list[pl.DataFrame]]] = {}
        self._archive_lock = threading.Lock()

    def quote_jobs(self, series: Sequence[str], day: date) -> Iterator[Job]:
        for each in series:
            yield Job(
                "quotes",
                SOURCE,
                35_000,
                partial(self.books, {"series_ticker": each, "status": "open"}),
                day,
                Stage.QUOTES,
            )

    def fee_jobs(self, series: Sequence[str], day: date) -> Iterator[Job]:
        now = self.context.now
        for each in series:
            if self.context.coverage.lacks("fees", Span(each, now, now + HOUR)):
                yield Job("fees", SOURCE, 2_000, partial(self._fees, Span(each, now, now + 7 * DAY)), day)

    def history_jobs(self, series: Sequence[str], first: date, last: date, rungs: int = 6) -> Iterator[Job]:
        for each in series:
            whole = Span(each, clock.midnight(first), clock.midnight(min(last, self.context.now.date() + DAY) + DAY))
            for span in self.context.coverage.gaps(SOURCE, whole, DAYS_AT_ONCE * DAY):
                size = (span.end - span.start).days * rungs * 17_000
                yield Job(SOURCE, SOURCE, size, partial(self._history, span), span.end.date())

    @property
    def last_settled(self) -> date:
        return (self.context.now - SETTLED_BY).date()

    def _get(self, path: str, parse: Callable[[Any], Any], **params: object) -> Any:
        def read(reply: Reply) -> Any:
            return parse(reply.json())

        return self.context.http.get(SOURCE, path, read, params=params)

    def _pages(self, path: str, parse: Callable[[Any], Any], **params: Any) -> Iterator[Any]:
        for _ in range(MOST_PAGES):
            page, cursor = self._get(
                path, lambda body: (parse(body["markets"]), body.get("cursor")), limit=1000, **params
            )
            yield page
            if not cursor:
                return
            params["cursor"] = cursor
        raise SourceError(f"{path} has over {MOST_PAGES} pages")

    def books(self, query: dict[str, str]) -> Fetched:
        pages = list(
            self._pages("markets", lambda markets: (rung_rows(markets), book_rows(markets, clock.now())), **query)
        )
        rungs = self.keep(pl.concat(rungs for rungs, _ in pages))
        quotes = pl.concat(quotes for _, quotes in pages).join(rungs, on="ticker", how="semi")
        return Fetched({"rungs": rungs, "quotes": quotes})

    def _fees(self, span: Span) -> Fetched:
        def changes_in(body: Any) -> dict[datetime, float]:
            changes = body["series_fee_change_arr"] or []
            return {datetime.fromisoformat(each["scheduled_ts"]): float(each["fee_multiplier"]) for each in changes}

        changes = self._get("series/fee_changes", changes_in, series_ticker=span.item, show_historical="true")
        changes[span.start] = self._get(f"series/{span.item}", lambda body: float(body["series"]["fee_multiplier"]))
        rows = [{"series": span.item, "since": since, "multiplier": value} for since, value in changes.items()]
        return Fetched({"fees": pl.DataFrame(rows, FEES.schema)}, [span])

    @cached_property
    def _cutoff(self) -> datetime:
        """Markets settled before this have moved to the historical routes. The live ones then answer 200, empty."""
        return self._get("historical/cutoff", lambda body: datetime.fromisoformat(body["market_settled_ts"]))

    def _archived(self, series: str, first: date) -> list[pl.DataFrame]:
        """The archive has no date filter and comes newest first, so its pages are kept for the next job."""
        # Taken out meanwhile, so that a listing that failed is never mistaken for one that ended.
        pages, seen = self._archives.pop(
            series, (self._pages("historical/markets", rung_rows, series_ticker=series), [])
        )
        while not (seen and (seen[-1]["date"] < first).any()) and (page := next(pages, None)) is not None:
            seen.append(page)
        self._archives[series] = pages, seen
        return seen

    def _history(self, span: Span) -> Fetched:
        first, last = span.start.date(), span.end.date() - DAY
        closing = {"min_close_ts": int(span.start.timestamp()), "max_close_ts": int((span.end + DAY).timestamp())}
        pages = list(self._pages("markets", rung_rows, series_ticker=span.item, **closing))
        if span.start < self._cutoff:
            with self._archive_lock:
                pages += self._archived(span.item, first)
        listed = pl.concat(pages).unique("ticker", keep="first").filter(pl.col("date").is_between(first, last))
        rungs = self.keep(listed).filter(pl.col("open_time") < self.context.now)
        waiting = rungs.filter(pl.col("result").is_null(), pl.col("close_time") > self.context.now - LONGEST_HOLD)
        days = [first + n * DAY for n in range((min(last, self.last_settled) - first).days + 1)]
        done = [
            Span(span.item, clock.midnight(day), clock.midnight(day + DAY))
            for day in days
            if day not in waiting["date"]
        ]
        return Fetched(
            {"rungs": rungs, "quotes": self._candles(rungs)},
            [span] if len(done) == (span.end - span.start).days else done,
        )

    def _candles(self, rungs: pl.DataFrame) -> pl.DataFrame:
        windows = rungs.sort("open_time", "ticker").select(
            "ticker", start="open_time", end=pl.min_horizontal("close_time", pl.lit(self.context.now))
        )
        wanted = [_Rung(*row) for row in windows.iter_rows()]
        found: dict[str, pl.DataFrame] = {}
        for batch in _batches([rung for rung in wanted if rung.end >= self._cutoff - DAY]):
            tickers = ",".join(rung.ticker for rung in batch)
            found |= self._get(
                "markets/candlesticks",
                partial(_batch_rows, batch),
                market_tickers=tickers,
                **_period(batch),
            )
        for rung in (rung for rung in wanted if rung.ticker not in found):  # a batch silently omits archived tickers
            with suppress(NotPublished):
                path = f"historical/markets/{quote(rung.ticker, safe='')}/candlesticks"
                found[rung.ticker] = self._get(path, partial(_rung_rows, rung), **_period([rung]))
        return pl.concat(found.values()) if found else pl.DataFrame(schema=QUOTES.schema)


def _rung_rows(rung: _Rung, body: Any) -> pl.DataFrame:
    return candle_rows(rung.ticker, body["candlesticks"], rung.start, rung.end)


def _batch_rows(batch: list[_Rung], body: Any) -> dict[str, pl.DataFrame]:
    given = {each.get("market_ticker") or each["ticker"]: each for each in body["markets"]}
    return {rung.ticker: _rung_rows(rung, given[rung.ticker]) for rung in batch if rung.ticker in given}


def _period(batch: list[_Rung]) -> dict[str, int]:
    start, end = min(rung.start for rung in batch), max(rung.end for rung in batch)
    return {"start_ts": int(start.timestamp()), "end_ts": int(end.timestamp()), "period_interval": 60}


def _batches(rungs: list[_Rung]) -> list[list[_Rung]]:
    """Kalshi caps the tickers times the hours of the window asked for."""
    batches: list[list[_Rung]] = []
    for rung in rungs:
        joined = [*batches[-1], rung] if batches else []
        hours = joined and (max(each.end for each in joined) - joined[0].start) / HOUR + 1
        if hours and len(joined) <= BATCH_TICKERS and len(joined) * hours <= BATCH_CANDLES:
            batches[-1] = joined
        else:
            batches.append([rung])
    return batches
