"""Imported rows that are well formed, but disagree with each other."""

import polars as pl

from ladder.catalog import POSSIBLE_FAHRENHEIT, TEMPERATURES, Catalog
from ladder.market.books import ARE_THRESHOLDS, COVER_EVERY_OUTCOME, close_tick_gaps
from ladder.market.rungs import series_table
from ladder.store.tables import RUNGS
from ladder.store.truth import truth_versions
from ladder.store.view import View
from ladder.support import clock
from ladder.tasks import tasks_with_ladders


def disagreements(view: View, catalog: Catalog, table: str, rows: pl.DataFrame) -> dict[str, int]:
    """Counts of each kind that occurs among a file's rows."""
    match table:
        case "rungs":
            counts = _rungs(view, catalog, rows)
        case "quotes":
            closes = view.current(RUNGS).unique("ticker", keep="last").select("ticker", "close_time")
            quotes = rows.join(closes, on="ticker", how="left")
            counts = quotes.select(
                (pl.col("time") > pl.col("close_time")).sum().alias("quotes after their market's close"),
                (pl.col("yes_bid") > pl.col("yes_ask")).sum().alias("quotes with the bid above the ask"),
                pl.col("close_time").null_count().alias("quotes of rungs that are not stored"),
            ).row(0, named=True)
        case "observations":
            early = (rows["available_at"] < rows["day_end"]).sum()
            counts = {"observations dated before their climate day ended, so partial and never truth": int(early)}
        case "forecasts":
            absurd = (~rows["value"].is_between(*POSSIBLE_FAHRENHEIT)).sum()
            counts = {
                "forecasts of impossible temperatures, which no entry will use": int(absurd),
                "forecasts whose available_at has not come yet": int((rows["available_at"] > clock.now()).sum()),
            }
        case _:
            counts = {}
    return {kind: count for kind, count in counts.items() if count}


def _rungs(view: View, catalog: Catalog, rows: pl.DataFrame) -> dict[str, int]:
    rungs = rows.unique("ticker", keep="last").join(series_table(catalog), on="series")
    rungs = pl.concat(
        rungs.filter(pl.col("quantity").is_in(task.quantities)).with_columns(task.strike_edges)
        for task in tasks_with_ladders(catalog)
    )
    rungs = close_tick_gaps(rungs.sort("event_ticker", "lower").with_columns(ladder="event_ticker"))
    ladders = rungs.group_by("ladder").agg(whole=ARE_THRESHOLDS | COVER_EVERY_OUTCOME)
    truth = pl.concat(
        truth_versions(view, catalog, quantity).with_columns(quantity=pl.lit(quantity)) for quantity in TEMPERATURES
    ).unique(["station", "date", "quantity"], keep="last")
    paid = rungs.filter(result="yes").join(truth.rename({"station": "subject"}), on=["subject", "date", "quantity"])
    return {
        "ladders with gaps or overlaps": ladders.filter(~pl.col("whole")).height,
        "results that disagree with the observation": paid.filter(~pl.col("value").is_between("lower", "upper")).height,
        "rungs of series that markets.yaml does not list": rows["ticker"].n_unique() - rungs.height,
    }
