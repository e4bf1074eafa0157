"""A trader's file of the contracts already held: their own table, or Kalshi's positions or fills."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ladder.importing import kalshi_account
from ladder.importing.cells import Conventions
from ladder.importing.columns import read_columns
from ladder.importing.sheet import Header, read_sheets
from ladder.store.tables import DATE, NUMBER, TEXT
from ladder.support.errors import InputError

log = logging.getLogger(__name__)

_COLUMNS = {"ticker": TEXT, "side": TEXT, "contracts": NUMBER, "price": NUMBER}
_ALIASES = {
    "market_ticker": "ticker",
    **dict.fromkeys(("position", "position_fp", "count", "count_fp"), "contracts"),
    **dict.fromkeys(("average_price", "avg_price"), "price"),
    "direction": "side",
    "trade_id": "fill_id",
}
_LISTS = ("market_positions", "fills", "settlements")  # in the replies of Kalshi's API
NO_POSITIONS = pl.DataFrame(schema=_COLUMNS | {"date": DATE})
TICKER_DATE = pl.col("ticker").str.extract(r"^\w+-(\d\d[A-Z]{3}\d\d)").str.to_date("%y%b%d", strict=False)


def positions_in(given: object) -> pl.DataFrame:
    """A file's, or a polars or pandas DataFrame's, which is read as the same table in a file would be."""
    if isinstance(given, str | Path):
        return read_positions(Path(given).expanduser())
    with TemporaryDirectory(prefix="ladder-") as folder:
        path = Path(folder, "positions.csv")
        if isinstance(given, pl.DataFrame) and not any(kind.is_nested() for kind in given.dtypes):
            given.write_csv(path)
        elif hasattr(given, "to_csv"):
            given.to_csv(path, index=given.index.names != [None])  # type: ignore[attr-defined]
        else:
            raise InputError(f"positions: give a path or a DataFrame of plain columns, not {type(given).__name__}.")
        try:
            return read_positions(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "positions")) from None


def read_positions(path: Path) -> pl.DataFrame:
    """Without a `side`, a negative number of contracts is NO, as in Kalshi's own listing."""
    schema = _COLUMNS | kalshi_account.COLUMNS
    parts = read_sheets(path, Header([*schema, *kalshi_account.UNUSABLE], _ALIASES, _LISTS))
    sheet = read_columns(map(kalshi_account.refuse_unusable, parts), schema, ("ticker", "contracts"), Conventions())
    side, contracts = pl.col("side").str.to_lowercase(), pl.col("contracts")
    exposure = pl.coalesce("market_exposure_dollars", pl.col("market_exposure") / 100)
    is_kalshis = kalshi_account.are_fills(sheet) or sheet.rows.select(exposure.count()).item()
    for note in () if is_kalshis else sheet.notes:
        log.warning("%s: %s.", path, note)
    sheet.refuse(~side.is_in(["yes", "no"]), "side", "{value} is not yes or no.")
    sheet.refuse((side == "yes") & (contracts < 0), "contracts", "{value} is negative, but the side is yes.")
    sheet = sheet.with_columns(pl.coalesce("price", pl.when(contracts != 0).then(exposure / contracts.abs())))
    for name in ("price", "yes_price_dollars"):
        sheet.refuse(
            ~pl.col(name).is_between(0, 1, "none"), name, "{value} is not between 0 and 1. Give dollars, not cents."
        )
    sheet.refuse(~pl.col("yes_price").is_between(1, 99), "yes_price", "{value} is not in cents, from 1 to 99.")
    rows = sheet.rows
    if kalshi_account.are_fills(sheet):
        rows = kalshi_account.net_of_fills(sheet).with_columns(side=pl.lit(None, TEXT))
    return rows.filter(contracts != 0).select(
        "ticker",
        side.fill_null(pl.when(contracts < 0).then(pl.lit("no")).otherwise(pl.lit("yes"))),
        contracts.abs(),
        pl.col("price").round(6),
        date=TICKER_DATE,
    )
