"""What the price task downloads, and how far back."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from itertools import islice

from ladder.catalog import Catalog
from ladder.sources import yahoo
from ladder.sources.jobs import DAY, Context, Job, what_came
from ladder.sources.kalshi import Kalshi
from ladder.tasks.prices.closes import closes_on
from ladder.tasks.task import Target

LADDER_DAYS = 21
USUAL_RUNGS, HOURLY_RUNGS = 35, 2000  # of a series on one day
PROBED_DAYS = 7


class PriceDownloads:
    """Past hourly ladders are a hundred times the rest, so they are fetched only for subjects that were `is_chosen`."""

    sources: Sequence[str] = ("yahoo", "kalshi", "fees")
    ignores: Sequence[str] = ("--read",)  # the candles of every hour are fetched

    def __init__(self, context: Context, catalog: Catalog, subjects: Sequence[str], *, is_chosen: bool) -> None:
        self.context, self.catalog, self.is_chosen = context, catalog, is_chosen
        self.chosen = [catalog.underlyings[subject] for subject in subjects]
        self.daily, self.hourly = Kalshi(context, self._daily_close), Kalshi(context, self._all_closes)
        everything = catalog.underlyings.values()  # each one's moves bear on the others' spreads
        self.symbols = [symbol for each in everything for symbol in (each.symbol, each.future) if symbol]

    def _all_closes(self, series: str, day: date) -> list[datetime]:
        subject, _ = self.catalog.series[series]
        return closes_on(self.catalog.underlyings[subject], day)

    def _daily_close(self, series: str, day: date) -> list[datetime]:
        subject, _ = self.catalog.series[series]
        return [self.catalog.underlyings[subject].close_on(day)]

    def _series(self, *, hourly: bool | None = None) -> list[str]:
        return [name for each in self.chosen if hourly in (None, bool(each.hourly)) for name in each.series]

    def _daily_history(self, first: date, last: date) -> Iterator[Job]:
        """Of an underlying with hourly ladders, the first series is enough."""
        yield from self.daily.fee_jobs(self._series(), last)
        yield from self.daily.history_jobs(self._series(hourly=False), first, last, USUAL_RUNGS)
        firsts = [name for each in self.chosen if each.hourly for name in each.series[:1]]
        yield from self.daily.history_jobs(firsts, first, last, USUAL_RUNGS, by_close=True)

    def for_period(self, first: date, last: date, read: str) -> Iterator[Job]:
        yield from yahoo.bar_jobs(self.context, self.symbols)
        yield from self._fine_bars(last)
        yield from self._daily_history(first, last)
        if self.is_chosen:
            yield from self.hourly.history_jobs(self._series(hourly=True), first, last, HOURLY_RUNGS, by_minute=True)

    def _fine_bars(self, last: date) -> Iterator[Job]:
        if last >= (self.context.now - yahoo.FIVE_MINUTES.reach).date():
            symbols = [symbol for each in self.chosen for symbol in (each.symbol, each.future) if symbol]
            yield from yahoo.bar_jobs(self.context, symbols, yahoo.FIVE_MINUTES)

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, Job]]:
        """A live read needs no fine bars: it has the latest price."""
        if not targets:
            return
        last = max(target.date for target in targets)
        first = min(target.date for target in targets) - LADDER_DAYS * DAY
        is_live = all(target.live for target in targets)
        jobs = [*yahoo.bar_jobs(self.context, self.symbols)]
        jobs += self._daily_history(first, self.daily.last_settled if is_live else last)
        if not is_live:
            jobs += self._fine_bars(last)
        if last >= self.context.now.date() - DAY:  # hourly ladders may still trade after the daily close
            jobs += self.hourly.quote_jobs(self._series(), last)
        yield from ((0, job) for job in jobs)

    def probes(self) -> Iterator[tuple[str, Callable[[], str]]]:
        recent = yahoo.HOURLY._replace(reach=PROBED_DAYS * DAY)
        for job in islice(yahoo.bar_jobs(self.context, self.symbols, recent), 1):
            yield "yahoo", partial(what_came, job)
