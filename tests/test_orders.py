"""The pool, and the orders that rest on it."""

from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from handmade import DAY, PREDICT, forecast, history, quotes, rungs, winner
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import ladder
from ladder.catalog import Fees
from ladder.market.edge import best_sides, with_offers
from ladder.market.kelly import kelly_contracts
from ladder.simulate.fill import fill
from ladder.simulate.weather import Weather

CHEAP = [0.01, 0.10, 0.24, 0.16, 0.04]  # the asks sum to 0.60, so every rung is worth buying


@pytest.fixture
def book(load):
    def run(bids, asks=None, **options):
        load(**history(days=60), rungs=rungs(results=winner(2)), quotes=quotes(rungs(), bids, asks, **options))

    return run


def test_an_edge_is_net_of_the_fee():
    rung = pl.DataFrame({"yes_bid": [0.42], "yes_ask": [0.43], "multiplier": [1.0]})
    offers = with_offers(rung, Fees(taker_rate=Decimal("0.07"), rounding=Decimal("0.0001")))
    assert best_sides(offers, np.array([0.44]))["edge"].item() == approx(-0.0072)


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


def test_one_rung_gets_a_quarter_of_the_textbook_stake(cli, book):
    book([0, 0, 0.19, 0, 0], [0.02, 0.08, 0.20, 0.08, 0.02], yes_ask_size=10_000)
    table = cli(*PREDICT, "--bankroll", "1000", "--min-edge", "0.2").table
    order = table.drop_nulls("side").row(0, named=True)
    cost = order["limit_price"] + order["fee"]
    assert table["side"].count() == 1
    assert order["contracts"] == int(250 * (order["probability"] - cost) / (1 - cost) / cost)
    assert order["worst_case_loss"] == approx(order["contracts"] * cost)


@pytest.mark.parametrize(("size", "most"), [({"yes_ask_size": 7.9}, 7), ({}, 10)])
def test_contracts_are_capped_by_the_size_on_offer(cli, book, size, most):
    book(CHEAP, **size)
    assert cli(*PREDICT, "--bankroll", "100000", "--min-edge", "0").table["contracts"].to_list() == [most] * 5


def test_a_dates_stake_is_capped_across_ladders_and_holdings(cli, load, book, tmp_path):
    def stake(*options):
        table = cli("predict", "--date", DAY, "--offline", "--format", "csv", "--bankroll", "1000", *options).table
        assert table.filter(pl.col("contracts") > 0)["quantity"].n_unique() == 2
        return (table["contracts"] * (table["limit_price"] + table["fee"])).sum()

    book(CHEAP, yes_ask_size=1e6)
    lows = rungs(series="KXLOWTNYC")
    as_lows = {name: pl.DataFrame(rows).with_columns(quantity=pl.lit("low")) for name, rows in history(days=60).items()}
    load(**as_lows, rungs=lows, quotes=quotes(lows, CHEAP, yes_ask_size=1e6))
    assert 98 < stake() <= 100
    (tmp_path / "held.csv").write_text("Ticker;Side;Contracts;Price\nkxhighmia-26aug18-t90;No;100;0,60\n")
    assert 38 < stake("--positions", tmp_path / "held.csv") <= 40


def test_what_is_already_held_is_not_bought_again(cli, book, tmp_path):
    book([0, 0, 0.19, 0, 0], [0.02, 0.08, 0.20, 0.08, 0.02], yes_ask_size=10_000)
    options = (*PREDICT, "--bankroll", "1000", "--min-edge", "0.2")
    first = cli(*options).table
    first.drop_nulls("side").select("ticker", "side", "contracts").write_csv(tmp_path / "held.csv")
    again = cli(*options, "--positions", tmp_path / "held.csv").table
    assert (first["contracts"].sum() > 100, again["contracts"].sum()) == (True, 0)
    assert again["worst_case_loss"][0] == approx(first["worst_case_loss"][0])


def test_a_hedged_ladder_cannot_lose(cli, book):
    book(CHEAP)
    assert cli(*PREDICT, "--bankroll", "100000", "--min-edge", "0").table["worst_case_loss"][0] == 0


def test_the_backtest_trades_what_predict_shows(cli, book):
    book(CHEAP, yes_ask_size=40)
    orders = cli(*PREDICT, "--bankroll", "1000").table
    cost = (orders["contracts"] * orders["limit_price"] * (1 + 0.07 * (1 - orders["limit_price"]))).sum()
    assert ladder.backtest(start=DAY, entry="pool").scores["kelly_pnl"].item() == approx(
        orders["contracts"][2] - cost, abs=1e-3
    )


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
