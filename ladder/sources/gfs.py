"""GFS at 0.25° from NOAA's cloud buckets."""

import runpy
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from ladder.sources.day_cover import restarting_windows
from ladder.sources.grib import Field
from ladder.sources.gridded import GriddedModel, Sample

FIRST_ATMOS_RUN = datetime(2021, 3, 22, 12, tzinfo=UTC)


@cache
def _template() -> Any:
    # Only the file that knows the layout: importing herbie takes two seconds, prints, and writes to ~/.config.
    return runpy.run_path(str(distribution("herbie-data").locate_file("herbie/models/gfs.py")))["gfs"].template


def file_path(run: datetime, step: int) -> str:
    request = SimpleNamespace(date=run.replace(tzinfo=None), product="pgrb2.0p25", fxx=step, get_remoteFileName="")
    _template()(request)
    path = urlsplit(request.SOURCES["aws"]).path.lstrip("/")
    # Herbie starts the atmos folder two runs late.
    return path.replace("/gfs.t", "/atmos/gfs.t") if run >= FIRST_ATMOS_RUN and "/atmos/" not in path else path


def _description(field: Field) -> str:
    if field.kind == "instant":
        return f"TMP:2 m above ground:{f'{field.end} hour fcst' if field.end else 'anl'}"
    return f"T{field.kind.upper()}:2 m above ground:{field.start}-{field.end} hour {field.kind} fcst"


def byte_ranges(index: str, fields: Sequence[Field]) -> list[tuple[int, int | None]]:
    """The index has no lengths: a message ends where the next begins, and the last runs to the end."""
    lines = [line.strip().rstrip(":").split(":", 3) for line in index.splitlines() if line.strip()]
    offsets = {description: int(offset) for _, offset, _, description in lines}
    starts = sorted({int(line[1]) for line in lines})
    ends = dict(zip(starts, [start - 1 for start in starts[1:]], strict=False))
    return [(start, ends.get(start)) for start in (offsets[_description(field)] for field in fields)]


class Gfs(GriddedModel):
    name = "gfs"
    service = "gfs"
    message_bytes = 0.6e6

    def steps(self, run: datetime) -> Sequence[int]:
        return [*range(121), *range(123, 385, 3)]

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return restarting_windows(self.steps(run))

    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        http, step = self.context.http, fields[0].end
        template = http.services[self.service].path
        path = template.format(run=run, step=step) if template else file_path(run, step)
        ranges = http.get(self.service, f"{path}.idx", lambda reply: byte_ranges(reply.text, fields))
        return [
            http.get(self.service, path, partial(self.sample, run, field), byte_range=span)
            for field, span in zip(fields, ranges, strict=True)
        ]
