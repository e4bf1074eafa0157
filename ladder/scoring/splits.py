"""Paired comparisons, as a whole and within parts of the cases."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ladder.scoring.leaderboard import as_frame, count_of, errors_of, mean_of
from ladder.scoring.table import ScoreTable
from ladder.support.errors import InputError, unknown

SPLITS = ("subject", "quantity", "month", "season", "read")
SEASONS = ("DJF", "MAM", "JJA", "SON")  # by their months, which are the same in both hemispheres


def parse_split(given: str | Sequence[str]) -> list[str]:
    """`station,read` splits by both at once."""
    names = given.split(",") if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise InputError(f"Cannot split by {given!r}. Choose from: station, {', '.join(SPLITS)}.")
    keys = [{"station": "subject"}.get(name.strip().lower(), name.strip().lower()) for name in names]
    for key in set(keys) - set(SPLITS):
        raise unknown("split", key, ("station", *SPLITS))
    return list(dict.fromkeys(keys))


def comparisons(table: ScoreTable, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """Each first entry's log score minus the second's, on the cases that both cover."""
    gains = [table.gain(entry, other) for entry, other in pairs]
    return as_frame(
        [
            {"entry": entry, "against": other, "cases": count_of(gain)} | table.estimate(gain).columns("gain")
            for (entry, other), gain in zip(pairs, gains, strict=True)
        ]
    )


def split(
    table: ScoreTable, keys: Sequence[str], pairs: Sequence[tuple[str, str]], reads: Sequence[str]
) -> pl.DataFrame:
    """The comparisons again within each part, with the first entry's own scores there."""
    labels = table.cases.with_columns(
        *([table.month_names] if "month" in keys else []),
        pl.col("read").cast(pl.Enum(reads)),
        season=pl.lit(pl.Series(SEASONS, dtype=pl.Enum(SEASONS))).gather(pl.col("date").dt.month() % 12 // 3),
    )
    parts = labels.with_row_index().group_by(keys).agg("index").sort(keys)
    rows = []
    for entry, other in pairs:
        gain, errors = table.gain(entry, other), errors_of(table, entry)
        scores = table.column(entry, "ladder_log_score" if table.is_on_ladders_only(other) else "log_score")
        for names, cases in zip(parts.select(keys).iter_rows(named=True), parts["index"], strict=True):
            inside = cases.to_numpy()[~np.isnan(gain[cases])]
            if len(inside):
                row = names | {
                    "entry": entry,
                    "against": other,
                    "cases": len(inside),
                    "log_score": mean_of(scores[inside]),
                }
                row |= table.estimate(gain, inside).columns("gain")
                rows.append(row | {name: mean_of(values[inside]) for name, values in errors.items()})
    return as_frame(rows)
