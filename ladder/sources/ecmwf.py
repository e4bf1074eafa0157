"""IFS and AIFS from ECMWF's open data, at 0.25°: the 0.1° run of 12Z comes after the standard read."""

import json
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from ladder.sources.grib import Field
from ladder.sources.gridded import GriddedModel, Sample
from ladder.sources.http import Reply
from ladder.sources.jobs import load_library

FIRST_EXTREMES = datetime(2024, 11, 13, tzinfo=UTC)
AIFS_TRIAL = datetime(2025, 2, 9, 12, tzinfo=UTC)
AIFS_SINGLE = datetime(2025, 2, 25, 6, tzinfo=UTC)
_PARAMETERS = {"instant": "2t", "max": "mx2t3", "min": "mn2t3"}


def file_path(model: str, run: datetime, step: int) -> str:
    """ecmwf-opendata knows the layout. The transfers are ladder's own: the library's have no timeout, and print."""
    library = load_library("ecmwf.opendata.client")
    logging.getLogger("ecmwf.opendata").setLevel(logging.ERROR)
    client = library.Client("google", "aifs-single" if model == "aifs" else "ifs")
    for_url, _ = client.prepare_request(date=f"{run:%Y%m%d}", time=run.hour, step=step, type="fc", stream="oper")
    parts = {name: value for name, (value,) in for_url.items()}
    parts |= {"_yyyymmdd": f"{run:%Y%m%d}", "_H": f"{run:%H}", "_yyyymmddHHMMSS": f"{run:%Y%m%d%H%M%S}"}
    parts["_stream"] = client.patch_stream(parts)
    if model == "aifs" and run < AIFS_TRIAL:
        parts["model"] = "aifs"
    elif model == "aifs" and run < AIFS_SINGLE:
        parts["resol"] += "/experimental"
    return library.HOURLY_PATTERN.format(**parts, _url="", _levfile="", _extension="grib2").lstrip("/")


def byte_ranges(index: str, fields: Sequence[Field]) -> list[tuple[int, int]]:
    lines = [json.loads(line) for line in index.splitlines() if line.strip()]
    surface = {line["param"]: line for line in lines if line["levtype"] == "sfc"}
    found = [surface[_PARAMETERS[field.kind]] for field in fields]
    return [(int(line["_offset"]), int(line["_offset"]) + int(line["_length"]) - 1) for line in found]


class _Ecmwf(GriddedModel):
    service = "ecmwf"
    message_bytes = 0.6e6

    def download(self, run: datetime, fields: Sequence[Field]) -> list[Sample]:
        def ranges_in(reply: Reply) -> list[tuple[int, int]]:
            return byte_ranges(reply.text, fields)

        http, path = self.context.http, file_path(self.name, run, fields[0].end)
        ranges = http.get(self.service, path.removesuffix(".grib2") + ".index", ranges_in)
        return [
            http.get(self.service, path, partial(self.sample, run, field), byte_range=span)
            for field, span in zip(fields, ranges, strict=True)
        ]


class Ifs(_Ecmwf):
    def steps(self, run: datetime) -> Sequence[int]:
        return range(0, 145, 3)

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return [(step - 3, step) for step in self.steps(run)[1:] if run >= FIRST_EXTREMES]


class Aifs(_Ecmwf):
    """It has no extremes, and six-hourly values miss the afternoon peak: its raw highs run cold."""

    def steps(self, run: datetime) -> Sequence[int]:
        return range(0, 361, 6)

    def windows(self, run: datetime) -> Sequence[tuple[int, int]]:
        return []
