"""What the weather task downloads, and how far back."""

import logging
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import chain
from pkgutil import resolve_name

from ladder.catalog import TEMPERATURES
from ladder.sources import acis, iem, open_meteo
from ladder.sources.jobs import DAY, Context, Job, Reader
from ladder.sources.kalshi import Kalshi
from ladder.sources.models import MODELS, Depth, WeatherModel
from ladder.support.clock import midnight
from ladder.tasks.task import Selection, Target
from ladder.tasks.weather.reads import STANDARD_LEAD, parse_read

log = logging.getLogger(__name__)

CLIMATE_YEARS = 10
DEPTHS = {name: model.depth for name, model in MODELS.items()} | {
    "open-meteo": Depth(7, 28),
    "metar": Depth(60, 120),
    "kalshi": Depth(7, 56),
}
PREVIOUS_RUN_DEPTH = Depth(360, 720)


class WeatherDownloads:
    ignores: Sequence[str] = ()

    def __init__(self, context: Context, selection: Selection) -> None:
        def is_wanted(model: WeatherModel) -> bool:
            return model.name in (selection.models or [model.name]) and model.feed in (selection.feeds or [model.feed])

        for kind, chosen, known in (
            ("model", selection.models, {*MODELS, *open_meteo.MODEL_IDS}),
            (
                "feed",
                selection.feeds,
                {*(each.feed for each in MODELS.values()), open_meteo.FEED, *open_meteo.PREVIOUS_FEEDS},
            ),
        ):
            for name in sorted(set(chosen) - known):
                log.info(
                    "The %s %s is not one that ladder downloads, so only what is stored of it is used.", kind, name
                )
        self.context = context
        self.readers: list[Reader] = [
            resolve_name(each.reader)(context, each) for each in MODELS.values() if is_wanted(each)
        ]
        self.open_meteo = [open_meteo.OpenMeteo(context, model) for model in selection.models or open_meteo.MODEL_IDS]
        self.single_runs = self.open_meteo if open_meteo.FEED in selection.feeds else []
        self.previous_feeds = [feed for feed in selection.feeds if feed in open_meteo.PREVIOUS_FEEDS]
        self.kalshi = Kalshi(context)
        self.series = [ticker for ticker, (_, quantity) in context.catalog.series.items() if quantity in TEMPERATURES]
        chosen = [feed for feed in selection.feeds if feed.startswith(open_meteo.FEED)]
        self.sources: Sequence[str] = [
            *(name for name in DEPTHS if name != open_meteo.FEED),
            "cli",
            "acis",
            "fees",
            *chosen,
        ]

    def for_period(self, first: date, last: date, read: str) -> Iterator[Job]:
        yield from self._truth(first, last)
        yield from self.kalshi.fee_jobs(self.series, last)
        yield from self._history(dict.fromkeys([*DEPTHS, *self.previous_feeds], first), last, parse_read(read), last)

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, Job]]:
        if not targets:
            return
        first, last = min(target.date for target in targets), max(target.date for target in targets)
        live = [target.date for target in targets if target.live]
        depths = DEPTHS | dict.fromkeys(self.previous_feeds, PREVIOUS_RUN_DEPTH)
        starts = {source: first - depth.deepest * DAY for source, depth in depths.items()}
        needed = chain(
            self._truth(min(first, self.context.now.date()) - 7 * DAY, last),
            self.kalshi.fee_jobs(self.series, last),
            *(self._runs(each.date, each.read_at, starts, each.live) for each in targets),
            *(model.live_jobs(live) for model in self.single_runs if live),
            self.kalshi.quote_jobs(self.series if live else [], last),
        )
        yield from ((0, job) for job in needed)

        last_ladder = self.kalshi.last_settled if len(live) == len(targets) else last
        for job in self._history(starts, last, STANDARD_LEAD, last_ladder, skip=[each.date for each in targets]):
            is_newest = job.source == "kalshi" and job.day > last_ladder
            yield 0 if is_newest else max(0, (first - job.day).days) / depths[job.source].first_run, job

    def _truth(self, first: date, last: date) -> Iterator[Job]:
        yield from iem.report_jobs(self.context, first, last)
        yield from acis.history_jobs(self.context, date(first.year - CLIMATE_YEARS, 1, 1), date(first.year - 1, 12, 31))

    def _runs(self, day: date, read_at: datetime, starts: dict[str, date], live: bool = False) -> Iterator[Job]:
        """Of the sources whose history reaches back to the day."""
        read_at = min(read_at, self.context.now)
        for reader in self.readers:
            if day >= starts[reader.model.name]:
                yield from reader.run_jobs(day, read_at)
        if day >= starts[open_meteo.FEED] and not live:
            for feed in self.single_runs:
                yield from feed.single_run_jobs(day, read_at)

    def _history(
        self, starts: dict[str, date], last: date, lead: timedelta, last_ladder: date, skip: Sequence[date] = ()
    ) -> Iterator[Job]:
        """Each source from its own first date."""
        for reader in self.readers:
            yield from reader.period_jobs(starts[reader.model.name], last)
        yield from iem.reading_jobs(self.context, starts["metar"], last)
        yield from self.kalshi.history_jobs(self.series, starts["kalshi"], last_ladder)
        for feed in self.previous_feeds:
            for model in self.open_meteo:
                yield from model.previous_run_jobs(feed, starts[feed], last)
        day = last
        while day >= min(starts.values()):
            if day not in skip and midnight(day) + lead <= self.context.now:
                yield from self._runs(day, midnight(day) + lead, starts)
            day -= DAY
