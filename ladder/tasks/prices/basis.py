"""The gap between our bars and what Kalshi settles on: futures against spot, or one contract against the next."""

from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ladder.arrays import Bools, Floats, Ints
from ladder.market.ladders import Ladders, contains
from ladder.underlyings import Basis

if TYPE_CHECKING:
    from ladder.tasks.prices.panel import PricePanel

MEMORY = timedelta(days=21)
PERSISTENCE = 0.98  # of the drift, from one day to the next
QUOTE_ERROR = 0.3  # of the market's median about the true price, in SDs of the move that is still to come
MICROSECONDS_PER_DAY = 86_400e6


def settlement_terms(panel: "PricePanel", rows: Ints) -> tuple[Floats, Floats, Bools]:
    """The basis at each read in log price, its SD, and whether today's quotes contradict it.

    It is a Kalman filter over earlier settlements and earlier reads' quotes, so an entry owes nothing to today's.
    """
    taught = panel.with_past(rows, MEMORY)
    ladders = panel.ladders(taught)
    signs = pl.concat([_from_settlements(panel, taught, ladders), quoted := _from_quotes(panel, taught, ladders)])
    by_subject = (
        signs.sort("at", "known_at")
        .with_columns(subject=pl.col("row") % panel.width)
        .partition_by("subject", as_dict=True)
    )
    priors = [each.basis for each in panel.underlyings.values()]
    mean = np.array([each.mean for each in priors])[rows % panel.width]
    variance = np.array([each.drift**2 + each.noise**2 for each in priors])[rows % panel.width]
    for (subject,), own in by_subject.items():
        table = own.select("row", "known_at", "at", "value", "variance").to_numpy()
        for place in np.flatnonzero(rows % panel.width == subject):
            row = rows[place]
            known = (
                (table[:, 0] < row)
                & (table[:, 0] >= row - MEMORY.days * panel.width)
                & (table[:, 1] <= panel.reads[row])
            )
            mean[place], variance[place] = _filtered(priors[subject], table[known, 2:], panel.closes[row])
    today, doubt = (
        panel.on_grid(quoted["row"].to_numpy(), quoted[name].to_numpy()).ravel()[rows] for name in ("value", "variance")
    )
    return mean, np.sqrt(variance), np.abs(today - mean) > np.sqrt(4 * doubt)


def _filtered(prior: Basis, signs: Floats, close: int) -> tuple[float, float]:
    offset, variance, previous = 0.0, prior.drift**2, None
    for at, value, error in [*signs.tolist(), (close, prior.mean, np.inf)]:
        kept = PERSISTENCE ** ((at - (previous or at)) / MICROSECONDS_PER_DAY)
        offset, variance, previous = kept * offset, kept**2 * variance + (1 - kept**2) * prior.drift**2, at
        gain = variance / (variance + error + prior.noise**2 + 1e-12)
        offset, variance = offset + gain * (value - prior.mean - offset), (1 - gain) * variance
    return prior.mean + offset, variance + prior.noise**2


def _signs(table: pl.DataFrame) -> pl.DataFrame:
    columns = table.select(pl.col("row").cast(pl.Int64), pl.col("known_at", "at").to_physical(), "value", "variance")
    return columns.filter((pl.col("value") + pl.col("variance")).is_finite())


def _from_settlements(panel: "PricePanel", taught: Ints, ladders: Ladders) -> pl.DataFrame:
    """The settled value, or else the middle of the bucket that paid, against the bar as first known."""
    values = ladders.rungs.group_by("ladder").agg(settled=pl.col("first_expiration_value").drop_nulls().first())
    paid = (
        ladders.buckets.join(ladders.events.drop_nulls("settled_at"), on="case")
        .filter(contains("first_paid"))
        .join(values, on="ladder")
    )
    first_bars = panel.outcomes.unique("case", keep="first").select(row="case", bar="value", bar_at="known_at")
    paid = paid.with_columns(row=taught[paid["case"]], at=panel.closes[taught[paid["case"]]]).join(first_bars, on="row")
    middle = (pl.col("lower") + pl.col("upper")) / 2
    return _signs(
        paid.with_columns(
            known_at=pl.max_horizontal("settled_at", "bar_at"),
            value=(pl.coalesce("settled", middle) / pl.col("bar")).log(),
            variance=pl.when(pl.col("settled").is_null())
            .then(((pl.col("upper") - pl.col("lower")) / middle) ** 2 / 12)
            .otherwise(0),
        )
    )


def _from_quotes(panel: "PricePanel", taught: Ints, ladders: Ladders) -> pl.DataFrame:
    """The market's median at a read, against the last bar then."""
    usable = ladders.events.filter(pl.col("fault").is_null() & ~pl.col("thin")).select("case")
    chance, below = pl.col("bid_probability"), pl.col("below")
    middle = (
        ladders.buckets.join(usable, on="case", maintain_order="left")
        .with_columns(below=chance.cum_sum().over("case") - chance)
        .filter((below <= 0.5) & (below + chance > 0.5))
    )
    row = taught[middle["case"]]
    median = pl.col("lower") + (0.5 - below) / chance * (pl.col("upper") - pl.col("lower"))
    return _signs(
        middle.with_columns(
            row=row,
            known_at=panel.reads[row],
            at=panel.reads[row],
            value=(median / pl.Series(panel.last_price[row])).log(),
            variance=(QUOTE_ERROR * panel.copy_sd[row]) ** 2,
        )
    )
