"""The `volatility` entry: no drift, heavy tails, and a spread from recent moves and the hours that are left."""

import numpy as np

from ladder.arrays import Floats, Ints
from ladder.calibration.distributions import StudentT
from ladder.calibration.shape import FREEDOM
from ladder.calibration.volatility import SUSPECT_MOVE, Signals, move_scale, signals
from ladder.entries.forecast import Forecast
from ladder.entries.series_panel import CONTEXT
from ladder.tasks.prices.bars import HOUR
from ladder.tasks.prices.panel import PricePanel
from ladder.trading.policy import Reason

FEWEST_BARS = 35


def volatility(panel: PricePanel, rows: Ints) -> Forecast:
    scale, last_move = (each.ravel()[rows] for each in _fitted(panel))
    reason = f"no recent price, or under {FEWEST_BARS} bars"
    forecast = panel.forecast(rows, StudentT(np.log(panel.last_price[rows]), scale, FREEDOM), reason)
    return forecast.cautioning(Reason.PRICE_JUMPED, last_move > SUSPECT_MOVE)


def _fitted(panel: PricePanel) -> tuple[Floats, Floats]:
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
    lessons = panel.lessons.where(np.isfinite(panel.lessons.of(found.level)))
    moves = lessons.value - lessons.of(np.log(panel.last_price).reshape(-1, panel.width))
    calendar = panel.dates.dt.weekday().to_numpy(), panel.dates.dt.day().to_numpy()
    return move_scale(found, moves, panel.reads.reshape(-1, panel.width), *calendar, lessons), found.last_move
