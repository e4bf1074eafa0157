"""Kalshi's own account files, as holdings."""

import polars as pl

from ladder.importing.sheet import Sheet
from ladder.store.tables import NUMBER, TEXT, TIME
from ladder.support.errors import InputError

COLUMNS = {
    "market_exposure_dollars": NUMBER,
    "market_exposure": NUMBER,  # in cents
    "action": TEXT,
    "outcome_side": TEXT,
    "book_side": TEXT,
    "yes_price_dollars": NUMBER,
    "yes_price": NUMBER,  # in cents
    "created_time": TIME,
    "fill_id": TEXT,
}
_CLOSED_LOTS = "Kalshi's transactions, which are closed lots and lack what is still held"
# A column that only one kind of file has, and why that kind cannot be used.
UNUSABLE = {
    "realized_pnl_with_fees_dollars": _CLOSED_LOTS,
    "realized_pnl_with_fees_cents": _CLOSED_LOTS,
    "realized_profit": _CLOSED_LOTS,
    "amount_in_dollars": "Kalshi's activity, in which a sale cannot be told from a purchase, nor whose side a price is",
    "market_result": "settlements, which are no longer held",
}
ADVICE = "Give the JSON of /portfolio/positions, or a table of ticker, side, contracts and price."


def refuse_unusable(sheet: Sheet) -> Sheet:
    for column, what in UNUSABLE.items():
        if column in sheet.rows.columns and sheet.rows.height:
            raise InputError(f"{sheet.path} holds {what}. {ADVICE}")
    return sheet


def are_fills(sheet: Sheet) -> bool:
    return any(sheet.rows[name].count() for name in ("action", "outcome_side", "book_side", "fill_id"))


def net_of_fills(sheet: Sheet) -> pl.DataFrame:
    """Each ticker's `contracts`, negative for NO, at the average `price` of those that are still held."""
    by_book = pl.col("book_side").str.to_lowercase().replace_strict({"bid": "yes", "ask": "no"}, default=None)
    bought = pl.when(pl.col("action").str.to_lowercase() == "buy").then("side")
    sheet = sheet.with_columns(pl.coalesce("outcome_side", by_book, bought).str.to_lowercase().alias("towards"))
    sheet.refuse(
        ~pl.col("towards").is_in(["yes", "no"]).fill_null(False),
        "action",
        f"a sale needs outcome_side or book_side, since Kalshi's `side` is ambiguous in one. {ADVICE}",
    )
    sheet.refuse(pl.col("towards") != by_book, "book_side", "{value} contradicts outcome_side.")
    sheet.refuse(pl.col("contracts") < 0, "contracts", "{value} is negative, in a fill.")
    own_price = pl.when(pl.col("towards") == "yes").then("price").otherwise(1 - pl.col("price"))
    fills = sheet.rows.filter(pl.col("fill_id").is_null() | pl.col("fill_id").is_first_distinct()).select(
        "ticker",
        "created_time",
        change=pl.when(pl.col("towards") == "yes").then("contracts").otherwise(-pl.col("contracts")),
        yes_price=pl.coalesce(
            "yes_price_dollars", pl.col("yes_price") / 100, pl.when(bought.is_not_null()).then(own_price)
        ),
    )
    held: dict[str, tuple[float, float | None]] = {}
    for ticker, _, change, yes_price in fills.sort("created_time", maintain_order=True).iter_rows():
        held[ticker] = _after_a_fill(*held.get(ticker, (0.0, None)), change, yes_price)
    rows = [
        (ticker, count, price if price is None or count > 0 else 1 - price) for ticker, (count, price) in held.items()
    ]
    return pl.DataFrame(rows, {"ticker": TEXT, "contracts": NUMBER, "price": NUMBER}, orient="row")


def _after_a_fill(
    count: float, average: float | None, change: float, price: float | None
) -> tuple[float, float | None]:
    """Prices are those of YES. A sale leaves the average as it was."""
    total = round(count + change, 6)
    if count * total <= 0:
        return total, price
    if abs(total) <= abs(count):
        return total, average
    return total, None if average is None or price is None else (count * average + change * price) / total
