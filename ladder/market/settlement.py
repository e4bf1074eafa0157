"""What Kalshi paid. This looks past the read, so a forecast may use it only from `settled_at`."""

import polars as pl

from ladder.market.rungs import INFINITY
from ladder.store.tables import RESULTS
from ladder.store.view import View

_lower, _upper = pl.col("lower"), pl.col("upper")


def settlements(view: View, rungs: pl.DataFrame) -> pl.DataFrame:
    """A row for each `ladder`. `paid` is a point in the bucket that won, and `is_void` says that none will.

    Learning uses the results as first published: `first_paid` and `first_value`, known from `settled_at`.
    """
    span = rungs.select(first=pl.min("date"), last=pl.max("date")).row(0)
    results = (
        view.versions(RESULTS, rungs.select("series"), *span)
        .group_by(RESULTS.identity)
        .agg(
            pl.last("result"),
            first_value=pl.first("expiration_value"),
            first_result=pl.first("result"),
            settled_at=pl.first("available_at"),
        )
    )
    result = pl.col("result")
    several_ranges_won = ((result == "yes").sum() > 1) & (_upper < INFINITY).any()
    return (
        rungs.join(results, on=RESULTS.identity, how="left", maintain_order="left")
        .group_by("ladder", maintain_order=True)
        .agg(
            pl.first("row"),
            paid=_paid("result"),
            is_final=(result == "scalar").any() | result.is_not_null().all() | several_ranges_won,
            first_paid=_paid("first_result"),
            first_value=pl.col("first_value").drop_nulls().first(),
            settled_at=pl.when(pl.col("settled_at").is_not_null().all()).then(pl.max("settled_at")),
        )
        .with_columns(is_void=pl.col("is_final") & pl.col("paid").is_null())
    )


def _paid(result: str) -> pl.Expr:
    """A point in the winning bucket, if the results name exactly one."""
    yes, no = pl.col(result) == "yes", pl.col(result) == "no"
    highest_yes, lowest_no = _lower.filter(yes).max(), _lower.filter(no).min()
    are_in_order = (highest_yes < lowest_no).fill_null(True) & (yes.sum() + no.sum() == pl.len())
    by_thresholds = pl.when(are_in_order).then(highest_yes.fill_null(-INFINITY))
    by_ranges = pl.when((yes.sum() == 1) & ~(pl.col(result) == "scalar").any()).then(highest_yes)
    return pl.when((_upper == INFINITY).all()).then(by_thresholds).otherwise(by_ranges)
