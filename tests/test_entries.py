from datetime import date, timedelta
from math import log, sqrt
from statistics import NormalDist, stdev

import numpy as np
import polars as pl
import pytest
from handmade import DAY, PREDICT, forecast, history, observation
from pytest import approx

import ladder
from ladder.calibration.emos import emos
from ladder.pipelines.workspace import open_workspace
from ladder.simulate.fill import fill
from ladder.simulate.weather import Model, Weather
from ladder.store.view import whole_store
from ladder.tasks import make_task
from ladder.tasks.task import Selection


@pytest.fixture
def assert_normal(cli):
    def check(entry, mean, sd, *options):
        table = cli(*PREDICT, "--by", "degree", "--entry", entry, *options).table
        cdf = NormalDist(mean, sd).cdf
        assert table["probability"].to_list() == approx(
            [cdf(n + 0.5) - cdf(n - 0.5) for n in table["degree"]], abs=1e-9
        )
        assert table["probability"].sum() == approx(1, abs=1e-4)

    return check


def days_before(*counts):
    return [DAY - timedelta(days=n) for n in counts]


def test_copy_has_only_the_day_before_yesterday(load, assert_normal):
    load(
        forecasts=[forecast(DAY, 80)],
        observations=[observation(day, 90 - n) for n, day in enumerate(days_before(*range(12)))],
    )
    assert_normal("copy", 88, 2)


def test_climatology_takes_ten_days_on_each_side(load, assert_normal):
    inside = {
        date(2025, 8, 8): 70,
        date(2025, 8, 28): 90,
        date(2024, 8, 28): 81,
        date(2026, 8, 10): 77,
        date(2023, 8, 18): 85,
    }
    outside = {date(2025, 8, 7): 100, date(2024, 8, 29): 100, date(2026, 8, 17): 100}
    load(
        forecasts=[forecast(DAY, 80)],
        observations=[observation(*pair) for pair in (inside | outside).items()],
    )
    assert_normal("climatology", 80.6, stdev(inside.values()))


def test_a_training_case_is_cut_at_its_own_read(load, assert_normal):
    tables = history()
    hindsight = [forecast(row["date"], row["value"], hour="23:00") for row in tables["observations"]]
    load(observations=tables["observations"], forecasts=tables["forecasts"] + hindsight)
    assert_normal("raw-m", 80, 2)


def test_a_correction_counts_from_its_publication(load, assert_normal):
    load(**history(days=11))
    load(observations=[observation(*days_before(5), 86, source="cli", available_at="2026-08-17T20:30:00Z")])
    assert_normal("raw-m", 80, 2)
    assert_normal("raw-m", 80, sqrt((9 * 4 + 36) / 10), "--as-of", "2026-08-17T21:00Z")


def test_truth_prefers_the_final_climate_report(load):
    load(**history(outcome=None))
    load(
        observations=[
            observation(DAY, 70, source="cli", available_at="2026-08-18T20:33:00Z"),
            observation(DAY, 81, source="cli", available_at="2026-08-19T06:30:00Z"),
            observation(DAY, 83, source="ghcn", available_at="2026-08-22T00:00:00Z"),
        ]
    )
    assert ladder.backtest(start=DAY, entry="raw-m").scores["outcome"].item() == 81


def test_feeds_are_calibrated_apart(load, assert_normal):
    tables = history()
    cold = [forecast(row["date"], 70, feed="cold", hour="19:30") for row in tables["forecasts"][:-1]]
    load(observations=tables["observations"], forecasts=tables["forecasts"] + cold)
    assert_normal("raw-m", 80, 2)


def test_the_log_score_is_floored(load):
    load(**history(outcome=99))
    assert ladder.backtest(start=DAY, entry="raw-m").scores["log_score"].item() == approx(log(1e-4))


def test_ridge_is_the_published_recipe(simulated, stored):
    day, refit = date(2026, 3, 10), date(2026, 2, 27)  # the last day settled by the first of March
    wide = stored("forecasts").filter(station="KNYC", quantity="high").pivot("model", index="date", values="value")
    known = wide.join(stored("observations").filter(station="KNYC", quantity="high").select("date", "value"), on="date")
    past = known.filter(pl.col("date") <= refit)
    design = np.column_stack([np.ones(past.height), past.drop("date", "value")])
    penalty = np.eye(6)[1:]
    beta = np.linalg.lstsq(np.vstack([design, penalty]), np.append(past["value"], np.zeros(5)))[0]
    residuals = (past["value"].to_numpy() - design @ beta)[past["date"].dt.month().is_in([2, 3, 4])]
    *inputs, outcome = known.filter(date=day).drop("date").row(0)
    cdf = NormalDist(beta @ [1, *inputs], np.sqrt(np.mean(residuals**2))).cdf
    scores = ladder.backtest(start=day, end=day, subject="KNYC", quantity="high", entry="ridge").scores
    assert scores["log_score"].item() == approx(log(cdf(outcome + 0.5) - cdf(outcome - 0.5)))


def test_ridge_names_the_model_that_prevents_it(cli, load, simulated):
    load(forecasts=[forecast(date(2026, 2, 1), 40, model="newcomer")])
    options = ("backtest", "--from", "2026-03-05", "--quantity", "high", "--entry", "ridge")
    assert "because of newcomer/import" in cli(*options, status=1).err
    assert "ridge" in cli(*options, "--feed", "simulated").out


def test_emos_recovers_known_parameters(home):
    model = Model("known", intercept=8.0, slope=0.9, error=0.0, states_spread=True)
    weather = Weather(
        ("KNYC", "KMDW", "KDEN", "KBOS"), date(2022, 1, 1), date(2025, 12, 31), models=[model], surprise=3.0
    )
    fill(home, weather)
    with open_workspace() as workspace:
        task = make_task("weather", workspace.catalog, Selection(weather.stations, "high"))
        (panel,) = task.panels(whole_store(workspace.store), task.standard_read, weather.last)
    values, stated = (each.reshape(panel.runs.shape) for each in (panel.runs.value, panel.runs.spread))
    fit = emos(values, stated, panel.outcomes)
    assert fit.slope[-1].mean() == approx(0.9, abs=0.015)
    assert fit.intercept[-1].mean() == approx(8.0, abs=1.0)
    assert (fit.sd / stated)[-365:].mean() == approx(1, abs=0.08)
    assert np.corrcoef(fit.sd[-365:].ravel(), stated[-365:].ravel())[0, 1] > 0.9
    by_season = emos(values, stated * np.nan, panel.outcomes).sd[-365:].mean(axis=1)
    assert by_season[15] / by_season[200] == approx(np.exp(0.3), abs=0.15)


def test_a_market_that_knows_the_truth_cannot_be_beaten(simulated):
    board = ladder.backtest(start="2025-11-01").leaderboard
    assert board.height >= 14
    assert (board.filter(~pl.col("entry").is_in(["pool", "market-only"]))["gain_over_market_high"] < 0).all()
    assert (board["pnl_low"].fill_null(0) <= 0).all()


def test_the_blend_beats_each_model_and_is_calibrated(simulated):
    board = ladder.backtest(start="2025-09-01").leaderboard
    assert (board.filter(pl.col("entry").str.contains("^(raw|emos)-"))["gain_over_blend_high"] < 0).all()
    assert board.filter(entry="blend")["coverage_80"].item() == approx(0.8, abs=0.03)


OWN_ENTRY = """
import ladder

class Own:
    def __init__(self, past):
        print("fitting")
        self.sd = (past["outcome"] - past["nbm/simulated"]).std()

    def forecast(self, cases):
        assert "outcome" not in cases.columns and cases["read_at"].n_unique() == 1
        return ladder.Normal(cases["nbm/simulated"], self.sd)

class Broken(Own):
    def forecast(self, cases):
        return 3
"""


def test_a_researchers_own_entry(cli, simulated, tmp_path):
    (tmp_path / "own.py").write_text(OWN_ENTRY)
    result = ladder.backtest(start="2026-02-01", entry=[f"{tmp_path}/own.py:Own", "raw-nbm"])
    assert result.compare((f"{tmp_path}/own.py:Own", "raw-nbm"))["gain"].item() == approx(0, abs=0.02)
    options = ("predict", "--date", "2026-03-01", "--offline", "--format", "csv", "--entry")
    assert cli(*options, f"{tmp_path}/own.py:Own").out.startswith("date,")
    assert "must return a ladder.Normal" in cli(*options, f"{tmp_path}/own.py:Broken", status=2).err
    assert "has no class Absent" in cli(*options, f"{tmp_path}/own.py:Absent", status=2).err
