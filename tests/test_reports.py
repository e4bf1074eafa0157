"""The HTML pages, the daily record, and the reproduction of the study."""

import base64
import re
from datetime import UTC, date, datetime, timedelta

import polars as pl
import time_machine
from leaks import dump, restore
from pytest import approx

import ladder
from ladder.pipelines import reproduce

HOSTILE = "<script>$x^$</script>"


def test_the_report_stands_alone_and_keeps_names_as_text(cli, simulated, stored, load, tmp_path):
    load(forecasts=stored("forecasts").filter(model="ifs").with_columns(model=pl.lit(HOSTILE)))
    cli("backtest", "--from", "2026-01-01", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    pictures = [base64.b64decode(each).decode() for each in re.findall(r"base64,([^\"]+)", page)]
    assert not re.search(r"<script|https?://", page)
    assert "&lt;script&gt;$x^$" in pictures[0]
    assert re.search(r"blend beats copy \(\+1\.\d+ .*, and trails the market", page)
    for part in (
        "Gain over copy",
        "Reliability",
        "PIT of",
        "Cumulative gain",
        "Cumulative paper",
        "by subject and month",
        "worst misses",
        "Data coverage",
        "Command",
    ):
        assert part in page


def test_a_page_of_ladders(cli, simulated, tmp_path):
    cli("predict", "--date", "2026-03-10", "--offline", "--out", tmp_path / "{date}.html")
    page = (tmp_path / "2026-03-10.html").read_text()
    assert (page.count("<section"), "SIMULATED" in page) == (6, True)


def test_live_forecasts_are_remembered_and_a_slip_is_named(cli, simulated):
    def status(expected):
        with time_machine.travel(datetime(2026, 3, 22, tzinfo=UTC)):
            return cli("status", "--format", "json", status=expected)

    tables = dump(simulated)
    cli("predict", "--date", "2026-03-05", "--offline")
    assert dump(simulated)["predictions"].is_empty()
    for day in range(20):
        with time_machine.travel(datetime(2026, 2, 28, 20, tzinfo=UTC) + timedelta(days=day), tick=False):
            ladder.predict(offline=True)
    record = pl.read_json(status(0).out.encode())["record"][0].struct.unnest().filter(entry="weather blend")
    board = ladder.backtest(start="2026-03-01", end="2026-03-20", entry="blend").leaderboard
    assert record.select("ladders", "gain").row(0) == (120, approx(board["gain_over_market"].item(), abs=1e-3))

    always_the_top = pl.when(pl.col("ticker").str.ends_with("SIM5")).then(pl.lit("yes")).otherwise(pl.lit("no"))
    restore(simulated, dump(simulated) | {"results": tables["results"].with_columns(result=always_the_top)})
    assert "calibration has slipped: the 80% ranges of weather blend" in status(3).err


def test_the_study_is_reproduced_both_ways(cli, mock, clock, few_stations, stand_in_model, monkeypatch, stored):
    monkeypatch.setattr(reproduce, "TRAINING_FROM", date(2026, 5, 1))
    monkeypatch.setattr(reproduce, "FIRST", date(2026, 10, 3))
    result = cli("reproduce")
    assert result.err.startswith("This downloads about")
    rows = {line.split()[0]: line.split()[1:] for line in result.out.splitlines() if line.strip()}
    assert "LEAKING" in result.out
    assert rows["ridge"][0] == "-2.155"
    published, leaking, honest = map(float, rows["copy"])
    assert (published, leaking > honest) == (-2.912, True)
    assert re.search(r"6h +timesfm-2.5 +\d+ +-0.017 +[-+]\d", result.out)
    assert (
        stored("forecasts")
        .filter(feed="open-meteo-day1")
        .select(pl.col("available_at").dt.date() == pl.col("date"))
        .to_series()
    ).all()
