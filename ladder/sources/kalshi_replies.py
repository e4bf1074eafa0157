"""Kalshi's markets and candles as rows. A field that is needed and absent is an error, never a default."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from ladder.store.strikes import STRIKE_TYPES, strikes_from_rules
from ladder.store.tables import QUOTES, RESULTS, RUNGS, TIME

Market = dict[str, Any]

_RUNGS = RUNGS.schema | RESULTS.values | {"settled_at": TIME}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def event_day(event_ticker: str) -> date | None:
    """From the ticker: a temperature market closes on the day after its date."""
    match = re.search(rf"-(\d\d)({'|'.join(_MONTHS)})(\d\d)", event_ticker)
    return date(2000 + int(match[1]), _MONTHS.index(match[2]) + 1, int(match[3])) if match else None


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).astimezone(UTC) if text and not text.startswith("0001") else None


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"-?\d+(\.\d+)?", text) else None


def dollars(text: str) -> float:
    if not isinstance(text, str) or not 0 <= float(text) <= 1:
        raise ValueError(f"{text!r} is not a price in dollars")
    return float(text)


def _strikes(market: Market) -> tuple[str, float | None, float | None] | None:
    kind, floor, cap = (market.get(name) for name in ("strike_type", "floor_strike", "cap_strike"))
    if kind in STRIKE_TYPES and (floor is not None or "less" in kind) and (cap is not None or "greater" in kind):
        return kind, floor, cap
    return strikes_from_rules(market["rules_primary"])


def rung_rows(markets: Sequence[Market]) -> pl.DataFrame:
    """A market whose bounds cannot be read is left out, so that its ladder shows a gap."""
    rows = []
    for market in markets:
        if (strikes := _strikes(market)) and (day := event_day(market["event_ticker"])):
            report = re.search(r"\((CLI\w+)\)", market.get("rules_primary", ""))
            is_final = market["status"] in ("finalized", "settled") and market["result"] in ("yes", "no", "scalar")
            rows.append(
                dict(zip(("strike_type", "floor_strike", "cap_strike"), strikes, strict=True))
                | {name: market[name] for name in ("ticker", "event_ticker")}
                | {name: datetime.fromisoformat(market[name]) for name in ("open_time", "close_time")}
                | {
                    "series": market["event_ticker"].split("-")[0],
                    "date": day,
                    "settles_on": report[1] if report else "unnamed",
                    "result": market["result"] if is_final else None,
                    "expiration_value": _number(market.get("expiration_value")),
                    "settled_at": _time(market.get("settlement_ts")),
                }
            )
    return pl.DataFrame(rows, _RUNGS)


def book_rows(markets: Sequence[Market], moment: datetime) -> pl.DataFrame:
    rows = [
        {"ticker": market["ticker"], "time": moment}
        | {side: dollars(market[f"{side}_dollars"]) for side in ("yes_bid", "yes_ask")}
        | {size: _number(market.get(f"{size}_fp")) for size in ("yes_bid_size", "yes_ask_size")}
        for market in markets
        if market["status"] == "active"
    ]
    return pl.DataFrame(rows, QUOTES.schema)
