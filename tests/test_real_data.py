"""The published figures for the real panels."""

import shutil
from datetime import date

import polars as pl
import pytest
from pytest import approx

import ladder
from ladder.importing.importer import import_files
from ladder.store.database import open_store


@pytest.fixture(scope="module")
def panels(shared, tmp_path_factory):
    homes = {name: tmp_path_factory.mktemp(name) for name in ("kalshi", "world", "prices")}
    for name, home in homes.items():
        with open_store(home) as store:
            import_files(store, [shared / "data" / name])
    return homes


@pytest.fixture(scope="module")
def years(shared, panels, tmp_path_factory):
    home = shutil.copytree(panels["kalshi"], tmp_path_factory.mktemp("years") / "home")
    with open_store(home) as store:
        import_files(store, [shared / "data" / "kalshi-years"])
    return home


@pytest.mark.parametrize(
    ("panel", "options", "published"),
    [
        ("world", {"start": "2025-07-01"}, -1.802),
        ("kalshi", {"start": "2024-01-01", "feed": "grib-15h"}, -2.463),
    ],
)
def test_ridge_reproduces_the_published_figures(panels, panel, options, published):
    board = ladder.backtest(home=panels[panel], entry="ridge", **options).leaderboard
    assert board["log_score"].item() == approx(published, abs=0.01)


@pytest.mark.parametrize(
    ("read", "ladders", "market", "target"), [("20:00-1d", 854, -1.287, 0.012), ("05:00", 1638, -1.164, 0.01)]
)
def test_the_pool_leads_the_market_on_fresh_quotes(years, read, ladders, market, target):
    row = ladder.backtest(home=years, start="2022-12-01", read=read, entry="pool").leaderboard.row(0, named=True)
    assert (row["ladders"], row["market_log_score"]) == (ladders, approx(market, abs=0.001))
    assert row["gain_over_market"] >= target


def test_a_real_backtests_orders_are_those_of_predict(panels):
    first, last, names = date(2026, 8, 11), date(2026, 8, 21), ("ticker", "side", "contracts", "limit_price")
    orders = ladder.backtest(home=panels["kalshi"], start=first, end=last, read="03:00", entry="pool").orders
    assert orders.height > 20
    for day in pl.date_range(first, last, eager=True):
        shown = ladder.api.prediction(
            home=panels["kalshi"], date=day, as_of=f"{day}T03:00Z", bankroll=1000, offline=True
        )
        assert shown.table().filter(pl.col("contracts") > 0)[names].rows() == orders.filter(date=day)[names].rows()


def test_only_plainly_wrong_values_are_set_aside(shared, tmp_path):
    with open_store(tmp_path) as store:
        for name, count in (("kalshi", 2), ("kalshi-years", 0), ("world", 0), ("prices", 0)):
            assert sum(len(each.set_aside) for each in import_files(store, [shared / "data" / name]).tables) == count


def test_real_ladders(cli, panels, monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(panels["kalshi"]))
    table = cli("predict", "--date", "2026-08-18", "--offline", "--format", "csv").table
    assert table.group_by("subject", "quantity").agg(pl.sum("probability"))["probability"].to_list() == approx([1] * 40)
    shown = cli("backtest", "--from", "2026-07-20", "--to", "2026-08-21", "--offline", "--full").out
    assert "under 120 days have all the models" in shown
    assert max(map(len, shown.splitlines())) <= 100


@pytest.mark.parametrize(
    ("panel", "options", "target"),
    [("world", {"start": "2025-07-01"}, 0.08), ("kalshi", {"start": "2024-01-01", "feed": "grib-15h"}, 0.11)],
)
def test_blend_beats_ridge(panels, panel, options, target):
    result = ladder.backtest(home=panels[panel], entry=["blend", "ridge"], **options)
    assert result.compare(("blend", "ridge"))["gain"].item() >= target
    assert 0.78 <= result.leaderboard.filter(entry="blend")["coverage_80"].item() <= 0.82


def test_the_real_euro_ladders_are_scored_on_their_results(panels):
    (panels["prices"] / "markets.yaml").write_text("underlyings: {eurusd: {symbol: 'MT5:EURUSD', basis: {mean: 0}}}")
    result = ladder.backtest("prices", home=panels["prices"], start="2026-06-17", subject="eurusd", read="12h")
    (panels["prices"] / "markets.yaml").unlink()
    scored = result.scores.filter(entry="volatility").drop_nulls("ladder_log_score")
    assert scored.height >= 12
    assert scored["ladder_log_score"].mean() == approx(scored["market_log_score"].mean(), abs=0.4)
