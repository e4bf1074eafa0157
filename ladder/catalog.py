"""stations.yaml and markets.yaml as typed objects, and the climate day."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import yaml
from pydantic import BeforeValidator, Field, model_validator

from ladder.clock import midnight
from ladder.specs import Lower, Spec, Upper, Zone, checked, read_yaml
from ladder.underlyings import Underlying

CATALOG_FILES = ("stations.yaml", "markets.yaml")
TEMPERATURES = ("high", "low")


def unit_letter(name: object) -> str:
    letter = str(name).strip("° ").upper()
    return {"FAHRENHEIT": "F", "CELSIUS": "C"}.get(letter, letter)


class Station(Spec):
    name: str = ""
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    timezone: Zone
    unit: Annotated[Literal["F", "C"], BeforeValidator(unit_letter)]
    climate_report: Upper | None = None

    def standard_offset(self, day: date) -> timedelta:
        # The smaller of the two seasons' offsets, since some zones define their winter as negative saving.
        zone = ZoneInfo(self.timezone)
        return min(datetime(day.year, month, 15, tzinfo=zone).utcoffset() or timedelta() for month in (1, 7))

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


class Fees(Spec):
    taker_rate: Decimal = Field(ge=0, le=1)
    rounding: Decimal = Field(gt=0, le=1)


class TemperatureSeries(Spec):
    high: Upper | None = None
    low: Upper | None = None


class Catalog(Spec):
    stations: dict[Upper, Station]
    fees: Fees
    temperature: dict[Upper, TemperatureSeries]
    underlyings: dict[Lower, Underlying]

    @model_validator(mode="after")
    def _series_have_stations(self) -> Self:
        if strays := self.temperature.keys() - self.stations.keys():
            raise ValueError(f"{', '.join(sorted(strays))} has series but is not in stations.yaml")
        return self

    @cached_property
    def series(self) -> dict[str, tuple[str, str]]:
        """The subject and quantity of each series, by its current ticker."""
        return {
            ticker: (station, quantity)
            for station, tickers in self.temperature.items()
            for quantity, ticker in tickers
            if ticker
        } | {ticker: (key, "close") for key, underlying in self.underlyings.items() for ticker in underlying.series}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The current ticker for each spelling of a series."""
        return {name: ticker for ticker in self.series for name in (ticker, ticker.removeprefix("KX"))}


def shipped_file(name: str) -> Path:
    package = Path(__file__).parent
    # A wheel holds the file inside the package; a checkout has it at the top level.
    return package / name if (package / name).exists() else package.parent / name


def merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    result = dict(base)
    spelling = {str(key).lower(): key for key in base}
    for written, value in override.items():
        key = spelling.get(str(written).lower(), written)
        result[key] = merged(base.get(key), value)
    return result


def load_catalog(*folders: Path) -> Catalog:
    """The shipped catalogue, overridden by the files in each folder in turn."""
    fast_loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    content = {name: yaml.load(shipped_file(name).read_bytes(), fast_loader) for name in CATALOG_FILES}
    own = [path for folder in folders for name in CATALOG_FILES if (path := folder / name).exists()]
    for path in own:
        content[path.name] = merged(content[path.name], read_yaml(path))
    whole = content["markets.yaml"] | {"stations": content["stations.yaml"]}
    for dropped in [key for key, station in whole["stations"].items() if station is False]:
        del whole["stations"][dropped]
        whole["temperature"].pop(dropped, None)
    if isinstance(whole["underlyings"], dict):
        whole["underlyings"] = {key: block for key, block in whole["underlyings"].items() if block is not False}
    return checked(Catalog, whole, " or ".join(map(str, own)))
