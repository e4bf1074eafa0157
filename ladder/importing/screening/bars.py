"""Bars that the bars on both sides of them contradict. Earlier bars alone never do: that may be a crash."""

from datetime import timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.store.tables import BARS
from ladder.store.view import View

NEIGHBOURS = 25  # on each side. Their median outvotes the longest run
REACH = timedelta(days=10)
# A bar is far off if it is beyond all of these: a jump in log price, and so many median moves of the symbol and of
# the bar's neighbours. The last keeps a wild day, such as oil's 2026-03-09.
LEAST_JUMP, LEAST_JUMP_IN_MOVES, LEAST_JUMP_IN_NEARBY_MOVES = 0.08, 60, 25
# A run of bad bars begins and ends in one step of nearly its whole jump. A real move takes several.
LONGEST_RUN, STEP_SHARE = 12, 0.85
RETURN_SHARE = 1 / 3  # of its jump: within this, the two sides agree that the price never left


def screen_bars(view: View, catalog: Catalog, rows: pl.DataFrame) -> pl.DataFrame:
    bounds = rows.group_by("symbol").agg(first=pl.min("end_time") - REACH, last=pl.max("end_time") + REACH)
    stored = view.within(BARS, bounds).select("symbol", "end_time", "close")
    offered = rows.select("index", "symbol", "end_time", "close", "high", "low", "open")
    # Where the store has a bar, that is the witness: a file that is wrong throughout cannot vouch for itself.
    series = pl.concat([offered.select(stored.columns), stored]).unique(["symbol", "end_time"], keep="last")
    price = pl.col("close").log()
    step = price.diff().abs()
    nearby_step = step.rolling_median(2 * NEIGHBOURS + 1, min_samples=NEIGHBOURS, center=True)
    far = pl.max_horizontal(LEAST_JUMP, LEAST_JUMP_IN_MOVES * step.median(), LEAST_JUMP_IN_NEARBY_MOVES * nearby_step)
    around = series.sort("symbol", "end_time").select(
        "symbol",
        "end_time",
        witness=price,
        before=price.rolling_median(NEIGHBOURS, min_samples=1).shift().over("symbol"),
        after=price.reverse().rolling_median(NEIGHBOURS, min_samples=1).shift().reverse().over("symbol"),
        step_in=step.rolling_max(LONGEST_RUN, min_samples=1).over("symbol"),
        step_out=step.reverse().rolling_max(LONGEST_RUN, min_samples=1).shift().reverse().over("symbol"),
        far=far.over("symbol"),
    )
    before, after, witness, far = pl.col("before"), pl.col("after"), pl.col("witness"), pl.col("far")
    jump = pl.min_horizontal((price - before).abs(), (price - after).abs())
    is_abrupt = pl.min_horizontal("step_in", "step_out") > STEP_SHARE * jump
    is_spike = (jump > far) & is_abrupt & ((before - after).abs() < RETURN_SHARE * jump)
    witness_jump = pl.min_horizontal((witness - before).abs(), (witness - after).abs())
    replaces_a_sound_bar = ((price - witness).abs() > far) & (jump > far) & (witness_jump < RETURN_SHARE * jump)
    is_outside_itself = (price - pl.col("high").log() > far) | (pl.col("low").log() - price > far)
    opening = pl.col("open").log()
    opens_far_off = ((opening - price).abs() > far) & ((opening - before).abs() > far) & ((price - before).abs() < far)

    def against(others: str, value: pl.Expr) -> pl.Expr:
        return pl.format(f"{{}} closes at {{}}, but {others} {{}}", "symbol", "close", value.round_sig_figs(5))

    why = (
        pl.when(is_spike)
        .then(against("the bars on both sides are near", before.exp()))
        .when(replaces_a_sound_bar)
        .then(against("the stored bar, which fits its neighbours, at", witness.exp()))
        .when(is_outside_itself)
        .then(against("its own range is about", pl.mean_horizontal("high", "low")))
        .when(opens_far_off)
        .then(against("it opens, far from the bars before it too, at", pl.col("open")))
    )
    return offered.join(around, on=["symbol", "end_time"]).select("index", why=why).drop_nulls("why")
