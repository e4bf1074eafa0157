"""Each station's nearest cell, on a regular grid, a curvilinear one, or a list of points."""

import zlib
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import xarray

from ladder.catalog import Station
from ladder.support.arrays import Floats, Ints

EARTH_KM = 6371.0
REACH_IN_DIAGONALS = 0.55  # a place inside a cell is within half its diagonal of the centre
FEWEST_POINTS_OF_A_GRID = 5000  # fewer are a list of sites, which say nothing of the places between them
SAME_SITE_KM = 10.0
NEAR_DEGREES = 1.0
_NAMES = {
    "latitude": ("latitude", "lat", "xlat", "nav_lat"),
    "longitude": ("longitude", "lon", "long", "xlong", "nav_lon"),
}
_UNITS = {"latitude": "degrees_north", "longitude": "degrees_east"}


class Cells(NamedTuple):
    stations: list[str]  # those on the grid
    indices: dict[Hashable, Ints]  # of their cells, along each of its dimensions


def _coordinate(dataset: xarray.Dataset, data: xarray.DataArray, which: str) -> xarray.Variable:
    for name, each in dataset.variables.items():
        is_it = str(name).lower() in _NAMES[which] or each.attrs.get("standard_name") == which
        if (is_it or each.attrs.get("units") == _UNITS[which]) and set(each.dims) <= set(data.dims):
            return each.load()
    raise ValueError(f"{data.name} has no {which}")


def _km(latitudes: Floats, longitudes: Floats, latitude: float, longitude: float) -> Floats:
    """The haversine formula, to which 286° east is 74° west."""
    north, east = np.radians(latitudes - latitude), np.radians(longitudes - longitude)
    chord = (
        np.sin(north / 2) ** 2 + np.cos(np.radians(latitudes)) * np.cos(np.radians(latitude)) * np.sin(east / 2) ** 2
    )
    return np.nan_to_num(2 * EARTH_KM * np.arcsin(np.sqrt(chord.clip(0, 1))), nan=np.inf)


class Locator:
    """Finds the stations' cells once for each grid."""

    def __init__(self, stations: Mapping[str, Station]) -> None:
        self._stations = stations
        self._grids: dict[tuple[object, ...], Cells] = {}

    @property
    def off_every_grid(self) -> list[str]:
        return [key for key in self._stations if not any(key in each.stations for each in self._grids.values())]

    def cells(self, dataset: xarray.Dataset, data: xarray.DataArray) -> Cells:
        north, east = (_coordinate(dataset, data, which) for which in _NAMES)
        grid = tuple((each.dims, zlib.crc32(each.to_numpy().tobytes())) for each in (north, east))
        if grid not in self._grids:
            sizes = {**north.sizes, **east.sizes}
            latitudes, longitudes = (np.atleast_1d(each.set_dims(sizes).to_numpy()) for each in (north, east))
            if np.nanmax(np.abs(north)) > 90:
                raise ValueError("its latitudes are not in degrees")
            nearest = {
                key: _nearest(latitudes, longitudes, each.latitude, each.longitude)
                for key, each in self._stations.items()
            }
            found = {key: cell for key, cell in nearest.items() if cell is not None}
            indices = np.array(list(found.values()), int).reshape(-1, latitudes.ndim)
            self._grids[grid] = Cells(list(found), dict(zip(sizes, indices.T, strict=False)))
        return self._grids[grid]


def _nearest(latitudes: Floats, longitudes: Floats, latitude: float, longitude: float) -> tuple[int, ...] | None:
    """A narrow band of latitude is searched first, which is enough unless the nearest cell in it is far."""
    for degrees in (NEAR_DEGREES, 10 * NEAR_DEGREES):
        band = np.nonzero((latitudes >= latitude - degrees) & (latitudes <= latitude + degrees))
        distances = _km(latitudes[band], longitudes[band], latitude, longitude)
        if len(distances) and distances.min() <= np.radians(degrees) * EARTH_KM:
            cell = tuple(int(each[distances.argmin()]) for each in band)
            return cell if distances.min() <= _reach(latitudes, longitudes, cell, band) else None
    return None


def _reach(latitudes: Floats, longitudes: Floats, cell: tuple[int, ...], band: tuple[Ints, ...]) -> float:
    """How far from its centre a cell still holds a place, in km."""
    centre = latitudes[cell], longitudes[cell]
    if latitudes.ndim == 1:
        if latitudes.size < FEWEST_POINTS_OF_A_GRID:
            return SAME_SITE_KM
        nearest_three = np.sort(_km(latitudes[band], longitudes[band], *centre))[1:4]
        return max(REACH_IN_DIAGONALS * np.sqrt(2) * nearest_three.max(initial=0), SAME_SITE_KM)
    sides = []
    for axis, size in enumerate(latitudes.shape):
        neighbour = (*cell[:axis], cell[axis] - 1 if cell[axis] else min(1, size - 1), *cell[axis + 1 :])
        sides.append(float(_km(latitudes[neighbour], longitudes[neighbour], *centre)))
    return max(REACH_IN_DIAGONALS * float(np.linalg.norm(sides)), SAME_SITE_KM * (min(sides) == 0))
