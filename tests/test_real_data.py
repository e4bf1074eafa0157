"""The published figures for the real panels."""

import polars as pl
import pytest
from pytest import approx

import ladder
from ladder.store.database import open_store
from ladder.store.importer import import_files


@pytest.fixture(scope="module")
def panels(shared, tmp_path_factory):
    homes = {name: tmp_path_factory.mktemp(name) for name in ("kalshi", "world", "prices")}
    for name, home in homes.items():
        with open_store(home) as store:
            import_files(store, [shared / "data" / name])
    return homes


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


def test_the_markets_score(panels):
    result = ladder.backtest(
        home=panels["kalshi"], start="2026-07-20", end="2026-08-21", quantity="high", entry="blend"
    )
    assert result.leaderboard.select("ladders", "market_log_score").row(0) == (567, approx(-1.235, abs=0.001))


def test_real_ladders(cli, panels, monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(panels["kalshi"]))
    table = cli("predict", "--date", "2026-08-18", "--offline", "--format", "csv").table
    assert table.group_by("subject", "quantity").agg(pl.sum("probability"))["probability"].to_list() == approx([1] * 40)
    shown = cli("backtest", "--from", "2026-07-20", "--to", "2026-08-21", "--offline").out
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


def test_the_pool_is_not_below_the_market(panels):
    result = ladder.backtest(home=panels["kalshi"], start="2026-07-20", end="2026-08-21", quantity="high", entry="pool")
    assert result.leaderboard["gain_over_market_high"].item() > 0


def test_the_real_euro_ladders_are_scored_on_their_results(panels):
    (panels["prices"] / "markets.yaml").write_text("underlyings: {eurusd: {symbol: 'MT5:EURUSD', basis: {mean: 0}}}")
    result = ladder.backtest("prices", home=panels["prices"], start="2026-06-17", subject="eurusd", read="12h")
    (panels["prices"] / "markets.yaml").unlink()
    scored = result.scores.filter(entry="volatility").drop_nulls("ladder_log_score")
    assert scored.height >= 12
    assert scored["ladder_log_score"].mean() == approx(scored["market_log_score"].mean(), abs=0.4)
