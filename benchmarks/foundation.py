"""A pretrained model's backtest, against calling its library once for each ladder. Simulated prices."""

import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import LADDER, run

from ladder.catalog import load_catalog
from ladder.entries.pretrained import CHECKPOINTS
from ladder.simulate.fill import fill
from ladder.simulate.prices import Prices

MODEL, FIRST, LAST = "chronos-bolt-small", date(2025, 1, 1), date(2025, 12, 31)
# It is given its histories ready-made, and scores nothing.
ONE_AT_A_TIME = f"""
import sys, torch
from chronos import BaseChronosPipeline
pipeline = BaseChronosPipeline.from_pretrained({CHECKPOINTS[MODEL].name!r}, revision={CHECKPOINTS[MODEL].revision!r})
for history in torch.randn(int(sys.argv[1]), 512).cumsum(1):
    pipeline.predict_quantiles([history], prediction_length=24, quantile_levels=[0.1, 0.5, 0.9])
"""

with TemporaryDirectory() as home:
    fill(Path(home), Prices(list(load_catalog().underlyings), date(2024, 10, 1), LAST))
    command = (
        LADDER,
        "backtest",
        "prices",
        "--from",
        FIRST,
        "--to",
        LAST,
        "--entry",
        MODEL,
        "--out",
        Path(home, "out"),
    )
    first, repeat = (run(*command, LADDER_HOME=home) for _ in range(2))
    count = len(Path(home, "out", "scores.csv").read_text().splitlines()) - 1
    theirs = run(sys.executable, "-c", ONE_AT_A_TIME, count)
print(f"{count:,} ladders, one call each: {theirs.seconds:.1f} s")
for name, cost in (("ladder", first), ("repeated", repeat)):
    print(f"{name}: {cost.seconds:.1f} s, {theirs.seconds / cost.seconds:.1f}x")
