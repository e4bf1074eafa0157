"""Stations, underlyings and their YAML."""

from ladder.catalog.catalog import CATALOG_FILES, Catalog, Fees, load_catalog, merged, shipped_file
from ladder.catalog.stations import POSSIBLE_FAHRENHEIT, TEMPERATURES, Station

__all__ = [
    "CATALOG_FILES",
    "POSSIBLE_FAHRENHEIT",
    "TEMPERATURES",
    "Catalog",
    "Fees",
    "Station",
    "load_catalog",
    "merged",
    "shipped_file",
]
