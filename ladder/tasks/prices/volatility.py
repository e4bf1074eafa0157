"""The `volatility` entry: no drift, heavy tails, and a spread from recent moves and the time that is left."""

from datetime import time

import numpy as np
import polars as pl

from ladder.calibration.distributions import StudentT
from ladder.calibration.hourly_moves import Signals
from ladder.calibration.shape import FREEDOM
from ladder.calibration.volatility import SUSPECT_MOVE, MoveModel, signals_elsewhere
from ladder.entries.forecast import Forecast
from ladder.store.tables import TIME
from ladder.support.arrays import Bools, Ints
from ladder.tasks.prices.bars import FEWEST_BARS
from ladder.tasks.prices.panel import PricePanel
from ladder.trading.policy import Reason

# The S&P's first print counts the stocks that have not opened yet at yesterday's close, so it shows only part of the
# night's move. This much more followed within the hour, in 2024 and again in 2025. The Nasdaq-100's has no such lag.
STALE_OPEN_SYMBOL, STALE_OPEN_TIME, STALE_OPEN_SHORTFALL = "^GSPC", time(9, 30), 0.2


def _is_a_stale_open(panel: PricePanel, rows: Ints) -> Bools:
    symbols = np.array([each.symbol for each in panel.underlyings.values()])[panel.underlying_of[rows]]
    moments = pl.Series(panel.newest.time[rows], nan_to_null=True).cast(pl.Int64).cast(TIME)
    minutes = moments.dt.convert_time_zone("America/New_York").dt.truncate("1m").dt.time()
    is_first_print = (minutes == STALE_OPEN_TIME).fill_null(False).to_numpy() & ~panel.newest.is_carried[rows]
    return (symbols == STALE_OPEN_SYMBOL) & is_first_print


def volatility(panel: PricePanel, rows: Ints) -> Forecast:
    scale, price = fit_moves(panel).scale.ravel()[rows], panel.last_price[rows]
    last_close, _ = panel.last_hourly[:, rows]
    since_last_bar = np.log(price / last_close)
    centre = np.log(price) + STALE_OPEN_SHORTFALL * since_last_bar * _is_a_stale_open(panel, rows)
    forecast = panel.forecast(rows, StudentT(centre, scale, FREEDOM), f"no recent price, or under {FEWEST_BARS} bars")
    largest_move = np.maximum(panel.signals.last_move[rows], np.abs(since_last_bar))
    return forecast.cautioning(Reason.PRICE_JUMPED, largest_move > SUSPECT_MOVE * panel.signals.median_move[rows])


def fit_moves(panel: PricePanel) -> MoveModel:
    rows = np.arange(panel.cases.height)
    variances = panel.variance_left(rows), panel.usual_variance(rows, panel.reads, panel.closes)
    level, level_from_read = (
        np.log(np.where(each > 0, each, np.nan)).reshape(-1, panel.width) / 2 for each in variances
    )
    found = Signals(*(each.reshape(level.shape) for each in panel.signals))
    elsewhere = signals_elsewhere(found, panel.reads.reshape(level.shape), panel.underlying_of[: panel.width])
    moves = panel.as_outcomes(panel.moves)
    return MoveModel(
        level, level_from_read, found, elsewhere, moves.where(np.isfinite(moves.cells_of(level + level_from_read)))
    )
