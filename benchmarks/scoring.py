"""Mean RPS and its interval by date, against 2,000 block resamples with the `scores` package. Simulated data."""

import numpy as np
import xarray as xr
from scores.probability import brier_score
from scores.processing import block_bootstrap
from timing import seconds

from ladder.scoring.intervals import estimate
from ladder.scoring.proper import bucket_scores

RESAMPLES = 2000
DAYS, SERIES, BUCKETS = 1095, 48, 30
random = np.random.default_rng(0)
cumulative = random.dirichlet(np.ones(BUCKETS), DAYS * SERIES).cumsum(axis=1)[:, :-1]
winner, draws = random.integers(BUCKETS, size=DAYS * SERIES), random.random(DAYS * SERIES)


def ours():
    print(
        "ladder",
        np.round(estimate(bucket_scores(cumulative, winner, draws)["rps"], np.repeat(np.arange(DAYS), SERIES)), 3),
    )


def theirs(by_date):
    forecast = xr.DataArray(cumulative.reshape(DAYS, SERIES, -1), dims=("date", "series", "edge"))
    below = forecast.copy(data=1.0 * (np.arange(BUCKETS - 1) >= winner.reshape(DAYS, SERIES, 1)))
    rps = brier_score(forecast, below, preserve_dims="all").sum("edge")
    rps = rps.mean("series") if by_date else rps
    means = block_bootstrap(rps, blocks={"date": 10}, n_iteration=RESAMPLES, circular=True).mean(rps.dims)
    print("scores", np.round([float(rps.mean()), *means.quantile([0.025, 0.975]).values], 3))


base = seconds(ours)
for by_date, name in ((False, "resampling the cases"), (True, "resampling daily means")):
    cost = seconds(lambda by_date=by_date: theirs(by_date))
    print(f"ladder {base:.3f} s; scores, {name}, {cost:.2f} s: {cost / base:.0f}x")
