import json
import re
import socket
import subprocess
import sys
from datetime import UTC, date, datetime

import polars as pl
import pytest
import time_machine
from handmade import DAY, PREDICT, forecast, history, rungs
from leaks import dump, restore
from pytest import approx

import ladder

ON_A_DAY = ("predict", "--date", "2026-03-10", "--offline")
BUCKET_COLUMNS = (
    "date,subject,quantity,as_of,entry,ticker,label,lower,upper,probability,model_probability,yes_bid,yes_ask,"
    "quote_time,close_time,side,limit_price,fee,edge,contracts,note"
)


def test_the_demo_needs_no_network_and_leaves_no_store(cli, home, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    shown = cli("demo").out
    assert shown.startswith("SIMULATED")
    assert all(part in shown for part in ("tomorrow", "High so far", "vs copy"))
    assert len(shown.splitlines()) <= 70
    assert max(map(len, shown.splitlines())) <= 100
    assert [each.name for each in home.iterdir()] == ["demo.html"]


def test_help_loads_no_heavy_library():
    code = "import sys, ladder.cli.app; print({'numpy', 'polars', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_one_line_for_each_station_and_quantity(cli, simulated):
    lines = re.findall(r"^(\w[\w ]+) (high|low) ", cli(*ON_A_DAY).out.split("Tomorrow")[1], re.MULTILINE)
    assert lines == [
        (city, quantity) for city in ("Chicago", "Los Angeles", "New York") for quantity in ("high", "low")
    ]


def test_a_subject_is_shown_in_full(cli, simulated):
    shown = cli(*ON_A_DAY, "--subject", "KNYC", "--quantity", "high").out
    assert all(part in shown for part in ("█", "bid", "ask", "or below", "or above", "aifs/simulated", "60 min"))


def test_formats_and_the_python_api_agree(cli, simulated):
    printed = cli(*ON_A_DAY, "--format", "csv")
    assert printed.out.startswith(BUCKET_COLUMNS)
    table = ladder.predict(date=date(2026, 3, 10), offline=True)
    assert printed.table["probability"].to_list() == table["probability"].to_list()
    assert [row["ticker"] for row in json.loads(cli(*ON_A_DAY, "--format", "json").out)] == table["ticker"].to_list()
    assert table["note"].str.contains("simulated").all()
    assert set(table["as_of"]) == {datetime(2026, 3, 9, 20, tzinfo=UTC)}


def test_rungs_are_sums_of_degrees(simulated):
    options = {"date": "2026-03-10", "subject": "KNYC", "quantity": "low", "offline": True}
    degrees = ladder.predict(by="degree", **options)
    for lower, upper, chance in ladder.predict(**options).select("lower", "upper", "probability").iter_rows():
        inside = pl.col("degree").is_between(-99 if lower is None else lower, 199 if upper is None else upper)
        assert degrees.filter(inside)["probability"].sum() == approx(chance, abs=1e-4)


@pytest.mark.parametrize(
    "arguments",
    [
        ("--date", "2026-03-10"),
        ("prices", "--date", "2026-03-10"),
        ("prices", "--date", "2026-03-10", "--entry", "copy"),
    ],
)
def test_no_quotes_is_the_output_of_a_store_with_none(cli, simulated, arguments):
    def outputs(*options):
        return [cli("predict", "--offline", *arguments, *options, "--format", form).out for form in ("csv", "table")]

    hidden, tables = outputs("--no-quotes"), dump(simulated)
    assert hidden != outputs()
    restore(simulated, tables | {"quotes": tables["quotes"].clear()})
    assert hidden == outputs()


def test_no_quotes_hides_a_questions_price(cli, questions):
    options = ("predict", "questions", "--offline", "--date", "2026-03-03", "--entry", "base-rate")
    assert ("market" in cli(*options).out, "market" in cli(*options, "--no-quotes").out) == (True, False)


def test_out_fills_its_placeholders(cli, simulated, tmp_path):
    assert cli(*ON_A_DAY, "--out", tmp_path / "{task}" / "{date}_{as_of}.parquet").out == ""
    assert [each.name for each in (tmp_path / "weather").iterdir()] == ["2026-03-10_20260309T200000Z.parquet"]


def test_open_means_every_ladder_now_trading(cli, simulated):
    with time_machine.travel(datetime(2026, 3, 9, 21, tzinfo=UTC)):
        table = cli("predict", "--date", "open", "--offline", "--format", "csv").table
    assert sorted(set(table["date"])) == [date(2026, 3, 9), date(2026, 3, 10)]


def test_before_a_ladder_opens_there_are_buckets_without_tickers(cli, load):
    load(**history(), rungs=rungs())
    table = cli(*PREDICT, "--as-of", "2026-08-17T13:00Z", "--entry", "copy").table
    assert table["ticker"].is_null().all()
    assert table["probability"].sum() == approx(1)
    assert set((table["upper"] - table["lower"]).drop_nulls()) == {1}
    assert "opens 10:00 ET" in table["note"][0]


def test_a_missing_subject_is_named_and_exits_3(cli, load):
    load(**history())
    load(forecasts=[forecast(date(2026, 8, 1), 85, station="KMIA")])
    result = cli("predict", "--date", DAY, "--offline", "--format", "csv", status=3)
    assert "KMIA: no model's forecast" in result.err
    assert "no model's forecast" in result.table.filter(subject="KMIA")["note"].item()


def test_an_empty_store_says_what_to_do(cli):
    assert "ladder import" in cli("predict", "--offline", status=1).err
    assert "ladder fetch weather --from 2026-01-01" in cli("backtest", "--from", "2026-01-01", status=1).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict --offline --date 18/08/2026", "is not a date"),
        ("predict --offline --subject KNY", "Unknown subject 'KNY'"),
        ("predict --offline --date 2026-03-10 --entry best", "Unknown entry 'best'"),
        ("predict --offline --date 2026-03-10 --model ukmo", "Unknown model in this store 'ukmo'"),
        ("predict --offline --date 2026-03-10 --as-of 2026-04-01T00:00Z", "cannot be forecast"),
        ("predict --offline --out ladders.xlsx", "Cannot tell the format"),
        ("predict sport --offline", "Unknown task"),
        ("backtest --from 2026-03-01 --to 2026-02-01", "is after"),
        ("backtest --read 24h", "not a weather read"),
        ("backtest --compare blend", "give two entries"),
        ("backtest --from 2026-03-20 --compare blend,best", "Unknown entry to compare"),
        ("backtest prices --model x", "choose weather models"),
        ("predict questions --offline --feed y", "choose weather models"),
        ("backtest questions --quantity high", "Unknown quantity"),
        ("backtest --quantity high --quantity low", "--quantity is given more than once"),
        ("predict --offline --entry blend --entry=copy", "--entry is given more than once"),
        ("seal score --out a --out b", "--out is given more than once"),
        ("predict --offline --kelly 0.5", "Give --bankroll too"),
        ("predict --offline --bankroll 100 --no-quotes", "need the quotes"),
        ("predict --offline --bankroll 100 --by degree", "which are on rungs"),
        ("predict questions --offline --min-edge 0", "which questions do not have"),
        ("predict --offline --by degree --out ladders.html", "A page shows rungs"),
        ("predict prices --offline --by degree", "is for temperatures"),
        ("predict --offline --no-quotes --entry Pool", "made from the quotes"),
        ("predict prices --offline --no-quotes --entry MARKET-ONLY", "made from the quotes"),
        ("predict questions --offline --no-quotes", "made from the quotes"),
        ("predict questions --offline --no-quotes --entry base-rate+Mix", "made from the quotes"),
        ("train grpo --out new --train-until 2026-01-01 --epochs 2", "not an option of grpo"),
        ("import x.csv --table quotes --symbol A", "--symbol is for bars"),
        ("export prices x.csv", "Unknown table"),
        ("import nowhere.csv", "no such file"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(cli, simulated, arguments, cause):
    result = cli(*arguments.split(), status=2)
    assert cause in result.err
    assert result.out == ""


def test_backtest_writes_its_files_and_fits_100_columns(cli, simulated, tmp_path):
    options = ("--compare", "emos-aifs,emos-ifs", "--split", "station", "--split", "month", "--full")
    assert len(cli("backtest", "--from", "2025-09-01").out.splitlines()) <= 50
    shown = cli("backtest", "--from", "2025-09-01", "--offline", "--out", tmp_path / "out", *options).out
    assert max(map(len, shown.splitlines())) <= 100
    assert "under 120 days" in shown
    scores = pl.read_csv(tmp_path / "out" / "scores.csv")
    contract = "date subject quantity read entry outcome log_score rps pit ladder_log_score market_log_score pnl"
    assert set(contract.split()) <= set(scores.columns)
    assert set(pl.read_csv(tmp_path / "out" / "leaderboard.csv")["entry"]) == set(scores["entry"])
    assert pl.read_csv(tmp_path / "out" / "by_month.csv").height == 7
    assert "SIMULATED" in (tmp_path / "out" / "report.html").read_text()
