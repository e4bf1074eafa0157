"""The weather results in docs/weather.md: python benchmarks/weather_skill.py DATA, which has kalshi/ and world/."""

import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl

import ladder
from ladder.calibration.shape import MEAN_SIZE
from ladder.importing.importer import import_files
from ladder.scoring.table import ScoreTable
from ladder.store.database import open_store

# The data, options, first date, first date of the second half, last date, and what blend is measured against.
PANELS = {
    "world": ("world", {}, date(2025, 7, 1), date(2026, 1, 5), date(2026, 7, 10), "ridge"),
    "grib-15h": ("kalshi", {"feed": "grib-15h"}, date(2024, 1, 1), date(2024, 12, 16), date(2025, 12, 1), "ridge"),
    "ladders": ("kalshi", {"quantity": "high"}, date(2026, 7, 20), date(2026, 8, 5), date(2026, 8, 21), "market"),
}
WITHOUT = {
    "the regression": ("ladder.calibration.blend.mean.MeanModel.mean", lambda _, agreed: agreed.mean),
    "the day's spread": ("ladder.calibration.shape.ScaleFit.scale", lambda fit, _: fit.usual_size / MEAN_SIZE),
    "the skew": ("ladder.calibration.shape.LARGEST_SKEW", 0),
    "the eve's readings": ("ladder.tasks.weather.blend.CARRY_OVER", 0),
}


def load(folder, home):
    with open_store(home) as store:
        import_files(store, [folder])
    return home


def shown(row, name="gain"):
    return f"{row[name]:+.3f} [{row[name + '_low']:+.3f}, {row[name + '_high']:+.3f}]"


def results(home, options, first, middle, last, rival):
    entries = ["blend", "isotonic", "pool" if rival == "market" else rival]
    for part, start, end in (
        ("all", first, last),
        ("first half", first, middle - timedelta(1)),
        ("second half", middle, last),
    ):
        result = ladder.backtest(home=home, start=start, end=end, entry=entries, **options)
        pairs = [("blend", rival), ("isotonic", "blend")] + [("pool", rival)] * (rival == "market")
        gains = result.compare(*pairs).rows(named=True)
        blend = result.leaderboard.filter(entry="blend").row(0, named=True)
        print(f"  {part:12} {gains[0]['cases']} cases, {blend['log_score']:.3f}, 80%: {blend['coverage_80']:.3f}")
        print("    " + "; ".join(f"{row['entry']} - {row['against']} {shown(row)}" for row in gains))
        if rival == "market":
            pool = result.leaderboard.filter(entry="pool").row(0, named=True)
            print(
                f"    pool: {pool['trades']} trades {shown(pool, 'pnl')};",
                f"Kelly {pool['kelly_trades']} orders {shown(pool, 'kelly_pnl')}",
            )


def parts(home, options, first, last):
    def score():
        return ladder.backtest(home=home, start=first, end=last, entry="blend", **options).scores["log_score"].mean()

    whole, added = score(), []
    for name, replacement in WITHOUT.items():
        with patch(*replacement):
            added.append(f"{name} {whole - score():+.3f}")
    print("  each part adds: " + ", ".join(added))


def short_history(folder, options, first, last, scratch):
    """Stores that begin 14 days before each week that is scored."""
    tables, scores = {name: pl.read_parquet(folder / f"{name}.parquet") for name in ("forecasts", "observations")}, []
    for start in pl.date_range(first, last - timedelta(6), "4w" if (last - first).days > 90 else "1w", eager=True):
        cut = scratch / str(start)
        cut.mkdir(parents=True)
        for name, rows in tables.items():
            rows.filter(pl.col("date").is_between(start - timedelta(14), start + timedelta(6))).write_parquet(
                cut / f"{name}.parquet"
            )
        for stations in folder.glob("stations.yaml"):
            (cut / stations.name).write_text(stations.read_text())
        scores.append(ladder.backtest(home=load(cut, cut / "home"), start=start, **options).scores)
    scores = pl.concat(scores, how="diagonal")
    table, singles = (
        ScoreTable(scores),
        [name for name in scores["entry"].unique() if name.startswith(("raw-", "emos-"))],
    )
    closest = min(singles, key=lambda name: np.nanmean(table.gain("blend", name)))
    print(
        f"  14 days of history, over the closest, {closest}:",
        shown(table.estimate(table.gain("blend", closest)).columns("gain")),
    )


with TemporaryDirectory() as scratch:
    for name, (data, options, first, middle, last, rival) in PANELS.items():
        print(name)
        folder = Path(sys.argv[1]) / data
        home = load(folder, Path(scratch) / data)
        results(home, options, first, middle, last, rival)
        parts(home, options, first, last)
        short_history(folder, options, first, last, Path(scratch) / name / "cuts")
