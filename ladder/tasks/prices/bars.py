"""One symbol's hourly bars, as any read knew them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ladder.support.arrays import Floats, Ints

HOUR = 3_600_000_000  # times are microseconds since 1970
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Bars:
    """Every version of every bar, by end time. A version is current from `known` until `replaced`."""

    end: Ints
    known: Ints
    replaced: Ints
    close: Floats

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        end, known = (rows[name].to_physical().to_numpy() for name in ("end_time", "available_at"))
        replaced = np.append(np.where(end[1:] == end[:-1], known[1:], NEVER), NEVER)[: len(end)]
        return cls(end, known, replaced, rows["close"].to_numpy())

    def last(self, reads: Ints, count: int) -> Ints:
        """The places of the last `count` bars that each read knew, shaped (reads, count), padded in front with -1."""
        places = np.full((len(reads), count), -1)
        for row, (read, stop) in enumerate(zip(reads, np.searchsorted(self.end, reads, side="right"), strict=True)):
            for start in (max(0, stop - 2 * count), 0):
                found = np.flatnonzero((self.known[start:stop] <= read) & (read < self.replaced[start:stop]))[-count:]
                if len(found) == count or start == 0:
                    break
            places[row, count - len(found) :] = found + start
        return places

    def closes(self, places: Ints) -> Floats:
        return np.append(self.close, np.nan)[places]

    def ends(self, places: Ints) -> Floats:
        return np.append(self.end, np.nan)[places]

    def outcomes(self, reads: Ints, closes: Ints) -> pl.DataFrame:
        """`place`, `value`, `known_at`: each version of the last bar after the read and in the close's last hour."""
        first = np.maximum(np.searchsorted(self.end, closes - HOUR), np.searchsorted(self.end, reads, side="right"))
        bar = pl.int_ranges(pl.Series(first), pl.Series(np.searchsorted(self.end, closes, side="right")))
        candidates = (
            pl.DataFrame({"close_at": closes}).with_row_index("place").with_columns(bar=bar).explode("bar").drop_nulls()
        )
        found = candidates["bar"].to_numpy()
        versions = candidates.with_columns(
            end=self.end[found],
            value=self.close[found],
            known_at=pl.max_horizontal("close_at", pl.Series(self.known[found])),
        ).sort("place", "known_at", "bar")
        latest = versions.filter(pl.col("end") == pl.col("end").cum_max().over("place"))
        return latest.unique(["place", "known_at"], keep="last", maintain_order=True).select(
            "place", "value", "known_at"
        )
