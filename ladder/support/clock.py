"""The present, and the dates and times that users type."""

import re
from datetime import UTC, date, datetime, time, timedelta

from ladder.support.errors import InputError


def now() -> datetime:
    return datetime.now(UTC)


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def parse_date(value: str | date, option: str) -> date:
    if isinstance(value, datetime) and (value.hour, value.minute, value.second) == (0, 0, 0):  # as pandas gives a date
        value = value.date()
    try:
        day = date.fromisoformat(str(value))
    except ValueError:
        raise InputError(f"{option}: {str(value)!r} is not a date. Write it like 2026-08-18.") from None
    if not 1900 <= day.year <= 2100:
        raise InputError(f"{option}: {day} is out of range. Give a date from 1900 to 2100.")
    return day


def parse_time(value: str | date, option: str) -> datetime:
    """A time typed as an option. Without an offset it is UTC, as the option's help says."""
    try:
        moment = datetime.fromisoformat(str(value).upper())
    except ValueError:
        raise InputError(f"{option}: {value!r} is not a time. Write it like 2026-08-17T20:00Z.") from None
    parse_date(moment.date(), option)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_duration(text: str) -> timedelta | None:
    """Such as 90m or 1.5h."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smh])", text.strip().lower())
    return match and timedelta(seconds=float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]])


def parse_period(first: str | date | None, last: str | date | None) -> tuple[date | None, date | None]:
    start, end = (parse_date(day, option) if day else None for day, option in ((first, "--from"), (last, "--to")))
    if start and end and start > end:
        raise InputError(f"--from {start} is after --to {end}. Swap them.")
    return start, end
