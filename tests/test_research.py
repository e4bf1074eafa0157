"""A paper's tables and figures, and the Python API as a notebook uses it."""

import inspect
import re
import shlex
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scoringrules
import xarray
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import ladder
from ladder.calibration.distributions import LogOf, SkewT
from ladder.scoring.continuous import mean_sd_and_crps

PERIOD = {"start": "2026-02-20", "end": "2026-03-10"}
OPTIONS = ("--from", "2026-02-20", "--to", "2026-03-10")
READS = ["18:30", "20:00-1d", "21:00-1d"]


class Persistence:
    def __init__(self, past):
        self.sd = (past["outcome"] - past["latest"]).std()

    def forecast(self, cases):
        return ladder.Normal(cases["latest"] + 0.25, self.sd)


class Broken:
    def __init__(self, past):
        raise ZeroDivisionError("my own bug")

    def forecast(self, cases): ...


@pytest.mark.parametrize(("task", "reads"), [("weather", READS), ("prices", ["6h", "24h", "23.5h"])])
def test_several_reads_are_the_single_ones_side_by_side(simulated, task, reads):
    together = ladder.backtest(task, read=[*reads, reads[0].upper()], **PERIOD)
    by_read = together.split("read", together.headliner, "copy")
    assert by_read["read"].to_list() == [*reads[1:], reads[0]]
    for read in reads:
        alone = ladder.backtest(task, read=read, **PERIOD)
        assert together.scores.filter(read=read).equals(alone.scores)
        assert together.orders.filter(read=read).equals(alone.orders)
        assert by_read.filter(read=read)["gain_low"].item() == approx(
            alone.compare(alone.headliner, "copy")["gain_low"].item()
        )


def test_splits_by_season_and_by_two_things_at_once(cli, simulated, tmp_path):
    reads = [each for read in READS[:2] for each in ("--read", read)]
    cli(
        "backtest",
        *OPTIONS,
        *reads,
        "--split",
        "season",
        "--split",
        "station,read",
        "--compare",
        "blend,market",
        "--out",
        tmp_path,
    )
    scores = pl.read_csv(tmp_path / "scores.csv", try_parse_dates=True).filter(
        entry="blend", old_quotes=False, thin_books=False
    )
    gains = scores.with_columns(gain=pl.col("ladder_log_score") - pl.col("market_log_score"))
    seasons = pl.read_csv(tmp_path / "by_season.csv")
    assert seasons["season"].to_list() == ["DJF", "MAM"]
    assert seasons["gain"].to_list() == approx(
        [gains.filter(pl.col("date").dt.month() == month)["gain"].mean() for month in (2, 3)]
    )
    crossed = pl.read_csv(tmp_path / "by_station_and_read.csv")
    assert crossed.height == 6
    assert crossed.filter(subject="KLAX", read="18:30")["gain"].item() == approx(
        gains.filter(subject="KLAX", read="18:30")["gain"].mean()
    )


def test_crps_bias_and_absolute_error(simulated):
    result = ladder.backtest(entry=[Persistence, "blend"], quantity="high", **PERIOD)
    own, row = (
        result.scores.filter(entry="Persistence"),
        result.leaderboard.filter(entry="Persistence").row(0, named=True),
    )
    outcome, mean, sd = own["outcome", "mean", "sd"].to_numpy().T
    assert set(mean % 1) == {0.25}
    assert own["crps"].to_numpy() == approx(scoringrules.crps_normal(outcome, mean, sd))
    assert (row["crps"], row["bias"], row["mae"]) == approx(
        (own["crps"].mean(), (mean - outcome).mean(), np.abs(mean - outcome).mean())
    )
    case = result.scores.filter(entry="blend").row(0, named=True)
    degrees = ladder.predict(
        date=case["date"], subject=case["subject"], quantity="high", entry="blend", by="degree", offline=True
    )
    assert case["mean"] == approx((degrees["degree"] * degrees["probability"]).sum(), abs=0.01)


@given(st.floats(-30, 30), st.floats(0.3, 8), st.floats(0.5, 2))
def test_closed_forms_and_quadrature_agree_with_scoringrules(miss, scale, guess):
    def found(forecast, outcome, centre=70.0, rough=scale):
        return mean_sd_and_crps(
            forecast, np.array([outcome]), np.array([centre + 0.3 * rough]), np.array([rough * guess])
        )[:, 0]

    expected = [70, stats.t(6, scale=scale).std(), scoringrules.crps_t(70 + miss, 6, 70, scale)]
    assert found(ladder.StudentT([70], [scale], 6), 70 + miss) == approx(expected)
    assert found(SkewT([70], [scale], 6, np.zeros(1)), 70 + miss) == approx(expected, rel=0.01)
    sigma = scale / 100
    lognormal = stats.lognorm(sigma, scale=70)
    expected = [lognormal.mean(), lognormal.std(), scoringrules.crps_lognormal(70 + miss / 10, np.log(70), sigma)]
    assert found(LogOf(ladder.Normal([np.log(70)], [sigma])), 70 + miss / 10, rough=70 * sigma) == approx(
        expected, rel=0.01
    )


def test_reliability_counts_the_rungs_that_predict_showed(simulated, stored):
    days = pl.date_range(date(2026, 3, 1), date(2026, 3, 6), eager=True)
    rungs = pl.concat(ladder.predict(date=day, entry="blend", offline=True) for day in days).join(
        stored("rungs"), on="ticker"
    )
    bins = rungs.group_by(tenth=(pl.col("probability") * 10).floor() / 10).agg(
        pl.len(), pl.mean("probability"), (pl.col("result") == "yes").mean()
    )
    found = ladder.backtest(start=days[0], end=days[-1], entry="blend").reliability.filter(on="ladders")
    assert found["from", "rungs", "forecast", "observed"].to_numpy() == approx(bins.sort("tenth").to_numpy())
    for row in found.iter_rows(named=True):
        wilson = stats.binomtest(round(row["observed"] * row["rungs"]), row["rungs"]).proportion_ci(method="wilson")
        assert row["observed_low"] - 1e-9 <= wilson.low < wilson.high <= row["observed_high"] + 1e-9


def test_a_question_is_one_rung(questions):
    result = ladder.backtest("questions", entry="market")
    assert result.reliability["rungs"].sum() == questions.height
    assert (result.reliability["rungs"] * result.reliability["observed"]).sum() == approx(questions["outcome"].sum())
    assert result.scores["crps"].to_list() == approx(
        ((questions["market_probability"] - questions["outcome"]) ** 2).to_list()
    )


def test_the_report_leads_with_what_was_asked_and_keeps_each_colour(cli, simulated, tmp_path):
    shown = cli("backtest", *OPTIONS, "--compare", "emos-ifs,raw-ifs", "--split", "month", "--out", tmp_path).out
    for text in (shown, *((tmp_path / name).read_text() for name in ("report.html", "report.md"))):
        assert re.search(r"In log score, emos-ifs (beats|cannot be told from) raw-ifs", text)
        assert text.index("Comparisons") < text.index("By month") < text.index("Entries on the same cases")
    charts = {path.stem: path.read_text() for path in (tmp_path / "charts").glob("*.svg")}
    assert all(
        "SIMULATED" in svg and set(pl.read_csv(tmp_path / "charts" / f"{name}.csv")["note"]) == {"simulated"}
        for name, svg in charts.items()
    )

    def colour_in_legend(chart, label):
        return re.findall(r"stroke: (#\w{6})", charts[chart].split('id="legend_1"')[1].split(f">{label}<")[0])[-1]

    for entry in ("emos-ifs", "blend"):
        colours = {
            colour_in_legend(chart, entry)
            for chart in ("reliability", "cumulative_gain_over_copy", "cumulative_gain_over_the_market")
        }
        assert len(colours) == 1
        assert f"fill: {colours.pop()}" in charts["gain_over_copy"]


@pytest.fixture
def without_a_market(simulated, stored, load, tmp_path, monkeypatch):
    def run(late=timedelta()):
        tables = {name: stored(name) for name in ("forecasts", "observations")}
        known = pl.col("date").cast(pl.Datetime("us", "UTC")) - timedelta(hours=4) + late
        forecasts = (
            tables["forecasts"]
            .unique(["station", "date", "quantity", "model"], keep="first")
            .with_columns(available_at=known)
        )
        monkeypatch.setenv("LADDER_HOME", str(tmp_path / "own"))
        load(forecasts=forecasts, observations=tables["observations"])

    return run


def test_with_no_market_the_report_shows_none(cli, without_a_market, tmp_path):
    without_a_market()
    shown = cli("backtest", *OPTIONS, "--full", "--split", "station", "--out", tmp_path / "out").out
    for text in (shown, (tmp_path / "out" / "report.md").read_text()):
        assert "blend" in text
        assert not re.search("pool|market|profit", text, re.IGNORECASE)


def test_questions_with_no_market_are_scored_against_the_base_rate(cli, questions, load, tmp_path, monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "own"))
    load(questions=questions.drop("market_probability"))
    assert "market" not in cli("backtest", "questions", "--full", "--out", tmp_path / "out").out


def test_captures_that_just_miss_the_read_name_one_that_works(cli, without_a_market):
    without_a_market(late=timedelta(minutes=22))
    for command, status in ((("backtest", *OPTIONS), 3), (("backtest", "--entry", "blend"), 1)):
        assert (
            "up to 22 min after the read 20:00-1d: --read 20:30-1d would have them" in cli(*command, status=status).err
        )
    assert "--as-of 2026-03-04T20:30Z" in cli("predict", "--date", "2026-03-05", "--offline", status=1).err
    assert cli("backtest", *OPTIONS, "--read", "20:30-1d").err == ""


def test_an_entry_that_cannot_run_does_not_end_the_others(cli, simulated, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "typo.py").write_text("class Own(:\n")
    others = ("--entry", "chronos-2", "--entry", f"{tmp_path}/typo.py:Own", "--entry", "ridge")
    early = ("backtest", "--from", "2025-07-01", "--to", "2025-07-20", "--entry", "blend")
    said = cli(*early, *others, "--out", tmp_path / "with", status=3).err
    assert all(part in said for part in ("chronos-2 could not run", "SyntaxError", "ridge has no forecast: under 120"))
    cli(*early, "--out", tmp_path / "without")
    assert (tmp_path / "with" / "scores.csv").read_text() == (tmp_path / "without" / "scores.csv").read_text()
    with pytest.warns(UserWarning, match="my own bug"):
        assert ladder.backtest(entry=[Broken, "copy"], **PERIOD).leaderboard["entry"].to_list() == ["copy"]


def test_the_api_takes_what_a_notebook_has(simulated, tmp_path):
    assert {"date", "bankroll", "home"} <= inspect.signature(ladder.predict).parameters.keys()
    result = ladder.backtest(
        start=pd.Timestamp("2026-03-01"), end=np.datetime64("2026-03-09"), entry=(Persistence, "copy"), subject={"KNYC"}
    )
    assert (
        repr(result)
        == "<Backtest of simulated weather, 2026-03-01 to 2026-03-09, 18 cases: "
        + ", ".join(result.leaderboard["entry"])
        + ">"
    )
    for same in (
        (Persistence, "COPY"),
        (("persistence", "copy"),),
        ([("Persistence", "copy")],),
        ("Persistence,copy",),
    ):
        assert result.compare(*same).equals(result.compare("Persistence", "copy"))
    options = {
        "date": pd.Timestamp("2026-03-05"),
        "as_of": pd.Timestamp("2026-03-04 15:00", tz="America/New_York"),
        "offline": True,
    }
    assert set(ladder.predict(entry=Persistence, **options)["entry"]) == {"Persistence"}
    held = pl.DataFrame(
        {"ticker": [ladder.predict(**options)["ticker"][0]], "side": "yes", "contracts": 20, "price": 0.5}
    )
    held.write_csv(tmp_path / "held.csv")
    sized = [
        ladder.predict(bankroll=np.int64(1000), positions=each, **options)
        for each in (tmp_path / "held.csv", held, pd.DataFrame(held.to_dict(as_series=False)))
    ]
    assert sized[0]["worst_case_loss"][0] >= 10
    assert sized[0].equals(sized[1])
    assert sized[0].equals(sized[2])


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: ladder.predict("weather", "2026-03-05"),
        lambda: ladder.predict(day="2026-03-05"),
        lambda: ladder.predict(date=20260305, offline=True),
        lambda: ladder.predict(date=pd.Timestamp("2026-03-05 14:00"), offline=True),
        lambda: ladder.predict(date=pd.NaT, offline=True),
        lambda: ladder.predict(bankroll="1000", offline=True),
        lambda: ladder.predict(bankroll=1000, positions=[1], offline=True),
        lambda: ladder.predict(bankroll=1000, positions=pl.DataFrame({"a": [1]}), offline=True),
        lambda: ladder.predict(entry=["blend"], offline=True),
        lambda: ladder.backtest(None),
        lambda: ladder.backtest(read=6),
        lambda: ladder.backtest(subject=[1]),
        lambda: ladder.backtest(entry=dict),
        lambda: ladder.backtest(entry=Broken),
        lambda: ladder.backtest(entry=lambda cases: 1),
        lambda: ladder.backtest(entry=type("copy", (Persistence,), {})),
        lambda: ladder.backtest(home=5),
        lambda: ladder.backtest(entry="copy").compare("copy"),
        lambda: ladder.backtest(entry="copy").compare(1, 2),
        lambda: ladder.backtest(entry="copy").compare("copy", "oracle"),
        lambda: ladder.backtest(entry="copy").split(None),
        lambda: ladder.backtest(entry="copy").split(),
        lambda: ladder.Normal("warm", 1),
        lambda: ladder.StudentT([1], [1], "six"),
    ],
)
def test_every_misuse_is_a_ladder_error(simulated, misuse):
    with pytest.raises(ladder.LadderError):
        misuse()


def made_up_study(folder):
    """Four months of a five-member ensemble that runs 2 °C cold, and the weather that it forecasts."""
    random, first, days = np.random.default_rng(0), date(2026, 1, 1), 120
    warmth = random.normal(0, 4, days + 4)
    hours = 24 * np.arange(days)[:, None] + np.arange(0, 85, 3)
    truth = warmth[(hours - 5).clip(0) // 24] + 5 * np.cos(2 * np.pi * (hours - 21) / 24)
    errors = (random.normal(0, 1, (days, 1, 1)) + random.normal(0, 0.5, (days, 5, 1))) * (
        0.5 + np.arange(0, 85, 3) / 48
    )
    values = (281.15 + truth[:, None] + errors)[..., None, None] + np.zeros((7, 9))
    axes = {"time": np.datetime64(first, "ns") + np.arange(days) * np.timedelta64(1, "D"), "number": range(5)}
    axes |= {
        "step": np.arange(0, 85, 3) * np.timedelta64(3600 * 10**9, "ns"),
        "latitude": np.arange(38.0, 45),
        "longitude": np.arange(282.0, 291),
    }
    xarray.Dataset({"t2m": (list(axes), values, {"units": "K"})}, axes).to_netcdf(
        folder / "ensemble.nc", engine="h5netcdf"
    )
    observed = [
        {
            "station": station,
            "date": first + timedelta(days=day),
            "quantity": "high",
            "value": round((15 + warmth[day]) * 1.8 + 32),
        }
        for station in ("KNYC", "KBOS", "KPHL")
        for day in range(days)
    ]
    pl.DataFrame(observed).write_csv(folder / "observations.csv")


def test_the_worked_study_of_the_manual(cli, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[1] / "docs" / "research.md").read_text()
    study = manual.split("## A worked study")[1].split("\n## ")[0]
    made_up_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    for line in re.search(r"```sh\n(.*?)```", study, re.DOTALL)[1].replace("\\\n", "").splitlines():
        cli(*shlex.split(line, comments=True)[1:])
    assert all((tmp_path / name).stat().st_size for name in re.findall(r"`(study/\S+\.\w+)`", study))
    table = pl.read_csv(tmp_path / "study" / "by_read.csv")
    assert (table["gain_low"] > 0).all()
    assert table["crps"].is_sorted(descending=True)
    bias = dict(pl.read_csv(tmp_path / "study" / "leaderboard.csv")["entry", "bias"].rows())
    assert (bias["raw-mine"], bias["emos-mine"]) == approx((-3.6, 0), abs=0.8)
