"""The price panel: every underlying at one lead before its close."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, LogOf, Normal, StudentT
from ladder.catalog import Catalog
from ladder.entries.forecast import Forecast
from ladder.entries.series_panel import CONTEXT, SeriesPanel, grid_dates
from ladder.store.tables import BARS, DATE, RUNGS, TEXT, TIME
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints, Texts, ratio
from ladder.tasks.prices.bars import HOUR, Bars

COPY_DAYS, FEWEST_MOVES = 60, 15
HORIZON_DAYS = 20
REFERENCE_EDGES = np.arange(-14, 15) * 0.25
OLDEST_PRICE = 5 * 24 * HOUR  # longer than a long weekend
NO_SPREAD = f"no recent price, or under {FEWEST_MOVES} moves in the last {COPY_DAYS} days"


class PricePanel(SeriesPanel):
    """Every calendar day has a case for every underlying. Only those with a ladder are due."""

    def __init__(
        self, view: View, catalog: Catalog, lead: timedelta, last: date, learning_ends: datetime | None = None
    ) -> None:
        self.underlyings = dict(sorted(catalog.underlyings.items()))
        stored = [view.versions(BARS, pl.DataFrame({"symbol": [each.symbol]})) for each in self.underlyings.values()]
        self.bars = [Bars.of(rows) for rows in stored]
        self.followed = {key for key, rows in zip(self.underlyings, stored, strict=True) if rows.height}
        self.first_input = min([last, *(rows["end_time"][0].date() for rows in stored if rows.height)])
        self.dates = grid_dates(view.months(BARS, RUNGS), self.first_input, last)
        calendar = [
            (day, key, each.close_on(day), each.trades_on(day), each.has_ladder(day))
            for day in self.dates
            for key, each in self.underlyings.items()
        ]
        schema = {"date": DATE, "subject": TEXT, "close_at": TIME, "trades": pl.Boolean(), "due": pl.Boolean()}
        cases = pl.DataFrame(calendar, schema, orient="row").with_columns(
            quantity=pl.lit("close"), read_at=pl.col("close_at") - lead
        )
        self.reads, self.closes = (cases[name].to_physical().to_numpy() for name in ("read_at", "close_at"))
        self._due, self.trades = cases["due"].to_numpy(), cases["trades"].to_numpy()
        traded, width = np.flatnonzero(self.trades), len(self.bars)
        outcomes = []
        for index, bars in enumerate(self.bars):
            rows = traded[traded % width == index]
            found = bars.outcomes(self.reads[rows], self.closes[rows])
            outcomes.append(
                found.select(row=rows[found["place"].to_numpy()], value="value", known_at=pl.col("known_at").cast(TIME))
            )
        super().__init__(
            view,
            catalog,
            f"{lead / timedelta(hours=1):.4g}h",
            cases.drop("trades", "due"),
            pl.concat(outcomes),
            learning_ends,
        )

    @property
    def is_due(self) -> Bools:
        return self._due

    def by_subject(self, rows: Ints) -> Iterator[tuple[Ints, Bars]]:
        """The places in `rows` of each subject's cases, and its bars."""
        for index, bars in enumerate(self.bars):
            if len(places := np.flatnonzero(rows % self.width == index)):
                yield places, bars

    @cached_property
    def _newest(self) -> Floats:
        """Each case's last price, and the time at which its bar ended."""
        rows, newest = np.flatnonzero(self.trades), np.full((2, self.cases.height), np.nan)
        for places, bars in self.by_subject(rows):
            bar = bars.last(self.reads[rows[places]], 1)[:, 0]
            newest[:, rows[places]] = bars.closes(bar), bars.ends(bar)
        return np.where(self.reads - newest[1] <= OLDEST_PRICE, newest, np.nan)

    @property
    def last_price(self) -> Floats:
        return self._newest[0]

    @property
    def last_bar_end(self) -> Floats:
        return self._newest[1]

    def working(self, values: Floats) -> Floats:
        return np.log(np.where(values > 0, values, np.nan))

    def past_moves(self, days: float) -> tuple[Floats, Floats, Floats]:
        """For every case: the count, sum and sum of squares of its subject's log moves in the days before it.

        Each read sees the moves that it knew of itself, which may be more than `outcomes` has for that day.
        """
        versions = self.truth_versions.with_columns(
            move=pl.col("value").log() - np.log(self.last_price)[self.truth_versions["row"]]
        )
        versions = versions.filter(pl.col("move").is_finite()).with_columns(
            until=pl.col("known_at").shift(-1).over("row")
        )
        sums = np.zeros((3, len(self.dates) + 1, self.width))
        for (subject,), own in versions.group_by(pl.col("row") % self.width):
            reads, day = self.cases["read_at"].gather_every(self.width, subject), own["row"].to_numpy() // self.width
            start = np.maximum(reads.search_sorted(own["known_at"]).to_numpy(), day + 1)
            replaced = np.where(own["until"].is_null(), len(reads), reads.search_sorted(own["until"]).to_numpy())
            stop = np.maximum(np.minimum(replaced, day + 1 + days), start).astype(int)
            for power in range(3):
                for edge, sign in ((start, 1), (stop, -1)):
                    sums[power, :, subject] += sign * np.bincount(edge, own["move"].to_numpy() ** power, len(reads) + 1)
        count, total, squares = sums.cumsum(axis=1)[:, :-1].reshape(3, -1)
        return count, total, squares

    @cached_property
    def copy_sd(self) -> Floats:
        count, total, squares = self.past_moves(COPY_DAYS)
        variance = ratio(squares - ratio(total**2, count), np.where(count >= FEWEST_MOVES, count - 1, 0))
        return np.sqrt(np.where(variance > 1e-14, variance, np.nan))

    def copy(self, rows: Ints) -> Normal:
        return Normal(np.log(self.last_price[rows]), self.copy_sd[rows])

    def histories(self, rows: Ints) -> tuple[list[Floats], Ints]:
        """The horizon is the median number of bars that the same clock window held on the last 20 trading days."""
        histories: list[Floats] = [np.empty(0) for _ in rows]
        steps = np.zeros(len(rows), int)
        for places, bars in self.by_subject(rows):
            for place, row, known in zip(
                places, rows[places], bars.last(self.reads[rows[places]], CONTEXT), strict=True
            ):
                known = known[known >= 0]
                earlier = np.arange(row, -1, -self.width)[1 : HORIZON_DAYS + 1]
                earlier = earlier[self.trades[earlier] & (self.closes[earlier] <= self.reads[row])]
                held = np.diff(
                    np.searchsorted(bars.end[known], [self.reads[earlier], self.closes[earlier]], "right"), axis=0
                )
                if (held > 0).any() and np.isfinite(self.last_price[row]):
                    histories[place], steps[place] = bars.close[known], round(np.median(held[held > 0]))
        return histories, steps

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
        known = [history.tolist() if len(history) else None for history in self.histories(rows)[0]]
        return pl.DataFrame(
            {"latest": self.last_price[rows], "closes": pl.Series(known, dtype=pl.List(pl.Float64))}, nan_to_null=True
        )
