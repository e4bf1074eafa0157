"""An entry is a named way to forecast cases. It declares what it is, so that nobody tests its name."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.market.market import Market
from ladder.support.arrays import Bools, Floats, Ints

# Forecasts some rows of its task's panel, and may use for each only what was known at that row's read.
Method = Callable[[Any, Ints], Forecast]


@dataclass(frozen=True)
class Entry:
    name: str
    run: Callable[["Forecaster", Ints], Forecast]
    uses_market: bool = False  # it reads the quotes of the case that it forecasts
    tuned_until: date | None = None  # the last date that its shipped constants learned from
    pools: "Entry | None" = None  # the model that it pools with the market. Only such an entry gives orders
    ladders_only: bool = False  # it says nothing finer than a ladder's buckets, and is scored on those alone


def entry_name(given: str) -> str:
    """Names are taken in any letter case, but for those that hold a path or a model's own name."""
    return given if ":" in given else given.lower()


def model_entry(name: str, method: Method, *, uses_market: bool = False, tuned_until: date | None = None) -> Entry:
    """The entry of a method that sees the panel, and no books."""
    return Entry(name, partial(_run_method, method), uses_market, tuned_until)


def _run_method(method: Method, forecaster: "Forecaster", rows: Ints) -> Forecast:
    return forecaster.as_settled(rows, method(forecaster.panel, rows))


class CaughtUp(NamedTuple):
    forecast: Forecast
    doubt: Floats  # the chance that each case's book is simply wrong


class Forecaster:
    """Runs entries on one panel and its market. An entry that others are built on is worked out once."""

    def __init__(self, panel: Panel, market: Market) -> None:
        self.panel, self.market = panel, market
        self._made: dict[str, tuple[Ints, Forecast]] = {}

    def forecast(self, entry: Entry, rows: Ints) -> Forecast:
        """`rows` ascend."""
        if entry.name in self._made:
            made_rows, made = self._made[entry.name]
            if np.isin(rows, made_rows).all():
                return made.take(np.searchsorted(made_rows, rows))
        forecast = entry.run(self, rows)
        if entry.tuned_until:
            is_tuned_on = (self.panel.cases["date"].gather(rows) <= entry.tuned_until).to_numpy()
            if entry.pools:
                is_tuned_on = is_tuned_on & forecast.pooled
            note = f"{entry.name}'s settings were chosen on data up to {entry.tuned_until}"
            forecast = forecast.noting(note, is_tuned_on)
        self._made[entry.name] = rows, forecast
        return forecast

    def as_settled(self, rows: Ints, forecast: Forecast) -> Forecast:
        """Adds the forecast's `settlement`, where ladders pay on something other than the outcome."""
        return forecast

    def caught_up(self, rows: Ints, forecast: Forecast) -> CaughtUp:
        """A model's forecast, given what the quotes show that its inputs have missed. Only a pool may use it."""
        return CaughtUp(forecast, np.zeros(len(rows)))

    def has_outrun_quotes(self, rows: Ints) -> Bools:
        """Whether each case's inputs are so much newer than its quotes that beating those says nothing."""
        return np.zeros(len(rows), bool)
