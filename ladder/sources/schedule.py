"""When each model's runs were really published. Delays have changed, so the table is dated."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

HOUR = timedelta(hours=1)
SYNOPTIC = (0, 6, 12, 18)
FEEDS = {"aifs": "grib", "ifs": "grib", "gfs": "grib", "icon": "grib", "nbm": "nbs", "mos": "mav"}
PARTIAL = "the run covers only part of the day"
# A run that starts this far into the climate day still holds its afternoon, and so nearly always its high.
LATEST_START_FOR_HIGH = 9 * HOUR


@dataclass(frozen=True)
class Era:
    since: date
    minutes: int  # from a run's time to the publication of the steps that ladder uses
    hours: tuple[int, ...] = SYNOPTIC
    off_hour_minutes: int | None = None  # for the shorter 06Z and 18Z runs


ERAS = {
    "ifs": [Era(date(2024, 2, 29), 514, off_hour_minutes=447), Era(date(2025, 10, 1), 454, off_hour_minutes=387)],
    "aifs": [Era(date(2024, 2, 29), 514), Era(date(2025, 10, 1), 454)],
    "gfs": [Era(date(2021, 1, 1), 255)],
    "icon": [Era(date(2021, 1, 1), 205)],
    "mos": [Era(date(2012, 1, 1), 300)],
    # The cycles that IEM keeps.
    "nbm": [
        Era(date(2018, 11, 7), 110, (0, 7, 12, 19)),
        Era(date(2020, 2, 26), 110, (1, 7, 13, 19)),
        Era(date(2026, 5, 5), 110),
    ],
}


def _era(model: str, run: datetime) -> Era:
    return next((era for era in reversed(ERAS[model]) if era.since <= run.date()), ERAS[model][0])


def published(model: str, run: datetime) -> datetime:
    era = _era(model, run)
    return run + timedelta(minutes=(run.hour % 12 == 6 and era.off_hour_minutes) or era.minutes)


def runs_known(model: str, read_at: datetime, started_by: datetime | None = None) -> Iterator[datetime]:
    """The runs that were due by a read, newest first."""
    run = min(read_at, started_by or read_at).replace(minute=0, second=0, microsecond=0)
    while run.date() >= ERAS[model][0].since:
        if run.hour in _era(model, run).hours and published(model, run) <= read_at:
            yield run
        run -= HOUR
