"""NOAA's NBS text bulletin: fixed-width blocks, one per station."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import polars as pl

from ladder.sources.guidance_replies import ELEMENTS, GUIDANCE

MISSING = -99
PROBED_BYTES = 30_000
_HEADER = re.compile(r"^[ \x1e]*(\w+) +NBM V\S+ NBS GUIDANCE +(\d+/\d+/\d{4}) +(\d{4}) UTC", re.MULTILINE)


def file_path(run: datetime) -> str:
    return f"blend.{run:%Y%m%d/%H}/text/blend_nbstx.t{run:%H}z"


def parse_bulletin(text: str, stations: Collection[str]) -> pl.DataFrame:
    headers = list(_HEADER.finditer(text))
    if not headers:
        raise ValueError("it is not an NBS bulletin")
    rows = []
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=True):
        if header[1] in stations:
            run = datetime.strptime(header[2] + header[3], "%m/%d/%Y%H%M").replace(tzinfo=UTC)
            lines = {line.strip()[:3]: line for line in text[header.end() : end].splitlines()}
            # Cells are three wide and may touch, as in 99100, so they are cut where the hours end.
            for column in re.finditer(r"\d+", lines["UTC"]):
                cells = {name: _cell(lines.get(name.upper(), ""), column.end()) for name in ("fhr", *ELEMENTS)}
                if (hour := cells.pop("fhr")) is not None:
                    rows.append({"station": header[1], "runtime": run, "ftime": run + timedelta(hours=hour)} | cells)
    return pl.DataFrame(rows, GUIDANCE).with_columns(pl.col("wdr") * 10)  # the bulletin gives tens of degrees


def describe(start: str) -> str:
    """What the start of a bulletin holds. Its last block is cut short."""
    whole = [header[1] for header in _HEADER.finditer(start)][:-1]
    if not (count := parse_bulletin(start, whole)["tmp"].count()):
        raise ValueError("it has no temperatures")
    return f"{count:,} temperatures of {len(whole)} stations"


def _cell(line: str, end: int) -> int | None:
    text = line[end - 3 : end].strip()
    return int(text) if text and len(line) >= end and int(text) != MISSING else None
