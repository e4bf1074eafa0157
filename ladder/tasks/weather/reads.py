"""A weather read is a lead: the time from the date's midnight UTC to the forecast."""

import re
from datetime import timedelta

from ladder.support.errors import InputError

STANDARD_READ, STANDARD_LEAD = "20:00-1d", timedelta(hours=-4)
EARLIEST_LEAD, LATEST_LEAD = timedelta(days=-8), timedelta(hours=36)
DAY = timedelta(days=1)


def parse_read(text: str) -> timedelta:
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?:([+-]\d)d)?", text.strip().lower())
    lead = match and timedelta(hours=int(match[1]), minutes=int(match[2]), days=int(match[3] or 0))
    if lead is None or not EARLIEST_LEAD <= lead <= LATEST_LEAD:
        raise InputError(
            f"--read {text!r} is not a weather read. Give a UTC time and a day from -8d to +1d: 20:00-1d is "
            "the day before, and 16:00 the day itself."
        )
    return lead


def read_name(lead: timedelta) -> str:
    return f"{lead.seconds // 3600:02}:{lead.seconds // 60 % 60:02}" + (f"{lead.days:+}d" if lead.days else "")
