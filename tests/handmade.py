"""A small store whose right answers can be worked out by hand."""

from datetime import date, timedelta

DAY = date(2026, 8, 18)
READ = "2026-08-17T20:00:00Z"
PREDICT = (
    "predict",
    "--date",
    DAY,
    "--subject",
    "KNYC",
    "--quantity",
    "high",
    "--offline",
    "--format",
    "csv",
)
STRIKES = [
    ("less", None, 77),
    ("between", 77, 78),
    ("between", 79, 80),
    ("between", 81, 82),
    ("greater", 82, None),
]
BIDS = [0.04, 0.18, 0.42, 0.26, 0.10]


def forecast(day, value, model="m", hour="19:00", **more):
    published = f"{day - timedelta(days=1)}T{hour}:00Z"
    return {
        "station": "KNYC",
        "date": day,
        "quantity": "high",
        "model": model,
        "value": value,
        "available_at": published,
    } | more


def observation(day, value, **more):
    return {"station": "KNYC", "date": day, "quantity": "high", "value": value} | more


def history(outcome=80, days=20):
    """The model always says 80 and is always 2 off, so `raw-m` is Normal(80, 2)."""
    past = [DAY - timedelta(days=n) for n in range(1, days + 1)]
    observed = [observation(day, 78 + 4 * (n % 2)) for n, day in enumerate(past)]
    return {
        "forecasts": [forecast(day, 80) for day in [*past, DAY]],
        "observations": observed + ([observation(DAY, outcome, source="cli")] if outcome else []),
    }


def rungs(strikes=STRIKES, results=None, day=DAY, series="KXHIGHNY", tickers=None):
    event = f"{series}-{day:%y%b%d}".upper()
    return [
        {
            "ticker": f"{event}-{tickers[n] if tickers else n}",
            "event_ticker": event,
            "series": series,
            "date": day,
            "strike_type": kind,
            "floor_strike": floor,
            "cap_strike": cap,
            "open_time": f"{day - timedelta(days=1)}T14:00:00Z",
            "close_time": f"{day + timedelta(days=1)}T05:00:00Z",
            "result": results[n] if results else None,
        }
        for n, (kind, floor, cap) in enumerate(strikes)
    ]


def quotes(listed, bids=BIDS, asks=None, time="2026-08-17T19:30:00Z", **more):
    asks = asks or [round(bid + 0.01, 2) for bid in bids]
    return [
        {"ticker": rung["ticker"], "time": time, "yes_bid": bid, "yes_ask": ask} | more
        for rung, bid, ask in zip(listed, bids, asks, strict=True)
    ]


def winner(index, count=5):
    return ["yes" if n == index else "no" for n in range(count)]
