"""Every reason not to trade."""

from datetime import timedelta
from enum import Enum

import polars as pl

from ladder.entries.forecast import Caution, Forecast
from ladder.market.books import FRESH_QUOTE, HAS_PRICES, Books
from ladder.support.arrays import Bools


class Reason(Enum):
    # Seen in the books.
    CLOSED = "the market has closed"
    OLD_QUOTES = "quotes are over an hour old"
    BAD_QUOTE = "the book is broken: a quote is crossed, or has an ask of 0 or a bid of 1"
    CONTRADICTORY = "the book is broken: its prices do not add up"
    UNQUOTED = "a rung has no quote"
    GAPS = "the rungs have gaps or overlaps, or do not make a ladder"
    MISNAMED = "the rules no longer name this station"
    OTHER_LADDER = "another ladder of the same outcome was pooled"
    NOT_POOLED = "only `pool` gives edges"
    # Raised by the pool.
    UNPROVEN = "past ladders do not support trading at this hour"
    NO_SKILL = "recent ladders show the model adding too little to the market"
    VAGUE = "the model is far vaguer than the market"
    # Raised by a model, where our lag would look like an edge.
    FALLBACK_RUN = "{} is on a fallback run"
    DROPPED_OUT = "{} has dropped out"
    READINGS_OVERDUE = "the day has begun and its readings are overdue"
    OUTRUN_QUOTES = "the price is newer than the quotes, which will have moved"
    FAR_FROM_MARKET = "our price is far from the market's, as after news or a roll"
    PRICE_JUMPED = "the price has just jumped, as in a roll or a flicker"
    PROVISIONAL = "provisional, while history is being downloaded"
    # As a sealed round's ledger wrote it down.
    RECORDED = "{}"


_IN_THE_BOOKS = {
    Reason.CLOSED: pl.col("is_closed"),
    Reason.OLD_QUOTES: pl.col("age").fill_null(timedelta()) > FRESH_QUOTE,
    Reason.BAD_QUOTE: pl.col("has_bad_quote"),
    Reason.CONTRADICTORY: pl.col("is_contradictory"),
    Reason.UNQUOTED: pl.col("is_whole") & pl.col("lacks_quotes"),
    Reason.GAPS: ~pl.col("is_whole"),
    Reason.MISNAMED: pl.col("is_misnamed"),
    Reason.OTHER_LADDER: ~pl.col("is_main"),
    Reason.NOT_POOLED: pl.col("is_main") & HAS_PRICES & ~pl.col("pooled"),
}


def reasons_not_to_trade(forecast: Forecast, books: Books) -> dict[Caution, Bools]:
    """The rungs that each reason bars. One bad rung bars its whole ladder. A ladder with no quotes needs no reason."""
    ladders = books.ladders.with_columns(pooled=forecast.pooled[books.ladders["place"].to_numpy()])
    found = ladders.select(
        "ladder", **{reason.name: (pl.col("quoted") > 0) & test for reason, test in _IN_THE_BOOKS.items()}
    )
    by_rung = books.rungs.select("ladder").join(found, on="ladder", maintain_order="left")
    places = books.rungs["place"].to_numpy()
    reasons = {Caution(reason): by_rung[reason.name].to_numpy() for reason in _IN_THE_BOOKS}
    reasons |= {caution: where[places] for caution, where in forecast.cautions.items()}
    return {reason: where for reason, where in reasons.items() if where.any()}
