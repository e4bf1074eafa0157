"""stations.yaml and markets.yaml together: the shipped files, overridden by the user's."""

from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, model_validator

from ladder.catalog.stations import Station
from ladder.catalog.underlyings import Underlying
from ladder.support.specs import Lower, Spec, Upper, checked, read_yaml

CATALOG_FILES = ("stations.yaml", "markets.yaml")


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
    package = Path(__file__).parents[1]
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
