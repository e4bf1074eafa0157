"""Yahoo's charts, and Kalshi's price events on the same prices. The books are fair, unless a test spoils them."""

from datetime import UTC, datetime
from functools import cache, partial
from math import inf, log, sqrt
from statistics import NormalDist
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import numpy as np

from ladder.catalog import load_catalog
from loopback.world import HOUR, now

CATALOG = load_catalog()
FIRST_MINUTE = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp()) // 60
HOURLY_SD = 0.002
FUTURES_DELAY = 600
HOURLY_SERIES = ("KXINXU", "KXNASDAQ100U", "KXBTC", "KXBTCD", "KXETH", "KXETHD")
BOOKS = {"shift": 0.0, "most": 0.98}  # of those that are open now: a shift in log price, and the highest bid
DELAYS = {}  # in seconds, by symbol


@cache
def _walk():
    steps = np.random.default_rng(0).normal(0, HOURLY_SD / sqrt(60), 30_000 * 60)
    return (1000 * np.exp(steps.cumsum())).round(2)


def price(seconds):
    return float(_walk()[int(seconds) // 60 - FIRST_MINUTE])


def yahoo(path, query):
    symbol, (interval,) = unquote(path.split("/")[-1]), query["interval"]
    length, reach = {"1h": (3600, 730), "5m": (300, 60)}[interval]
    latest = int(now().timestamp()) - DELAYS.get(symbol, FUTURES_DELAY * symbol.endswith("=F"))
    first, last = int(query["period1"][0]), min(int(query["period2"][0]), latest)
    if now().timestamp() - first > reach * 86400:
        return 422, {"chart": {"result": None, "error": {"code": "Unprocessable Entity"}}}
    is_coin = symbol.endswith("-USD")
    starts = [
        start for start in range(-(-first // length) * length, last, length) if is_coin or start // 86400 % 7 != 2
    ]
    # The last bar is still forming, one in a hundred is null, and the latest trade comes after them.
    closes = [None if start // 3600 % 101 == 0 else price(min(start + length, last)) for start in starts] + [
        price(last)
    ]
    opens = [close and price(start) for start, close in zip([*starts, last], closes, strict=True)]
    quote = dict.fromkeys(("high", "low", "close"), closes) | {"open": opens, "volume": [9] * len(starts) + [0]}
    meta = {
        "symbol": symbol,
        "dataGranularity": interval,
        "regularMarketTime": latest,
        "regularMarketPrice": price(latest),
    }
    chart = {"meta": meta, "timestamp": [*starts, last], "indicators": {"quote": [quote]}}
    return {"chart": {"result": [chart], "error": None}}


def _fair_bid(lower, upper, closes, moment):
    shift, most = BOOKS.values() if now() - moment < HOUR / 600 else (0, 0.98)
    to_come = NormalDist(log(price(moment.timestamp())) + shift, HOURLY_SD * sqrt(max((closes - moment) / HOUR, 1e-4)))
    chance = to_come.cdf(log(upper)) - (to_come.cdf(log(lower)) if lower else 0)
    return min(max(round(chance - 0.01, 2), 0), most)


@cache
def price_events(series, day):
    """A series that ends in W is Friday's. An hourly one has the hours from 14:00 to 16:00, each open for an hour."""
    underlying = CATALOG.underlyings[CATALOG.series[series][0]]
    has_weekly = any(name.endswith("W") for name in underlying.series) and series != "KXWTI"
    if not underlying.has_ladder(day) or (has_weekly and series.endswith("W") != (day.weekday() == 4)):
        return []
    events = [_event(series, day, underlying.close_on(day), 30 * HOUR, 10)]
    for hour in (14, 15) if series in HOURLY_SERIES else ():
        closes = datetime(*day.timetuple()[:3], hour, tzinfo=ZoneInfo(underlying.timezone)).astimezone(UTC)
        events.append(_event(series, day, closes, HOUR, 2))
    return events


def _event(series, day, closes, open_for, step):
    """Ranges for the first series of an index, a currency or a coin, and thresholds for the rest."""
    underlying = CATALOG.underlyings[CATALOG.series[series][0]]
    opens, value = closes - open_for, price(closes.timestamp())
    floors = [round(price(opens.timestamp()) / step) * step + step * n for n in range(-3, 4)]
    bid = partial(partial, _fair_bid)
    if underlying.symbol.endswith("=F") or series != underlying.series[0]:
        rungs = [
            (f"T{floor}", {"strike_type": "greater", "floor_strike": floor}, value > floor, bid(floor, inf, closes))
            for floor in floors
        ]
    else:
        low, high = floors[0], floors[-1]
        rungs = [
            ("TLOW", {"strike_type": "less", "cap_strike": low}, value < low, bid(0, low, closes)),
            ("THIGH", {"strike_type": "greater", "floor_strike": high - 0.01}, value >= high, bid(high, inf, closes)),
        ]
        for floor in floors[:-1]:
            strikes = {"strike_type": "between", "floor_strike": floor, "cap_strike": floor + step - 0.01}
            rungs.append((f"B{floor}", strikes, floor <= value < floor + step, bid(floor, floor + step, closes)))
    local = closes.astimezone(ZoneInfo(underlying.timezone))
    return (
        f"{series}-{day:%y%b%d}{local:%H}".upper(),
        opens,
        closes,
        closes + HOUR,
        value,
        "If the price is as stated.",
        rungs,
    )
