"""Yahoo's charts, and Kalshi's price events on the same prices."""

from datetime import UTC, datetime
from functools import cache
from urllib.parse import unquote

import numpy as np

from ladder.catalog import load_catalog
from loopback.world import HOUR, now

CATALOG = load_catalog()
FIRST_HOUR = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp()) // 3600
WALK = 1000 * np.exp(np.random.default_rng(0).normal(0, 0.002, 40_000).cumsum())


def price(seconds):
    return round(float(WALK[int(seconds) // 3600 - FIRST_HOUR]), 2)


def yahoo(path, query):
    first, last = int(query["period1"][0]), min(int(query["period2"][0]), int(now().timestamp()))
    if now().timestamp() - first > 730 * 86400:
        return 422, {"chart": {"result": None, "error": {"code": "Unprocessable Entity"}}}
    starts = [
        start
        for start in range(-(-first // 3600) * 3600, last, 3600)
        if datetime.fromtimestamp(start, UTC).weekday() != 5
    ]
    # The last bar is still forming, one in a hundred is null, and the latest trade comes after them.
    closes = [None if start // 3600 % 101 == 0 else price(min(start + 3600, last)) for start in starts] + [price(last)]
    quote = dict.fromkeys(("open", "high", "low", "close"), closes) | {"volume": [9] * len(starts) + [0]}
    meta = {"symbol": unquote(path.split("/")[-1]), "regularMarketTime": last}
    return {
        "chart": {
            "result": [{"meta": meta, "timestamp": [*starts, last], "indicators": {"quote": [quote]}}],
            "error": None,
        }
    }


@cache
def price_event(series, day):
    """Thresholds for the commodities, and ranges for the rest."""
    underlying = CATALOG.underlyings[CATALOG.series[series][0]]
    if not underlying.has_ladder(day):
        return None
    closes = underlying.close_on(day)
    opens, value = closes - 30 * HOUR, price(closes.timestamp())
    floors = [round(price(opens.timestamp()) / 10) * 10 + 10 * n for n in range(-2, 3)]
    if underlying.symbol.endswith("=F"):
        rungs = [
            (f"T{floor}", {"strike_type": "greater", "floor_strike": floor}, value > floor, bid)
            for floor, bid in zip(floors, (0.94, 0.79, 0.49, 0.19, 0.04), strict=True)
        ]
    else:
        rungs = [("TLOW", {"strike_type": "less", "cap_strike": floors[0]}, value < floors[0], 0.04)]
        rungs.append(
            ("THIGH", {"strike_type": "greater", "floor_strike": floors[-1] - 0.01}, value >= floors[-1], 0.04)
        )
        for floor, bid in zip(floors, (0.14, 0.29, 0.29, 0.14), strict=False):
            strikes = {"strike_type": "between", "floor_strike": floor, "cap_strike": floor + 9.99}
            rungs.append((f"B{floor}", strikes, floor <= value < floor + 10, bid))
    return (
        f"{series}-{day:%y%b%d}{closes:%H}".upper(),
        opens,
        closes,
        closes + HOUR,
        value,
        "If the price is as stated.",
        rungs,
    )
