"""Open-Meteo's bucket: files written by `omfiles`, on the real grids. Only the stations' chunks hold weather."""

import re
import struct
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
from omfiles import OmFileWriter

from ladder.sources.open_data import ARCHIVES
from loopback.world import DAY, HOUR, STATIONS, anomaly, now, usual_celsius

GRIDS = {folder: grid for folder, grid, *_ in ARCHIVES.values()}
DELAYS = {"ecmwf_ifs": 400, "ecmwf_aifs025_single": 500, "ncep_gfs013": 300, "dwd_icon": 240, "ncep_hrrr_conus": 150}
SCALE, TAIL = 20, 700
_WRITING = threading.Lock()


def steps(folder, hour):
    """Fewer than the real ones, which would only take longer to write."""
    if folder == "ncep_hrrr_conus":
        return range(19 if hour % 6 else 49)
    return range(0, 73, 6) if "aifs" in folder else [*range(49), *range(51, 73, 3)]


def write(folder, run, shape=None, unit="°C", shift=0.0, weather=usual_celsius):
    hours = np.array(steps(folder, run.hour))
    rows, columns = shape or GRIDS[folder].shape
    width = min(1024 // len(hours), columns)
    cells = {} if shape else {GRIDS[folder].cell(each.latitude, each.longitude): each for each in STATIONS.values()}
    zeros = np.zeros((1, min(width * 400, columns), len(hours)), np.float32)

    def blocks():
        for row in range(rows):
            for first in range(0, columns, zeros.shape[1]):
                block = zeros[:, : columns - first]
                own = {at[1] - first: place for at, place in cells.items() if at[0] == row}
                if own := {column: place for column, place in own.items() if 0 <= column < block.shape[1]}:
                    block = block.copy()
                    for (
                        column
                    ) in own:  # the neighbours differ, so that a wrong cell shows and a chunk has its real size
                        chunk = block[0, column - column % width :][:width]
                        chunk[:] = np.random.default_rng(0).uniform(-30, -28, chunk.shape)
                    for column, place in own.items():
                        block[0, column] = weather(place.latitude, place.longitude, run.hour + hours)
                yield block

    with tempfile.TemporaryDirectory() as scratch:
        writer = OmFileWriter(path := f"{scratch}/temperature_2m.om")
        seconds = int(run.timestamp())
        children = [
            writer.write_scalar(unit, "unit"),
            writer.write_scalar(np.int64(seconds), "forecast_reference_time"),
            writer.write_array(seconds + 3600 * hours, [len(hours)], name="time"),
        ]
        layout = [rows, columns, len(hours)], [1, width, len(hours)]
        writer.close(
            writer.write_array_streaming(
                *layout, blocks(), zeros.dtype, SCALE, shift, "pfor_delta_2d_int16", "", children
            )
        )
        return Path(path).read_bytes()


@cache
def _template(folder, hour):
    run = datetime(2026, 12, 1, hour, tzinfo=UTC)
    return write(folder, run), write(folder, run, shape=(1, 1))


@cache
def _redating(folder, run):
    """The bytes in which a run's file differs from the template, found from files of one cell, whose ends are alike."""
    with _WRITING:
        whole, small = _template(folder, run.hour)
        other = write(folder, run, shape=(1, 1))
    assert len(other) == len(small)
    changes = np.flatnonzero(np.frombuffer(small, np.uint8) != np.frombuffer(other, np.uint8))
    # The times come before the data, and the rest of the metadata after it.
    patches = {
        int(at if whole[: at + 1] == small[: at + 1] else at - len(small) + len(whole)): other[at] for at in changes
    }
    offset = whole.rindex(struct.pack("<ff", SCALE, 0)) + 4
    return patches | dict(enumerate(struct.pack("<f", -anomaly(run + 30 * HOUR)), offset))


class Redated:
    """A file that is not copied whole for each range."""

    def __init__(self, folder, run):
        self._patches, self._whole = _redating(folder, run), _template(folder, run.hour)[0]

    def __len__(self):
        return len(self._whole)

    def __getitem__(self, span):
        start, stop, _ = span.indices(len(self))
        part = bytearray(self._whole[span])
        for at, byte in self._patches.items():
            if start <= at < stop:
                part[at - start] = byte
        return bytes(part)


def bucket(path, query):
    match = re.fullmatch(r"data_run/(\w+)/(\d{4}/\d\d/\d\d/\d{4})Z/(meta\.json|temperature_2m\.om)", path)
    if not (match and match[1] in GRIDS):
        return None
    folder, run = match[1], datetime.strptime(match[2], "%Y/%m/%d/%H%M").replace(tzinfo=UTC)
    created = run + timedelta(minutes=DELAYS[folder])
    if run.hour % (3 if "hrrr" in folder else 6) or not now() - 93 * DAY < created <= now():
        return None
    if match[3] == "meta.json":
        times = [f"{run + step * HOUR:%Y-%m-%dT%H:%M}Z" for step in steps(folder, run.hour)]
        stamps = {"reference_time": f"{run:%Y-%m-%dT%H:%M:%S}Z", "created_at": f"{created:%Y-%m-%dT%H:%M:%S}Z"}
        return stamps | {"variables": ["temperature_2m"], "valid_times": times, "temporal_resolution_seconds": 3600}
    return Redated(folder, run)
