"""Every listed rung with its quote at the read, grouped into ladders. No rung is dropped, and no result is here."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ladder.catalog import Fees
from ladder.market.rungs import INFINITY

FRESH_QUOTE = timedelta(hours=1)
OLDEST_QUOTE = timedelta(hours=6)  # an older ladder is neither scored nor learned from
WIDEST_BOOK = 0.5  # the middle of a wider book is no price
# Quotes that would give away more than this, with no risk, are a fault in the data: so were 4 of 32,727 real books.
LARGEST_ARBITRAGE = 0.15
LEAST_BIDS = 0.5  # what a range ladder's bids must sum to, if they are to say what the market believes
TICK_SHARE = 0.05  # of a rung's width. A price rung ends one tick below the next: 53299.99, then 53300

_lower, _upper = pl.col("lower"), pl.col("upper")
_bid, _ask = pl.col("bid"), pl.col("ask")
IS_TWO_SIDED = _bid.is_not_null() & _ask.is_not_null()

# Facts about a row of `Books.ladders`.
IS_BROKEN = pl.col("has_bad_quote") | pl.col("is_contradictory")
HAS_PRICES = pl.col("is_whole") & (pl.col("priced") > 0) & ~pl.col("is_contradictory")


@dataclass(frozen=True)
class Books:
    """`rungs` has each quote as stored, in `yes_bid` and `yes_ask`, and as prices, in `bid` and `ask`. Those are null
    where a side is empty or the quote is no price.

    `ladders` has a row for each event. A case may have several, of which the soundest `is_main`.
    """

    rungs: pl.DataFrame
    ladders: pl.DataFrame
    fees: Fees

    @property
    def main_ladders(self) -> pl.DataFrame:
        return self.ladders.filter("is_main")


def build_books(listed: pl.DataFrame, fees: Fees) -> Books:
    yes_bid, yes_ask = pl.col("yes_bid"), pl.col("yes_ask")
    is_bad = ((yes_bid > yes_ask) | (yes_ask <= 0) | (yes_bid >= 1)).fill_null(False)
    rungs = listed.sort("row", "event_ticker", "lower", "upper").with_columns(
        ladder=pl.struct("row", "event_ticker").rle_id(),
        is_bad_quote=is_bad,
        bid=pl.when(~is_bad & (yes_bid > 0)).then(yes_bid),
        ask=pl.when(~is_bad & (yes_ask < 1)).then(yes_ask),
    )
    rungs = close_tick_gaps(rungs)
    ladders = _summarised(rungs)
    flaws = [
        ~pl.col("is_whole"),
        ~HAS_PRICES,
        pl.col("is_closed"),
        IS_BROKEN,
        pl.col("lacks_quotes"),
        pl.col("age") > FRESH_QUOTE,
    ]
    main = ladders.sort("row", *flaws, "is_thin", "is_thresholds", "ladder").unique("row", keep="first")
    is_main = pl.col("ladder").is_in(main["ladder"].implode())
    return Books(rungs.with_columns(is_main=is_main), ladders.with_columns(is_main=is_main), fees)


def close_tick_gaps(rungs: pl.DataFrame) -> pl.DataFrame:
    """Stretches each rung to the next where only a tick lies between. Rungs are sorted within each `ladder`."""
    following = pl.col("ladder") == pl.col("ladder").shift(-1)
    gap = pl.when(following).then(_lower.shift(-1) - _upper)
    width = pl.min_horizontal(_upper - _lower, (_upper - _lower).shift(-1))
    touches = width.is_finite() & gap.is_between(0, TICK_SHARE * width)
    return rungs.with_columns(
        upper=pl.when(touches).then(_lower.shift(-1)).otherwise(_upper),
        meets_next=~following.fill_null(False) | touches | (gap == 0),
    )


# Of one ladder's rungs.
ARE_THRESHOLDS = (_upper == INFINITY).all() & (_lower.n_unique() == pl.len())
COVER_EVERY_OUTCOME = pl.col("meets_next").all() & (_lower.first() == -INFINITY) & (_upper.last() == INFINITY)


def _summarised(rungs: pl.DataFrame) -> pl.DataFrame:
    thresholds = pl.col("is_thresholds")
    # Buying every range pays $1, and selling every range costs $1. A threshold is worth no more than a lower one.
    range_arbitrage = pl.max_horizontal(1 - pl.col("asks"), pl.col("bids") - 1)
    arbitrage = pl.when(thresholds).then("inversion").otherwise(range_arbitrage).round(6)
    return (
        rungs.with_columns(lowest_ask_so_far=_ask.fill_null(1).cum_min().over("ladder"))
        .group_by("ladder", maintain_order=True)
        .agg(
            pl.first("row", "event_ticker"),
            rungs=pl.len(),
            is_thresholds=ARE_THRESHOLDS,
            covers=COVER_EVERY_OUTCOME,
            is_closed=(pl.col("close_time") <= pl.col("read_at")).any(),
            is_misnamed=pl.col("misnamed").any(),
            has_bad_quote=pl.col("is_bad_quote").any(),
            age=(pl.col("read_at") - pl.col("quote_time")).max(),
            quoted=pl.col("quote_time").count(),
            priced=(_bid.is_not_null() | _ask.is_not_null()).sum(),
            two_sided=IS_TWO_SIDED.sum(),
            wide=(_ask.fill_null(1) - _bid.fill_null(0) > WIDEST_BOOK).sum(),
            bids=_bid.sum(),
            asks=_ask.fill_null(1).sum(),
            inversion=(_bid.fill_null(0) - pl.col("lowest_ask_so_far")).max(),
        )
        .with_columns(is_whole=(pl.col("rungs") > 1) & (thresholds | pl.col("covers")))
        .with_columns(
            is_contradictory=pl.col("is_whole") & (arbitrage > LARGEST_ARBITRAGE),
            lacks_quotes=pl.col("quoted") < pl.when(thresholds).then(2).otherwise("rungs"),
            is_thin=(2 * pl.col("wide") > pl.col("rungs"))
            | pl.when(thresholds).then(pl.col("two_sided") < 2).otherwise(pl.col("bids") < LEAST_BIDS),
        )
    )


def buckets(rungs: pl.DataFrame, ladders: pl.DataFrame) -> pl.DataFrame:
    """The disjoint intervals that some whole ladders cut, in order, each with the book of the rung that starts there.

    n thresholds make n + 1 buckets. The lowest is no rung's, and has no book.
    """
    kept = rungs.select("ladder", "lower", "upper", "bid", "ask", age=pl.col("read_at") - pl.col("quote_time"))
    facts = ladders.select("ladder", "place", "is_thresholds")
    lowest = facts.filter("is_thresholds").with_columns(lower=-INFINITY)
    return (
        pl.concat([kept.join(facts, on="ladder"), lowest], how="diagonal")
        .sort("ladder", "lower")
        .with_columns(upper=_lower.shift(-1).over("ladder").fill_null(INFINITY))
    )


def median_buckets(rungs: pl.DataFrame, ladders: pl.DataFrame) -> pl.DataFrame:
    """The bucket of each whole ladder that holds the market's median, by the middles of its two-sided books.

    `above` and `above_next` are the market's chances of an outcome above its two ends.
    """
    mid, thresholds, above = (_bid + _ask) / 2, pl.col("is_thresholds"), pl.col("above")
    chance = pl.coalesce(mid, "bid", 0.0)
    above_in_ranges = (chance.cum_sum(reverse=True) / chance.sum()).over("ladder")
    above_in_thresholds = mid.fill_null(1.0).cum_min().over("ladder")
    priced = rungs.filter(IS_TWO_SIDED | pl.col("ladder").is_in(ladders.filter(~thresholds)["ladder"].implode()))
    return (
        buckets(priced, ladders)
        .drop("age")
        .join(ladders.select("ladder", "row", "age"), on="ladder", maintain_order="left")
        .with_columns(above=pl.when(thresholds).then(above_in_thresholds).otherwise(above_in_ranges))
        .with_columns(above_next=above.shift(-1, fill_value=0.0).over("ladder"))
        .filter(above >= 0.5, pl.col("above_next") < 0.5)
    )
