"""The `volatility` entry: no drift, heavy tails, and a spread from recent moves and the hours that are left."""

import numpy as np

from ladder.calibration.distributions import StudentT
from ladder.calibration.shape import FREEDOM
from ladder.calibration.volatility import SUSPECT_MOVE, MoveModel, Signals, signals
from ladder.entries.forecast import Forecast
from ladder.entries.series_panel import CONTEXT
from ladder.support.arrays import Ints
from ladder.tasks.prices.bars import HOUR
from ladder.tasks.prices.panel import PricePanel
from ladder.trading.policy import Reason

FEWEST_BARS = 35


def volatility(panel: PricePanel, rows: Ints) -> Forecast:
    model, found = fit_moves(panel)
    scale, last_move = model.scale.ravel()[rows], found.last_move.ravel()[rows]
    reason = f"no recent price, or under {FEWEST_BARS} bars"
    forecast = panel.forecast(rows, StudentT(np.log(panel.last_price[rows]), scale, FREEDOM), reason)
    return forecast.cautioning(Reason.PRICE_JUMPED, last_move > SUSPECT_MOVE)


def fit_moves(panel: PricePanel) -> tuple[MoveModel, Signals]:
    rows = np.flatnonzero(np.isfinite(panel.last_price))
    grids = np.full((len(Signals._fields), panel.cases.height), np.nan)
    underlyings = list(panel.underlyings.values())
    for places, bars in panel.by_subject(rows):
        known = bars.last(panel.reads[rows[places]], CONTEXT)
        enough = known[:, -FEWEST_BARS] >= 0
        own, known = rows[places][enough], known[enough]
        weekends = underlyings[rows[places[0]] % panel.width].trades_at_weekends
        grids[:, own] = signals(bars.closes(known), bars.ends(known) / HOUR, panel.closes[own] / HOUR, weekends)
    found = Signals(*grids.reshape(len(grids), -1, panel.width))
    outcomes = panel.outcomes.where(np.isfinite(panel.outcomes.cells_of(found.level)))
    moves = outcomes.value - outcomes.cells_of(np.log(panel.last_price))
    return MoveModel(found, moves, panel.reads.reshape(-1, panel.width), outcomes), found
