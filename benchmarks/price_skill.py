"""The results in docs/prices-results.md, on the store in LADDER_HOME. With --foundation it takes an hour."""

import sys
from datetime import timedelta

import polars as pl

import ladder
from ladder.calibration.volatility import TUNED_UNTIL
from ladder.entries.foundation import NAMES

PERIODS = {
    "all": ("2025-01-01", None),
    "first half": ("2025-01-01", TUNED_UNTIL),
    "second half": (TUNED_UNTIL + timedelta(1), None),
}


def shown(row, name, form="+.3f"):
    return (
        "" if row[name] is None else f"{row[name]:{form}} [{row[name + '_low']:{form}}, {row[name + '_high']:{form}}]"
    )


for read in ("24h", "6h"):
    for period, (start, end) in PERIODS.items():
        result = ladder.backtest("prices", start=start, end=end, read=read)
        row = result.leaderboard.filter(entry="volatility").row(0, named=True)
        worst = result.split("subject", ("volatility", "copy")).sort("gain").row(0, named=True)
        print(
            read, period, row["cases"], shown(row, "gain_over_copy", "+.4f"), f"80%: {row['coverage_80']:.3f}", end="; "
        )
        print("worst:", worst["subject"], shown(worst, "gain"))
    entries = ["volatility", "copy", "climatology", *(NAMES if "--foundation" in sys.argv else ())]
    result = ladder.backtest("prices", start="2025-01-01", read=read, entry=entries)
    late = ladder.backtest("prices", start="2025-10-21", read=read, entry=entries).leaderboard  # after every release
    for row in result.leaderboard.sort(pl.col("entry").replace_strict(entries, range(len(entries)))).rows(named=True):
        after = late.filter(entry=row["entry"]).row(0, named=True)
        cells = [shown(row, "gain_over_copy"), shown(after, "gain_over_copy"), shown(row, "direction_right", ".1%")]
        print(f"| `{row['entry']}` | {row['log_score']:.3f} | {' | '.join(cells)} |")
