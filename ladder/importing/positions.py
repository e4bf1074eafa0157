"""A trader's file of the contracts already held."""

import logging
from pathlib import Path

import polars as pl

from ladder.importing.cells import Conventions
from ladder.importing.columns import read_columns
from ladder.importing.sheet import Header, read_sheets
from ladder.store.tables import DATE, NUMBER, TEXT

log = logging.getLogger(__name__)

_COLUMNS = {"ticker": TEXT, "side": TEXT, "contracts": NUMBER, "price": NUMBER}
_ALIASES = {
    "market_ticker": "ticker",
    "position": "contracts",
    "count": "contracts",
    "average_price": "price",
    "avg_price": "price",
    "direction": "side",
}
NO_POSITIONS = pl.DataFrame(schema=_COLUMNS | {"date": DATE})


def read_positions(path: Path) -> pl.DataFrame:
    """Without a `side`, a negative number of contracts is NO, as in Kalshi's own listing."""
    sheet = read_columns(
        read_sheets(path, Header(_COLUMNS, _ALIASES)), _COLUMNS, ("ticker", "contracts"), Conventions()
    )
    for note in sheet.notes:
        log.warning("%s: %s.", path, note)
    side, contracts = pl.col("side").str.to_lowercase(), pl.col("contracts")
    sheet.refuse(~side.is_in(["yes", "no"]), "side", "{value} is not yes or no.")
    sheet.refuse((side == "yes") & (contracts < 0), "contracts", "{value} is negative, but the side is yes.")
    sheet.refuse(
        ~pl.col("price").is_between(0, 1, "none"), "price", "{value} is not between 0 and 1. Give dollars, not cents."
    )
    day = pl.col("ticker").str.extract(r"^\w+-(\d\d[A-Z]{3}\d\d)").str.to_date("%y%b%d", strict=False)
    return sheet.rows.select(
        "ticker",
        side.fill_null(pl.when(contracts < 0).then(pl.lit("no")).otherwise(pl.lit("yes"))),
        contracts.abs(),
        "price",
        date=day,
    )
