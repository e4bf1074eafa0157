"""Commands timed on real data: python benchmarks/real_stores.py DATA. The stores are kept in build/."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import LADDER, STORES, bare_imports, run, show, timed

DAY_BEFORE = [f"{hour}:00-1d" for hour in (14, 16, 18, 20, 22)]
TWELVE_READS = [*DAY_BEFORE, *(f"{hour:02}:00" for hour in (0, 2, 5, 8, 14, 17, 20))]
COINS = "underlyings: {btc: {symbol: 'MIX:BTC'}, eth: {symbol: 'MIX:ETH'}}"


def store(name, *folders, markets=None):
    home = STORES / name
    if not (home / "done").exists():
        for folder in folders:
            with TemporaryDirectory() as tables:  # without the folder's own settings, if others are given
                for path in folder.glob("*.parquet" if markets else "*"):
                    Path(tables, path.name).symlink_to(path.resolve())
                run(LADDER, "import", tables, LADDER_HOME=home)
        (home / "markets.yaml").write_text(markets or "")
        (home / "done").touch()
    return home


data = Path(sys.argv[1])
if not data.is_dir():
    print(f"There is no real data in {data}, so it is not timed.")
    sys.exit()
weather = store("real", data / "kalshi", data / "kalshi-years")
coins = store("coins", data / "crypto-hourly", markets=COINS)
yardstick = bare_imports()
show("predict, real store", timed(LADDER, "predict", "--date", "2026-08-18", "--offline", home=weather), yardstick)
hourly = ("backtest", "prices", "--subject", "btc", "--subject", "eth", "--read", "0.5h")
show("backtest of 510 hourly ladders", timed(LADDER, *hourly, home=coins), yardstick, "target 15")
moment = ("predict", "prices", "--date", "open", "--as-of", "2026-07-22T16:25Z", "--offline")
show("predict, two hourly ladders", timed(LADDER, *moment, home=coins), yardstick)
reads = [each for read in TWELVE_READS for each in ("--read", read)]
with TemporaryDirectory() as out:
    for name, options in (
        ("blend and pool from 2023", ("--from", "2023-01-01", "--entry", "blend", "--entry", "pool")),
        ("every entry, a month, with the report", ("--from", "2026-07-20", "--out", out)),
    ):
        one, twelve = (timed(LADDER, "backtest", *options, *more, home=weather) for more in ((), reads))
        show(f"backtest of {name}", one, yardstick)
        show(
            "  at twelve reads",
            twelve,
            one,
            f"and {twelve.megabytes / one.megabytes:.2f}x the memory; targets 5 and 1.5",
        )
