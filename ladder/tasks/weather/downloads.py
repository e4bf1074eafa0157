"""What the weather task downloads, and how far back."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pkgutil import resolve_name

from ladder.catalog import TEMPERATURES
from ladder.sources import acis, iem, metars, open_meteo
from ladder.sources.guidance import Nbm
from ladder.sources.jobs import DAY, Context, Job, Reader, Stage, what_came
from ladder.sources.kalshi import Kalshi
from ladder.sources.models import BY_FEED, MODELS, OPEN_DATA, OPEN_DATA_DAYS, Depth, WeatherModel
from ladder.support.clock import midnight
from ladder.tasks.task import Selection, Target
from ladder.tasks.weather.reads import parse_read

log = logging.getLogger(__name__)

CLIMATE_YEARS = 10
DEPTHS = {source: model.depth for source, model in MODELS.items()} | {
    "open-meteo": Depth(7, 28),
    "metar": Depth(110, 120),
    "kalshi": Depth(7, 56),
}
PREVIOUS_RUN_DEPTH = Depth(360, 720)
WITHOUT_THE_EXTRA = (
    "With `pip install 'kalshi-ladder[history]'`, ladder would have 90 days of IFS, AIFS, GFS, ICON and HRRR at once, "
    "and download far less."
)


class WeatherDownloads:
    ignores: Sequence[str] = ()

    def __init__(self, context: Context, selection: Selection) -> None:
        def is_wanted(model: WeatherModel) -> bool:
            return model.name in (selection.models or [model.name]) and model.feed in (selection.feeds or [model.feed])

        for kind, chosen, known in (
            ("model", selection.models, {each.name for each in MODELS.values()}),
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
        wanted = [each for each in MODELS.values() if is_wanted(each)]
        if not find_spec("omfiles") and any(each.feed == OPEN_DATA for each in wanted):
            log.info(WITHOUT_THE_EXTRA)
            wanted = [each for each in wanted if each.feed != OPEN_DATA or OPEN_DATA in selection.feeds]
        self.readers: list[Reader] = [resolve_name(each.reader)(context, each) for each in wanted]
        self._repeats = {
            each.source: f"{each.name}/{OPEN_DATA}"
            for each in wanted
            if each.is_repeated
            and BY_FEED[each.name, OPEN_DATA] in wanted
            and each.feed not in selection.feeds
            and (each.name, each.feed) not in selection.kept_feeds
        }
        self.open_meteo = [open_meteo.OpenMeteo(context, model) for model in selection.models or open_meteo.MODEL_IDS]
        self.single_runs = self.open_meteo if open_meteo.FEED in selection.feeds else []
        self.previous_feeds = [feed for feed in selection.feeds if feed in open_meteo.PREVIOUS_FEEDS]
        self.kalshi = Kalshi(context)
        self.series = [ticker for ticker, (_, quantity) in context.catalog.series.items() if quantity in TEMPERATURES]
        chosen = [feed for feed in selection.feeds if feed.startswith(open_meteo.FEED)]
        self.sources: Sequence[str] = [
            *(name for name in DEPTHS if name != open_meteo.FEED),
            OPEN_DATA,
            "cli",
            "acis",
            "fees",
            *chosen,
        ]

    def for_period(self, first: date, last: date, read: str) -> Iterator[Job]:
        yield from self._truth(first, last)
        yield from self.kalshi.fee_jobs(self.series, last)
        yield from self._history(dict.fromkeys([*DEPTHS, *self.previous_feeds], first), last, [parse_read(read)], last)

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
        leads = sorted({each.lead for each in targets})
        skip = [(each.date, each.lead) for each in targets]
        for job in self._history(starts, last, leads, last_ladder, skip):
            is_newest = job.source == "kalshi" and job.day > last_ladder
            yield 0 if is_newest else max(0, (first - job.day).days) / depths[job.source].first_run, job

    def probes(self) -> Iterator[tuple[str, Callable[[], str]]]:
        context, today = self.context, self.context.now.date()
        for reader in self.readers:
            yield reader.model.source, reader.probe
            if isinstance(reader, Nbm):
                yield "nbm, from NOAA", reader.probe_bucket
        readings = list(metars.reading_jobs(context, today - DAY, today))
        jobs = {
            "cli": next(iem.report_jobs(context, today - 3 * DAY, today - 3 * DAY)),
            "acis": next(acis.history_jobs(context, today - 40 * DAY, today - 30 * DAY)),
            "metar, past": readings[0],
            "kalshi, books": next(self.kalshi.quote_jobs(self.series, today)),
            "kalshi, candles": next(self.kalshi.history_jobs(self.series, today - 3 * DAY, today - 3 * DAY)),
            "fees": next(self.kalshi.fee_jobs(self.series, today)),
        }
        yield from ((name, partial(what_came, job)) for name, job in jobs.items())
        yield "metar, live", partial(metars.probe_live, context)

    def _truth(self, first: date, last: date) -> Iterator[Job]:
        yield from iem.report_jobs(self.context, first, last)
        yield from acis.history_jobs(self.context, date(first.year - CLIMATE_YEARS, 1, 1), date(first.year - 1, 12, 31))

    def _runs(self, day: date, read_at: datetime, starts: dict[str, date], live: bool = False) -> Iterator[Job]:
        """Of the sources whose history reaches back to the day."""
        read_at = min(read_at, self.context.now)
        for reader in self.readers:
            if day >= starts[reader.model.source]:
                yield from map(self._as_a_fallback, reader.run_jobs(day, read_at))
        if day >= starts[open_meteo.FEED] and not live:
            for feed in self.single_runs:
                yield from feed.single_run_jobs(day, read_at)

    def _as_a_fallback(self, job: Job) -> Job:
        if job.source not in self._repeats or job.day < self.context.now.date() - OPEN_DATA_DAYS * DAY:
            return job
        return replace(job, stage=Stage.FALLBACKS, stands_in_for=self._repeats[job.source])

    def _history(
        self,
        starts: dict[str, date],
        last: date,
        leads: Sequence[timedelta],
        last_ladder: date,
        skip: Sequence[tuple[date, timedelta]] = (),
    ) -> Iterator[Job]:
        """Each source from its own first date."""
        for reader in self.readers:
            yield from reader.period_jobs(starts[reader.model.source], last)
        yield from metars.reading_jobs(self.context, starts["metar"], last)
        yield from self.kalshi.history_jobs(self.series, starts["kalshi"], last_ladder)
        for feed in self.previous_feeds:
            for model in self.open_meteo:
                yield from model.previous_run_jobs(feed, starts[feed], last)
        day = last
        while day >= min(starts.values()):
            for lead in leads:
                if (day, lead) not in skip and midnight(day) + lead <= self.context.now:
                    yield from self._runs(day, midnight(day) + lead, starts)
            day -= DAY
