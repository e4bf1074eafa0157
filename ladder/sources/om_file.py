"""One of Open-Meteo's `.om` files, read by byte ranges. Its reader, `omfiles`, is GPL, and so an optional extra."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ladder.sources.grids import Cell
from ladder.sources.http import Http, Reply, SourceError
from ladder.support.arrays import Floats

TAIL_BYTES = 4096  # holds all the metadata
INDEX_READ_BYTES, READ_AHEAD_BYTES = 200, 32_768  # a read this small is of the index, whose next entries will be wanted
LARGEST_READ_BYTES = 2**20


class Mismatch(SourceError):
    """A file came whole, and is not as described."""


@dataclass(frozen=True)
class Series:
    run: datetime
    unit: str
    times: list[datetime]
    values: Floats  # shaped (cells, times)
    modified: datetime | None


class _Ranges:
    """What `omfiles` takes for a file system."""

    def __init__(self, http: Http, service: str, path: str) -> None:
        self._http, self._service, self._path = http, service, path
        self._headers: dict[str, str] = {}
        self.error: SourceError | None = None
        self.length, tail = http.get(service, path, _with_length, headers={"Range": f"bytes=-{TAIL_BYTES}"})
        self.modified, self._known = tail.modified, [(self.length - len(tail.content), tail.content)]
        if "ETag" in tail.headers:  # a run can be written twice
            self._headers["If-Match"] = tail.headers["ETag"]

    def size(self, path: str) -> int:
        return self.length

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        for first, content in self._known:
            if first <= start and end <= first + len(content):
                return content[start - first : end - first]
        stop = min(start + READ_AHEAD_BYTES, self.length) if end - start <= INDEX_READ_BYTES else end

        def whole(reply: Reply) -> bytes:
            if len(reply.content) != stop - start:
                raise ValueError(f"it has {len(reply.content)} bytes of {stop - start}")
            return reply.content

        try:
            if end - start > LARGEST_READ_BYTES:
                raise SourceError(f"{self._path} is not cut into small chunks")
            content = self._http.get(
                self._service, self._path, whole, byte_range=(start, stop - 1), headers=self._headers
            )
        except SourceError as error:
            self.error = error  # `omfiles` keeps only its text
            raise
        self._known.append((start, content))
        return content[: end - start]


def _with_length(reply: Reply) -> tuple[int, Reply]:
    stated = re.fullmatch(r"bytes \d+-\d+/(\d+)", reply.headers["Content-Range"])
    if not stated:
        raise ValueError("it does not give the file's length")
    return int(stated[1]), reply


def read_series(http: Http, service: str, path: str, shape: tuple[int, int], cells: Sequence[Cell]) -> Series:
    """Some cells of a file that should have a grid of this shape."""
    from omfiles import OmFileReader

    ranges = _Ranges(http, service, path)
    try:
        with closing(OmFileReader.from_fsspec(ranges, path)) as root:
            if tuple(root.shape[:-1]) != shape:
                raise ValueError(f"its grid is {' x '.join(map(str, root.shape[:-1]))}, not {shape[0]} x {shape[1]}")
            children = {each.name: each for each in map(root.get_child_by_index, range(root.num_children))}
            if absent := {"unit", "forecast_reference_time", "time"} - children.keys():
                raise ValueError(f"it lacks {min(absent)}")
            run, times = children["forecast_reference_time"].read_scalar(), children["time"][:]
            by_cell = {(row, column): np.ravel(root[row, column, :]) for row, column in sorted(set(cells))}
            if len(times) != root.shape[-1]:
                raise ValueError(f"it has {len(times)} times for {root.shape[-1]} steps")
            return Series(
                datetime.fromtimestamp(run, UTC),
                str(children["unit"].read_scalar()),
                [datetime.fromtimestamp(each, UTC) for each in times.tolist()],
                np.array([by_cell[each] for each in cells], dtype=float),
                ranges.modified,
            )
    except (RuntimeError, ValueError, TypeError, OSError, OverflowError) as error:
        raise ranges.error or Mismatch(f"{path} cannot be used: {error}") from error
