"""The ladders that have prices, laid out for the pool: what each book says, and what each ladder can teach."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ladder.calibration import pool as log_pool
from ladder.calibration.pool import PoolPrior
from ladder.calibration.within_quotes import Bounds, within_quotes
from ladder.entries.entry import Forecaster
from ladder.market.books import HAS_PRICES, IS_BROKEN, IS_TWO_SIDED, OLDEST_QUOTE, buckets
from ladder.market.rungs import contains
from ladder.support.arrays import Bools, Floats, Ints

MEMORY = timedelta(days=90)
LONGEST_HOLD = timedelta(days=14)  # a ladder that settles later than this after its read teaches nothing
HALF_TICK = 0.005
# The least chance of an empty side. Of 1,437 real rungs with no bid and an ask of a cent, one won.
LONG_SHOT, LONG_SHOTS_TOGETHER = 0.001, 0.005
TAIL_WIDTHS = 2.0  # how far `finite_edges` extends an open-ended bucket, in the ladder's usual buckets

_bid, _ask = pl.col("bid"), pl.col("ask")
_spread = _ask.fill_null(1) - _bid.fill_null(0)


class MarketView(NamedTuple):
    """A value for each bucket. `spread` and `age` are those of its ladder."""

    chance: Floats
    spread: Floats  # dollars
    age: Floats  # in units of OLDEST_QUOTE
    terms: Floats  # of the log pool


def _long_shot(side: pl.Expr) -> pl.Expr:
    return pl.min_horizontal(LONG_SHOT, LONG_SHOTS_TOGETHER / side.is_null().sum().over("number"), _spread / 2)


@dataclass(frozen=True)
class PricedLadders:
    """The main ladders that have prices, numbered from 0 by `number`, and their buckets."""

    ladders: pl.DataFrame
    buckets: pl.DataFrame
    learning_ends: datetime | None

    @classmethod
    def of(cls, forecaster: Forecaster, rows: Ints, usable: Bools) -> Self:
        ladders = (
            forecaster.market.settled_ladders(rows)
            .filter(HAS_PRICES, pl.col("place").is_in(np.flatnonzero(usable)))
            .with_columns(number=pl.int_range(pl.len()))
        )
        ladders = ladders.with_columns(
            read_at=forecaster.panel.cases["read_at"].gather(ladders["row"]),
            is_outrun=forecaster.has_outrun_quotes(ladders["row"].to_numpy()),
        )
        cut = buckets(forecaster.market.books(rows).rungs, ladders)
        numbered = cut.join(ladders.select("ladder", "number", "first_paid"), on="ladder", maintain_order="left")
        return cls(ladders, numbered, forecaster.panel.learning_ends)

    @property
    def places(self) -> Ints:
        return self.ladders["place"].to_numpy()

    @property
    def number(self) -> Ints:
        """Of each bucket's ladder."""
        return self.buckets["number"].to_numpy()

    @property
    def won(self) -> Bools:
        return self.buckets.select(contains("first_paid").fill_null(False)).to_series().to_numpy()

    @property
    def teaches(self) -> Bools:
        is_sound = ~IS_BROKEN & ~pl.col("is_closed") & ~pl.col("lacks_quotes") & (pl.col("age") <= OLDEST_QUOTE)
        in_time = (pl.col("settled_at") - pl.col("read_at")).is_between(timedelta(), LONGEST_HOLD, "right")
        is_settled = pl.col("first_paid").is_not_null() & in_time.fill_null(False)
        return self.ladders.select(is_sound & is_settled & ~pl.col("is_outrun")).to_series().to_numpy()

    def remembered(self, values: Floats, oldest_quote: timedelta = OLDEST_QUOTE) -> Floats:
        """At each ladder's read, the sum of a value over the ladders that had settled within memory."""
        settled = self.ladders.filter(self.teaches, pl.col("age") <= oldest_quote).sort("settled_at")
        reads = self.ladders["read_at"]
        if self.learning_ends:
            reads = reads.clip(upper_bound=self.learning_ends)
        newest = settled["settled_at"].search_sorted(reads, side="right")
        oldest = settled["settled_at"].search_sorted(reads - MEMORY, side="right")
        totals = np.insert(values[settled["number"]], 0, 0, axis=0).cumsum(axis=0)
        return totals[newest] - totals[oldest]

    def market_view(self, model: Floats | None, prior: PoolPrior) -> MarketView:
        """The model, moved inside every book. With no model, the bids give the shape and the view takes its place."""
        margin = pl.min_horizontal(_spread / 2, HALF_TICK)
        inside = self._bounds(
            (_bid + margin).fill_null(_long_shot(_bid)), (_ask - margin).fill_null(1 - _long_shot(_ask))
        )
        bids = pl.when("is_thresholds").then(1.0).otherwise(_bid.fill_null(_long_shot(_bid)))
        chance = within_quotes(self._column(bids) if model is None else model, inside, self.number)
        spread, age = self._usual(_spread, chance), self._usual(pl.col("age") / OLDEST_QUOTE, chance)
        tightness = 1 / (1 + (spread / prior.half_tight_spread) ** 2)
        terms = log_pool.log_terms(chance, chance if model is None else model, tightness, age.clip(0, 1))
        return MarketView(chance, spread, age, terms)

    def one_sided_bounds(self) -> Bounds:
        """Where nobody bids, the ask is all that is known of the market's price, and so a ceiling. And the reverse."""
        lowest, highest = (pl.when(~IS_TWO_SIDED).then(side) for side in (_bid, _ask))
        return self._bounds(lowest.fill_null(0.0), highest.fill_null(1.0))

    def _bounds(self, lowest: pl.Expr, highest: pl.Expr) -> Bounds:
        return Bounds(*map(self._column, (lowest, highest, IS_TWO_SIDED, pl.col("is_thresholds"))))

    def _column(self, value: pl.Expr) -> Any:
        return self.buckets.select(value).to_series().to_numpy()

    def _usual(self, value: pl.Expr, chance: Floats) -> Floats:
        """A value's mean over each ladder's quotes, weighted by their chances: a dead rung's hardly counts."""
        weight = np.where(self.buckets["age"].is_null(), 0, chance)
        totals = np.bincount(self.number, weight * self._column(value.fill_null(0)))
        return (totals / np.bincount(self.number, weight))[self.number]

    def cumulative(self, chance: Floats) -> Floats:
        """From 0 to 1 along each ladder's row, which is padded with 1s."""
        table = self._by_ladder(chance, padding=0).cumsum(axis=1)
        return table / table[:, -1:]

    def finite_edges(self) -> Floats:
        """Of the buckets along each ladder's row, with the two open ends closed."""
        lower, upper = pl.col("lower"), pl.col("upper")
        width = (upper - lower).filter((upper - lower).is_finite()).median().over("number").fill_null(1.0)
        table = self._by_ladder(
            self._column(upper.replace(np.inf, None).fill_null(lower + TAIL_WIDTHS * width)), -np.inf
        )
        table[:, 0] = self._column((upper - TAIL_WIDTHS * width).filter(lower.is_infinite()))
        return np.maximum.accumulate(table, axis=1)

    def _by_ladder(self, values: Floats, padding: float) -> Floats:
        """A row for each ladder, with its buckets' values from the second column on."""
        position = np.arange(len(values)) - np.searchsorted(self.number, self.number)
        table = np.full((self.ladders.height, position.max() + 2), float(padding))
        table[self.number, position + 1] = values
        return table
