"""Kalshi, with its two tiers, its pages and its caps."""

import re
from datetime import UTC, datetime, time
from functools import cache
from zoneinfo import ZoneInfo

from ladder.catalog import load_catalog
from loopback.prices import price_events
from loopback.world import DAY, HOUR, STATIONS, days, extremes, now

SERIES = load_catalog().series
EASTERN = ZoneInfo("America/New_York")
PAGE = 100
ARCHIVE_DAYS = 200
NOT_FOUND = (404, {"error": {"code": "not_found", "message": "not found"}})
TOO_WIDE = (400, {"error": {"code": "bad_request", "message": "bad request", "details": "too many candlesticks"}})


def iso(moment):
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}Z"


def cutoff():
    return datetime.combine(now().date() - 60 * DAY, time(), UTC)


@cache
def _temperature_event(series, day):
    station, quantity = SERIES[series]
    value, event = extremes(station, day)[quantity == "low"], f"{series}-{day:%y%b%d}".upper()
    low = value - 3 - day.toordinal() % 3
    rungs = [(f"T{low + 7}", {"strike_type": "greater", "floor_strike": low + 7}, value > low + 7, 0.01)]
    rungs.append((f"T{low}", {"strike_type": "less", "cap_strike": low}, value < low, 0.0))
    for n, bid in enumerate((0.08, 0.36, 0.42, 0.09)):
        floor = low + 2 * n
        strikes = {"strike_type": "between", "floor_strike": floor, "cap_strike": floor + 1}
        rungs.append((f"B{floor + 0.5}", strikes, floor <= value <= floor + 1, bid))
    opens, closes = datetime.combine(day - DAY, time(10), EASTERN), STATIONS[station].day_end(day)
    rules = f"If the temperature recorded at {station}(CLI{station[1:]}) is as stated, the market resolves to Yes."
    return event, opens, closes, closes + 6 * HOUR, value, rules, rungs


def _markets(series, day):
    events = price_events(series, day) if SERIES[series][1] == "close" else [_temperature_event(series, day)]
    return [market for event in events if now() >= event[1] for market in _rungs(*event)]


def _bid_at(bid, moment):
    return bid(moment) if callable(bid) else bid


def _rungs(event, opens, closes, settles, value, rules, rungs):
    status = "active" if now() < closes else "closed" if now() < settles else "finalized"
    markets = []
    for name, strikes, won, bid in rungs:
        book = (_bid_at(bid, now()), _bid_at(bid, now()) + 0.02) if status == "active" else (0, 1)
        market = {
            "ticker": f"{event}-{name}",
            "event_ticker": event,
            "status": status,
            "rules_primary": rules,
            "_bid": bid,
        }
        market |= {"open_time": iso(opens), "close_time": iso(closes), "result": "", "expiration_value": ""} | strikes
        for side, price in zip(("yes_bid", "yes_ask"), book, strict=True):
            market |= {f"{side}_dollars": f"{price:.4f}", f"{side}_size_fp": "25.50" if 0 < price < 1 else "0.00"}
        if status == "finalized":
            market |= {
                "result": "yes" if won else "no",
                "expiration_value": f"{value:.2f}",
                "settlement_ts": iso(settles),
            }
        markets.append(market)
    return markets


def _is_archived(market):
    return market.get("settlement_ts", "9") < iso(cutoff())


def _is_live(market):
    return market.get("settlement_ts", "9") >= iso(cutoff() - 8 * DAY)


def _page(markets, query):
    start = int(query.get("cursor", [0])[0])
    return {
        "markets": [market | {"_bid": None} for market in markets[start : start + PAGE]],
        "cursor": str(start + PAGE) if start + PAGE < len(markets) else "",
    }


def _listing(query, archived):
    if "tickers" in query:
        return _page([market for ticker in query["tickers"][0].split(",") if (market := _find(ticker))], query)
    series, today = query["series_ticker"][0], now().date()
    back = 2 if query.get("status") == ["open"] else ARCHIVE_DAYS
    closing = [
        datetime.fromtimestamp(int(query[key][0]), UTC) for key in ("min_close_ts", "max_close_ts") if key in query
    ]
    span = days(closing[0].date() - DAY, closing[1].date()) if closing else days(today - back * DAY, today + 3 * DAY)
    markets = [market for day in reversed(span) for market in _markets(series, day)]
    markets = [market for market in markets if (_is_archived if archived else _is_live)(market)]
    markets = [
        market for market in markets if not closing or iso(closing[0]) <= market["close_time"] <= iso(closing[1])
    ]
    return _page(
        [market for market in markets if market["status"] == "active" or query.get("status") != ["open"]], query
    )


def _find(ticker):
    series, day = re.match(r"(\w+)-(\d\d[A-Z]{3}\d\d)", ticker).groups()
    markets = _markets(series, datetime.strptime(day, "%y%b%d").replace(tzinfo=UTC).date())
    return next((market for market in markets if market["ticker"] == ticker), None)


def _candles(market, query, suffix):
    """Of a book that does not change, only every third period has one."""
    opens, closes = (int(datetime.fromisoformat(market[key]).timestamp()) for key in ("open_time", "close_time"))
    period = 60 * int(query["period_interval"][0])
    step = period if callable(market["_bid"]) else 3 * period
    ends = range(opens // period * period + period, min(closes, int(now().timestamp())) + 1, step)
    return [
        {"end_period_ts": end, "price": {}}
        | {
            side: {f"{part}{suffix}": f"{price:.4f}" for part in ("open", "high", "low", "close")}
            for side, price in (("yes_bid", bid), ("yes_ask", bid + 0.02))
        }
        for end in ends
        if int(query["start_ts"][0]) <= end <= int(query["end_ts"][0])
        for bid in [_bid_at(market["_bid"], datetime.fromtimestamp(end, UTC))]
    ]


def kalshi(path, query):
    if path in ("markets", "historical/markets"):
        return _listing(query, archived=path != "markets")
    if path == "historical/cutoff":
        return {"market_settled_ts": iso(cutoff())}
    if path == "series/fee_changes":
        return {"series_fee_change_arr": []}
    if path.startswith("series/"):
        return {"series": {"fee_type": "quadratic", "fee_multiplier": 1}}
    if single := re.fullmatch(r"(historical/)?markets/([\w.]+-[\w.-]+)", path):
        market = _find(single[2])
        return (
            {"market": market | {"_bid": None}}
            if market and (_is_archived if single[1] else _is_live)(market)
            else NOT_FOUND
        )
    periods = (int(query["end_ts"][0]) - int(query["start_ts"][0])) / 60 / int(query["period_interval"][0])
    if path == "markets/candlesticks":
        tickers = query["market_tickers"][0].split(",")
        if len(tickers) > 100 or len(tickers) * periods > 10_000:
            return TOO_WIDE
        live = [market for market in map(_find, tickers) if market and _is_live(market)]
        return {
            "markets": [
                {"market_ticker": each["ticker"], "candlesticks": _candles(each, query, "_dollars")} for each in live
            ]
        }
    market = _find(path.split("/")[2])
    if not (market and _is_archived(market)):
        return NOT_FOUND
    return TOO_WIDE if periods > 5000 else {"ticker": market["ticker"], "candlesticks": _candles(market, query, "")}
