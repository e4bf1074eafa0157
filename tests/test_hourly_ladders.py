"""More than one close a day."""

import re
from datetime import UTC, date, datetime, timedelta
from math import log
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ladder
from ladder.catalog import load_catalog

HOUR = timedelta(hours=1)
DAY = date(2026, 3, 10)
ENDS = pl.datetime_range(datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 3, 12, tzinfo=UTC), "1h", eager=True)
PRICES = dict(
    zip(ENDS, (60_000 * np.exp(np.random.default_rng(0).normal(0, 0.003, len(ENDS)).cumsum())).round(2), strict=True)
)
BARS = pl.DataFrame({"symbol": "BTC-USD", "end_time": ENDS, "close": list(PRICES.values())})


def at(hour, day=DAY):
    """New York's hour, in summer time."""
    return datetime(day.year, day.month, day.day, tzinfo=UTC) + (hour + 4) * HOUR


def thresholds(close, series="KXBTCD", count=81, paid_on=1.0):
    """Rungs $50 apart, open for an hour, and their fair quotes at that hour."""
    day, centre, value = (close - 4 * HOUR).date(), PRICES[close - HOUR], PRICES[close] * paid_on
    event = f"{series}-{day:%y%b%d}{close - 4 * HOUR:%H}".upper()
    rungs, quotes = [], []
    for strike in (round(centre, -2) + 50 * (n - count // 2) for n in range(count)):
        ticker, chance = f"{event}-T{strike:.0f}", 1 - NormalDist(log(centre), 0.003).cdf(log(strike))
        rungs.append(
            {"ticker": ticker, "event_ticker": event, "series": series, "date": day, "strike_type": "greater"}
            | {"floor_strike": strike, "open_time": close - HOUR, "close_time": close, "settled_at": close + HOUR / 6}
            | {"result": "yes" if value > strike else "no", "expiration_value": value}
        )
        bid = min(max(round(chance - 0.01, 2), 0), 0.98)
        quotes.append({"ticker": ticker, "time": close - HOUR, "yes_bid": bid, "yes_ask": bid + 0.02})
    return rungs, quotes


@pytest.fixture
def listed(load):
    def run(*ladders):
        rungs, quotes = ([row for each in ladders for row in each[part]] for part in (0, 1))
        return load(bars=BARS, rungs=rungs, quotes=quotes)

    return run


def backtest(**options):
    return ladder.backtest("prices", **{"start": DAY, "end": DAY, "subject": "btc", "read": "0.5h"} | options)


def test_every_hourly_ladder_is_scored_on_its_own_close(listed):
    hours = (0, 9, 17, 23)
    listed(*(thresholds(at(hour)) for hour in hours))
    result = backtest()
    scores = result.scores.filter(entry="pool").sort("close_time")
    assert scores["close_time", "outcome"].rows() == [(at(hour), PRICES[at(hour)]) for hour in hours]
    assert result.leaderboard.filter(entry="pool")["ladders"].item() == 4
    table = ladder.predict("prices", date=DAY, as_of=at(8.5), subject="btc", offline=True).drop_nulls("ticker")
    above, below = table.filter(pl.col("lower") < PRICES[at(9)]), table.filter(pl.col("lower") > PRICES[at(9)])
    assert log(above["probability"][-1] - below["probability"][0]) == approx(scores["ladder_log_score"][1])


def test_rungs_listed_after_a_read_are_not_seen_by_it(listed):
    rungs, quotes = thresholds(at(9))
    late = {rung["ticker"] for rung in rungs[1::2]}
    rungs = [rung | {"open_time": at(8.75)} if rung["ticker"] in late else rung for rung in rungs]
    listed((rungs, [quote for quote in quotes if quote["ticker"] not in late]))
    counts = [
        ladder.predict("prices", date="open", as_of=at(hour), subject="btc", offline=True)["ticker"].count()
        for hour in (8.5, 8.8)
    ]
    assert counts == [41, 81]


def test_a_long_ladder_is_shown_around_the_money(cli, listed):
    listed(thresholds(at(9)), thresholds(at(9), "KXBTC", 5))
    options = ("predict", "prices", "--date", "today", "--as-of", at(8.1).isoformat(), "--offline")
    shown = " ".join(cli(*options, "--subject", "KXBTCD").out.split())
    assert "Bitcoin at 9:00 am" in shown
    assert "of 81 rungs are shown" in shown
    strikes = [int(each) for each in re.findall(r"above (\d+)", shown)]
    assert min(strikes) < PRICES[at(8)] - 300 < PRICES[at(8)] + 300 < max(strikes)
    assert len(strikes) <= 17
    assert cli(*options, "--subject", "btc", "--format", "csv").table["ticker"].count() == 86


@pytest.mark.parametrize("place", ["home", "beside the import"])
@pytest.mark.parametrize(("close", "ladders"), [("09:00", 1), ("17:00", 1), ("10:00", 0)])
def test_a_file_that_sets_a_close_pins_it(cli, listed, home, tmp_path, place, close, ladders):
    listed(thresholds(at(9)), thresholds(at(17)), thresholds(at(20)))
    folder = home if place == "home" else tmp_path
    (folder / "markets.yaml").write_text(
        f"underlyings: {{btc: {{symbol: BTC-USD, series: [KXBTCD], close: '{close}'}}}}"
    )
    if place != "home":
        cli("import", folder / "markets.yaml")
    result = backtest(entry="copy")
    assert result.leaderboard["ladders"].item() == ladders
    assert result.left_out.filter(pl.col("reason").str.contains("markets.yaml"))["cases"].item() == 3 - ladders


def test_files_from_before_the_coins_and_the_new_series_keep_their_meaning(home):
    home.mkdir()
    (home / "markets.yaml").write_text(
        "underlyings:\n  btc: {symbol: BTC-USD, close: '12:00'}\n"
        "  ether: {symbol: ETH-USD, series: KXETH, close: '17:00'}\n"
        "  noon: {symbol: ^GSPC, series: [KXINXU, INXD], close: '12:00'}\n"
    )
    catalog = load_catalog(home)
    coin = catalog.underlyings["btc"]
    assert (coin.series, coin.hourly, len(coin.days), coin.basis.noise) == ((), None, 5, 0)
    owners = [catalog.subject_called(name)[0] for name in ("KXETH", "KXINXU", "INXD", "INXI", "KXINX")]
    assert owners == ["ether", "noon", "noon", "noon", "spx"]


@pytest.mark.parametrize("name", ["INXD", "INX", "INXDU", "INXU", "INXI", "NASDAQ100D", "NASDAQ100DU", "NASDAQ100I"])
def test_old_names_are_known(name):
    assert load_catalog().subject_called(f"{name}-23APR03")[0] == ("spx" if "INX" in name else "ndx")


def test_it_says_why_no_ladder_matches(cli, listed, home):
    listed(thresholds(at(9)))
    early = cli("backtest", "prices", "--subject", "btc", "--read", "6h", "--from", DAY).out
    assert "not listed by the read: they open about 1 h before the close" in " ".join(early.split())
    (home / "markets.yaml").write_text("underlyings: {btc: {close: '10:00'}}")
    table = ladder.predict("prices", date=DAY, as_of=at(8.5), subject="btc", offline=True)
    assert "markets.yaml has the close at 10:00, but that day's ladders close at 09:00" in table["note"][0]


@pytest.mark.parametrize("has_value", [True, False])
def test_a_ladder_paid_far_from_the_bars_is_left_out_and_named(cli, listed, has_value):
    ladders = [thresholds(at(hour), count=401, paid_on=1.15 if hour < 12 else 1) for hour in (9, 10, 12)]
    listed(
        *(
            ([each | ({} if has_value else {"expiration_value": None}) for each in rungs], quotes)
            for rungs, quotes in ladders
        )
    )
    shown = cli("backtest", "prices", "--subject", "btc", "--read", "0.5h", "--from", DAY).out
    assert "KXBTCD-26MAR1009, KXBTCD-26MAR1010" in " ".join(shown.split())
    scores = backtest(entry="volatility").scores.drop_nulls("ladder_log_score")
    assert scores["close_time"].to_list() == [at(12)]
    assert scores["ladder_log_score"].item() > -5


def test_quotes_that_the_price_has_outrun_are_old(listed, load):
    listed(thresholds(at(9)))
    load(bars=[{"symbol": "BTC-USD", "end_time": at(8.5), "close": PRICES[at(9)]}])
    row = backtest(entry="pool").leaderboard.row(0, named=True)
    assert (row["ladders"], row["old_quote_ladders"], row["kelly_trades"]) == (0, 1, 0)


@pytest.mark.parametrize("as_of", ["2026-03-06T23:00Z", "2026-03-07T15:00Z"])
def test_tomorrow_at_a_weekend_is_the_next_close(simulated, as_of):
    table = ladder.predict("prices", as_of=as_of, subject=["spx", "gold"], offline=True)
    assert set(table["date"]) == {date(2026, 3, 9)}
    assert not table["note"].str.contains("newer|far from").any()


def test_the_record_tells_a_dates_closes_apart(cli, listed, clock, home):
    rungs, quotes = thresholds(at(10))
    listed(
        thresholds(at(9)),
        ([each | {"open_time": at(8)} for each in rungs], [each | {"time": at(8)} for each in quotes]),
    )
    clock.move_to(at(8.1))
    cli("predict", "prices", "--date", "open", "--offline")
    clock.move_to(at(12))
    record = [line.split() for line in cli("status", status=None).out.splitlines() if line.startswith("prices pool")]
    assert [line[2] for line in record] == ["2"]


def test_a_holding_on_a_long_ladder_has_a_short_payoff(cli, listed, tmp_path):
    rungs, quotes = thresholds(at(9))
    listed((rungs, quotes))
    (tmp_path / "held.csv").write_text(f"ticker,side,contracts,price\n{rungs[40]['ticker']},yes,10,0.4\n")
    shown = cli("positions", tmp_path / "held.csv", "--as-of", at(8.1).isoformat(), "--offline").out
    strike = f"{rungs[40]['floor_strike']:.0f}"
    assert re.findall(r"(below|above) (\d+) +\S+ +(\S+)", shown) == [
        ("below", strike, "-$4.00"),
        ("above", strike, "+$6.00"),
    ]
