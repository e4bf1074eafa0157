"""A station of stations.yaml, and its climate day."""

from datetime import date, datetime, timedelta
from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from ladder.support.clock import midnight
from ladder.support.specs import Spec, Upper, Zone

TEMPERATURES = ("high", "low")
POSSIBLE_FAHRENHEIT = (-80.0, 140.0)


def unit_letter(name: object) -> str:
    letter = str(name).strip("° ").upper()
    return {"FAHRENHEIT": "F", "CELSIUS": "C"}.get(letter, letter)


@cache
def _standard_offset(timezone: str, year: int) -> timedelta:
    """The smaller of the two seasons' offsets, since some zones define their winter as negative saving."""
    return min(datetime(year, month, 15, tzinfo=ZoneInfo(timezone)).utcoffset() or timedelta() for month in (1, 7))


class Station(Spec):
    name: str = ""
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    timezone: Zone
    unit: Annotated[Literal["F", "C"], BeforeValidator(unit_letter)]
    climate_report: Upper | None = None

    def standard_offset(self, day: date) -> timedelta:
        return _standard_offset(self.timezone, day.year)

    def day_start(self, day: date) -> datetime:
        """Midnight in local standard time, all year."""
        return midnight(day) - self.standard_offset(day)

    def day_end(self, day: date) -> datetime:
        return self.day_start(day) + timedelta(days=1)

    def climate_day(self, moment: datetime) -> date:
        """The climate day that holds a UTC time."""
        return (moment + self.standard_offset(moment.date())).date()

    @property
    def fahrenheit_per_degree(self) -> float:
        return 1.0 if self.unit == "F" else 1.8

    def from_celsius(self, value: Any) -> Any:
        return value * 1.8 + 32 if self.unit == "F" else value

    def from_fahrenheit(self, value: Any) -> Any:
        return value if self.unit == "F" else (value - 32) / 1.8
