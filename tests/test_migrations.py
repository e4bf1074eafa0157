"""Stores of released formats."""

import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from handmade import DAY, PREDICT, history, observation, quotes, rungs, winner
from leaks import dump
from test_faults import assert_sound, finished, without_roots_right_to_write

from ladder.catalog import load_catalog
from ladder.store.migrations import FORMAT_VERSION


def connected(path):
    return closing(sqlite3.connect(path))


def contents(path):
    with connected(path) as connection:
        return list(connection.iterdump()), connection.execute("PRAGMA user_version").fetchone()


@pytest.fixture
def old(cli, load, home, tmp_path):
    """Turns the home into one of format 1, from that format's own schema. Returns what a new store had shown."""
    load(**history(), rungs=rungs(results=winner(2)), quotes=quotes(rungs()))
    cli("import", tmp_path / "load-0", "--insist")
    load(observations=[observation(DAY, 81, source="cli")])
    expected = dump(home), cli(*PREDICT).out
    as_format_1(home)
    return expected


def as_format_1(home):
    shutil.move(home, home.with_name("new"))
    home.mkdir()
    with connected(home / "ladder.sqlite") as connection:
        connection.executescript(Path(__file__).with_name("format1.sql").read_text())
        connection.execute("ATTACH ? AS new", [str(home.with_name("new") / "ladder.sqlite")])
        for (name,) in connection.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'").fetchall():
            columns = ", ".join(row[1] for row in connection.execute(f"PRAGMA main.table_info({name})"))
            connection.execute(f"INSERT INTO main.{name} SELECT {columns} FROM new.{name}")
        connection.commit()


def assert_whole(cli, home, expected):
    tables, shown = expected
    assert cli(*PREDICT).out == shown
    assert all(rows.equals(tables[name]) for name, rows in dump(home).items())


def test_format_1_opens_whole_and_is_kept_as_a_backup(cli, home, old, tmp_path):
    before = contents(home / "ladder.sqlite")
    assert "ladder.format1.sqlite" in cli(*PREDICT).err
    assert_whole(cli, home, old)
    assert contents(home / "ladder.format1.sqlite") == before

    def layout(path):
        with connected(path) as connection:
            names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master ORDER BY name")]
            return [(name, connection.execute(f"PRAGMA table_info({name})").fetchall()) for name in names]

    assert layout(home / "ladder.sqlite") == layout(tmp_path / "new" / "ladder.sqlite")


def test_the_bars_of_format_1_get_the_starts_that_an_import_would_give(cli, load, stored, home):
    minutes = [0, 60, 90, 1440, 1500, 2900, 2905, 2910]
    ends = [datetime(2026, 3, 2, 15, 30, tzinfo=UTC) + timedelta(minutes=each) for each in minutes]
    load(bars=[{"symbol": "X", "end_time": end, "open": 5, "close": 5} for end in ends])
    imported = stored("bars")
    assert (imported["end_time"] - imported["start_time"]).dt.total_minutes().to_list() == [60, 60, 30, 60, 60, 5, 5, 5]
    as_format_1(home)
    assert stored("bars").equals(imported)


def test_what_came_before_the_migration_survives_every_undo(cli, load, home, old):
    load(**history(outcome=79))
    cli("undo")
    assert_whole(cli, home, old)


def test_a_kill_in_mid_migration_loses_nothing(cli, home, old):
    before, original = contents(home / "ladder.sqlite"), shutil.copytree(home, home.with_name("original"))
    writes = int(finished("undo", "--list", kill_at_write=0)[2].split()[-1])
    for point in (*range(3, 15, 3), writes // 2, writes - 3, writes - 1):
        shutil.rmtree(home)
        shutil.copytree(original, home)
        assert finished("undo", "--list", kill_at_write=point)[0] == -signal.SIGKILL
        assert_sound(home)
        found = contents(home / "ladder.sqlite")
        assert found == before or found[1] == (FORMAT_VERSION,)
        assert_whole(cli, home, old)
        assert [contents(each) for each in home.glob("ladder.format*.sqlite")] == [before]


def test_a_read_only_store_of_format_1_is_read_and_left_alone(home, old):
    before = (home / "ladder.sqlite").read_bytes()
    for path in (home / "ladder.sqlite", home):
        path.chmod(0o555)
    status, shown, _ = finished(*PREDICT, preexec_fn=without_roots_right_to_write)
    home.chmod(0o755)
    assert (status, shown, (home / "ladder.sqlite").read_bytes()) == (0, old[1], before)


def test_the_settings_that_import_used_to_write_keep_their_meaning(home):
    home.mkdir()
    (home / "markets.yaml").write_text(
        yaml.safe_dump({"underlyings": {"acme": {"symbol": "ACME", "close": 17 * 60}}}, sort_keys=False)
    )
    assert str(load_catalog(home).underlyings["acme"].close) == "17:00:00"
