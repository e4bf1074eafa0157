"""`ladder positions`: what each holding is worth, and whether to keep it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.market.rungs import series_table
from ladder.pipelines.outlook import Outlook
from ladder.pipelines.predict import Request, run_predict
from ladder.store.database import Store
from ladder.store.tables import NUMBER, RESULTS, RUNGS, TEXT, TIME
from ladder.store.view import View
from ladder.support import clock
from ladder.support.errors import LadderError, some_of
from ladder.tasks import tasks_with_ladders
from ladder.tasks.task import Task
from ladder.trading.fees import taker_fees

COLUMNS = ["ticker", "side", "contracts", "cost", "bid", "probability", "open_profit", "settled_profit", "advice"]
_MARKS = {"ticker": TEXT, "why_not": TEXT, "close_time": TIME} | dict.fromkeys(
    ("yes_chance", "yes_price", "no_price", "multiplier"), NUMBER
)
JUST_BEFORE = timedelta(seconds=1)


@dataclass(frozen=True)
class Holdings:
    rows: pl.DataFrame  # `COLUMNS`, and `why_not` to advise
    outlooks: list[Outlook]
    as_of: datetime
    problems: list[str]
    simulated: bool

    def table(self) -> pl.DataFrame:
        return self.rows.select(COLUMNS)


def value_holdings(
    store: Store, catalog: Catalog, held: pl.DataFrame, as_of: datetime | None, offline: bool
) -> Holdings:
    series = pl.col("ticker").str.extract(r"^(\w+)-")
    placed = held.with_columns(series=series).join(
        series_table(catalog), on="series", how="left", maintain_order="left"
    )
    ours = placed.drop_nulls(["subject", "date"])
    unsettled = ours.join(_results(View(store, as_of or clock.now()), ours), on="ticker", how="anti")
    outlooks, problems = [], []
    for task, day, read_at in _reads(store, catalog, unsettled, as_of, offline):
        try:
            prediction = run_predict(store, task, Request(day, read_at, is_recorded=False))
        except LadderError as error:
            problems.append(str(error).rstrip("."))
        else:
            outlooks += prediction.outlooks
            problems += prediction.failures

    view = View(store, as_of or clock.now())
    marks = pl.concat([pl.DataFrame(schema=_MARKS), *map(_marks, outlooks)]).unique("ticker", keep="first")
    rows = placed.join(marks, on="ticker", how="left", maintain_order="left")
    rows = _valued(rows.join(_results(view, ours), on="ticker", how="left", maintain_order="left"), catalog, view.as_of)
    if unknown := rows.filter(pl.col("probability").is_null(), pl.col("result").is_null())["ticker"].to_list():
        problems.append(f"there is no forecast for {some_of(unknown)}")
    return Holdings(rows, outlooks, view.as_of, problems, view.simulated)


def _results(view: View, held: pl.DataFrame) -> pl.DataFrame:
    results = view.current(RESULTS, held, *held.select(first=pl.min("date"), last=pl.max("date")).row(0))
    return results.select("ticker", "result")


def _reads(
    store: Store, catalog: Catalog, held: pl.DataFrame, as_of: datetime | None, offline: bool
) -> Iterator[tuple[Task, date, datetime | None]]:
    """A ladder that has closed and is not settled yet is read as it closed."""
    moment = as_of or clock.now()
    closes = (
        View(store, moment)
        .current(RUNGS, held, first=min(held["date"], default=date.max))
        .select("ticker", "close_time")
    )
    closed = pl.when(pl.col("close_time") <= moment).then(pl.col("close_time") - JUST_BEFORE)
    held = held.join(closes, on="ticker", how="left").with_columns(closed=closed)
    for task in tasks_with_ladders(catalog, offline=offline):
        own = held.filter(pl.col("quantity").is_in(task.quantities), task.shows())
        for day, closed_at, subjects in (
            own.group_by("date", "closed").agg(pl.col("subject").unique()).sort("date").rows()
        ):
            yield task.afresh(subjects=subjects), day, closed_at or as_of


def _marks(outlook: Outlook) -> pl.DataFrame:
    rungs = outlook.rungs.drop_nulls("ticker")
    reasons = ["; ".join(map(str, outlook.reasons(*each))) or None for each in rungs["place", "rung"].rows()]
    return (
        rungs.with_columns(yes_chance="probability", why_not=pl.Series(reasons, dtype=TEXT))
        .select(*_MARKS)
        .cast(pl.Schema(_MARKS))
    )


def _valued(rows: pl.DataFrame, catalog: Catalog, as_of: datetime) -> pl.DataFrame:
    """Selling one side is buying the other, so it has that order's price, fee and policy."""
    is_yes, is_open, contracts = pl.col("side") == "yes", pl.col("result").is_null(), pl.col("contracts")
    has_closed = pl.col("close_time") <= as_of
    rows = rows.with_columns(
        cost=(contracts * pl.col("price")).round(4),
        bid=pl.when(is_open & ~has_closed.fill_null(False))
        .then(1 - pl.when(is_yes).then("no_price").otherwise("yes_price"))
        .round(6),
        probability=pl.when(is_open).then(pl.when(is_yes).then("yes_chance").otherwise(1 - pl.col("yes_chance"))),
    )
    terms = (rows["bid"].to_numpy(), rows["multiplier"].fill_null(1).to_numpy(), rows["contracts"].to_numpy())
    sale = contracts * pl.col("bid") - pl.Series(taker_fees(catalog.fees, *terms), nan_to_null=True)
    is_worth_selling = (sale > contracts * pl.col("probability")) & pl.col("why_not").is_null()
    payout = pl.when(pl.col("result").is_in(["yes", "no"])).then(contracts * (pl.col("result") == pl.col("side")))
    return rows.with_columns(
        open_profit=(sale - pl.col("cost")).round(4),
        settled_profit=(payout - pl.col("cost")).round(4),
        advice=pl.when(is_worth_selling)
        .then(pl.lit("sell"))
        .when(pl.col("probability").is_not_null())
        .then(pl.lit("hold")),
    )
