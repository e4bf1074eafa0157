"""What Kalshi paid. This looks past the read, so a forecast may use it only from `settled_at`."""

from datetime import date

import polars as pl

from ladder.market.rungs import INFINITY
from ladder.store.tables import COUNT, NUMBER, RESULTS, TIME
from ladder.store.view import View

_lower, _upper = pl.col("lower"), pl.col("upper")
NO_LIMITS = pl.DataFrame(schema={"row": COUNT, "plausible_from": NUMBER, "plausible_to": NUMBER, "plausible_at": TIME})


def settlements(view: View, rungs: pl.DataFrame, plausible: pl.DataFrame) -> pl.DataFrame:
    """A row for each `ladder`. `paid` is a point in the bucket that won, and `is_void` says that none will.

    Learning uses the results as first published: `first_paid` and `first_value`, known from `settled_at`.
    A ladder that paid outside its row's `plausible_from` to `plausible_to` `is_implausible`. It teaches nothing if
    that was known, at `plausible_at`, by the time it settled.
    """
    span = rungs.select(first=pl.min("date"), last=pl.max("date")).row(0)
    series = rungs.select("series").unique().sort("series")
    results = view.remembered(("results", *series["series"], span), lambda: _results(view, series, *span))
    result = pl.col("result")
    several_ranges_won = ((result == "yes").sum() > 1) & (_upper < INFINITY).any()
    is_known_in_time = (pl.col("plausible_at") <= pl.col("settled_at")).fill_null(False)
    return (
        rungs.join(results, on=RESULTS.identity, how="left", maintain_order="left")
        .group_by("ladder", maintain_order=True)
        .agg(
            pl.first("row"),
            paid=_paid("result"),
            is_final=(result == "scalar").any() | result.is_not_null().all() | several_ranges_won,
            paid_upper=_paid_upper("result"),
            value=pl.col("value").drop_nulls().first(),
            first_paid=_paid("first_result"),
            first_paid_upper=_paid_upper("first_result"),
            first_value=pl.col("first_value").drop_nulls().first(),
            settled_at=pl.when(pl.col("settled_at").is_not_null().all()).then(pl.max("settled_at")),
        )
        .join(plausible, on="row", how="left", maintain_order="left")
        .with_columns(is_implausible=_is_implausible(""), was_implausible=_is_implausible("first_"))
        .with_columns(
            is_void=(pl.col("is_final") & pl.col("paid").is_null()) | pl.col("is_implausible"),
            first_paid=pl.when(~(pl.col("was_implausible") & is_known_in_time)).then("first_paid"),
        )
    )


def _results(view: View, series: pl.DataFrame, first: date, last: date) -> pl.DataFrame:
    return (
        view.versions(RESULTS, series, first, last)
        .group_by(RESULTS.identity)
        .agg(
            pl.last("result"),
            value=pl.last("expiration_value"),
            first_value=pl.first("expiration_value"),
            first_result=pl.first("result"),
            settled_at=pl.first("available_at"),
        )
    )


def _is_implausible(version: str) -> pl.Expr:
    """By the settled value, or by the whole of the bucket that won."""
    value, lower, upper = (pl.col(version + name) for name in ("value", "paid", "paid_upper"))
    too_high, too_low = (
        pl.max_horizontal(value, lower) > pl.col("plausible_to"),
        pl.min_horizontal(value, upper) < pl.col("plausible_from"),
    )
    return (too_high | too_low).fill_null(False)


def _paid_upper(result: str) -> pl.Expr:
    """The top of the winning bucket, if a rung won."""
    return (
        pl.when((_upper == INFINITY).all())
        .then(_lower.filter(pl.col(result) == "no").min())
        .otherwise(_upper.filter(pl.col(result) == "yes").max())
    )


def _paid(result: str) -> pl.Expr:
    """A point in the winning bucket, if the results name exactly one."""
    yes, no = pl.col(result) == "yes", pl.col(result) == "no"
    highest_yes, lowest_no = _lower.filter(yes).max(), _lower.filter(no).min()
    are_in_order = (highest_yes < lowest_no).fill_null(True) & (yes.sum() + no.sum() == pl.len())
    by_thresholds = pl.when(are_in_order).then(highest_yes.fill_null(-INFINITY))
    by_ranges = pl.when((yes.sum() == 1) & ~(pl.col(result) == "scalar").any()).then(highest_yes)
    return pl.when((_upper == INFINITY).all()).then(by_thresholds).otherwise(by_ranges)
