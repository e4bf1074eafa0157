"""Stations, underlyings and their YAML."""

from ladder.catalog.catalog import Catalog, Fees
from ladder.catalog.settings import CATALOG_FILES, Settings, load_catalog, shipped_file
from ladder.catalog.stations import POSSIBLE_FAHRENHEIT, TEMPERATURES, Station

__all__ = [
    "CATALOG_FILES",
    "POSSIBLE_FAHRENHEIT",
    "TEMPERATURES",
    "Catalog",
    "Fees",
    "Settings",
    "Station",
    "load_catalog",
    "shipped_file",
]
