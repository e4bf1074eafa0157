"""stations.yaml and markets.yaml as one typed object."""

from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from typing import Annotated

from pydantic import Field

from ladder.catalog.stations import Station
from ladder.catalog.underlyings import Underlying
from ladder.support.specs import Lower, Spec, Upper


class Fees(Spec):
    taker_rate: Decimal = Field(ge=0, le=1)
    rounding: Decimal = Field(gt=0, le=1)
    maker_shares: dict[Lower, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)


class TemperatureSeries(Spec):
    high: Upper | None = None
    low: Upper | None = None


class Catalog(Spec):
    stations: dict[Upper, Station]
    fees: Fees
    temperature: dict[Upper, TemperatureSeries]
    underlyings: dict[Lower, Underlying]
    old_names: dict[Upper, Upper]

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
        renamed = {old: ticker for old, ticker in self.old_names.items() if ticker in self.series}
        return renamed | {name: ticker for ticker in self.series for name in (ticker, ticker.removeprefix("KX"))}

    def with_only(self, series: Collection[str]) -> "Catalog":
        """An underlying that has any of some series has no others."""
        underlyings = {
            key: each.model_copy(
                update={"series": tuple(name for name in each.series if name in series) or each.series}
            )
            for key, each in self.underlyings.items()
        }
        return self.with_underlyings(underlyings)

    def with_underlyings(self, underlyings: dict[str, Underlying]) -> "Catalog":
        fields = {name: getattr(self, name) for name in Catalog.model_fields}
        return Catalog.model_validate(fields | {"underlyings": underlyings})

    @cached_property
    def names(self) -> dict[str, str]:
        """Each subject as people say it. A city's name goes, alone, to the first of its stations."""
        names = {key: underlying.name or key for key, underlying in self.underlyings.items()}
        for key, station in self.stations.items():
            city = station.name.split(" (")[0]
            names[key] = next((each for each in (city, station.name) if each and each not in names.values()), key)
        return names

    def subject_called(self, text: str) -> tuple[str, str | None] | None:
        """The subject that a name, a station's letters or a ticker stands for, and a ticker's quantity."""
        if series := self.spellings.get(text.upper().split("-")[0]):
            return self.series[series]
        short = {key[1:]: key for key in self.stations if key.startswith("K")}
        full = {station.name: key for key, station in self.stations.items()}
        called = short | full | {name: key for key, name in self.names.items()}
        found = {_letters(name): key for name, key in called.items() if name}.get(_letters(text))
        return (found, None) if found else None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
