"""The market's own probabilities, for scoring only. No order rests on them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ladder.market.books import IS_TWO_SIDED, OLDEST_QUOTE, WIDEST_BOOK, Books, buckets

_bid, _ask = pl.col("bid"), pl.col("ask")


@dataclass(frozen=True)
class EmptyBids:
    """What a bucket with no bid counts, in dollars: `each`, but a ladder's share `together` at most."""

    each: float
    together: float

    def worth(self, is_empty: pl.Expr) -> pl.Expr:
        return pl.min_horizontal(self.each, self.together / is_empty.sum().over("ladder"))


FAIR_RULE = EmptyBids(each=0.005, together=0.01)
# On a ladder of 188 rungs this takes nearly half of the market's probability, so that anything seems to beat it.
PUBLISHED_RULE = EmptyBids(each=0.005, together=np.inf)

# Why a row of `Books.ladders` cannot be scored, or null.
WHY_UNSCORED = (
    pl.when(pl.col("rungs") == 1)
    .then(pl.lit("a single rung, not a ladder"))
    .when(~pl.col("is_whole"))
    .then(pl.lit("the rungs have gaps or overlaps"))
    .when("is_closed")
    .then(pl.lit("the market had closed"))
    .when("lacks_quotes")
    .then(pl.lit("a rung has no quote"))
    .when(pl.col("age") > OLDEST_QUOTE)
    .then(pl.lit("a quote is over 6 h old"))
)


def benchmark(books: Books, ladders: pl.DataFrame, empty_bids: EmptyBids = FAIR_RULE) -> pl.DataFrame:
    """The buckets of some whole ladders, each with its `bid_probability` and `mid_probability`."""
    ranges = buckets(books.rungs, ladders.filter(~pl.col("is_thresholds")))
    quoted_thresholds = books.rungs.filter(IS_TWO_SIDED | (IS_TWO_SIDED.sum().over("ladder") < 2))
    thresholds = buckets(quoted_thresholds, ladders.filter("is_thresholds"))
    return pl.concat([_of_ranges(ranges, empty_bids), _of_thresholds(thresholds, empty_bids)]).sort("ladder", "lower")


def _of_ranges(ranges: pl.DataFrame, empty_bids: EmptyBids) -> pl.DataFrame:
    """Each bucket's bid, renormalised. The bid also stands in for the middle of a wide or one-sided book."""
    bid = _bid.fill_null(empty_bids.worth(_bid.is_null()))
    mid = pl.when(_ask - _bid <= WIDEST_BOOK).then((_bid + _ask) / 2).otherwise(bid)
    return ranges.with_columns(bid_probability=bid, mid_probability=mid).with_columns(
        pl.col(name) / pl.col(name).sum().over("ladder") for name in ("bid_probability", "mid_probability")
    )


def _of_thresholds(thresholds: pl.DataFrame, empty_bids: EmptyBids) -> pl.DataFrame:
    """The differences of the isotonic mids. Two equal mids leave a bucket with none, which counts as an empty bid."""
    mid = pl.when(pl.col("lower").is_infinite()).then(1.0).otherwise((_bid.fill_null(0) + _ask.fill_null(1)) / 2)
    above = thresholds.select(mid).to_series().to_numpy(writable=True)
    if thresholds.height:
        from scipy.optimize import isotonic_regression

        for mids in np.split(above, np.flatnonzero(np.diff(thresholds["ladder"])) + 1):
            mids[:] = isotonic_regression(mids, increasing=False).x
    step = pl.col("above") - pl.col("above").shift(-1, fill_value=0.0).over("ladder")
    is_empty = pl.col("step").round(9) == 0
    probability = pl.when(is_empty).then(empty_bids.worth(is_empty)).otherwise("step")
    return (
        thresholds.with_columns(above=above)
        .with_columns(step=step)
        .with_columns(bid_probability=probability, mid_probability=probability)
        .drop("above", "step")
    )
