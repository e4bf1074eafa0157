"""What the pool assumes of `blend` before the store's own ladders have taught it."""

from datetime import date, timedelta

from ladder.calibration.pool import PoolPrior, Powers
from ladder.tasks.weather.panel import WeatherPanel
from ladder.trading.pool import WARY_PRIOR

# benchmarks/fit_pool.py gives 1.05 ± 0.09 and 0.17 ± 0.10 on the ladders up to FITTED_UNTIL. Their sum is cut to 1.15:
# above that, sharpening alone would buy the favourite of a fair market.
DAY_AHEAD_PRIOR = PoolPrior(
    guess=Powers(market=0.95, model=0.2, ageing=0.05), sd=Powers(0.08, 0.08, 0.1), half_tight_spread=0.05
)
FITTED_UNTIL = date(2025, 12, 31)
LATEST_DAY_AHEAD = timedelta(hours=5)  # 05:00 UTC, when the first of Kalshi's climate days begins


def prior_of(panel: WeatherPanel) -> PoolPrior:
    return DAY_AHEAD_PRIOR if panel.lead <= LATEST_DAY_AHEAD else WARY_PRIOR
