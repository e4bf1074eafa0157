"""The layers of settings: the shipped files, then those that imports brought, then the user's own in LADDER_HOME."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, Self

import yaml

from ladder.catalog.catalog import Catalog
from ladder.support.clock import now
from ladder.support.errors import InputError
from ladder.support.specs import Place, Source, checked, leaves, lowered, merged, read_shipped_yaml, read_yaml, where

STATIONS_FILE, MARKETS_FILE = CATALOG_FILES = ("stations.yaml", "markets.yaml")
COINS = ("btc", "eth")  # users' files defined these before they were shipped
LARGEST_SUN_GAP = 3.5  # hours between a station's clock and its sun. Western China's is 3


def shipped_file(name: str) -> Path:
    package = Path(__file__).parents[1]
    # A wheel holds the file inside the package; a checkout has it at the top level.
    return package / name if (package / name).exists() else package.parent / name


@cache
def shipped_settings() -> dict[str, Any]:
    return read_shipped_yaml(shipped_file(MARKETS_FILE)) | {"stations": read_shipped_yaml(shipped_file(STATIONS_FILE))}


def read_settings(path: Path) -> Source:
    source = read_yaml(path)
    if path.name.lower() == STATIONS_FILE:
        return source.under("stations")
    if path.read_bytes() == yaml.safe_dump(source.content, sort_keys=False, allow_unicode=True).encode():
        return _with_minutes_as_times(source)
    return source


def _with_minutes_as_times(source: Source) -> Source:
    """`import` used to write this file, in just this form, and with 16:00 as 960."""
    times = {
        place: f"{value // 60}:{value % 60:02}"
        for place, value in leaves(source.content)
        if lowered(place)[-1:] in (("close",), ("half_day_close",)) and isinstance(value, int)
    }
    return Source(source.origin, merged(source.content, nested(times)), source.lines)


def nested(settings: Mapping[Place, Any]) -> dict[str, Any]:
    """The reverse of `leaves`."""
    blocks = (reduce(lambda inner, key: {key: inner}, reversed(place), value) for place, value in settings.items())
    return reduce(merged, blocks, {})


@dataclass(frozen=True)
class Settings:
    imported: Sequence[Source]
    own: Sequence[Source]

    @classmethod
    def of(cls, home: Path | None, imported: Sequence[Mapping[str, Any]] = ()) -> Self:
        paths = [home / name for name in CATALOG_FILES] if home else []
        return cls(
            [Source(f"{each['origin']}, as imported", each["content"]) for each in imported],
            [read_settings(path) for path in paths if path.exists()],
        )

    @property
    def _sources(self) -> list[Source]:
        return [*self.imported, *self.own]

    def error(self, place: Sequence[object], problem: str) -> InputError:
        return InputError(f"{where(self._sources, place)}: {problem}.")

    def catalog(self) -> Catalog:
        whole = shipped_settings()
        for source in self._sources:
            self._check_what_is_off(whole, source)
            whole = merged(_making_way(whole, source.content), source.content)
        catalog = checked(Catalog, _without_what_is_off(whole), self._sources)
        catalog = _without_series_taken_over(catalog)
        for place, problem in _conflicts(catalog):
            raise self.error(place, problem)
        return catalog

    def _check_what_is_off(self, below: dict[str, Any], source: Source) -> None:
        for place, value in leaves(source.content):
            section, *name = lowered(place)
            if value is False and len(name) == 1 and name[0] not in lowered(list(below.get(section) or ())):
                raise InputError(
                    f"{where([source], place)}: {place[-1]} is not among the {section}, so it cannot be off."
                )


def _making_way(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """A file that sets an underlying's `close` pins that one close. One that defines a coin owes us nothing."""
    given = {lowered(place)[1:3] for place, _ in leaves(above) if lowered(place)[:1] == ("underlyings",)}
    if not isinstance(below["underlyings"], dict):
        return below
    underlyings = {}
    for key, block in below["underlyings"].items():
        if (key, "close") in given and isinstance(block, dict):
            is_defined_anew = (
                key in COINS and (key, "symbol") in given and block is shipped_settings()["underlyings"][key]
            )
            block = {} if is_defined_anew else {name: value for name, value in block.items() if name != "hourly"}
        underlyings[key] = block
    return below | {"underlyings": underlyings}


def _without_series_taken_over(catalog: Catalog) -> Catalog:
    """A user's own underlying takes its series from a shipped one, but for the daily series of all except the coins."""
    shipped = shipped_settings()["underlyings"]
    own = {
        name.removeprefix("KX")
        for key, each in catalog.underlyings.items()
        if key not in shipped
        for name in each.series
    }
    underlyings = dict(catalog.underlyings)
    for key, each in catalog.underlyings.items():
        if key in shipped and list(each.series) == shipped[key]["series"]:
            daily = () if key in COINS else each.series[:1]
            kept = tuple(name for name in each.series if name in daily or name.removeprefix("KX") not in own)
            underlyings[key] = each.model_copy(update={"series": kept})
    return catalog.with_underlyings(underlyings)


def _without_what_is_off(whole: dict[str, Any]) -> dict[str, Any]:
    def kept(section: Any, also_off: Sequence[str] = ()) -> Any:
        if not isinstance(section, dict):
            return section
        return {key: block for key, block in section.items() if block is not False and str(key).lower() not in also_off}

    stations = whole["stations"] if isinstance(whole["stations"], dict) else {}
    off = lowered([key for key, block in stations.items() if block is False])
    return whole | {
        "stations": kept(whole["stations"]),
        "temperature": kept(whole["temperature"], off),
        "underlyings": kept(whole["underlyings"]),
    }


def _conflicts(catalog: Catalog) -> Iterator[tuple[Place, str]]:
    """Settings that are each well formed, but cannot all be true."""
    for key, station in catalog.stations.items():
        gap = (station.longitude / 15 - station.standard_offset(now().date()).total_seconds() / 3600 + 12) % 24 - 12
        if abs(gap) > LARGEST_SUN_GAP:
            problem = f"{key}'s longitude {station.longitude:g} is {abs(gap):.0f} hours from {station.timezone}"
            yield ("stations", key, "longitude"), f"{problem}. Check both: west is negative"
    for key in catalog.temperature.keys() - catalog.stations.keys():
        yield ("temperature", key), f"{key} has series but is not in {STATIONS_FILE}"

    listed = [
        *(
            (("temperature", key, quantity), each)
            for key, tickers in catalog.temperature.items()
            for quantity, each in tickers
            if each
        ),
        *(
            (("underlyings", key, "series"), each)
            for key, underlying in catalog.underlyings.items()
            for each in underlying.series
        ),
    ]
    as_shipped = {lowered(place): value for place, value in leaves(shipped_settings())}
    owners: dict[str, Place] = {}
    for place, series in sorted(listed, key=lambda each: each[1] not in str(as_shipped.get(lowered(each[0])))):
        if (owner := owners.setdefault(series.removeprefix("KX"), place)) != place:
            yield place, f"the series {series} is already that of {owner[1]}. A series can settle on only one thing"


def load_catalog(home: Path | None = None) -> Catalog:
    """The shipped catalogue, with a folder's own files. A workspace also has those of its imports."""
    return Settings.of(home).catalog()
