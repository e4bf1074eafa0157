"""The newest price that a read knew: a bar's close, a live price, or the open of a bar that has begun."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ladder.catalog.underlyings import Underlying
from ladder.store.tables import TIME
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints
from ladder.tasks.prices.bars import HOUR, MINUTE, HourlyBars

OLDEST_PRICE = 5 * 24 * HOUR  # longer than a long weekend
SAME_MOMENT = 5 * MINUTE  # of an index's last price, and the future's that its return is counted from
# Index futures expire on the third Friday of each quarter, and Yahoo changes contract on some day near it.
ROLL_MONTHS, ROLL_DAYS = (3, 6, 9, 12), (7, 24)
SUSPECT_STEP = 0.003  # in log price. The next contract costs a quarter's interest more: about 1%
LONGEST_SHUT_BARS = 120


class Newest(NamedTuple):
    """For each read. Both are NaN where it knew no recent price."""

    price: Floats
    time: Floats
    is_carried: Bools  # by the future's return


class Symbol:
    """All that a view knows of one symbol's price."""

    def __init__(self, view: View, name: str, underlying: Underlying) -> None:
        self.bars, opens = view.bars_and_opens(name)
        self.hourly = HourlyBars(self.bars, underlying.timezone, underlying.trades_at_weekends)
        closes = self.bars.select(time="end_time", price="close", available_at="available_at")
        # Of several prices for one moment, a close outranks an open, and then the later word stands.
        prices = pl.concat([opens.with_columns(is_close=False), closes.with_columns(is_close=True)])
        prices = prices.sort("time", "is_close", "available_at", maintain_order=True)
        self._time, self._known = (prices[each].to_physical().to_numpy() for each in ("time", "available_at"))
        self._price = prices["price"].to_numpy()
        by_arrival = np.argsort(self._known, kind="stable")
        self._arrivals = self._known[by_arrival]
        self._newest_so_far = np.append(-1, np.maximum.accumulate(by_arrival))

    def newest(self, reads: Ints) -> tuple[Floats, Floats]:
        """The price and its time."""
        places = self._newest_so_far[np.searchsorted(self._arrivals, reads, side="right")]
        return np.append(self._price, np.nan)[places], np.append(self._time, np.nan)[places]

    def price_at(self, time: float, read: int) -> float:
        """The last from just before a moment that a read knew, or NaN."""
        first, stop = np.searchsorted(self._time, [time - SAME_MOMENT, time + 1])
        known = np.flatnonzero(self._known[first:stop] <= read)
        return float(self._price[first + known[-1]]) if len(known) else np.nan


def newest_prices(symbol: Symbol, future: Symbol | None, reads: Ints) -> Newest:
    """While an index stands still, its last price is moved by its future's return since then."""
    price, time = symbol.newest(reads)
    is_carried = np.zeros(len(reads), bool)
    if future is not None:
        future_price, future_time = future.newest(reads)
        may_roll = _is_near_a_roll(reads)
        for place in np.flatnonzero(future_time > time + SAME_MOMENT):
            then = future.price_at(time[place], reads[place])
            if np.isnan(then) or (may_roll[place] and _has_stepped(future, time[place], then, reads[place])):
                continue
            price[place], time[place] = price[place] * future_price[place] / then, future_time[place]
            is_carried[place] = True
    is_recent = reads - time <= OLDEST_PRICE
    return Newest(np.where(is_recent, price, np.nan), np.where(is_recent, time, np.nan), is_carried)


def _is_near_a_roll(reads: Ints) -> Bools:
    moments = pl.Series(reads).cast(TIME)
    return (moments.dt.month().is_in(ROLL_MONTHS) & moments.dt.day().is_between(*ROLL_DAYS)).to_numpy()


def _has_stepped(future: Symbol, since: float, price_then: float, read: int) -> bool:
    hourly, reads = future.hourly, np.array([read])
    (places,) = hourly.last(reads, LONGEST_SHUT_BARS)
    places = places[places >= 0]
    path = [price_then, *hourly.close[places[hourly.end[places] > since]], *future.newest(reads)[0]]
    return bool(np.abs(np.diff(np.log(path))).max() > SUSPECT_STEP)
