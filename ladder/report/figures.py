"""How numbers are written, in the terminal and on pages."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

Row = Mapping[str, Any]

SIMULATED = "SIMULATED data: it shows how ladder works, and says nothing about skill."


def number(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)


def with_interval(row: Row, name: str, form: str = "+.3f") -> str:
    value, low, high = (number(row[name + end], form) for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]" if low else value


def age(elapsed: timedelta) -> str:
    minutes = elapsed.total_seconds() / 60
    return (
        f"{minutes:.0f} min" if minutes < 90 else f"{minutes / 60:.0f} h" if elapsed.days < 3 else f"{elapsed.days} d"
    )


def cents(price: float | None) -> str:
    return "" if price is None or not 0 < price < 1 else f"{round(price * 100, 2):g}¢"


def chance(probability: float | None) -> str:
    if probability is None:
        return ""
    return "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def dollars(amount: float | None, *, signed: bool = False) -> str:
    if amount is None:
        return ""
    sign = "-" if round(amount, 2) < 0 else "+" if signed else ""
    return f"{sign}${abs(amount):,.2f}"


def clock_time(moment: datetime, zone: ZoneInfo, *, with_zone: bool = False) -> str:
    local = moment.astimezone(zone)
    time = f"{local.hour % 12 or 12}:{local:%M} {'am' if local.hour < 12 else 'pm'}"
    return f"{time} {local:%Z}" if with_zone else time


def day_name(day: date, today: date) -> str:
    """From the read's own today, which in a look at the past is not the user's. So the date is always there."""
    near = {0: "today, ", 1: "tomorrow, "}.get((day - today).days, "")
    return f"{near}{day:%a} {day.day} {day:%b %Y}"


def whole_percent(probability: float | None) -> str:
    """Nothing is ever certain, so it is never rounded to 0% or 100%."""
    if probability is None:
        return ""
    return "<1%" if probability <= 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"
