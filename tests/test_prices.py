import json
import sys
from datetime import UTC, date, datetime, timedelta
from math import log
from statistics import NormalDist, stdev

import numpy as np
import polars as pl
import pytest
from handmade import quotes
from pytest import approx

import ladder
from ladder.catalog import load_catalog
from ladder.catalog.underlyings import WEEKDAYS
from ladder.simulate.fill import fill
from ladder.simulate.prices import Prices
from ladder.sources.http import Reply
from ladder.sources.kalshi_replies import book_rows, rung_rows
from ladder.sources.yahoo import parse_bars

UNDERLYINGS = load_catalog().underlyings
DAY = date(2026, 3, 3)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def predict(**options):
    return ladder.predict("prices", **{"date": DAY, "subject": "spx", "offline": True} | options)


@pytest.mark.parametrize(
    ("subject", "day", "close"),
    [
        ("spx", date(2026, 3, 6), utc(2026, 3, 6, 21)),
        ("spx", date(2026, 3, 9), utc(2026, 3, 9, 20)),
        ("spx", date(2026, 11, 27), utc(2026, 11, 27, 18)),
        ("wti", date(2026, 7, 1), utc(2026, 7, 1, 18, 30)),
        ("eurusd", date(2026, 7, 3), utc(2026, 7, 3, 14)),
        ("spx", date(2026, 7, 3), None),
        ("gold", date(2026, 3, 6), utc(2026, 3, 6, 22)),
        ("brent", date(2026, 3, 6), None),
        ("usdjpy", date(2026, 3, 7), None),
    ],
)
def test_closes(subject, day, close):
    assert (UNDERLYINGS[subject].close_on(day) if UNDERLYINGS[subject].has_ladder(day) else None) == close


def test_a_holiday_is_no_failure(cli, simulated):
    result = cli("predict", "prices", "--date", "2026-01-19", "--subject", "spx", "--offline", "--format", "csv")
    assert "No ladder is due" in result.err
    assert result.out.count("\n") == 1


def test_copy_and_its_reference_ladder(simulated, stored):
    bars = dict(stored("bars").filter(symbol="^GSPC").select("end_time", "close").rows())
    spx = UNDERLYINGS["spx"]

    def move(day):
        close = spx.close_on(day)
        return log(bars[close] / bars[max(end for end in bars if end <= close - timedelta(hours=24))])

    sd = stdev(move(day) for n in range(1, 61) if spx.trades_on(day := DAY - timedelta(days=n)))
    below = np.floor(move(DAY) / sd / 0.25) * 0.25
    scores = ladder.backtest("prices", start=DAY, end=DAY, subject="spx", entry="copy").scores
    assert scores["log_score"].item() == approx(log(NormalDist().cdf(below + 0.25) - NormalDist().cdf(below)))


def test_a_close_without_a_bar_in_its_last_hour_is_left_out(simulated, stored, load, tmp_path, monkeypatch):
    bars = stored("bars").filter(~pl.col("end_time").is_between(utc(2026, 3, 3, 20), utc(2026, 3, 3, 21)))
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "holed"))
    load(bars=bars)
    result = ladder.backtest("prices", start="2026-03-02", end="2026-03-04", subject="spx", entry="copy")
    assert (result.scores.height, result.left_out.rows()) == (2, [("every entry", "no outcome is stored", 1)])


@pytest.mark.parametrize("read", ["24h", "6h"])
def test_volatility_beats_copy_and_not_the_truth(home, read):
    fill(home, Prices(["spx", "ndx", "eurusd", "usdjpy"], date(2025, 1, 1), date(2026, 3, 31)))
    rows = ladder.backtest("prices", start="2025-04-01", read=read).leaderboard.rows_by_key(
        "entry", named=True, unique=True
    )
    assert rows["volatility"]["gain_over_copy_low"] > 0
    assert rows["volatility"]["coverage_80"] == approx(0.8, abs=0.035)
    assert rows["volatility"]["gain_over_market"] < 0
    assert rows["pool"]["gain_over_market"] == approx(0, abs=0.02)


def test_bounds_come_from_the_strikes(simulated, load):
    strikes = [
        ("less", None, 900),
        ("between", 900, 924.9999),
        ("between", 925, 1099.9999),
        ("greater", 1099.9999, None),
    ]
    times = {"open_time": "2026-03-02T15:00:00Z", "close_time": "2026-03-03T21:00:00Z"}
    listed = [
        {"ticker": f"{event}-{n}", "event_ticker": event, "series": "KXINX", "date": DAY}
        | dict(zip(("strike_type", "floor_strike", "cap_strike"), each, strict=True))
        | times
        | ({"close_time": "2026-03-03T18:00:00Z"} if event == "HOURLY" else {})
        for event in ("OWN", "HOURLY")
        for n, each in enumerate(strikes)
    ]
    load(rungs=listed, quotes=quotes(listed, [0.2] * 8, time="2026-03-02T21:00:00Z"))
    table = predict(entry="copy")
    own = table.filter(pl.col("ticker").str.starts_with("OWN"))
    assert own["label"].to_list() == ["below 900", "900 to 924.9999", "925 to 1099.9999", "above 1099.9999"]
    assert own["probability"].sum() == approx(1)
    assert not table["ticker"].str.starts_with("HOURLY").any()


def test_the_basis_is_learned_from_settlements(home):
    fill(home, Prices(["gold"], date(2025, 12, 1), date(2026, 3, 31), basis=-0.015))
    (outlook,) = ladder.api.prediction("prices", date=DAY, subject="gold", offline=True).outlooks
    assert (outlook.evidence["correction"] / outlook.evidence["value"]).item() == approx(-0.015, abs=0.002)
    board = ladder.backtest("prices", start="2026-01-10", entry="volatility").leaderboard
    assert board["gain_over_market"].item() > -0.15


def test_a_researchers_entry_is_moved_by_the_basis_too(home, tmp_path):
    fill(home, Prices(["gold"], date(2025, 12, 1), date(2026, 3, 31), basis=-0.015))
    (tmp_path / "own.py").write_text(
        "import ladder\nclass Own:\n  def __init__(self, past): pass\n"
        "  def forecast(self, cases): return ladder.Normal(cases['latest'], 10)\n"
    )
    (outlook,) = ladder.api.prediction(
        "prices", date=DAY, subject="gold", entry=f"{tmp_path}/own.py:Own", offline=True
    ).outlooks
    assert log(outlook.cases["median"].item() / outlook.evidence["value"].item()) == approx(-0.015, abs=0.002)


def test_a_flicker_gives_no_edge_and_hardly_widens_the_next_day(simulated, stored, load):
    def spread():
        (outlook,) = ladder.api.prediction(
            "prices", date="2026-03-04", subject="spx", entry="volatility", offline=True
        ).outlooks
        return (outlook.cases["high"] - outlook.cases["low"]).item()

    before = spread()
    bar = stored("bars").filter(symbol="^GSPC", end_time=utc(2026, 3, 3, 15))
    load(bars=bar.with_columns(pl.col("close") * 1.07, pl.col("available_at") + timedelta(seconds=1)))
    assert "roll or a flicker" in predict(as_of="2026-03-03T15:01Z")["note"][0]
    assert spread() < 2 * before


def test_before_the_ladder_is_listed(simulated):
    table = predict(as_of="2026-03-02T12:00Z")
    assert (table["ticker"].count(), table["probability"].sum()) == (0, approx(1))
    assert "no ladder was listed" in table["note"][0]


def test_the_index_fee_was_once_half(simulated):
    row = predict(as_of="2026-03-03T15:00Z").sort("probability").row(-1, named=True)
    assert row["fee"] == approx(0.035 * row["limit_price"] * (1 - row["limit_price"]), abs=1e-4)


def test_a_users_own_underlying_from_yahoos_own_csv(cli, home, tmp_path):
    (tmp_path / "markets.yaml").write_text("underlyings:\n  ACME: {symbol: acme, close: 16:00, calendar: nyse}\n")
    starts = [
        utc(2026, 1, 5, 14, 30) + timedelta(days=day, hours=hour)
        for day in range(58)
        if day % 7 < 5
        for hour in range(7)
    ]
    closes = 50 + np.random.default_rng(0).normal(0, 0.1, len(starts)).cumsum()
    pl.DataFrame({"Datetime": starts, "Close": closes, "Adj Close": closes, "Volume": 1}).write_csv(
        tmp_path / "ACME.csv"
    )
    cli("import", tmp_path / "ACME.csv", "--table", "bars", "--symbol", "acme")
    scores = ladder.backtest("prices", start=DAY, end=DAY, subject="acme", entry="copy").scores
    assert scores["outcome"].item() == approx(closes[-1])


def test_real_yahoo_replies(shared):
    def bars(name):
        return parse_bars(Reply((shared / "samples/markets/yahoo" / name).read_bytes(), None), utc(2026, 1, 1))

    whole = bars("chart_NVDA_1h_2024-05-03.json")
    assert whole.select("start_time", "close").row(-1) == (utc(2024, 5, 3, 20), approx(887.89))
    hourly = whole.filter(pl.col("start_time") < pl.col("end_time"))
    assert hourly["end_time"].gather([0, -2, -1]).to_list() == [
        utc(2024, 5, 3, 14, 30),
        utc(2024, 5, 3, 19, 30),
        utc(2024, 5, 3, 20),
    ]
    assert hourly["close"][-1] == approx(887.87)
    assert bars("chart_AAPL_weekend_no_bars.json").height == 1  # the latest price


@pytest.mark.parametrize(("series", "count", "width"), [("KXBTC", 188, 100), ("KXETH", 75, 20)])
def test_real_crypto_ladders_make_whole_buckets(shared, load, home, series, count, width):
    markets = list(json.loads(next(shared.rglob(f"markets_by_ticker_{series}*")).read_text()).values())
    home.mkdir()
    (home / "markets.yaml").write_text(
        f"underlyings: {{coin: {{symbol: COIN, series: {series}, close: '16:00', days: [{', '.join(WEEKDAYS)}]}}}}"
    )
    listed, read = rung_rows(markets), utc(2026, 7, 10, 19, 24)
    ends = pl.datetime_range(utc(2026, 6, 1), read, "1h", eager=True)
    closes = listed["floor_strike"].median() * np.exp(np.random.default_rng(0).normal(0, 0.002, len(ends)))
    load(
        rungs=listed,
        quotes=book_rows(markets, read),
        bars=pl.DataFrame({"symbol": "COIN", "end_time": ends, "close": closes}),
    )
    (outlook,) = ladder.api.prediction("prices", date="2026-07-10", as_of=read, subject="coin", offline=True).outlooks
    rungs = outlook.decision.rungs
    assert (rungs.height, rungs["probability"].sum(), outlook.cases["entry"].item()) == (count, approx(1), "pool")
    assert rungs["lower"][1:].equals(rungs["upper"][:-1])
    assert (rungs["upper"] - rungs["lower"])[1:-1].to_list() == approx([width] * (count - 2), abs=0.011)


def test_from_an_empty_store_with_the_mock(cli, mock, clock, stored):
    table = cli("predict", "prices", "--format", "csv").table
    assert table.group_by("subject").agg(pl.col("yes_ask").count() >= 5)["yes_ask"].to_list() == [True] * 12
    finished = pl.col("start_time") < pl.col("end_time")
    assert stored("bars").filter(finished)["end_time"].max() == utc(2026, 12, 1, 20)
    count = stored("bars").filter(finished).height
    mock.requests.clear()
    assert cli("predict", "prices").out.count("\n") < 30
    assert (len(mock.requests), stored("bars").filter(finished).height) == (14 + 21, count)
    assert "vs market" in cli("backtest", "prices", "--from", "2026-11-20").out


def test_weather_does_not_need_yahoo(cli, mock, clock, few_stations, short_history):
    mock.fail("yahoo", (403, "Forbidden"))
    assert "yahoo: " in cli("predict", "prices", status=1).err
    cli("predict", "--model", "nbm")


def test_without_the_extra_it_says_how_to_install_it(cli, simulated, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    error = cli("predict", "prices", "--date", DAY, "--offline", "--entry", "chronos-2", status=1).err
    assert "pip install '.[foundation]'" in error


class TestFoundationEntries:
    def quantiles(self, entry, task="prices", **options):
        options = {"subject": "spx"} if task == "prices" else {"subject": "KNYC", "quantity": "high"}
        (outlook,) = ladder.api.prediction(task, date=DAY, entry=entry, offline=True, **options).outlooks
        return outlook.forecast.distribution.quantiles(0.1, 0.5, 0.9)[0]

    def test_the_three_variants(self, simulated, stand_in_model, stored):
        history = stored("bars").filter(pl.col("end_time") <= utc(2026, 3, 2, 21), symbol="^GSPC")["close"].tail(512)
        low, median, high = history[-1] + history.std(ddof=0) * np.array([-0.2, 0.1, 0.4])
        published, copy = self.quantiles("chronos-2"), self.quantiles("copy")
        assert (published[1], published[2] / published[0]) == approx((median, high / low))
        assert stand_in_model == [(1, 24)]
        only_median = self.quantiles("chronos-2-median")
        assert (only_median[1], only_median[2] / only_median[0]) == approx((median, copy[2] / copy[0]))
        assert self.quantiles("chronos-2-spread")[1] == approx(history[-1])

    def test_outputs_are_batched_and_kept(self, cli, simulated, stand_in_model):
        options = ("backtest", "prices", "--from", "2025-10-01", "--entry", "chronos-2")
        first = cli(*options).out
        assert max(size for size, _ in stand_in_model) == 32
        assert "before its release on 2025-10-20" in first
        assert "direction right" in first
        stand_in_model.clear()
        assert (cli(*options).out, stand_in_model) == (first, [])

    def test_a_stations_own_history(self, simulated, stand_in_model, stored):
        known = stored("observations").filter(pl.col("date") <= date(2026, 3, 1), station="KNYC", quantity="high")[
            "value"
        ]
        assert self.quantiles("timesfm-2.5", "weather")[1] == approx(known[-1] + 0.1 * known.std(ddof=0))
        assert stand_in_model == [(1, 2)]
