"""The mock's weather: one formula, so that a test can work out what any source should say."""

from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from ladder.catalog import load_catalog

STATIONS = load_catalog().stations
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def now():
    return datetime.now(UTC)


def usual_celsius(latitude, longitude, hour):
    """Warmest at 15:00 by the sun."""
    return 36 - 0.5 * np.abs(latitude) + 5 * np.cos(2 * np.pi * (hour + longitude / 15 - 15) / 24)


def anomaly(moment):
    return 2 * np.sin(moment.timestamp() / 86400 * 0.9)


def celsius(station, moment):
    place = STATIONS[station]
    return float(usual_celsius(place.latitude, place.longitude, moment.hour + moment.minute / 60) + anomaly(moment))


@cache
def extremes(station, day):
    """The true high and low, in whole °F."""
    hours = [celsius(station, STATIONS[station].day_start(day) + n * HOUR) * 1.8 + 32 for n in range(25)]
    return round(max(hours)), round(min(hours))


def days(first, last):
    return [first + n * DAY for n in range((last - first).days + 1)]
