"""The market table in docs/weather.md: python benchmarks/against_the_market.py, on a store of real ladders."""

from datetime import date, timedelta

import polars as pl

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


def shown(estimate, form):
    if estimate.value is None:
        return ""
    value, low, high = (format(each or 0, form).replace("-", "−") for each in estimate)
    return value if estimate.low is None else f"{value} [{low}, {high}]"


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
