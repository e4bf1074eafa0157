"""The pool, and the orders that rest on it."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from handmade import BIDS, DAY, PREDICT, forecast, history, quotes, rungs, winner
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import ladder
from ladder.simulate.fill import fill
from ladder.simulate.weather import Weather
from ladder.trading.kelly import kelly_contracts

CHEAP = [0.02, 0.15, 0.33, 0.25, 0.06]  # the asks sum to 0.86, so the likely rungs are worth buying
THIRDS = [("less", None, 79), ("between", 79, 80), ("greater", 80, None)]
CHEAP_THIRDS = [0.19, 0.31, 0.33]
THRESHOLDS = [("greater", floor, None) for floor in (74, 76, 78, 80)]


@pytest.fixture
def book(load):
    def run(bids, asks=None, **options):
        listed = rungs(THIRDS, winner(1, 3)) if len(bids) == 3 else rungs(results=winner(2))
        load(**history(days=60), rungs=listed, quotes=quotes(listed, bids, asks, **options))

    return run


@pytest.fixture
def one_offer(load):
    """Every rung is cheap, but only the third has any contracts on offer."""
    quoted = quotes(rungs(), CHEAP, yes_ask_size=0, yes_bid_size=0)
    quoted[2]["yes_ask_size"] = 10_000
    load(**history(days=60), rungs=rungs(), quotes=quoted)


def test_an_edge_is_net_of_the_fee(cli, book):
    book([0.04, 0.18, 0.42, 0.26, 0.10])
    row = cli(*PREDICT).table.row(3, named=True)
    assert (row["limit_price"], row["fee"], row["side"]) == (0.27, 0.0138, None)
    assert row["edge"] == approx(row["probability"] - 0.27 - 0.0138)


def test_the_pool_stays_near_a_market_that_disagrees(cli, book):
    book([0.02, 0.03, 0.095, 0.60, 0.23])
    row = cli(*PREDICT).table.row(2, named=True)
    assert (row["entry"], row["model_probability"]) == ("pool", approx(0.36, abs=0.06))
    assert 0.10 < row["probability"] < 0.14
    assert row["edge"] < 0.03


def test_the_pool_has_degrees_that_add_up_to_its_rungs(cli, book):
    book([0.90, 0.03, 0.02, 0.01, 0.01])
    by_rung, by_degree = cli(*PREDICT).table, cli(*PREDICT, "--by", "degree").table
    assert by_degree["probability"].sum() == approx(1, abs=1e-3)
    assert by_degree.filter(pl.col("degree") < 77)["probability"].sum() == approx(by_rung["probability"][0], abs=1e-3)


@pytest.mark.parametrize(("bids", "asks"), [([0.01] * 5, [0.95] * 5), ([0, 0, 0.02, 0, 0], [1] * 5)])
def test_wide_and_one_sided_books_leave_the_model_alone(cli, book, bids, asks):
    book(bids, asks)
    table = cli(*PREDICT).table
    assert table["probability"].to_list() == approx(table["model_probability"].to_list(), abs=0.02)
    assert table["side"].is_null().all()


def test_usually_there_is_no_trade(cli, book):
    book([0.05, 0.21, 0.37, 0.26, 0.09])
    assert "no trade" in cli("predict", "--date", DAY, "--offline").out


def test_the_pool_learns_to_distrust_a_poor_market(home):
    class NoisyMarket(Weather):
        def tables(self, catalog):
            for name, rows in super().tables(catalog):
                if name == "quotes":
                    cents = (
                        (rows["yes_bid"] * np.random.default_rng(0).lognormal(0, 0.7, rows.height))
                        .clip(0, 0.95)
                        .round(2)
                    )
                    rows = rows.with_columns(yes_bid=cents, yes_ask=cents + 0.01)
                yield name, rows

    fill(home, NoisyMarket(("KNYC", "KMDW", "KDEN", "KSEA", "KMIA", "KLAX"), date(2025, 10, 1), date(2026, 3, 31)))
    early, late = (
        ladder.backtest(start=start, end=end, entry=["pool", "blend"]).leaderboard.rows_by_key(
            "entry", named=True, unique=True
        )
        for start, end in (("2025-10-03", "2025-10-12"), ("2026-01-01", None))
    )
    assert late["pool"]["gain_over_market_low"] > early["pool"]["gain_over_market"]
    assert late["pool"]["gain_over_market_low"] > 0
    assert late["pool"]["kelly_pnl_low"] > 0
    assert late["pool"]["kelly_drawdown"] > 0
    assert late["blend"]["kelly_pnl"] is None


@given(st.integers(0, 9999))
def test_kelly_stakes_are_those_of_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    chance, buys_yes = random.dirichlet(np.full(5, 3)), random.random((4, 1)) < 0.5
    pays = np.where(buys_yes, np.eye(5)[:4], 1 - np.eye(5)[:4])
    profit, most = pays - (pays @ chance * random.uniform(0.8, 1.05, 4))[:, None], random.uniform(5, 60, 4)

    def loss(contracts):
        return -chance @ np.log((100 + contracts @ profit).clip(1e-9))

    ours = kelly_contracts(chance[None], np.full((1, 5), 100.0), profit[None], most[None])[0]
    assert loss(ours) <= minimize(loss, np.zeros(4), bounds=[(0, each) for each in most], tol=1e-12).fun + 1e-6


def test_one_rung_gets_a_quarter_of_the_textbook_stake(cli, one_offer):
    table = cli(*PREDICT, "--bankroll", "1000").table
    order = table.drop_nulls("side").row(0, named=True)
    cost = order["limit_price"] + order["fee"]
    assert table["side"].count() == 1
    assert order["contracts"] == int(250 * (order["probability"] - cost) / (1 - cost) / cost)
    assert order["worst_case_loss"] == approx(order["contracts"] * cost)


@pytest.mark.parametrize(("size", "most"), [({"yes_ask_size": 7.9}, 7), ({}, 10)])
def test_contracts_are_capped_by_the_size_on_offer(cli, book, size, most):
    book(CHEAP_THIRDS, **size)
    assert cli(*PREDICT, "--bankroll", "100000", "--min-edge", "0").table["contracts"].to_list() == [most] * 3


def test_a_dates_stake_is_capped_across_ladders_and_holdings(cli, load, book, tmp_path):
    def stake(*options):
        table = cli(
            "predict", "--date", DAY, "--offline", "--format", "csv", "--bankroll", "1000", "--min-edge", "0", *options
        ).table
        assert table.filter(pl.col("contracts") > 0)["quantity"].n_unique() == 2
        return (table["contracts"] * (table["limit_price"] + table["fee"])).sum()

    book(CHEAP, yes_ask_size=1e6)
    lows = rungs(series="KXLOWTNYC")
    as_lows = {name: pl.DataFrame(rows).with_columns(quantity=pl.lit("low")) for name, rows in history(days=60).items()}
    load(**as_lows, rungs=lows, quotes=quotes(lows, CHEAP, yes_ask_size=1e6))
    assert 98 < stake() <= 100
    (tmp_path / "held.csv").write_text("Ticker;Side;Contracts;Price\nkxhighmia-26aug18-t90;No;100;0,60\n")
    assert 38 < stake("--positions", tmp_path / "held.csv") <= 40


def test_what_is_already_held_is_not_bought_again(cli, one_offer, tmp_path):
    options = (*PREDICT, "--bankroll", "1000")
    first = cli(*options).table
    first.drop_nulls("side").select("ticker", "side", "contracts").write_csv(tmp_path / "held.csv")
    again = cli(*options, "--positions", tmp_path / "held.csv").table
    assert (first["contracts"].sum() > 10, again["contracts"].sum()) == (True, 0)
    assert again["worst_case_loss"][0] == approx(first["worst_case_loss"][0])


def test_a_hedged_ladder_cannot_lose(cli, book):
    book(CHEAP_THIRDS)
    assert cli(*PREDICT, "--bankroll", "100000", "--min-edge", "0").table["worst_case_loss"][0] == 0


@pytest.mark.parametrize("quoted", [(CHEAP,), ([0, 0, 0.19, 0, 0], [0.08, 0.25, 0.20, 0.25, 0.08])])
def test_the_backtest_trades_what_predict_shows(cli, book, quoted):
    book(*quoted, yes_ask_size=40)
    orders = cli(*PREDICT, "--bankroll", "1000").table
    cost = (orders["contracts"] * orders["limit_price"] * (1 + 0.07 * (1 - orders["limit_price"]))).sum()
    board = ladder.backtest(start=DAY, entry="pool").leaderboard
    assert board["kelly_trades"].item() == (orders["contracts"] > 0).sum() > 0
    assert board["kelly_pnl"].item() == approx(orders["contracts"][2] - cost, abs=1e-3)


def test_every_order_is_in_the_table_with_its_ticker(cli, book):
    book(CHEAP_THIRDS)
    options = ("predict", "--date", DAY, "--offline", "--bankroll", "1000", "--min-edge", "0")
    for shown in (cli(*options).out, cli(*options, "--subject", "KNYC").out):
        assert [shown.count(rung["ticker"]) for rung in rungs(THIRDS)] == [1] * 3


def test_one_sided_books_bound_the_pool(cli, load):
    listed = rungs(THRESHOLDS)
    load(**history(days=60), rungs=listed, quotes=quotes(listed, [0.97, 0.85, 0.45, 0], [1, 0.86, 0.46, 0.02]))
    table = cli(*PREDICT, "--bankroll", "1000").table
    assert table["model_probability"][-1] > 0.3
    assert 0.01 < table["probability"][-1] <= 0.021
    assert table["side"][-1] is None


def test_the_pool_follows_the_quotes_of_thresholds(cli, load):
    listed, bids = rungs(THRESHOLDS), [0.80, 0.55, 0.30, 0.10]
    load(**history(days=60), rungs=listed, quotes=quotes(listed, bids))
    table = cli(*PREDICT).table
    assert (table["model_probability"] - table["yes_bid"]).min() > 0.15
    assert table["probability"].to_list() == approx(bids, abs=0.12)


def test_an_unquoted_threshold_does_not_drag_down_a_quoted_one(cli, load):
    listed = rungs([("greater", floor, None) for floor in (82, 83, 84, 86)])
    load(**history(days=60), rungs=listed, quotes=quotes(listed, [0.7, 0.6, 0.5, 0.2])[2:])
    assert cli(*PREDICT).table["probability"][2] == approx(0.5, abs=0.2)


def test_a_rung_with_no_bid_is_a_long_shot_and_not_impossible(cli, book):
    book([0.12, 0.30, 0.30, 0.30, 0], [0.13, 0.32, 0.31, 0.32, 0.01])
    assert 0.0005 < cli(*PREDICT).table["probability"][-1] <= 0.01


@pytest.mark.parametrize(
    ("rung", "bid", "ask"), [(3, 0.70, 0.08), (2, 0, 0), (0, 1, 1), (2, 0.042, 0.043), (0, 0.40, 0.41)]
)
def test_a_broken_book_stops_every_order_and_is_no_benchmark(cli, book, rung, bid, ask):
    bids, asks = list(BIDS), [round(each + 0.01, 2) for each in BIDS]
    bids[rung], asks[rung] = bid, ask
    book(bids, asks)
    table = cli(*PREDICT, "--bankroll", "1000", "--min-edge", "0").table
    assert (table["edge"].count(), table["contracts"].sum()) == (0, 0)
    assert table["note"][0].count("the book is broken") == 1
    board = ladder.backtest(start=DAY, entry="pool").leaderboard
    assert board.select("ladders", "thin_ladders", "trades", "kelly_trades").row(0) == (0, 1, 0, 0)


def test_an_old_quote_fades_with_no_cliff_and_the_disagreement_is_shown(book):
    book([0, 0, 0.01, 0.01, 0.97], time="2026-08-17T19:00:00Z")
    reads = [
        datetime(2026, 8, 17, 19, tzinfo=UTC) + timedelta(minutes=each)
        for each in (30, 355, 365, 720, 1440, 2030, 2050)
    ]
    rows = [ladder.predict(date=DAY, as_of=read, subject="KNYC", offline=True).row(-1, named=True) for read in reads]
    chances = [row["probability"] for row in rows]
    assert chances == sorted(chances, reverse=True)
    assert chances[2] == approx(chances[1], abs=0.01)
    assert chances[2] > 0.9
    assert chances[-1] == approx(chances[-2], abs=0.01)  # across the market's close
    assert chances[-1] == approx(rows[-1]["model_probability"], abs=0.05)
    assert ["far from its old quote of 97¢" in row["note"] for row in rows[:2]] == [False, True]


def test_each_note_and_reason_is_printed_once(cli, load, book):
    book(CHEAP, time="2026-08-17T18:30:00Z")
    load(forecasts=[forecast(DAY, 80, model="ifs", feed="grib", hour="12:27")])
    table = ("predict", "--date", DAY, "--offline")
    for shown in (cli(*PREDICT).table["note"][0], cli(*table).out, cli(*table, "--subject", "KNYC").out):
        assert (shown.count("ifs is on a fallback run"), shown.count("over an hour old")) == (1, 1)


def test_market_only_has_no_model_in_it(load, book):
    def scores():
        return dict(
            ladder.backtest(start=DAY, entry=["pool", "market-only"]).scores["entry", "ladder_log_score"].rows()
        )

    book(BIDS)
    before = scores()
    load(forecasts=[forecast(DAY, 84, hour="19:30")])
    assert scores()["market-only"] == before["market-only"] == approx(np.log(0.42), abs=0.1)
    assert scores()["pool"] < before["pool"]
    result = ladder.backtest(start=DAY, entry=["pool", "market-only"])
    assert result.compare(("Pool", "market-only"))["gain"].item() == approx(scores()["pool"] - before["market-only"])


def test_later_reads_keep_a_wary_prior(book):
    book([0.02, 0.03, 0.095, 0.60, 0.23], time="2026-08-18T04:55:00Z")
    early, late = (
        ladder.predict(date=DAY, as_of=f"{DAY}T{time}Z", subject="KNYC", offline=True)["probability"][2]
        for time in ("05:00", "05:01")
    )
    assert 0.10 < late < early - 0.003


@pytest.mark.parametrize(
    ("time", "options", "why"),
    [
        ("2026-08-17T18:30:00Z", (), "quotes are over an hour old"),
        ("2026-08-19T05:00:00Z", ("--as-of", "2026-08-19T05:10Z"), "the market has closed"),
        ("2026-08-17T19:30:00Z", ("--entry", "blend"), "only `pool` gives edges"),
    ],
)
def test_no_order_where_lag_would_look_like_edge(cli, book, time, options, why):
    book(CHEAP, time=time)
    table = cli(*PREDICT, "--bankroll", "1000", *options).table
    assert (table["side"].count(), table["edge"].count(), table["contracts"].sum()) == (0, 0, 0)
    assert f"no order: {why}" in table["note"][0]


def test_no_order_on_a_fallback_run(cli, load, book):
    book(CHEAP)
    load(forecasts=[forecast(DAY, 80, model="ifs", feed="grib", hour="12:27")])
    table = cli(*PREDICT).table
    assert table["side"].count() == 0
    assert "no order: ifs is on a fallback run" in table["note"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ticker,side,contracts\nT,long,5", "not yes or no"),
        ("ticker,contracts,price\nT,5,42", "dollars, not cents"),
        ("ticker\nT", "no column"),
    ],
)
def test_a_bad_positions_file_is_refused(cli, tmp_path, text, cause):
    (tmp_path / "held.csv").write_text(text)
    assert cause in cli(*PREDICT, "--bankroll", "10", "--positions", tmp_path / "held.csv", status=2).err
