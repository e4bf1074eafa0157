"""A simulated market that knows the true distribution, and quotes a cent wide around it."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from ladder.support.arrays import Floats


def quotes_around(rungs: pl.DataFrame, probability: Floats, after_open: Sequence[timedelta]) -> pl.DataFrame:
    cents = (pl.Series(probability) * 100).floor().clip(0, 99)
    books = rungs.select("ticker", "open_time", yes_bid=cents / 100, yes_ask=(cents + 1) / 100)
    return (
        books.join(pl.DataFrame({"wait": pl.Series(after_open, dtype=pl.Duration("us"))}), how="cross")
        .with_columns(time=pl.col("open_time") + pl.col("wait"), yes_bid_size=200.0, yes_ask_size=200.0)
        .drop("open_time", "wait")
    )


def event_ticker() -> pl.Expr:
    return pl.col("series") + pl.col("date").dt.strftime("-%y%b%d").str.to_uppercase()
