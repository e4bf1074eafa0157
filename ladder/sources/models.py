"""The weather models that ladder downloads: one record for each feed. To add one, add its record and a reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

HOUR = timedelta(hours=1)
SYNOPTIC = (0, 6, 12, 18)
OFF_HOURS = (6, 18)
OPEN_DATA, OPEN_DATA_DAYS = "open-data", 91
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
    renewed_every: timedelta | None = None  # between the runs of its eras, by shorter ones that are never waited for
    earliest_minutes: int | None = None  # where delays have not been measured: the least, and an era's is the most
    is_global: bool = True  # or else it covers the contiguous US
    is_repeated: bool = False  # by the model's OPEN_DATA feed, and so is skipped while that works

    @property
    def source(self) -> str:
        """Its name for `--source`, and in the record of fetches."""
        return f"{self.name}/{self.feed}" if self.feed == OPEN_DATA else self.name

    def _era(self, run: datetime) -> Era:
        return next((era for era in reversed(self.eras) if era.since <= run.date()), self.eras[0])

    def published(self, run: datetime) -> datetime:
        era = self._era(run)
        if run.hour in OFF_HOURS and era.off_hour_minutes:
            return run + timedelta(minutes=era.off_hour_minutes)
        return run + timedelta(minutes=era.minutes)

    def earliest(self, run: datetime) -> datetime:
        return run + timedelta(minutes=self.earliest_minutes) if self.earliest_minutes else self.published(run)

    def runs_possible(self, read_at: datetime, started_by: datetime | None = None) -> Iterator[datetime]:
        """The runs that may have been out by a read, newest first."""
        for run in self._hours_back(min(read_at, started_by or read_at)):
            is_extra = self.renewed_every is not None and not run.hour * HOUR % self.renewed_every
            if (is_extra or run.hour in self._era(run).hours) and self.earliest(run) <= read_at:
                yield run

    def newest_run(self, read_at: datetime) -> datetime:
        return next(self.runs_possible(read_at))

    def runs_known(self, read_at: datetime, started_by: datetime | None = None) -> Iterator[datetime]:
        """The runs that were due by a read, newest first."""
        for run in self._hours_back(min(read_at, started_by or read_at)):
            if run.hour in self._era(run).hours and self.published(run) <= read_at:
                yield run

    def _hours_back(self, moment: datetime) -> Iterator[datetime]:
        run = moment.replace(minute=0, second=0, microsecond=0)
        while self.eras and run.date() >= self.eras[0].since:
            yield run
            run -= HOUR


def _open_data(name: str, earliest_minutes: int, minutes: int, **others: Any) -> WeatherModel:
    eras, reader = [Era(date(2025, 7, 1), minutes)], "ladder.sources.open_data:OpenData"
    depth = Depth(OPEN_DATA_DAYS, OPEN_DATA_DAYS)
    return WeatherModel(name, OPEN_DATA, reader, eras, depth, earliest_minutes=earliest_minutes, **others)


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
        "lamp",
        feed="lav",
        reader="ladder.sources.guidance:Lamp",
        eras=[Era(date(2020, 7, 10), minutes=45)],  # from IEM's label, which is half an hour before the run
        depth=Depth(110, 360),
        renewed_every=HOUR,
    ),
    WeatherModel(
        "aifs",
        feed="grib",
        reader="ladder.sources.ecmwf:Aifs",
        eras=[Era(date(2024, 2, 29), minutes=514), Era(date(2025, 10, 1), minutes=454)],
        depth=Depth(14, 28),
        open_meteo_id="ecmwf_aifs025_single",  # its GRIB is small, and is out a run sooner, so it is not skipped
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
        is_repeated=True,
    ),
    WeatherModel(
        "gfs",
        feed="grib",
        reader="ladder.sources.noaa:Gfs",
        eras=[Era(date(2021, 1, 1), minutes=255)],
        depth=Depth(6, 28),
        open_meteo_id="gfs_global",  # gfs_seamless mixes in HRRR
        is_repeated=True,
    ),
    WeatherModel(
        "icon",
        feed="grib",
        reader="ladder.sources.icon:Icon",
        eras=[Era(date(2021, 1, 1), minutes=205)],
        depth=Depth(1, 1),
        open_meteo_id="icon_global",
        is_repeated=True,
    ),
    WeatherModel(
        "hrrr",
        feed="grib",
        reader="ladder.sources.noaa:Hrrr",
        eras=[Era(date(2020, 12, 3), minutes=115)],
        depth=Depth(6, 28),
        renewed_every=HOUR,
        is_global=False,
        is_repeated=True,
    ),
    WeatherModel(
        "nws", feed="grid", reader="ladder.sources.nws:Nws", eras=[], depth=Depth(1, 1), has_half_day_extremes=True
    ),
    _open_data("ifs", earliest_minutes=345, minutes=540),
    _open_data("aifs", earliest_minutes=420, minutes=600),
    _open_data("gfs", earliest_minutes=240, minutes=420),
    _open_data("icon", earliest_minutes=200, minutes=360),
    _open_data("hrrr", earliest_minutes=60, minutes=240, renewed_every=3 * HOUR, is_global=False),
]
MODELS = {model.source: model for model in _RECORDS}
BY_FEED = {(model.name, model.feed): model for model in _RECORDS}
