"""The checks that imported rungs, quotes and bars must pass."""

from datetime import timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.importing.cells import Conventions
from ladder.importing.columns import not_before, not_in_the_future, one_of
from ladder.importing.sheet import DATE_PART, Sheet
from ladder.store.strikes import STRIKE_TYPES, strikes_from_rules
from ladder.store.tables import BARS, NUMBER, TEXT

HOUR = timedelta(hours=1)
LENGTHS = [timedelta(minutes=each) for each in (1, 2, 5, 10, 15, 30, 60)]


def check_rungs(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    if sheet.rows["strike_type"].has_nulls():
        columns = {"strike_type": TEXT, "floor_strike": NUMBER, "cap_strike": NUMBER}
        stated = [
            (strikes[0] is None and strikes_from_rules(rules or "")) or strikes
            for rules, *strikes in sheet.rows.select("rules_primary", *columns).iter_rows()
        ]
        sheet = sheet.with_columns(*pl.DataFrame([tuple(each) for each in stated], columns, orient="row"))
    kind, floor, cap = pl.col("strike_type"), pl.col("floor_strike"), pl.col("cap_strike")
    sheet.refuse(kind.is_null(), "strike_type", "the value is missing, and no rules_primary states the bounds.")
    one_of(sheet, "strike_type", STRIKE_TYPES)
    one_of(sheet, "result", ("yes", "no", "scalar"))
    sheet.refuse(floor.is_null() & ~kind.str.starts_with("less"), "floor_strike", "this strike type needs it.")
    sheet.refuse(cap.is_null() & ~kind.str.starts_with("greater"), "cap_strike", "this strike type needs it.")
    sheet.refuse((kind == "between") & (cap < floor), "cap_strike", "{value} is below floor_strike.")
    for later in ("close_time", "settled_at", "available_at"):
        not_before(sheet, "open_time", later)
    not_in_the_future(sheet, "settled_at")
    return sheet


def check_quotes(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    for side in ("yes_bid", "yes_ask"):
        sheet.refuse(~pl.col(side).is_between(0, 1), side, "{value} is not from 0 to 1. Give dollars, not cents.")
        sheet.refuse(pl.col(f"{side}_size") < 0, f"{side}_size", "{value} is negative.")
    not_before(sheet, "time")
    not_in_the_future(sheet, "time", "available_at")
    return sheet


def prepare_bars(sheet: Sheet, conventions: Conventions) -> tuple[Sheet, Conventions]:
    if conventions.symbol:
        if "symbol" in sheet.rows.columns:
            sheet.refuse(
                pl.col("symbol").cast(TEXT).str.to_uppercase() != conventions.symbol.upper(),
                "symbol",
                f"the file says {{value}}, but --symbol is {conventions.symbol}. Leave out the option, or the column.",
            )
        sheet = sheet.with_columns(pl.lit(conventions.symbol).alias("symbol"))
    if DATE_PART in sheet.rows.columns and "start_time" in sheet.rows.columns:
        sheet = sheet.with_columns(pl.concat_str(DATE_PART, "start_time", separator=" ").alias("start_time"))
    return sheet, conventions


def check_bars(sheet: Sheet, catalog: Catalog, _: Conventions) -> Sheet:
    for column in BARS.values:
        sheet.refuse(pl.col(column) <= 0, column, "{value} is not a positive price.")
    if sheet.rows["end_time"].null_count() == sheet.rows.height:
        sheet.refuse(pl.col("start_time").is_null(), "end_time", "the value is missing, and there is no start_time.")
        sheet = sheet.with_columns(_bar_ends(sheet, catalog))
    sheet.refuse(pl.col("end_time").is_null(), "end_time", "the value is missing. Fill it in or remove the row.")
    not_before(sheet, "start_time", "end_time")
    not_before(sheet, "end_time")
    not_in_the_future(sheet, "end_time", "available_at")
    return sheet


def _steps(sheet: Sheet) -> pl.DataFrame:
    """Each symbol's usual `step` between bars. Too short a one would make closes known early."""
    gaps = pl.col("start_time").unique().sort().diff().drop_nulls()
    usual = gaps.mode().max()
    is_a_run_of_longer_bars = (
        gaps.is_in(LENGTHS[2:]) & (gaps > usual) & (gaps == gaps.shift()) & (gaps == gaps.shift(2))
    )
    steps = sheet.rows.group_by("symbol").agg(step=usual, is_mixed=is_a_run_of_longer_bars.any())
    for faulty, problem in (
        (pl.col("step") > HOUR, "are over an hour apart"),
        (pl.col("is_mixed"), "have several lengths"),
    ):
        symbols = steps.filter(faulty)["symbol"].implode()
        sheet.refuse(
            pl.col("symbol").is_in(symbols), "start_time", f"these bars {problem}. For such bars, give end_time."
        )
    return steps.select("symbol", step=pl.when(pl.col("step").is_in(LENGTHS)).then("step").otherwise(HOUR))


def _bar_ends(sheet: Sheet, catalog: Catalog) -> pl.Series:
    """A bar lasts the file's usual step, but for a session's last one, which the close cuts short.

    On a half day Yahoo has no such bar. It stamps the closing price with the close itself, out of step with the rest.
    """
    start = pl.col("start_time")
    rows = sheet.rows.with_row_index().join(_steps(sheet), on="symbol", maintain_order="left")
    ends = rows.select(end_time=start + pl.col("step")).to_series()
    has_successor, has_predecessor = (
        (start + sign * pl.col("step")).is_in(start.implode()).over("symbol") for sign in (1, -1)
    )
    underlyings = {each.symbol: each for each in catalog.underlyings.values()}
    last_bars = rows.with_columns(is_in_step=has_predecessor).filter(
        ~has_successor, pl.col("symbol").is_in(list(underlyings))
    )
    for index, symbol, begins, is_in_step in last_bars.select("index", "symbol", start, "is_in_step").iter_rows():
        underlying = underlyings[symbol]
        close = underlying.close_on(begins.date())
        is_closing_price = begins == close and underlying.half_day_close and not is_in_step
        if is_closing_price or begins < close < ends[index]:
            ends[index] = close
    return ends
