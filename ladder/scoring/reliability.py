"""Reliability rung by rung: of the rungs that were given some chance, how many came true (Murphy and Winkler 1977)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from ladder.scoring.intervals import UPPER_LEVEL, estimate_from_sums
from ladder.store.tables import COUNT, NUMBER, TEXT, Schema
from ladder.support.arrays import Bools, Floats, Ints

BINS = 10
LADDERS, THRESHOLDS = "ladders", "thresholds"  # the rungs are Kalshi's, or one at each edge of the scoring buckets
TALLY: Schema = {
    "entry": pl.Categorical(),
    "on": pl.Categorical(),
    "group": pl.Int32(),
    "bin": pl.Int8(),
    "rungs": NUMBER,
    "chance": NUMBER,
    "won": NUMBER,
}
TABLE: Schema = {"entry": TEXT, "on": TEXT, "from": NUMBER, "to": NUMBER, "rungs": COUNT} | dict.fromkeys(
    ("forecast", "observed", "observed_low", "observed_high"), NUMBER
)


class Rungs(NamedTuple):
    place: Ints  # of each one's case
    chance: Floats
    won: Bools


def tally(entry: str, on: str, given: Rungs, groups: Ints) -> pl.DataFrame:
    """Sums by bin of chance, within each group of cases that err together, such as a date's."""
    chance, won, group = given.chance, given.won, groups[given.place]
    if not len(chance):
        return pl.DataFrame(schema=TALLY)
    first = group.min()
    cell = (group - first) * BINS + np.minimum(chance * BINS, BINS - 1).astype(int)
    rungs = np.bincount(cell)
    used = np.flatnonzero(rungs)
    sums = {"rungs": rungs[used], "chance": np.bincount(cell, chance)[used], "won": np.bincount(cell, won)[used]}
    rows = pl.DataFrame({"group": used // BINS + first, "bin": used % BINS, **sums})
    return rows.with_columns(entry=pl.lit(entry), on=pl.lit(on)).select(*TALLY).cast(pl.Schema(TALLY))


def summed(tallies: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat([pl.DataFrame(schema=TALLY), *tallies]).group_by("entry", "on", "bin", "group").sum().select(*TALLY)
    )


def reliability(tallies: pl.DataFrame) -> pl.DataFrame:
    """A row for each entry and bin. Its 95% band is the wider of Wilson's (1927) and one over whole groups."""
    rows = []
    groups = summed([tallies]).sort("entry", "on", "bin", "group")
    for (entry, on, number), own in groups.group_by("entry", "on", "bin", maintain_order=True):
        counts, wins = own["rungs"].to_numpy(), own["won"].to_numpy()
        over_groups, (low, high) = estimate_from_sums(wins, counts), _wilson(wins.sum(), counts.sum())
        if over_groups.low is not None and over_groups.high is not None:
            low, high = max(min(low, over_groups.low), 0), min(max(high, over_groups.high), 1)
        forecast = own["chance"].to_numpy().sum() / counts.sum()
        rows.append(
            (entry, on, number / BINS, (number + 1) / BINS, round(counts.sum()), forecast, over_groups.value, low, high)
        )
    return pl.DataFrame(rows, TABLE, orient="row")


def _wilson(wins: float, count: float) -> tuple[float, float]:
    z = scipy.special.ndtri(UPPER_LEVEL)
    middle = (wins + z**2 / 2) / (count + z**2)
    margin = z * np.sqrt(wins * (count - wins) / count + z**2 / 4) / (count + z**2)
    return max(middle - margin, 0), min(middle + margin, 1)
