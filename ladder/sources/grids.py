"""The grids of Open-Meteo's files: each one's shape, and the row and column nearest to a place."""

import math
from dataclasses import dataclass
from typing import Protocol

Cell = tuple[int, int]


class Grid(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    def cell(self, latitude: float, longitude: float) -> Cell: ...


@dataclass(frozen=True)
class Regular:
    """Rows run north, centred on the equator. Columns run east from 180°W."""

    shape: tuple[int, int]
    row_degrees: float
    column_degrees: float

    def cell(self, latitude: float, longitude: float) -> Cell:
        rows, columns = self.shape
        row = round(latitude / self.row_degrees + (rows - 1) / 2)
        return min(max(row, 0), rows - 1), round((longitude + 180) / self.column_degrees) % columns


@dataclass(frozen=True)
class Octahedral:
    """ECMWF's reduced grid, as one long row. The ring y from a pole has 20 + 4y points, east from 0°."""

    rings: int  # in each hemisphere

    @property
    def shape(self) -> tuple[int, int]:
        return 1, 2 * _points_before(self.rings)

    def cell(self, latitude: float, longitude: float) -> Cell:
        spacing, last = 180 / (2 * self.rings + 0.5), 2 * self.rings - 1
        exact = self.rings - 0.5 - latitude / spacing
        candidates = []
        for ring in {min(max(each, 0), last) for each in (math.floor(exact), math.ceil(exact))}:
            from_pole = min(ring, last - ring)
            points = 20 + 4 * from_pole
            first = _points_before(ring) if ring < self.rings else self.shape[1] - _points_before(from_pole + 1)
            position = longitude / 360 * points
            distance = math.hypot((exact - ring) * spacing, (position - round(position)) * 360 / points)
            candidates.append((distance, first + round(position) % points))
        return 0, min(candidates)[1]


def _points_before(ring: int) -> int:
    return 2 * ring**2 + 18 * ring


@dataclass(frozen=True)
class Lambert:
    """A conformal cone that touches a sphere at one parallel (Snyder 1987, chapter 15)."""

    shape: tuple[int, int]
    parallel: float
    meridian: float
    first_point: tuple[float, float]
    metres: float
    radius: float = 6_371_229

    def _projected(self, latitude: float, longitude: float) -> tuple[float, float]:
        def stretch(degrees: float) -> float:
            return math.tan(math.radians(45 + degrees / 2))

        cone = math.sin(math.radians(self.parallel))
        at_parallel = self.radius / math.tan(math.radians(self.parallel))
        from_apex = at_parallel * (stretch(self.parallel) / stretch(latitude)) ** cone
        angle = cone * math.radians(longitude - self.meridian)
        return -from_apex * math.cos(angle), from_apex * math.sin(angle)

    def cell(self, latitude: float, longitude: float) -> Cell:
        (north, east), (south, west) = self._projected(latitude, longitude), self._projected(*self.first_point)
        return round((north - south) / self.metres), round((east - west) / self.metres)

    def holds(self, latitude: float, longitude: float) -> bool:
        if latitude <= 0:
            return False
        return all(0 <= index < size for index, size in zip(self.cell(latitude, longitude), self.shape, strict=True))


HRRR = Lambert((1059, 1799), parallel=38.5, meridian=-97.5, first_point=(21.138, -122.72), metres=3000)
