"""The market table in docs/prices-results.md: python benchmarks/price_markets.py READ, on a store of real ladders."""

import sys

import numpy as np
from figures import shown

import ladder
from ladder.market.benchmark import PUBLISHED_RULE
from ladder.pipelines.backtest import run_backtest
from ladder.pipelines.workspace import open_workspace
from ladder.tasks import make_task
from ladder.tasks.task import Selection

PAIRS = [(entry, "market") for entry in ("volatility", "market-only", "pool")] + [("pool", "market-only")]
(read,) = sys.argv[1:]

table = ladder.backtest("prices", read=read).table
ladders = table.headline_ladders("pool")
cells = [f"{ladders.sum()}", *(shown(table.estimate(table.gain(*pair, ladders))) for pair in PAIRS)]
for entry, kind in (("volatility", ""), ("pool", "kelly_")):
    trades, *profit = (table.column(entry, kind + name, ladders) for name in ("trades", "pnl", "pnl_variance"))
    cells.append(f"{np.nansum(trades):,.0f}: {shown(table.estimate_profit(*profit), '+.0f')}")
print("|", " | ".join(cells), "|")
gain = table.gain("pool", "market")
gain = np.sort(gain[np.isfinite(gain)])
print(f"pool - market: median {np.median(gain):+.3f}; without its best 2%: {gain[: -len(gain) // 50].mean():+.3f}")

with open_workspace() as workspace:
    task = make_task("prices", workspace.catalog, Selection())
    flattered = run_backtest(workspace.store, task, None, None, [read], ["copy"], PUBLISHED_RULE).table
print(
    "copy - market:", *(shown(each.estimate(each.gain("copy", "market"))) for each in (table, flattered)), "(published)"
)
