"""Any Kalshi market as a yes/no question."""

from datetime import datetime
from functools import partial
from urllib.parse import quote

import polars as pl

from ladder.sources.http import NotPublished, Reply
from ladder.sources.jobs import Context, Fetched, Job, Stage
from ladder.sources.kalshi import SOURCE
from ladder.sources.kalshi_replies import book_rows
from ladder.support import clock

__all__ = ["SOURCE", "question_job"]

WIDEST_BOOK = 0.2


def question_job(context: Context, ticker: str) -> Job:
    return Job(
        SOURCE, SOURCE, 4_000, partial(_fetch, context, quote(ticker, safe="")), context.now.date(), Stage.QUOTES
    )


def _fetch(context: Context, ticker: str) -> Fetched:
    try:
        return context.http.get(SOURCE, f"markets/{ticker}", _rows)
    except NotPublished:
        return context.http.get(SOURCE, f"historical/markets/{ticker}", _rows)


def _rows(reply: Reply) -> Fetched:
    market, now = reply.json()["market"], clock.now()
    key = {"source": SOURCE, "id": market["ticker"]}
    if market["status"] == "finalized" and market["result"] in ("yes", "no"):
        known = datetime.fromisoformat(market["settlement_ts"]) if market.get("settlement_ts") else now
        return Fetched(
            {"answers": pl.DataFrame([key | {"outcome": float(market["result"] == "yes"), "available_at": known}])}
        )
    bid, ask = pl.col("yes_bid"), pl.col("yes_ask")
    question = book_rows([market], now).select(  # no row unless it is trading
        **{name: pl.lit(value) for name, value in key.items()},
        question=pl.lit(market.get("title") or market["rules_primary"]),
        resolution_criteria=pl.lit(market["rules_primary"]),
        market_probability=pl.when(ask - bid <= WIDEST_BOOK).then((bid + ask) / 2),
        due_date=pl.col("time").dt.date(),
        freeze_time="time",
        available_at="time",
    )
    return Fetched({"questions": question.head(int(market["status"] == "active"))})
