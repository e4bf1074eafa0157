"""stations.yaml and markets.yaml as one typed object."""

from decimal import Decimal
from functools import cached_property

from pydantic import Field

from ladder.catalog.stations import Station
from ladder.catalog.underlyings import Underlying
from ladder.support.specs import Lower, Spec, Upper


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
