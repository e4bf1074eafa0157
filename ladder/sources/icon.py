"""ICON global from DWD's `v1` tree, which keeps about a day of runs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from ladder.sources.day_cover import restarting_windows
from ladder.sources.grib import Field, nearest_cells, read_values
from ladder.sources.gridded import GriddedModel, Sample
from ladder.sources.http import Reply
from ladder.support.arrays import Floats, Ints
from ladder.support.files import replacing

_PARAMETERS = {"instant": "T_2M", "max": "TMAX_2M", "min": "TMIN_2M"}


def file_path(parameter: str, run: datetime, step: int) -> str:
    return f"m/icon/p/{parameter}/r/{run:%Y-%m-%dT%H}%3A00/s/PT{step:03}H00M.grib2"


class Icon(GriddedModel):
    service = "dwd"
    message_bytes = 3.3e6
    kept_for = timedelta(hours=24)

    def steps(self, run: datetime) -> Sequence[int]:
        return [*range(79), *range(81, 121 if run.hour % 12 else 181, 3)]

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return restarting_windows(self.steps(run))

    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        return [
            self.context.http.get(
                self.service, file_path(_PARAMETERS[field.kind], run, field.end), partial(self.sample, run, field)
            )
            for field in fields
        ]

    def sample(self, run: datetime, field: Field, reply: Reply) -> Sample:
        return self.sampler.celsius(reply.content, run, field, partial(self._cells, run)), reply.modified

    def _cells(self, run: datetime, grid: str) -> Ints:
        """Messages on the triangular grid hold no coordinates. Those are two more files, so the answer is kept."""
        kept = self.context.cache / f"icon-cells-{grid}-{self.places_key}.npy"
        try:
            return np.load(kept)
        except (OSError, ValueError, EOFError):
            cells = nearest_cells(self._degrees("CLAT", run), self._degrees("CLON", run), self.sampler.places)
            with replacing(kept) as scratch, scratch.open("wb") as file:
                np.save(file, cells)
            return cells

    def _degrees(self, parameter: str, run: datetime) -> Floats:
        values = self.context.http.get(
            self.service, file_path(parameter, run, 0), lambda reply: read_values(reply.content)
        )
        return values if values.max() > 2 * np.pi else np.degrees(values)  # DWD's grid files use radians
