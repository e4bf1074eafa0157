from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from conftest import SMALL_WEATHER
from leaks import PRETRAINED, dump, forecasts_at, leaking, other_future, restore, roughen
from pytest import approx

import ladder
from ladder.catalog import load_catalog
from ladder.entries.entry import model_entry
from ladder.entries.forecast import Forecast
from ladder.simulate.fill import fill
from ladder.simulate.prices import Prices
from ladder.simulate.weather import Weather
from ladder.store.tables import TRACES
from ladder.tasks import TASKS
from ladder.tasks.questions.tools import Tools

# Task, subjects, read and date. Every entry that the task lists is tried, so a new one is covered at once.
READS = [
    ("weather", ["KNYC", "KLAX"], "20:00-1d", date(2026, 3, 1)),
    ("weather", ["KNYC", "KLAX"], "20:00-1d", date(2026, 2, 2)),
    ("weather", ["KNYC", "KLAX"], "20:00-1d", date(2025, 6, 12)),
    ("weather", ["KNYC", "KLAX"], "19:10-1d", date(2026, 1, 9)),
    ("weather", ["KNYC", "KLAX"], "18:30", date(2026, 2, 17)),
    ("weather", ["KNYC", "KLAX"], "02:10+1d", date(2026, 3, 1)),
    ("prices", ["spx"], "24h", date(2026, 3, 2)),
    ("prices", ["gold"], "6h", date(2026, 2, 11)),
    ("prices", ["spx"], "5.5h", date(2026, 2, 12)),
    ("prices", ["btc"], "0.5h", date(2026, 3, 20)),
    ("questions", ["simulated/q58"], "freeze", date(2026, 3, 3)),
    ("questions", ["simulated/q57"], "due", date(2026, 3, 2)),
]
CANNOT_FORECAST = {
    date(2025, 6, 12): {"ridge", *PRETRAINED},  # too little history
}


@pytest.fixture(scope="module")
def traces():
    """Of a model that has daily numbers too, and of one that has none."""
    weather = replace(SMALL_WEATHER, trace_hours={"gfs": range(6, 49, 6), "lamp": range(3, 40, 3)})
    parts = [TRACES.conform(rows) for name, rows in weather.tables(load_catalog()) if name == "traces"]
    return pl.concat(parts).filter(pl.col("station") != "KMDW")


@pytest.fixture
def rough(simulated, traces, stand_in_model, questions, endpoint):
    fill(simulated, Prices(["btc"], date(2026, 2, 1), date(2026, 3, 31), quote_hours=(1,), late_hours=2))
    tables = roughen(dump(simulated) | {"traces": traces}, np.random.default_rng(0))
    restore(simulated, tables)
    return tables


def test_every_task_is_covered():
    assert {task for task, *_ in READS} == set(TASKS)


@pytest.mark.parametrize(("task", "subjects", "read", "day"), READS)
def test_nothing_known_after_a_read_changes_its_forecasts(rough, home, tmp_path, task, subjects, read, day):
    before, read_at = forecasts_at(home, task, subjects, read, day)
    silent = {name for name, seen in before.items() if np.isnan(seen.shapes).all()}
    assert silent == CANNOT_FORECAST.get(day, set())
    for seed, folder in enumerate([home, tmp_path / "cold", home]):
        restore(folder, other_future(rough, read_at, np.random.default_rng([seed, day.toordinal()])))
        after, _ = forecasts_at(folder, task, subjects, read, day, names=list(before))
        assert leaking(before, after) == []


def test_a_leaky_entry_is_caught(rough, home):
    def yesterdays_final_value(panel, rows):
        return Forecast.of(ladder.Normal(panel.truth()[rows - len(panel.stations)], 5), "none")

    def spread_from_all_time(panel, rows):
        return Forecast.of(ladder.Normal(np.full(len(rows), 50), np.nanstd(panel.truth())), "none")

    def note_of_the_outcome(panel, rows):
        forecast = Forecast.of(ladder.Normal(np.full(len(rows), 50), 5), "none")
        return forecast.noting(f"it was {panel.truth()[rows[0]]}", np.ones(len(rows), bool))

    extra = [
        model_entry("yesterday", yesterdays_final_value),
        model_entry("all time", spread_from_all_time),
        model_entry("note", note_of_the_outcome),
    ]
    before, read_at = forecasts_at(home, *READS[0], names=["copy"], extra=extra)
    restore(home, other_future(rough, read_at, np.random.default_rng(1)))
    assert leaking(before, forecasts_at(home, *READS[0], names=["copy"], extra=extra)[0]) == [
        entry.name for entry in extra
    ]


def test_trading_on_the_day_opens_only_once_settled_ladders_support_it(home):
    class Reversed(Weather):
        """Its market is fair until the new year, and then has each ladder's prices in reverse order."""

        def tables(self, catalog):
            for name, rows in super().tables(catalog):
                if name == "quotes":
                    prices, is_poor = pl.col("yes_bid", "yes_ask"), pl.col("time").dt.year() == 2026
                    rows = rows.with_columns(pl.when(is_poor).then(prices.reverse().over("time")).otherwise(prices))
                yield name, rows

    fill(home, Reversed(("KNYC", "KMIA"), date(2025, 11, 1), date(2026, 3, 31), quote_hours=(27,)))
    for day, is_open in ((date(2025, 12, 30), False), (date(2026, 3, 1), True)):
        (pool,) = forecasts_at(home, "weather", ["KNYC"], "18:30", day, ["pool"])[0].values()
        unproven = ["past ladders do not support trading at this hour" in words["reasons"] for words in pool.words]
        assert unproven == [not is_open] * 2


def test_a_tool_that_saw_a_day_ahead_would_be_caught(rough, home, monkeypatch):
    reset = Tools.reset
    monkeypatch.setattr(
        Tools, "reset", lambda self, read_at: reset(self, str(datetime.fromisoformat(read_at) + timedelta(days=1)))
    )
    before, read_at = forecasts_at(home, *READS[-2], names=["api:m+tools"])
    restore(home, other_future(rough, read_at, np.random.default_rng(1)))
    assert leaking(before, forecasts_at(home, *READS[-2], names=list(before))[0]) == ["api:m+tools"]


def test_a_researchers_entry_cannot_leak_even_by_using_all_that_it_is_given(rough, home, tmp_path):
    (tmp_path / "greedy.py").write_text(
        "import ladder, polars as pl\n"
        "def everything(table): return table.width + table.select(pl.col(pl.Float64).mean()).mean_horizontal().item()\n"
        "class Greedy:\n"
        "    def __init__(self, past): self.seen = everything(past)\n"
        "    def forecast(self, cases): return ladder.Normal([self.seen + everything(cases)] * len(cases), 3)\n"
    )
    names = [f"{tmp_path}/greedy.py:Greedy"]
    before, read_at = forecasts_at(home, *READS[1], names=names)
    assert np.isfinite(before[names[0]].shapes).all()
    restore(home, other_future(rough, read_at, np.random.default_rng(2)))
    assert leaking(before, forecasts_at(home, *READS[1], names=names)[0]) == []


@pytest.mark.parametrize(("read", "as_of"), [("20:00-1d", "2026-03-09T20:00Z"), ("18:30", "2026-03-10T18:30Z")])
def test_predict_as_of_gives_the_backtests_numbers(rough, read, as_of):
    day = date(2026, 3, 10)
    scores = ladder.backtest(start=day - timedelta(days=40), read=read, quantity="high").scores.filter(
        date=day, subject="KLAX"
    )
    assert scores.height >= 14
    for entry, outcome, score in scores.select("entry", "outcome", "log_score").drop_nulls().iter_rows():
        table = ladder.predict(
            date=day, as_of=as_of, subject="KLAX", quantity="high", entry=entry, by="degree", offline=True
        )
        chance = table.filter(pl.col("degree") == outcome)["probability"].sum()
        assert np.log(max(chance, 1e-4)) == approx(score, abs=1e-9), entry


@pytest.mark.parametrize("entry", ["pool", "volatility", "copy", "climatology", "chronos-2-spread"])
def test_predict_as_of_gives_the_backtests_price_ladder(rough, stored, entry):
    day = date(2026, 3, 10)
    score = ladder.backtest("prices", start="2026-01-01", read="6h", entry=entry).scores.filter(
        date=day, subject="gold"
    )
    table = ladder.predict("prices", date=day, as_of="2026-03-10T15:00Z", subject="gold", entry=entry, offline=True)
    paid = table.join(stored("rungs").filter(result="yes"), on="ticker")
    assert np.log(paid["probability"].item()) == approx(score["ladder_log_score"].item(), abs=1e-9)
