"""Every command on a simulated full store, each as a ratio to a yardstick measured in the same run."""

import sqlite3
import sys
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import yaml
from timing import LADDER, STORES, bare_imports, median, run, seconds, show, timed

from ladder.catalog import load_catalog
from ladder.simulate.fill import fill
from ladder.simulate.prices import Prices
from ladder.simulate.weather import MODELS, Model, Weather
from ladder.store.tables import FORECASTS

LAST = date(2026, 12, 30)
CATALOG = load_catalog()


GUIDANCE_STEPS = {"nbm": range(6, 73, 3), "mos": range(6, 67, 3), "lamp": range(1, 39)}


def store(name, stations=24, years=3.0, full=False, **more):
    home, first = STORES / name, LAST - timedelta(days=round(365 * years) - 1)
    if not (home / "done").exists():
        home.mkdir(parents=True, exist_ok=True)
        extra = {f"S{n:03}": CATALOG.stations["KNYC"].model_dump() for n in range(stations - 24)}
        (home / "stations.yaml").write_text(yaml.safe_dump(extra))
        (home / "markets.yaml").write_text(
            yaml.safe_dump({"temperature": {key: {"high": f"KXH{key}", "low": f"KXL{key}"} for key in extra}})
        )
        dense = {"run_hours": range(-36, 12, 6), "quote_hours": range(1, 39), "readings": True} if full else {}
        weather = Weather(
            [*CATALOG.stations, *extra][:stations],
            first,
            LAST,
            models=(*MODELS, Model("mos", error=1.8)),
            **dense,
            **more,
        )
        fill(home, weather, *[Prices(list(CATALOG.underlyings), first, LAST, quote_hours=range(1, 25))] * full)
        (home / "done").touch()
    return home


class Ragged(Weather):
    """Like a real store: 36 models that each cover some stations for a while, and one forecast from a century ago."""

    def tables(self, catalog):
        random = np.random.default_rng(0)
        lives = {
            model.name: (self.last - timedelta(days=int(days)), timedelta(days=int(days * random.choice([0.3, 1, 1]))))
            for model, days in zip(
                self.models, np.geomspace((self.last - self.first).days, 10, len(self.models)), strict=True
            )
        }
        for name, rows in super().tables(catalog):
            if name == "forecasts":
                kept = [
                    (pl.col("model") == model) & pl.col("date").is_between(born, born + life)
                    for model, (born, life) in lives.items()
                    if random.random() < 0.5
                ]
                rows = rows.filter(pl.any_horizontal(kept))
                yield name, rows.head(1).with_columns(pl.col("date", "run_time", "available_at").dt.offset_by("-100y"))
            yield name, rows


def ragged_store():
    home, models = STORES / "ragged", [Model(f"m{n:02}") for n in range(36)]
    if not (home / "done").exists():
        fill(home, Ragged(list(CATALOG.stations), LAST - timedelta(days=3650), LAST, models=models))
        (home / "done").touch()
    return home


def megabytes(home):
    return sum(each.stat().st_size for each in home.rglob("*") if "format" not in each.name) / 1e6


LOOK = f"""
import time, datetime as dt, polars as pl, sys
from ladder.pipelines.predict import Request
from ladder.pipelines.workspace import open_workspace
from ladder.report.watching import Watch
from ladder.store.append import append_named
from ladder.tasks.task import Selection
for minutes in range(4):
    read = dt.datetime.fromisoformat("{LAST}T18:30Z") + dt.timedelta(minutes=minutes)
    with open_workspace() as workspace:
        reading = {{"station": ["KNYC"], "time": [read], "value": [40.0], "available_at": [read]}}
        append_named(workspace.store, "readings", pl.DataFrame(reading).with_columns(raw=pl.lit(str(time.time()))))
    started = time.perf_counter()
    Watch("weather", Selection(), Request("today", read, is_recorded=False), True, "benchmark").look(lambda event: None)
    open(sys.argv[1], "a").write(f"{{time.perf_counter() - started}} ")
"""


def look_again(home, scratch):
    """In a process that has looked before, as a watch has."""
    cost = run(sys.executable, "-c", LOOK, scratch / "looks", LADDER_HOME=home)
    return cost._replace(seconds=float(np.median(np.loadtxt(scratch / "looks")[1:])))


def commands(scratch):
    full, small = store("full", full=True), store("small", stations=2, years=0.25)
    light = timed(sys.executable, "-c", "import typer, rich", times=11)
    show("--help", timed(LADDER, "--help", times=11), light, "of `import typer, rich`; target 3")
    heavy = bare_imports()
    show("the yardstick of the rows below", heavy, heavy)
    predict = ("predict", "--date", LAST, "--offline")
    show("predict, 48 ladders", timed(LADDER, *predict, home=full, times=5), heavy, "target 4, and 400 MB")
    show(
        "backtest with report", timed(LADDER, "backtest", "--out", scratch, home=full), heavy, "target 30, and 2,000 MB"
    )
    traced = store("traced", full=True, trace_hours=GUIDANCE_STEPS)
    for name, read in (("predict, with traces", ()), ("the same, on the day", ("--as-of", f"{LAST}T18:30Z"))):
        show(name, timed(LADDER, *predict, *read, home=traced, times=5), heavy, "target 5, and 500 MB")
    show("a watch's look after a new reading", look_again(traced, scratch), heavy, "target 3")
    print(f"the traces take {(megabytes(traced) - megabytes(full)):.0f} MB, with their cache; target 1,000")
    ragged = ragged_store()
    show("predict, ragged store", timed(LADDER, *predict, home=ragged, times=5), heavy)
    blended = ("backtest", "--from", LAST - timedelta(days=1325), "--entry", "blend", "--entry", "pool")
    show("backtest of blend and pool, ragged store", timed(LADDER, *blended, home=ragged), heavy)
    others = {
        "predict on the day itself": (LADDER, *predict, "--as-of", f"{LAST}T18:30Z"),
        "predict, one ladder": (LADDER, *predict, "--subject", "KNYC", "--quantity", "high"),
        "predict prices": (LADDER, *predict, "prices"),
        "backtest prices": (LADDER, "backtest", "prices"),
        "status": (LADDER, "status"),
        "export forecasts, Parquet": (LADDER, "export", "forecasts", scratch / "forecasts.parquet"),
        "ladder.predict()": (sys.executable, "-c", f"import ladder; ladder.predict(date='{LAST}', offline=True)"),
        "ladder.backtest().leaderboard": (sys.executable, "-c", "import ladder; ladder.backtest().leaderboard"),
        "demo": (LADDER, "demo"),
    }
    for name, command in others.items():
        show(name, timed(*command, home=full, times=1), heavy)
    for name, command in (("predict", predict), ("backtest", ("backtest",)), ("status", ("status",))):
        show(f"{name}, 2 stations and 3 months", timed(LADDER, *command, home=small), heavy)


def importing(scratch, order):
    """The yardstick is given its rows ready-made. ladder starts from a CSV, in a process of its own."""
    rows = pl.read_parquet(scratch / "forecasts.parquet").sample(1_000_000, seed=0).sort(order).drop("unit", "note")
    scratch /= order[0]
    scratch.mkdir()
    rows.write_csv(scratch / "forecasts.csv")
    tuples = FORECASTS.conform(rows).select(pl.all().to_physical()).rows()

    def bare(attempt):
        with closing(sqlite3.connect(scratch / f"bare-{attempt}.sqlite")) as connection, connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(FORECASTS.definition())
            connection.executemany(
                f"INSERT INTO forecasts ({','.join(FORECASTS.schema)}) VALUES ({','.join('?' * len(tuples[0]))})",
                tuples,
            )

    theirs = float(np.median([seconds(lambda attempt=attempt: bare(attempt)) for attempt in range(3)]))
    ours = median(
        [
            run(LADDER, "import", scratch / "forecasts.csv", LADDER_HOME=scratch / f"home-{attempt}")
            for attempt in range(3)
        ]
    )
    show(
        f"import of a million rows, by {order[0]}",
        ours,
        ours._replace(seconds=theirs),
        "of a bare executemany; target 1.5",
    )


def large_import(scratch):
    path, rows = scratch / "large-forecasts.csv", pl.read_parquet(scratch / "forecasts.parquet").drop("unit", "note")
    bytes_a_row = len(rows.head(10_000).write_csv()) / 10_000
    copies = pl.concat(rows.with_columns(pl.col("model") + str(copy)) for copy in range(2))
    copies.head(int(200e6 / bytes_a_row)).write_csv(path)
    cost, size = run(LADDER, "import", path, LADDER_HOME=scratch / "large"), path.stat().st_size / 2**20
    print(f"import of a {size:.0f} MB CSV: {cost.seconds:.0f} s, {cost.megabytes / size:.1f}x in memory")


def scaling():
    for what, small, large in (
        ("stations", store("24x3", 24), store("240x3", 240)),
        ("years", store("24x1", 24, 1), store("24x10", 24, 10)),
    ):
        for command in (("predict", "--date", LAST, "--offline"), ("backtest",)):
            before, after = (timed(LADDER, *command, home=home, times=1) for home in (small, large))
            show(
                f"{command[0]}, ten times the {what}",
                after,
                before,
                f"and {after.megabytes / before.megabytes:.1f}x the memory; target 12",
            )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        commands(Path(folder))
        for order in (["available_at"], FORECASTS.key):
            importing(Path(folder), order)
        large_import(Path(folder))
    scaling()
