"""The `pool` entry: any task's best model and the market, combined with powers learned from settled ladders."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from ladder.arrays import Floats, Ints, join_texts, text_where
from ladder.calibration import pool as log_pool
from ladder.calibration.distributions import Distribution, Pieces, Warped
from ladder.entries.panel import Entry, Forecast, Panel
from ladder.market.ladders import OLDEST_QUOTE, contains
from ladder.scoring.ladders import chances

POOL = "pool"
MEMORY = timedelta(days=90)
LONGEST_HOLD = timedelta(days=14)  # a ladder that settles later than this after its read teaches nothing
PROVEN = 3.0  # standard errors
HALF_TICK = 0.005


def pool(model: Entry, panel: Panel, rows: Ints) -> Forecast:
    """Where a case has no usable quotes, this is the model."""
    taught = panel.with_past(rows, MEMORY + LONGEST_HOLD + timedelta(days=1))
    ladders = panel.ladders(taught)
    # Only cases with a ladder are needed beside those asked for.
    needed = np.union1d(rows, taught[ladders.events.filter(pl.col("fault").is_null())["case"]])
    ladders, base = panel.ladders(needed), model(panel, needed)
    asked = np.searchsorted(needed, rows)
    events = (
        ladders.events.filter(pl.col("fault").is_null(), pl.col("case").is_in(np.flatnonzero(base.covered)))
        .select("case", "thresholds", "first_paid", "settled_at", staleness=pl.col("age") / OLDEST_QUOTE)
        .with_columns(ladder=pl.int_range(pl.len()))
    )
    if events.is_empty():
        return base.take(asked)
    buckets = ladders.buckets.join(events, on="case", maintain_order="left")
    ladder, quoted = buckets["ladder"].to_numpy(), events["case"].to_numpy()
    modelled = chances(base.on_ladders, buckets)
    terms = log_pool.features(_market(buckets, modelled), modelled, buckets["staleness"].to_numpy())
    won = buckets.select(contains("first_paid").fill_null(False)).to_series().to_numpy()
    reads = panel.cases["read_at"].gather(needed[quoted])
    powers, proof = log_pool.learned_powers(
        *_known_by(reads, panel.stops_learning, events, log_pool.evidence(terms, won, ladder))
    )

    chance = log_pool.pooled(terms, powers[ladder], ladder)
    tilted = Warped(base.on_ladders.take(quoted), _cumulative(modelled, ladder), _cumulative(chance, ladder))
    pieces: list[tuple[Ints, Distribution]] = [(np.arange(len(needed)), base.on_ladders), (quoted, tilted)]
    unproven = panel.underway(needed)
    unproven[quoted] &= proof < PROVEN
    cautions = join_texts(base.cautions, text_where(unproven, "past ladders do not support trading at this hour"))
    pooled = Pieces.of(len(needed), pieces)
    result = replace(base, settlement=pooled) if base.settlement else replace(base, distribution=pooled)
    return replace(result, cautions=cautions).take(asked)


def _market(buckets: pl.DataFrame, modelled: Floats) -> Floats:
    """What the books say. For thresholds, each bounds the chance of all that lies above it."""
    bid, ask = pl.col("yes_bid").fill_null(0), pl.col("yes_ask").fill_null(1)
    margin = pl.min_horizontal((ask - bid) / 2, HALF_TICK)
    books = buckets.select(
        "ladder",
        "thresholds",
        lowest=pl.when(bid > 0).then(bid + margin).otherwise(log_pool.SMALLEST),
        highest=pl.when(ask < 1).then(ask - margin).otherwise(1.0).clip(log_pool.SMALLEST),
        model=modelled,
    )
    ranges = log_pool.within_quotes(modelled, *(books[name].to_numpy() for name in ("lowest", "highest", "ladder")))
    if not books["thresholds"].any():
        return ranges
    above = pl.col("model").cum_sum(reverse=True).clip("lowest", pl.max_horizontal("lowest", "highest")).cum_min()
    steps = books.select((above - above.shift(-1, fill_value=0)).over("ladder")).to_series().to_numpy()
    return np.where(books["thresholds"], np.maximum(steps, modelled / 20), ranges)


def _known_by(
    reads: pl.Series, stop: datetime | None, events: pl.DataFrame, evidence: tuple[Floats, Floats]
) -> list[Floats]:
    """At each read, the sums over the ladders that had settled within memory."""
    teaches = pl.col("first_paid").is_not_null() & (pl.col("settled_at") - reads).is_between(
        timedelta(), LONGEST_HOLD, "right"
    )
    settled = events.filter(teaches).sort("settled_at")
    reads = reads.clip(upper_bound=stop) if stop else reads
    newest, oldest = (settled["settled_at"].search_sorted(moments, side="right") for moments in (reads, reads - MEMORY))
    totals = [np.insert(each[settled["ladder"]], 0, 0, axis=0).cumsum(axis=0) for each in evidence]
    return [total[newest] - total[oldest] for total in totals]


def _cumulative(chance: Floats, ladder: Ints) -> Floats:
    """From 0 to 1 along each ladder's row, which is padded with 1s."""
    place = np.arange(len(ladder)) - np.searchsorted(ladder, ladder)
    table = np.zeros((ladder[-1] + 1, place.max() + 2))
    table[ladder, place + 1] = chance
    table = table.cumsum(axis=1)
    return table / table[:, -1:]
