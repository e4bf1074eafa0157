"""The weather models that ladder downloads: one record each. To add one, add its record and a reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

HOUR = timedelta(hours=1)
SYNOPTIC = (0, 6, 12, 18)
OFF_HOURS = (6, 18)
PARTIAL = "the run covers only part of the day"
# A run that starts this far into the climate day still holds its afternoon, and so nearly always its high.
LATEST_START_FOR_HIGH = 9 * HOUR


class Depth(NamedTuple):
    """Days of history."""

    first_run: int
    deepest: int  # what later runs work up to


@dataclass(frozen=True)
class Era:
    """When runs were really published. Delays have changed, so each is dated."""

    since: date
    minutes: int  # from a run's time to the publication of the steps that ladder uses
    hours: tuple[int, ...] = SYNOPTIC
    off_hour_minutes: int | None = None  # for the shorter 06Z and 18Z runs


@dataclass(frozen=True)
class WeatherModel:
    name: str
    feed: str
    reader: str  # a subclass of `jobs.Reader`, by name, so that only a download imports it
    eras: Sequence[Era]
    depth: Depth
    open_meteo_id: str | None = None
    has_half_day_extremes: bool = False  # a daytime high and an overnight low

    def _era(self, run: datetime) -> Era:
        return next((era for era in reversed(self.eras) if era.since <= run.date()), self.eras[0])

    def published(self, run: datetime) -> datetime:
        era = self._era(run)
        if run.hour in OFF_HOURS and era.off_hour_minutes:
            return run + timedelta(minutes=era.off_hour_minutes)
        return run + timedelta(minutes=era.minutes)

    def runs_known(self, read_at: datetime, started_by: datetime | None = None) -> Iterator[datetime]:
        """The runs that were due by a read, newest first."""
        run = min(read_at, started_by or read_at).replace(minute=0, second=0, microsecond=0)
        while run.date() >= self.eras[0].since:
            if run.hour in self._era(run).hours and self.published(run) <= read_at:
                yield run
            run -= HOUR


_RECORDS = [
    WeatherModel(
        "nbm",
        feed="nbs",
        reader="ladder.sources.guidance:Nbm",
        eras=[  # the cycles that IEM keeps
            Era(date(2018, 11, 7), minutes=110, hours=(0, 7, 12, 19)),
            Era(date(2020, 2, 26), minutes=110, hours=(1, 7, 13, 19)),
            Era(date(2026, 5, 5), minutes=110),
        ],
        depth=Depth(360, 1090),
        open_meteo_id="ncep_nbm_conus",
        has_half_day_extremes=True,
    ),
    WeatherModel(
        "mos",
        feed="mav",
        reader="ladder.sources.guidance:Mos",
        eras=[Era(date(2012, 1, 1), minutes=300)],
        depth=Depth(360, 1090),
        has_half_day_extremes=True,
    ),
    WeatherModel(
        "aifs",
        feed="grib",
        reader="ladder.sources.ecmwf:Aifs",
        eras=[Era(date(2024, 2, 29), minutes=514), Era(date(2025, 10, 1), minutes=454)],
        depth=Depth(14, 28),
        open_meteo_id="ecmwf_aifs025_single",
    ),
    WeatherModel(
        "ifs",
        feed="grib",
        reader="ladder.sources.ecmwf:Ifs",
        eras=[
            Era(date(2024, 2, 29), minutes=514, off_hour_minutes=447),
            Era(date(2025, 10, 1), minutes=454, off_hour_minutes=387),
        ],
        depth=Depth(7, 28),
        open_meteo_id="ecmwf_ifs025",
    ),
    WeatherModel(
        "gfs",
        feed="grib",
        reader="ladder.sources.gfs:Gfs",
        eras=[Era(date(2021, 1, 1), minutes=255)],
        depth=Depth(6, 28),
        open_meteo_id="gfs_global",  # gfs_seamless mixes in HRRR
    ),
    WeatherModel(
        "icon",
        feed="grib",
        reader="ladder.sources.icon:Icon",
        eras=[Era(date(2021, 1, 1), minutes=205)],
        depth=Depth(1, 1),
        open_meteo_id="icon_global",
    ),
]
MODELS = {model.name: model for model in _RECORDS}
