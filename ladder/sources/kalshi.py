"""Kalshi's public market data: rungs, results, books, hourly candles and fees. It needs no key."""

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Any

import polars as pl

from ladder.catalog.underlyings import CLOSE_TOLERANCE
from ladder.sources.http import Reply, SourceError
from ladder.sources.jobs import DAY, HOUR, Context, Fetched, Job, Span, Stage
from ladder.sources.kalshi_candles import candles
from ladder.sources.kalshi_replies import book_rows, rung_rows
from ladder.store.tables import DATE, FEES, TEXT, TIME
from ladder.support import clock

SOURCE = "kalshi"
SETTLED_BY = timedelta(hours=39)  # from a date's midnight UTC
LONGEST_HOLD = 14 * DAY
MOST_PAGES = 500
DAYS_AT_ONCE = 7


class Kalshi:
    def __init__(self, context: Context, closes_of: Callable[[str, date], list[datetime]] | None = None) -> None:
        """`closes_of` gives the closes that matter on a date, for series that mix daily and hourly events."""
        self.context, self._closes_of = context, closes_of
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

    def history_jobs(
        self,
        series: Sequence[str],
        first: date,
        last: date,
        rungs: int = 6,
        *,
        by_close: bool = False,
        by_minute: bool = False,
    ) -> Iterator[Job]:
        """`by_close` asks for each close apart, and so for no other events. `by_minute` adds each one's last hour."""
        for each in series:
            item, longest = (f"{each} by minute", DAY) if by_minute else (each, DAYS_AT_ONCE * DAY)
            whole = Span(item, clock.midnight(first), clock.midnight(min(last, self.context.now.date() + DAY) + DAY))
            for span in self.context.coverage.gaps(SOURCE, whole, longest):
                size, work = (
                    (span.end - span.start).days * rungs * 17_000,
                    partial(self._history, each, span, by_close, by_minute),
                )
                yield Job(SOURCE, SOURCE, size, work, span.end.date())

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
        rungs = self._kept(pl.concat(rungs for rungs, _ in pages))
        quotes = pl.concat(quotes for _, quotes in pages).join(rungs, on="ticker", how="semi")
        return Fetched({"rungs": rungs, "quotes": quotes})

    def _kept(self, rungs: pl.DataFrame) -> pl.DataFrame:
        if self._closes_of is None:
            return rungs
        spellings = self.context.catalog.spellings
        closes = [
            (series, day, close)
            for series, day in rungs.select("series", "date").unique().iter_rows()
            if series in spellings
            for close in self._closes_of(spellings[series], day)
        ]
        wanted = pl.DataFrame(closes, {"series": TEXT, "date": DATE, "close_at": TIME}, orient="row")
        joined = rungs.join(wanted, on=["series", "date"], maintain_order="left")
        return joined.filter((pl.col("close_time") - pl.col("close_at")).abs() <= CLOSE_TOLERANCE).drop("close_at")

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

    def _history(self, series: str, span: Span, by_close: bool, by_minute: bool) -> Fetched:
        first, last = span.start.date(), span.end.date() - DAY
        windows = [(span.start, span.end + DAY)]
        if by_close and self._closes_of:
            closes = (
                close for n in range((last - first).days + 1) for close in self._closes_of(series, first + n * DAY)
            )
            windows = [(close - CLOSE_TOLERANCE, close + CLOSE_TOLERANCE) for close in closes]
        pages: list[pl.DataFrame] = []
        for start, end in windows:
            closing = {"min_close_ts": int(start.timestamp()), "max_close_ts": int(end.timestamp())}
            pages += self._pages("markets", rung_rows, series_ticker=series, **closing)
        if span.start < self._cutoff:
            with self._archive_lock:
                pages += self._archived(series, first)
        listed = pl.concat(pages).unique("ticker", keep="first").filter(pl.col("date").is_between(first, last))
        rungs = self._kept(listed).filter(pl.col("open_time") < self.context.now)
        waiting = rungs.filter(pl.col("result").is_null(), pl.col("close_time") > self.context.now - LONGEST_HOLD)
        days = [first + n * DAY for n in range((min(last, self.last_settled) - first).days + 1)]
        done = [
            Span(span.item, clock.midnight(day), clock.midnight(day + DAY))
            for day in days
            if day not in waiting["date"]
        ]
        quotes = candles(self._get, rungs, self.context.now, self._cutoff, by_minute=by_minute)
        return Fetched(
            {"rungs": rungs, "quotes": quotes}, [span] if len(done) == (span.end - span.start).days else done
        )
