"""What the price task downloads, and how far back."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import islice

import polars as pl

from ladder.market.rungs import CLOSE_TOLERANCE
from ladder.sources import yahoo
from ladder.sources.jobs import DAY, Context, Job, what_came
from ladder.sources.kalshi import Kalshi
from ladder.store.tables import TIME
from ladder.tasks.task import Target

LADDER_DAYS = 21
USUAL_RUNGS = 35
PROBED_DAYS = 7


class PriceDownloads:
    sources: Sequence[str] = ("yahoo", "kalshi", "fees")
    ignores: Sequence[str] = ("--read",)  # the candles of every hour are fetched

    def __init__(self, context: Context) -> None:
        self.context, self.kalshi = context, Kalshi(context, self._at_the_close)
        self.underlyings = {series: each for each in context.catalog.underlyings.values() for series in each.series}
        self.symbols = [each.symbol for each in context.catalog.underlyings.values()]

    def _at_the_close(self, rungs: pl.DataFrame) -> pl.DataFrame:
        """A series may also hold hourly events."""
        spellings = self.context.catalog.spellings
        closes = [
            self.underlyings[spellings[series]].close_on(day) if series in spellings else None
            for series, day in rungs.select("series", "date").iter_rows()
        ]
        return rungs.filter((pl.col("close_time") - pl.Series(closes, dtype=TIME)).abs() <= CLOSE_TOLERANCE)

    def for_period(self, first: date, last: date, read: str) -> Iterator[Job]:
        yield from yahoo.bar_jobs(self.context, self.symbols)
        yield from self.kalshi.fee_jobs(list(self.underlyings), last)
        yield from self.kalshi.history_jobs(list(self.underlyings), first, last, USUAL_RUNGS)

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, Job]]:
        if not targets:
            return
        series, last = list(self.underlyings), max(target.date for target in targets)
        first = min(target.date for target in targets) - LADDER_DAYS * DAY
        live = [target.live for target in targets]
        yield from ((0, job) for job in self.for_period(first, last if not all(live) else self.kalshi.last_settled, ""))
        yield from ((0, job) for job in self.kalshi.quote_jobs(series if any(live) else [], last))

    def probes(self) -> Iterator[tuple[str, Callable[[], str]]]:
        for job in islice(yahoo.bar_jobs(self.context, self.symbols, reach=PROBED_DAYS * DAY), 1):
            yield "yahoo", partial(what_came, job)
