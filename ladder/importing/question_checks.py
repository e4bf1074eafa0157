"""The checks that imported questions, answers and documents must pass."""

import hashlib
from datetime import timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.importing.cells import Conventions, typed
from ladder.importing.sheet import Sheet
from ladder.store.tables import DATE, NUMBER, TIME

_OUTCOMES = {"1": 1.0, "1.0": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "0.0": 0.0, "no": 0.0, "false": 0.0}


def check_answers(sheet: Sheet, catalog: Catalog, conventions: Conventions) -> Sheet:
    outcome = pl.col("outcome").str.to_lowercase()
    sheet.refuse(~outcome.is_in(list(_OUTCOMES)), "outcome", "{value} is not 1 or 0.")
    sheet.refuse(
        outcome.is_not_null() & pl.col("resolved_at").is_null(),
        "resolved_at",
        "an outcome needs the time at which it was known.",
    )
    if sheet.rows["resolved_at"].str.contains(":").any():
        known = typed(sheet, "resolved_at", TIME, conventions)
    else:  # a day's news is known once that day has ended
        known = typed(sheet, "resolved_at", DATE, conventions).cast(TIME) + timedelta(days=1)
    sheet = sheet.with_columns(
        known, outcome.replace_strict(_OUTCOMES, return_dtype=NUMBER), pl.col("source").fill_null("import")
    )
    return sheet.with_columns(pl.col("resolved_at").alias("available_at"))


def check_questions(sheet: Sheet, catalog: Catalog, conventions: Conventions) -> Sheet:
    sheet.refuse(~pl.col("market_probability").is_between(0, 1), "market_probability", "{value} is not from 0 to 1.")
    known = sheet.rows.select(available_at=pl.max_horizontal("freeze_time", "available_at")).to_series()
    return check_answers(sheet, catalog, conventions).with_columns(
        known, pl.col("due_date").fill_null(pl.col("freeze_time").dt.date())
    )


def check_documents(sheet: Sheet, catalog: Catalog, conventions: Conventions) -> Sheet:
    """A text that was copied after it was published may have been edited meanwhile, so it is known from the copy."""
    texts = sheet.rows.select(pl.concat_str("title", "text", separator="\n", ignore_nulls=True)).to_series()
    return sheet.with_columns(
        pl.Series("id", [hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts], pl.String),
        pl.col("origin").fill_null("import"),
        pl.max_horizontal("available_at", "captured_at", "published_at"),
    )
