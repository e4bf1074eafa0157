"""GFS at 0.25° and HRRR from NOAA's cloud buckets."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ladder.sources.day_cover import restarting_windows
from ladder.sources.grib import Field
from ladder.sources.gridded import GriddedModel, Sample
from ladder.sources.herbie_paths import bucket_path
from ladder.sources.models import SYNOPTIC

FIRST_ATMOS_RUN = datetime(2021, 3, 22, 12, tzinfo=UTC)

PRODUCTS = {"gfs": "pgrb2.0p25", "hrrr": "sfc"}


def file_path(cache_folder: Path, model: str, run: datetime, step: int) -> str:
    path = bucket_path(cache_folder, model, PRODUCTS[model], run, step)
    if model == "gfs" and run >= FIRST_ATMOS_RUN and "/atmos/" not in path:  # Herbie starts that folder two runs late
        return path.replace("/gfs.t", "/atmos/gfs.t")
    return path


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


class _Noaa(GriddedModel):
    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        http, step = self.context.http, fields[0].end
        template = http.services[self.service].path
        path = template.format(run=run, step=step) if template else file_path(self.context.cache, self.name, run, step)
        ranges = http.get(self.service, f"{path}.idx", lambda reply: byte_ranges(reply.text, fields))
        return [
            http.get(self.service, path, partial(self.sample, run, field), byte_range=span)
            for field, span in zip(fields, ranges, strict=True)
        ]


class Gfs(_Noaa):
    service = "gfs"
    message_bytes = 0.6e6

    def steps(self, run: datetime) -> Sequence[int]:
        return [*range(121), *range(123, 385, 3)]

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return restarting_windows(self.steps(run))


class Hrrr(_Noaa):
    """It has no extremes."""

    service = "hrrr"
    message_bytes = 1.3e6

    def steps(self, run: datetime) -> Sequence[int]:
        return range(49 if run.hour in SYNOPTIC else 19)

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return []
