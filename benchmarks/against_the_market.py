"""The market table in docs/weather-results.md: python benchmarks/against_the_market.py, on a store of real ladders."""

from datetime import date, timedelta

import polars as pl
from figures import shown

import ladder
from ladder.calibration.blend.fit import TUNED_UNTIL

READS = ("20:00-1d", "05:00")
FIRST = date(2022, 12, 1)
PERIODS = {
    "all": (FIRST, date.max),
    "2022-12 to 2023": (FIRST, date(2023, 12, 31)),
    **{str(year): (date(year, 1, 1), date(year, 12, 31)) for year in (2024, 2025, 2026)},
    f"after {TUNED_UNTIL}": (TUNED_UNTIL + timedelta(days=1), date.max),
}
PAIRS = (("blend", "market"), ("pool", "market"), ("pool", "market-only"))


for read in READS:
    result = ladder.backtest(start=FIRST, read=read, entry=["pool", "market-only", "blend"])
    table = result.table
    for name, (first, last) in PERIODS.items():
        cases = table.cases.select(pl.col("date").is_between(first, last)).to_series().to_numpy()
        if ladders := table.headline_ladders("pool", cases).sum():
            gains = [shown(table.estimate(table.gain(*pair, cases)), "+.3f") for pair in PAIRS]
            profit = table.estimate_profit(
                *(table.column("pool", each, cases) for each in ("kelly_pnl", "kelly_pnl_variance"))
            )
            orders = result.orders.filter(pl.col("date").is_between(first, last)).drop_nulls("profit").height
            print("|", " | ".join([read, name, f"{ladders:,}", *gains, str(orders), shown(profit, "+.0f")]), "|")
    print(read, result.compare(*PAIRS).select("gain").to_series().round(4).to_list())
