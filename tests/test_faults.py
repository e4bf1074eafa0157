"""Kills, full disks, damaged stores and odd terminals. Each leaves the store whole and says what happened."""

import ctypes
import os
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from conftest import start_ladder
from handmade import history, quotes, rungs, winner
from leaks import dump
from pytest import approx
from test_seal import write_spec

import ladder
from ladder.simulate.fill import fill
from ladder.simulate.weather import Weather
from ladder.support import files

PREDICT = ("predict", "--date", "2026-03-10", "--offline")
READ = datetime(2026, 3, 9, 20, tzinfo=UTC)


def finished(*arguments, **options):
    process = start_ladder(*arguments, **options)
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in err
    return process.returncode, out, err


def assert_sound(home):
    with closing(sqlite3.connect(home / "ladder.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def killed_at_random(arguments, home, check, also=(), **options):
    """Counts a whole run's writes, then kills a fresh run at some of them."""
    folders = {folder: shutil.copytree(folder, f"{folder}-before") for folder in (home, *also)}
    writes = int(finished(*arguments, kill_at_write=0, **options)[2].split()[-1])
    for point in {writes, writes - 1, *np.random.default_rng(0).integers(1, writes, 2)}:
        for folder, before in folders.items():
            shutil.rmtree(folder)
            shutil.copytree(before, folder)
        assert finished(*arguments, kill_at_write=point, **options)[0] == -signal.SIGKILL
        assert_sound(home)
        check()


def test_a_killed_import_is_all_or_nothing(cli, home, tmp_path):
    (tmp_path / "files").mkdir()
    for name, rows in (history() | {"rungs": rungs(results=winner(2)), "quotes": quotes(rungs())}).items():
        pl.DataFrame(rows).write_csv(tmp_path / "files" / f"{name}.csv")
    home.mkdir()

    def check():
        assert sum(map(len, dump(home).values())) in (0, 57)
        cli("import", tmp_path / "files")
        assert sum(map(len, dump(home).values())) == 57

    killed_at_random(("import", tmp_path / "files"), home, check)


def test_a_killed_predict_leaves_no_half_file(simulated, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    expected = ladder.predict(date="2026-03-10", offline=True)["probability"].to_list()
    shutil.rmtree(simulated / "cache")

    def check():
        assert all(pl.read_csv(each).height == 36 for each in out.glob("*.csv"))
        assert ladder.predict(date="2026-03-10", offline=True)["probability"].to_list() == approx(expected)

    killed_at_random(("predict", "--offline", "--out", out / "{date}.csv"), simulated, check, [out], at=READ)


def test_a_killed_capture_is_finished_by_the_next(cli, simulated, tmp_path):
    spec = write_spec(tmp_path / "study", entries="blend, copy")
    cli("seal", "freeze", spec, "--dry-run")

    def check():
        cli("seal", "capture", "--offline")
        assert "PASS     blend minus copy: interval above 0     44" in cli("seal", "score", "--offline").out

    killed_at_random(("seal", "capture", "--offline"), simulated, check, [spec.parent])


def small_disk(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk(simulated, stored, tmp_path):
    before = stored("forecasts")
    before.with_columns(model=pl.col("model") + "2").write_parquet(tmp_path / "forecasts.parquet")
    status, _, error = finished("import", tmp_path / "forecasts.parquet", **small_disk(40_000))
    assert (status, "free space" in error) == (1, True)
    assert stored("forecasts").equals(before)

    (tmp_path / "old.csv").write_text("yesterday's")
    status, _, error = finished("export", "forecasts", tmp_path / "old.csv", **small_disk(40_000))
    assert (status, "Cannot write" in error) == (1, True)
    assert [each.read_text() for each in tmp_path.glob("*old.csv*")] == ["yesterday's"]


def without_roots_right_to_write():
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE


def test_a_read_only_store_can_be_read_and_says_why_it_cannot_be_written(cli, simulated, tmp_path):
    expected = cli(*PREDICT).out
    shutil.rmtree(simulated / "cache")
    pl.DataFrame(history()["forecasts"]).write_csv(tmp_path / "forecasts.csv")
    for path in (simulated / "ladder.sqlite", simulated):
        path.chmod(0o555)
    read, live, written = (
        finished(*command, at=at, preexec_fn=without_roots_right_to_write)
        for command, at in (
            (PREDICT, None),
            (("predict", "--offline"), READ),
            (("import", tmp_path / "forecasts.csv"), None),
        )
    )
    simulated.chmod(0o755)
    assert (read[:2], live[0]) == ((0, expected), 0)
    assert (written[0], "Make the folder writable" in written[2]) == (1, True)


@pytest.mark.parametrize("junk", [b"junk" * 2000, b""])
def test_a_damaged_cache_of_results_is_rebuilt(cli, simulated, stand_in_model, junk):
    command = (*PREDICT, "--subject", "KNYC", "--entry", "chronos-2")
    before = cli(*command).out
    (simulated / "cache" / "results.sqlite").write_bytes(junk)
    assert cli(*command).out == before
    stand_in_model.clear()
    assert (cli(*command).out, stand_in_model) == (before, [])


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_damaged_store(cli, simulated, offset):
    with (simulated / "ladder.sqlite").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 100_000)
    assert "It is damaged" in cli(*PREDICT, status=1).err


def test_a_damaged_or_deleted_cache_changes_nothing(cli, simulated):
    before = cli(*PREDICT, "--format", "csv").out
    for path in (simulated / "cache" / "tables").iterdir():
        path.write_bytes(path.read_bytes()[:-9] + b"damaged!!")
    assert cli(*PREDICT, "--format", "csv").out == before
    shutil.rmtree(simulated / "cache")
    assert cli(*PREDICT, "--format", "csv").out == before


def test_a_store_of_a_newer_format_is_left_alone(cli, simulated):
    with closing(sqlite3.connect(simulated / "ladder.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (simulated / "ladder.sqlite").read_bytes()
    assert "Upgrade ladder" in cli(*PREDICT, status=1).err
    assert (simulated / "ladder.sqlite").read_bytes() == before


def test_a_trader_reads_while_cron_writes(cli, simulated):
    before = cli(*PREDICT).out
    with closing(sqlite3.connect(simulated / "ladder.sqlite")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM quotes")
        assert cli(*PREDICT).out == before


def test_any_time_zone_and_locale(cli, simulated):
    odd = os.environ | {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for options in (("--format", "csv"), ("--subject", "KNYC")):
        assert finished(*PREDICT, *options, env=odd, encoding="utf-8")[:2] == (0, cli(*PREDICT, *options).out)


def test_a_narrow_terminal_cuts_no_number(cli, simulated, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    shown = cli("backtest", "--from", "2026-03-01", "--entry", "blend").out
    gain = ladder.backtest(start="2026-03-01", entry="blend").leaderboard.row(0, named=True)
    assert "[{gain_over_copy_low:+.3f}, {gain_over_copy_high:+.3f}]".format(**gain) in shown.split("Entries on")[1]


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_closed_pipe_is_quiet(simulated, form):
    process = start_ladder(*PREDICT, "--format", form, "--subject", "KNYC")
    process.stdout.close()
    assert process.stderr.read() == ""


def test_ctrl_c_stops_a_stalled_fetch_at_once(mock, home):
    mock.fail("ecmwf", "stall")
    process = start_ladder(
        "fetch", "--source", "aifs", at=READ, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while not mock.requests and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=15)[1]
    assert process.returncode == 130
    assert_sound(home)


@pytest.mark.parametrize("day", [date(2024, 2, 29), date(2024, 3, 10), date(2024, 11, 3)])
def test_leap_days_and_both_daylight_saving_nights(home, day):
    fill(home, Weather(["KNYC"], date(2023, 1, 1), date(2024, 12, 1), readings=True))
    for read in ("20:00-1d", "04:30+1d"):
        scores = ladder.backtest(start=day, end=day, read=read, quantity="high").scores
        assert scores["log_score"].count() == 16
    assert scores.filter(entry="blend")["log_score"].item() > -1.2  # half an hour before the day ends, in any season


def test_a_file_past_the_limit_is_refused_unread(cli, tmp_path):
    for name in ("forecasts.csv", "forecasts.parquet"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(files.MAX_FILE_BYTES + 1)
        assert "over the limit of 512 MB" in cli("import", tmp_path / name, status=2).err
