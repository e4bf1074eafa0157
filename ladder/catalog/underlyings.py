"""An underlying of markets.yaml, and when it closes."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BeforeValidator, Field, model_validator

from ladder.support.errors import unknown
from ladder.support.specs import Spec, Upper, Zone

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
CLOSE_TOLERANCE = timedelta(minutes=10)  # between a ladder's closing time and the close that it pays on


def _clock_time(value: Any) -> Any:
    if isinstance(value, time):
        return value
    if not re.fullmatch(r"\d{1,2}:\d\d(:\d\d)?", str(value).strip()):
        raise ValueError(f'{value} is not a time. Write it like "16:00"')
    return time.fromisoformat(":".join(part.zfill(2) for part in value.strip().split(":")))


def _none_if_off(value: Any) -> Any:
    return None if value is False else value


ClockTime = Annotated[time, BeforeValidator(_clock_time)]


class Basis(Spec):
    mean: float = Field(default=0, ge=-0.5, le=0.5)
    drift: float = Field(default=0, ge=0)
    noise: float = Field(default=0, ge=0)


class FormerFee(Spec):
    multiplier: float = Field(ge=0)
    until: AwareDatetime


class Hours(Spec):
    first: ClockTime
    last: ClockTime

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last < self.first:
            raise ValueError("`last` is before `first`. Give the hours of one calendar day")
        return self


class Underlying(Spec):
    name: str = ""
    series: Annotated[
        tuple[Upper, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
    ] = ()
    symbol: Upper
    future: Annotated[Upper | None, BeforeValidator(_none_if_off)] = None  # it trades while `symbol` is shut
    close: ClockTime
    hourly: Annotated[Hours | None, BeforeValidator(_none_if_off)] = None
    timezone: Zone = "America/New_York"
    days: tuple[Annotated[Weekday, BeforeValidator(lambda day: str(day).lower()[:3])], ...] = WEEKDAYS[:5]
    calendar: Upper | None = None
    half_day_close: ClockTime | None = None
    basis: Basis = Basis()
    former_fee: FormerFee | None = None

    @property
    def trades_at_weekends(self) -> bool:
        return "sat" in self.days

    @property
    def hourly_closes(self) -> list[time]:
        """Those beside the daily one."""
        if self.hourly is None:
            return []
        first, last = self.hourly.first, self.hourly.last
        every_hour = [first.replace(hour=hour) for hour in range(first.hour, 24)]
        return [each for each in every_hour if each <= last and each != self.close]

    def trades_on(self, day: date) -> bool:
        """Whether it has a close that day, with or without a ladder."""
        if self.trades_at_weekends:
            return True
        is_holiday = day in _holidays(self.calendar, day.year, "public") or (day.month, day.day) in ((1, 1), (12, 25))
        return (day.weekday() < 5 or WEEKDAYS[day.weekday()] in self.days) and not is_holiday

    def has_ladder(self, day: date) -> bool:
        return WEEKDAYS[day.weekday()] in self.days and self.trades_on(day)

    def close_on(self, day: date) -> datetime:
        early = (
            self.half_day_close
            if self.half_day_close and day in _holidays(self.calendar, day.year, "half_day")
            else None
        )
        return datetime.combine(day, early or self.close, ZoneInfo(self.timezone)).astimezone(UTC)


@cache
def _holidays(calendar: str | None, year: int, category: str) -> frozenset[date]:
    if calendar is None:
        return frozenset()
    import holidays

    try:
        supported = holidays.financial_holidays(calendar).supported_categories
    except NotImplementedError:
        raise unknown("calendar in markets.yaml", calendar, holidays.list_supported_financial()) from None
    return frozenset(
        holidays.financial_holidays(calendar, years=year, categories=category) if category in supported else ()
    )
