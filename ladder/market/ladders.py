"""Rungs grouped into ladders and cut into buckets, with the market's probabilities and what was paid."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.arrays import Ints
from ladder.market.rungs import HAS_ASK, HAS_BID, INFINITY
from ladder.store.tables import QUOTES

OLDEST_QUOTE = timedelta(hours=6)
EMPTY_BID = 0.005
WIDEST_BOOK = 0.5
_TICK_SHARE = 0.05  # a price rung ends one tick below the next: 53299.99, then 53300

_lower, _upper = pl.col("lower"), pl.col("upper")
_bid, _ask = pl.col("yes_bid"), pl.col("yes_ask")
_two_sided = (HAS_BID & HAS_ASK).fill_null(False)


@dataclass(frozen=True)
class Ladders:
    """`rungs` has every listed rung. `events` and `buckets` have one ladder per case: the best that it has.

    In `events`, `fault` says why a ladder cannot be scored, `thin` that its books are mostly empty, and
    `paid` is a point inside the bucket that Kalshi paid.
    """

    rungs: pl.DataFrame
    events: pl.DataFrame
    buckets: pl.DataFrame

    def of(self, cases: Ints) -> "Ladders":
        """The ladders of some cases, renumbered by their place among them."""
        places = pl.DataFrame({"case": cases, "place": np.arange(len(cases))})
        return Ladders(
            *(
                frame.join(places, on="case", maintain_order="left").with_columns(case="place").drop("place")
                for frame in (self.rungs, self.events, self.buckets)
            )
        )

    def without_quotes(self) -> "Ladders":
        blank = pl.when(False).then(pl.col("quote_time", *QUOTES.values))
        return replace(self, rungs=self.rungs.with_columns(blank))


def build_ladders(listed: pl.DataFrame) -> Ladders:
    rungs = close_tick_gaps(
        listed.sort("case", "event_ticker", "lower", "upper").with_columns(
            ladder=pl.struct("case", "event_ticker").rle_id()
        )
    )
    summary = summarise(rungs)
    events = summary.sort("case", pl.col("fault").is_not_null(), "thin", "thresholds", "ladder").unique(
        "case", keep="first", maintain_order=True
    )
    whole = events.filter("whole").select("ladder", "thresholds")
    chosen = rungs.join(whole, on="ladder", maintain_order="left")
    buckets = pl.concat(
        [
            _range_buckets(chosen.filter(~pl.col("thresholds"))),
            _threshold_buckets(chosen.filter("thresholds")),
        ]
    )
    return Ladders(
        rungs.join(summary.select("ladder", "fault"), on="ladder", maintain_order="left"),
        events,
        buckets.sort("case", "lower"),
    )


def close_tick_gaps(rungs: pl.DataFrame) -> pl.DataFrame:
    """Stretches each rung to the next where only a tick lies between. Rungs are sorted within each `ladder`."""
    following = pl.col("ladder") == pl.col("ladder").shift(-1)
    gap = pl.when(following).then(_lower.shift(-1) - _upper)
    width = pl.min_horizontal(_upper - _lower, (_upper - _lower).shift(-1))
    touches = width.is_finite() & gap.is_between(0, _TICK_SHARE * width)
    return rungs.with_columns(
        upper=pl.when(touches).then(_lower.shift(-1)).otherwise(_upper),
        joined=~following.fill_null(False) | touches | (gap == 0),
    )


def _paid(result: str) -> pl.Expr:
    """A point in the winning bucket, if the results name exactly one."""
    yes, no = pl.col(result) == "yes", pl.col(result) == "no"
    highest_yes, lowest_no = _lower.filter(yes).max(), _lower.filter(no).min()
    by_thresholds = (
        pl.when((highest_yes < lowest_no).fill_null(True) & (yes.sum() + no.sum() == pl.len()))
        .then(highest_yes)
        .otherwise(float("nan"))
        .fill_null(-INFINITY)
        .fill_nan(None)
    )
    by_ranges = pl.when((yes.sum() == 1) & ~(pl.col(result) == "scalar").any()).then(highest_yes)
    return pl.when((_upper == INFINITY).all()).then(by_thresholds).otherwise(by_ranges)


def summarise(rungs: pl.DataFrame) -> pl.DataFrame:
    """A row for each `ladder`."""
    thresholds = pl.col("thresholds")
    return (
        rungs.group_by("ladder", maintain_order=True)
        .agg(
            pl.first("case", "event_ticker"),
            rungs=pl.len(),
            thresholds=(_upper == INFINITY).all() & (_lower.n_unique() == pl.len()),
            covers=pl.col("joined").all() & (_lower.first() == -INFINITY) & (_upper.last() == INFINITY),
            closed=(pl.col("close_time") <= pl.col("read_at")).any(),
            quoted=pl.col("quote_time").count(),
            age=(pl.col("read_at") - pl.col("quote_time")).max(),
            two_sided=_two_sided.sum(),
            empty=(_ask - _bid > WIDEST_BOOK).fill_null(True).mean(),
            bids=_bid.sum(),
            paid=_paid("result"),
            void=(pl.col("result") == "scalar").any()
            | pl.col("result").is_not_null().all()
            | (((pl.col("result") == "yes").sum() > 1) & (_upper < INFINITY).any()),
            # Learning uses the results as first published, from when the last of them was.
            first_paid=_paid("first_result"),
            settled_at=pl.when(pl.col("settled_at").is_not_null().all()).then(pl.max("settled_at")),
        )
        .with_columns(
            whole=(pl.col("rungs") > 1) & (thresholds | pl.col("covers")),
            void=pl.col("void") & pl.col("paid").is_null(),
            thin=(pl.col("empty") > 0.5)
            | pl.when(thresholds).then(pl.col("two_sided") < 2).otherwise(pl.col("bids") < 0.5),
        )
        .with_columns(
            fault=pl.when(pl.col("rungs") == 1)
            .then(pl.lit("a single rung, not a ladder"))
            .when(~pl.col("whole"))
            .then(pl.lit("the rungs have gaps or overlaps"))
            .when("closed")
            .then(pl.lit("the market had closed"))
            .when(pl.col("quoted") < pl.when(thresholds).then(2).otherwise("rungs"))
            .then(pl.lit("a rung has no quote"))
            .when(pl.col("age") > OLDEST_QUOTE)
            .then(pl.lit("a quote is over 6 h old"))
        )
    )


def _range_buckets(rungs: pl.DataFrame) -> pl.DataFrame:
    bid = pl.when(HAS_BID).then(_bid).otherwise(EMPTY_BID)
    # The middle of a wide or one-sided book is no price, so the bid stands in for it.
    mid = pl.when(HAS_ASK & (_ask - _bid <= WIDEST_BOOK)).then((_bid + _ask) / 2).otherwise(bid).clip(EMPTY_BID / 10)
    return rungs.select(
        "case",
        "lower",
        "upper",
        bid_probability=bid / bid.sum().over("ladder"),
        mid_probability=mid / mid.sum().over("ladder"),
        yes_bid="yes_bid",
        yes_ask="yes_ask",
    )


def _threshold_buckets(rungs: pl.DataFrame) -> pl.DataFrame:
    """n two-sided thresholds make n + 1 buckets, from the differences of their isotonic mids."""
    rungs = rungs.filter(_two_sided | (_two_sided.sum().over("ladder") < 2))
    above = rungs.select(((_bid + _ask) / 2).fill_null(0.5)).to_series().to_numpy(writable=True)
    if rungs.height:
        from scipy.optimize import isotonic_regression

        for mids in np.split(above, np.flatnonzero(np.diff(rungs["ladder"])) + 1):
            mids[:] = isotonic_regression(mids, increasing=False).x
    steps = rungs.select("case", "lower", "yes_bid", "yes_ask", above=above)
    lowest = steps.unique("case", keep="first").with_columns(lower=-INFINITY, yes_bid=1.0, yes_ask=1.0, above=1.0)
    probability = pl.col("above") - pl.col("above").shift(-1, fill_value=0.0).over("case")
    return (
        pl.concat([lowest, steps])
        .sort("case", "lower")
        .select(
            "case",
            "lower",
            upper=_lower.shift(-1, fill_value=INFINITY).over("case"),
            bid_probability=probability,
            mid_probability=probability,
            yes_bid="yes_bid",
            yes_ask="yes_ask",
        )
    )


def contains(point: str) -> pl.Expr:
    """Whether a rung or bucket holds a point."""
    return (_lower <= pl.col(point)) & (pl.col(point) < _upper)
