"""GRIB messages checked against what was asked for, and reduced to one value per station."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from ladder.support.arrays import Floats, Ints

KELVIN = 273.15
_DEFINITIONS = threading.Lock()  # eccodes loads its definition files on first use
_WHOLE_DECODE = threading.RLock()  # ICON's coordinates are decoded while a message of it is open
_DECODERS = threading.Semaphore(3)  # a decoded grid takes up to 24 MB

# WMO parameters for temperature, and for its maximum and minimum, which NOAA uses instead of a step type.
_PARAMETERS = {"instant": (0,), "max": (0, 4), "min": (0, 5)}


class Field(NamedTuple):
    """Temperature at 2 m: at an `instant`, or its `max` or `min`, between two hours of a run."""

    kind: str
    start: int
    end: int


class Message:
    def __init__(self, handle: Any) -> None:
        import eccodes

        self._handle, self._codes = handle, eccodes

    def __getitem__(self, key: str) -> Any:
        return self._codes.codes_get(self._handle, key)

    def array(self, key: str = "values") -> Floats:
        with _DECODERS:
            return self._codes.codes_get_double_array(self._handle, key)

    def check(self, run: datetime, field: Field) -> None:
        expected = {
            "dataDate": int(f"{run:%Y%m%d}"),
            "dataTime": run.hour * 100,
            "stepType": field.kind,
            "startStep": field.start,
            "endStep": field.end,
            "discipline": 0,
            "parameterCategory": 0,
            "typeOfLevel": "heightAboveGround",
            "level": 2,
        }
        for key, value in expected.items():
            if _in_hours(self[key]) != value:
                raise ValueError(f"the message has {key} {self[key]}, not {value}")
        if self["parameterNumber"] not in _PARAMETERS[field.kind]:
            raise ValueError(f"the message has parameter {self['parameterNumber']}, not temperature")

    def coordinates(self) -> tuple[Floats, Floats]:
        """In the order of the values."""
        latitudes, longitudes = self.array("latitudes"), self.array("longitudes")
        if self["alternativeRowScanning"]:  # eccodes gives every row west to east, though odd ones are stored reversed
            for rows in (latitudes.reshape(self["Nj"], -1), longitudes.reshape(self["Nj"], -1)):
                rows[1::2] = rows[1::2, ::-1].copy()
        return latitudes, longitudes


def _in_hours(value: Any) -> Any:
    """ICON's steps are in minutes, which eccodes gives as text, such as `0m`."""
    minutes = re.fullmatch(r"(\d+)m", str(value))
    return int(minutes[1]) / 60 if minutes else value


def _has_threads(eccodes: Any) -> bool:
    """A build without them, as on Windows, crashes if two messages are decoded at once."""
    features = getattr(eccodes, "codes_get_features", None)
    return bool(features) and "ECCODES_THREADS" in eccodes.codes_get_features(eccodes.CODES_FEATURES_ENABLED).split()


@contextmanager
def open_message(content: bytes) -> Iterator[Message]:
    import eccodes

    length = int.from_bytes(content[8:16])
    if content[:4] != b"GRIB" or content[length - 4 : length] != b"7777":
        raise ValueError("it is not a whole GRIB message")
    try:
        with nullcontext() if _has_threads(eccodes) else _WHOLE_DECODE:
            with _DEFINITIONS:
                handle = eccodes.codes_new_from_message(content[:length])
            try:
                yield Message(handle)
            finally:
                eccodes.codes_release(handle)
    except eccodes.GribInternalError as error:
        raise ValueError(f"the GRIB message is damaged: {error}") from error


def read_values(content: bytes) -> Floats:
    with open_message(content) as message:
        return message.array()


def nearest_cells(latitudes: Floats, longitudes: Floats, places: Floats) -> Ints:
    """The index of the cell nearest to each place, a row of latitude and longitude."""
    cells = []
    for latitude, longitude in places:
        near = np.flatnonzero((latitudes > latitude - 0.51) & (latitudes < latitude + 0.51))
        north, east = np.radians(latitudes[near]), np.radians(longitudes[near] - longitude)
        closeness = np.sin(north) * np.sin(np.radians(latitude)) + np.cos(north) * np.cos(
            np.radians(latitude)
        ) * np.cos(east)
        cells.append(near[closeness.argmax()])
    return np.array(cells)


class Sampler:
    """Finds the stations' cells once for each grid."""

    def __init__(self, places: Floats) -> None:
        self.places = places
        self._cells: dict[str, Ints] = {}
        self._lock = threading.Lock()

    def values(self, message: Message, locate: Callable[[str], Ints] | None = None) -> Floats:
        """`locate` is for a grid whose messages hold no coordinates."""
        with self._lock:
            if (grid := message["md5GridSection"]) not in self._cells:
                self._cells[grid] = locate(grid) if locate else nearest_cells(*message.coordinates(), self.places)
        return message.array()[self._cells[grid]]

    def celsius(
        self, content: bytes, run: datetime, field: Field, locate: Callable[[str], Ints] | None = None
    ) -> Floats:
        with open_message(content) as message:
            message.check(run, field)
            values = self.values(message, locate) - KELVIN
        if not (np.abs(values) < 90).all():
            raise ValueError("the message holds impossible temperatures")
        return values
