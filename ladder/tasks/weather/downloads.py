"""What the weather task downloads, and how far back."""

import logging
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import chain

from ladder.catalog import TEMPERATURES
from ladder.clock import midnight
from ladder.sources import acis, guidance, iem, open_meteo, schedule
from ladder.sources.ecmwf import Aifs, Ifs
from ladder.sources.gfs import Gfs
from ladder.sources.icon import Icon
from ladder.sources.jobs import DAY, Context, Job
from ladder.sources.kalshi import Kalshi
from ladder.tasks.task import Selection, Target
from ladder.tasks.weather.reads import STANDARD_LEAD, parse_read

log = logging.getLogger(__name__)

CLIMATE_YEARS = 10
# For each source, the days of history that a first run should have, and the days that later runs work up to.
DEPTHS = {
    "nbm": (360, 1090),
    "mos": (360, 1090),
    "aifs": (14, 28),
    "ifs": (7, 28),
    "gfs": (6, 28),
    "icon": (1, 1),
    "open-meteo": (7, 28),
    "metar": (60, 120),
    "kalshi": (7, 56),
}
PREVIOUS_RUN_DEPTH = (360, 720)


class WeatherDownloads:
    ignores: Sequence[str] = ()

    def __init__(self, context: Context, selection: Selection) -> None:
        def wanted(model: str) -> bool:
            feed = schedule.FEEDS[model]
            return model in (selection.models or [model]) and feed in (selection.feeds or [feed])

        for kind, chosen, known in (
            ("model", selection.models, {*schedule.FEEDS, *open_meteo.MODEL_IDS}),
            ("feed", selection.feeds, {*schedule.FEEDS.values(), open_meteo.FEED, *open_meteo.PREVIOUS_FEEDS}),
        ):
            for name in sorted(set(chosen) - known):
                log.info(
                    "The %s %s is not one that ladder downloads, so only what is stored of it is used.", kind, name
                )
        self.context = context
        self.grids = [kind(context) for kind in (Aifs, Ifs, Gfs, Icon) if wanted(kind.name)]
        self.bulletins = [guidance.Guidance(context, model) for model in ("nbm", "mos") if wanted(model)]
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
        needed = chain(
            self._truth(min(first, self.context.now.date()) - 7 * DAY, last),
            self.kalshi.fee_jobs(self.series, last),
            *(self._runs(each.date, each.read_at, each.live) for each in targets),
            *(model.live_jobs(live) for model in self.single_runs if live),
            self.kalshi.quote_jobs(self.series if live else [], last),
        )
        yield from ((0, job) for job in needed)

        depths = DEPTHS | dict.fromkeys(self.previous_feeds, PREVIOUS_RUN_DEPTH)
        starts = {source: first - deepest * DAY for source, (_, deepest) in depths.items()}
        last_ladder = self.kalshi.last_settled if len(live) == len(targets) else last
        for job in self._history(starts, last, STANDARD_LEAD, last_ladder, skip=[each.date for each in targets]):
            is_newest = job.source == "kalshi" and job.day > last_ladder
            yield 0 if is_newest else max(0, (first - job.day).days) / depths[job.source][0], job

    def _truth(self, first: date, last: date) -> Iterator[Job]:
        yield from iem.report_jobs(self.context, first, last)
        yield from acis.history_jobs(self.context, date(first.year - CLIMATE_YEARS, 1, 1), date(first.year - 1, 12, 31))

    def _runs(self, day: date, read_at: datetime, live: bool = False) -> Iterator[Job]:
        for model in self.grids:
            yield from model.jobs(day, min(read_at, self.context.now))
        for feed in () if live else self.single_runs:
            yield from feed.single_run_jobs(day, min(read_at, self.context.now))

    def _history(
        self, starts: dict[str, date], last: date, lead: timedelta, last_ladder: date, skip: Sequence[date] = ()
    ) -> Iterator[Job]:
        """Each source from its own first date."""
        for bulletin in self.bulletins:
            yield from bulletin.jobs(starts[bulletin.model], last)
        yield from iem.reading_jobs(self.context, starts["metar"], last)
        yield from self.kalshi.history_jobs(self.series, starts["kalshi"], last_ladder)
        for feed in self.previous_feeds:
            for model in self.open_meteo:
                yield from model.previous_run_jobs(feed, starts[feed], last)
        day = last
        while day >= starts["aifs"]:
            if day not in skip and midnight(day) + lead <= self.context.now:
                yield from self._runs(day, midnight(day) + lead)
            day -= DAY
