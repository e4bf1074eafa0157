"""A price panel: at one lead, the daily close of every underlying, or the other hours of one."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, LogOf, Normal, StudentT
from ladder.calibration.hourly_moves import SLOTS, Signals, since_midnight, variance_between, without_weekends
from ladder.catalog import Catalog
from ladder.catalog.underlyings import Underlying
from ladder.entries.forecast import Forecast
from ladder.entries.series_panel import CONTEXT, SeriesPanel, grid_dates
from ladder.market.rungs import listed_closes, with_close_at
from ladder.store.tables import BARS, RUNGS, TIME
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints, Texts, ratio
from ladder.tasks.prices.bars import HOUR, hours_on_the_clock
from ladder.tasks.prices.closes import daily_outcomes, daily_schedule, hourly_outcomes, hourly_schedules
from ladder.tasks.prices.newest import Newest, Symbol, newest_prices

COPY_DAYS, FEWEST_MOVES = 60, 15
HORIZON_DAYS = 20
REFERENCE_EDGES = np.arange(-14, 15) * 0.25
NO_SPREAD = f"no recent price, or under {FEWEST_MOVES} moves in the last {COPY_DAYS} days"

SymbolSource = Callable[[View, str, Underlying], Symbol]


def read_name(lead: timedelta) -> str:
    return f"{lead / timedelta(hours=1):.4g}h"


class PricePanel(SeriesPanel):
    """Every calendar day has a case in every column. A daily close is due if its day has ladders, and an hourly one
    if a ladder was listed for it by the read.
    """

    has_fixed_buckets = False

    def __init__(
        self,
        view: View,
        catalog: Catalog,
        symbol_of: SymbolSource,
        lead: timedelta,
        last: date,
        hours_of: str | None = None,
        learning_ends: datetime | None = None,
    ) -> None:
        self.is_hourly = hours_of is not None
        self.underlyings = {
            key: catalog.underlyings[key] for key in ([hours_of] if hours_of else sorted(catalog.underlyings))
        }
        self.symbols = {key: symbol_of(view, each.symbol, each) for key, each in self.underlyings.items()}
        self._futures = {
            key: symbol_of(view, each.future, each) for key, each in self.underlyings.items() if each.future
        }
        stored = {key: symbol.bars["end_time"][0].date() for key, symbol in self.symbols.items() if symbol.bars.height}
        self.followed, self.first_input = set(stored), min([last, *stored.values()])
        self.dates = grid_dates(view.months(BARS, RUNGS), self.first_input, last)
        cases = self._cases(self.dates.to_list()).with_columns(
            quantity=pl.lit("close"), read_at=pl.col("close_at") - lead
        )
        self.reads, self.closes = (cases[name].to_physical().to_numpy() for name in ("read_at", "close_at"))
        self._has_ladder, self.trades = cases["has_ladder"].to_numpy(), cases["trades"].to_numpy()
        self.underlying_of = (
            cases["subject"].replace_strict(list(self.underlyings), range(len(self.underlyings))).to_numpy()
        )
        outcomes, parts = hourly_outcomes if self.is_hourly else daily_outcomes, []
        for rows, key in self.by_underlying(np.flatnonzero(self.trades)):
            found = outcomes(self.symbols[key].bars, self.reads[rows], self.closes[rows])
            parts.append(found.with_columns(row=rows[found["place"].to_numpy()]).drop("place"))
        super().__init__(
            view, catalog, read_name(lead), cases.drop("trades", "has_ladder"), pl.concat(parts), learning_ends
        )

    def _cases(self, dates: Sequence[date]) -> pl.DataFrame:
        columns = [
            schedule.with_columns(subject=pl.lit(key))
            for key, each in self.underlyings.items()
            for schedule in (hourly_schedules(each, dates) if self.is_hourly else [daily_schedule(each, dates)])
        ]
        return pl.concat(columns).sort("date", maintain_order=True)

    def by_underlying(self, rows: Ints) -> Iterator[tuple[Ints, str]]:
        for index, key in enumerate(self.underlyings):
            yield rows[self.underlying_of[rows] == index], key

    @cached_property
    def is_due(self) -> Bools:
        if not self.is_hourly:
            return self._has_ladder
        listed = with_close_at(listed_closes(self.view, self.catalog, list(self.underlyings)), self.cases)
        listed = listed.join(self.cases, on=["subject", "close_at"]).filter(pl.col("listed_at") <= pl.col("read_at"))
        return self._has_ladder & np.isin(np.arange(self.cases.height), listed["row"])

    def truth(self, known_by: datetime | None = None) -> Floats:
        exact = self.truth_versions.filter("is_exact", pl.col("known_at") <= (known_by or self.view.as_of))
        return self.on_grid(exact["row"].to_numpy(), exact["value"].to_numpy()).ravel()

    @cached_property
    def newest(self) -> Newest:
        count = self.cases.height
        newest = Newest(np.full(count, np.nan), np.full(count, np.nan), np.zeros(count, bool))
        for rows, key in self.by_underlying(np.flatnonzero(self.trades)):
            for whole, part in zip(
                newest, newest_prices(self.symbols[key], self._futures.get(key), self.reads[rows]), strict=True
            ):
                whole[rows] = part
        return newest

    @property
    def last_price(self) -> Floats:
        return self.newest.price

    @cached_property
    def last_hourly(self) -> Floats:
        """The close and the end of each case's last hourly bar."""
        last = np.full((2, self.cases.height), np.nan)
        for rows, key in self.by_underlying(np.flatnonzero(np.isfinite(self.last_price))):
            last[:, rows] = self.symbols[key].hourly.newest(self.reads[rows])
        return last

    @cached_property
    def _read_windows(self) -> tuple[Signals, Floats]:
        signals = np.full((len(Signals._fields), self.cases.height), np.nan)
        by_half_hour = np.full((self.cases.height, SLOTS), np.nan)
        for rows, key in self.by_underlying(np.flatnonzero(np.isfinite(self.last_price))):
            signals[:, rows], by_half_hour[rows] = self.symbols[key].hourly.signals(self.reads[rows])
        return Signals(*signals), since_midnight(by_half_hour)

    @property
    def signals(self) -> Signals:
        return self._read_windows[0]

    @cached_property
    def _never_shuts(self) -> Bools:
        return np.array([each.trades_at_weekends for each in self.underlyings.values()])[self.underlying_of]

    @cached_property
    def _utc_offset(self) -> Floats:
        """In hours, at each close."""
        offset = np.zeros(self.cases.height)
        for rows, key in self.by_underlying(np.arange(self.cases.height)):
            local = hours_on_the_clock(self.cases["close_at"].gather(rows), self.underlyings[key].timezone)
            offset[rows] = local - self.closes[rows] / HOUR
        return offset

    def usual_variance(self, rows: Ints, start: Floats | Ints, end: Floats | Ints) -> Floats:
        """Of the log price between two times, as each case's read would have judged it."""
        offset = self._utc_offset[rows]
        hours = (each / HOUR + offset for each in (start, end))
        trading_hours = (np.where(self._never_shuts[rows], each, without_weekends(each, offset)) for each in hours)
        return variance_between(self._read_windows[1], rows, *trading_hours)

    def variance_left(self, rows: Ints) -> Floats:
        """From the newest price to the close."""
        return self.usual_variance(rows, self.newest.time[rows], self.closes[rows])

    @cached_property
    def moves(self) -> pl.DataFrame:
        """Each version of each log move from the newest price, stretched to end at the close itself."""
        rows, ends, values = (self.truth_versions[name].to_numpy() for name in ("row", "end", "value"))
        stretch = _stretch(self.variance_left(rows), self.usual_variance(rows, self.newest.time[rows], ends))
        moves = self.truth_versions.with_columns(value=np.log(values / self.last_price[rows]) * stretch)
        return moves.filter(pl.col("value").is_finite())

    @cached_property
    def lateness(self) -> Floats:
        """The SD of the move from the newest price, over that from the read itself."""
        rows = np.arange(self.cases.height)
        return _stretch(self.variance_left(rows), self.usual_variance(rows, self.reads, self.closes))

    def working(self, values: Floats) -> Floats:
        return np.log(np.where(values > 0, values, np.nan))

    def past_moves(self, days: float) -> tuple[Floats, Floats, Floats]:
        """For every case: the count, sum and sum of squares of the log moves at its hour on the days before it.

        Each is scaled to a price as old as the case's own. A read sees the moves that it knew of itself, which may be
        more than `outcomes` has for that day.
        """
        versions = self.moves.with_columns(
            move=pl.col("value") / self.lateness[self.moves["row"]], until=pl.col("known_at").shift(-1).over("row")
        )
        sums = np.zeros((3, len(self.dates) + 1, self.width))
        for (column,), own in versions.group_by(pl.col("row") % self.width):
            reads, day = self.cases["read_at"].gather_every(self.width, column), own["row"].to_numpy() // self.width
            start = np.maximum(reads.search_sorted(own["known_at"]).to_numpy(), day + 1)
            replaced = np.where(own["until"].is_null(), len(reads), reads.search_sorted(own["until"]).to_numpy())
            stop = np.maximum(np.minimum(replaced, day + 1 + days), start).astype(int)
            for power in range(3):
                for edge, sign in ((start, 1), (stop, -1)):
                    sums[power, :, column] += sign * np.bincount(edge, own["move"].to_numpy() ** power, len(reads) + 1)
        count, total, squares = sums.cumsum(axis=1)[:, :-1].reshape(3, -1)
        return count, total * self.lateness, squares * self.lateness**2

    @cached_property
    def copy_sd(self) -> Floats:
        count, total, squares = self.past_moves(COPY_DAYS)
        variance = ratio(squares - ratio(total**2, count), np.where(count >= FEWEST_MOVES, count - 1, 0))
        return np.sqrt(np.where(variance > 1e-14, variance, np.nan))

    def copy(self, rows: Ints) -> Normal:
        return Normal(np.log(self.last_price[rows]), self.copy_sd[rows])

    def histories(self, rows: Ints) -> tuple[list[Floats], Ints]:
        """The horizon is the median number of bars that the same clock window held on the last 20 trading days."""
        found: dict[int, tuple[Floats, int]] = {}
        for own, key in self.by_underlying(rows[np.isfinite(self.last_price[rows])]):
            bars = self.symbols[key].hourly
            for row in own:
                (known,) = bars.last(self.reads[[row]], CONTEXT)
                known = known[known >= 0]
                earlier = np.arange(row, -1, -self.width)[1 : HORIZON_DAYS + 1]
                earlier = earlier[self.trades[earlier] & (self.closes[earlier] <= self.reads[row])]
                held = np.diff(
                    np.searchsorted(bars.end[known], [self.reads[earlier], self.closes[earlier]], "right"), axis=0
                )
                if held.size:
                    found[row] = bars.close[known], round(np.median(held[held > 0])) if held.any() else 1
        pairs = [found.get(row, (np.empty(0), 0)) for row in rows]
        return [history for history, _ in pairs], np.array([steps for _, steps in pairs], int)

    def brought_up_to_date(self, rows: Ints, extrapolated: Normal) -> Normal:
        close, end = self.last_hourly[:, rows]
        # After a hole in the bars of what never shuts, the horizon still counts only the hours from the read.
        hours_ahead = np.ceil((self.closes[rows] - self.reads[rows]) / HOUR)
        end = np.where(self._never_shuts[rows], np.maximum(end, self.closes[rows] - hours_ahead * HOUR), end)
        stretch = _stretch(self.variance_left(rows), self.usual_variance(rows, end, self.closes[rows]))
        return Normal(extrapolated.location + np.log(self.last_price[rows] / close), extrapolated.scale * stretch)

    def forecast(self, rows: Ints, working: Normal | StudentT, reason: str | Texts) -> Forecast:
        return Forecast.of(LogOf(working), reason)

    def scorable(self, rows: Ints) -> Bools:
        return np.isfinite(self.copy_sd[rows] + self.last_price[rows])

    def scoring_edges(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> Floats:
        return self.last_price[rows, None] * np.exp(self.copy_sd[rows, None] * REFERENCE_EDGES)

    def extra_scores(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> dict[str, Floats]:
        """Whether the median lay on the side to which the price moved. An entry with no drift names no side."""
        called = np.round(0.5 - forecast.cdf(self.last_price[rows, None])[:, 0], 6) * (outcomes - self.last_price[rows])
        return {"direction_right": np.where(np.abs(called) > 0, called > 0, np.nan)}

    def inputs(self, rows: Ints) -> pl.DataFrame:
        known = [pl.Series(history) if len(history) else None for history in self.histories(rows)[0]]
        return pl.DataFrame(
            {
                "latest": pl.Series(self.last_price[rows], nan_to_null=True),
                "latest_time": pl.Series(self.newest.time[rows], nan_to_null=True).cast(pl.Int64).cast(TIME),
                "closes": pl.Series(known, dtype=pl.List(pl.Float64)),
            }
        )


def _stretch(variance: Floats, of_the_measure: Floats) -> Floats:
    """What turns a move of one variance into a move of another. With too few bars to say, it is 1."""
    return np.sqrt(ratio(variance, np.where(variance > 0, of_the_measure, 0), 1.0))
