"""Simulated hourly prices and range ladders. They support no claim of skill."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import LogOf, Normal
from ladder.catalog import Catalog
from ladder.catalog.underlyings import Underlying
from ladder.market.rungs import AT_THE_STRIKES
from ladder.simulate.market import event_ticker, quotes_around
from ladder.store.tables import TIME
from ladder.support.arrays import Floats
from ladder.support.clock import midnight
from ladder.tasks.prices.closes import daily_schedule, hourly_schedules

HOUR = timedelta(hours=1)
LISTED_FOR = 25  # hours
RUNGS = 15
HOURLY_SD = 0.002


@dataclass(frozen=True)
class Prices:
    subjects: Sequence[str]
    first: date
    last: date
    seed: int = 0
    basis: float = 0.0  # log(settlement value / bar close)
    quote_hours: Sequence[int] = (24, 6)  # before the close
    late_hours: int = 0  # how many of a day's last hourly closes have ladders too

    def tables(self, catalog: Catalog) -> Iterator[tuple[str, pl.DataFrame]]:
        ends = pl.datetime_range(midnight(self.first), midnight(self.last) + 24 * HOUR, "1h", eager=True).cast(TIME)
        hour_of_week = ((ends.dt.weekday().cast(int) - 1) * 24 + ends.dt.hour()).to_numpy()
        is_a_weekday = (hour_of_week <= 4 * 24 + 22) | (hour_of_week > 6 * 24 + 22)
        for subject in self.subjects:
            underlying = catalog.underlyings[subject]
            is_open = is_a_weekday | underlying.trades_at_weekends
            random = np.random.default_rng([self.seed, zlib.crc32(subject.encode())])
            memory = 0.995 ** np.arange(1000)
            mood = np.convolve(random.normal(size=len(ends) + len(memory) - 1), memory, "valid") * 0.04
            sd = HOURLY_SD * is_open * np.exp(mood + 0.4 * np.cos(2 * np.pi * (hour_of_week - 15) / 24))
            price = 1000 * np.exp(np.cumsum(random.normal(0, sd)))
            at_the_open = np.exp(random.normal(0, sd / 100))
            yield (
                "bars",
                pl.DataFrame({"end_time": ends, "open": np.append(price[0], price[:-1]) * at_the_open, "close": price})
                .filter(is_open)
                .with_columns(symbol=pl.lit(underlying.symbol)),
            )
            yield from self._ladders(underlying, ends, price * np.exp(self.basis), np.cumsum(sd**2))

    def _ladders(
        self, underlying: Underlying, ends: pl.Series, value: Floats, variance: Floats
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        dates = pl.date_range(self.first + timedelta(days=2), self.last, eager=True).to_list()
        schedules = [daily_schedule(underlying, dates), *hourly_schedules(underlying, dates)[::-1][: self.late_hours]]
        days, closes = pl.concat(schedules).filter("has_ladder", pl.col("close_at") <= ends[-1])["date", "close_at"]
        bar = ends.search_sorted(closes, side="right").to_numpy() - 1
        events = pl.DataFrame(
            {"date": days, "close_time": closes, "bar": bar, "settled": value[bar], "listed": value[bar - LISTED_FOR]}
        )
        step, floor = pl.col("step"), ((pl.col("listed") / 5).round() + pl.col("step") - RUNGS // 2) * 5
        rungs = (
            events.join(pl.DataFrame({"step": range(RUNGS)}), how="cross")
            .with_columns(series=pl.lit(underlying.series[0]))
            .with_columns(
                event_ticker=event_ticker() + (pl.col("close_time").dt.strftime("H%H") if self.late_hours else ""),
                strike_type=step.replace_strict({0: "less", RUNGS - 1: "greater_or_equal"}, default="between"),
                floor_strike=pl.when(step > 0).then(floor),
                cap_strike=pl.when(step == 0).then(floor + 5).when(step < RUNGS - 1).then(floor + 4.99),
                open_time=pl.col("close_time") - LISTED_FOR * HOUR,
                settled_at=pl.col("close_time") + HOUR,
                expiration_value=pl.col("settled").round(2),
            )
            .with_columns(*AT_THE_STRIKES, ticker=pl.format("{}-SIM{}", "event_ticker", "step"))
        )
        won = pl.col("expiration_value").is_between(
            pl.col("lower") - 0.005, pl.col("upper") + 0.005 * (step > 0) - 0.005 * (step == 0)
        )
        yield "rungs", rungs.with_columns(result=pl.when(won).then(pl.lit("yes")).otherwise(pl.lit("no")))
        at = rungs["bar"].to_numpy()
        for hours in self.quote_hours:
            truth = LogOf(Normal(np.log(value[at - hours]), np.sqrt(variance[at] - variance[at - hours])))
            chance = truth.between(rungs["lower"].to_numpy(), rungs["upper"].to_numpy())
            yield "quotes", quotes_around(rungs, chance, [(LISTED_FOR - hours) * HOUR])
