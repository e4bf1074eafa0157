"""Imports taken back, and which of several values stands."""

from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
import time_machine
from handmade import DAY, PREDICT, forecast, history, observation
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from leaks import dump

import ladder
from ladder.pipelines.workspace import open_workspace
from ladder.store.append import append_named

START = datetime(2026, 8, 20, tzinfo=UTC)
MUNICH = "EDDM: {latitude: 48.4, longitude: 11.8, timezone: Europe/Berlin, unit: C}"


def truth():
    return ladder.backtest(start=DAY, end=DAY, entry="raw-m").scores["outcome"].item()


def download(home, name, rows):
    with open_workspace(home) as workspace:
        append_named(
            workspace.store,
            name,
            pl.DataFrame(rows).with_columns(pl.col("available_at").str.to_datetime(time_zone="UTC")),
        )


@pytest.mark.parametrize("stamp", [{}, {"available_at": "2026-08-19T07:00:00Z"}])
def test_the_last_import_wins_from_the_moment_it_is_made(cli, load, stored, stamp):
    load(**history(outcome=None))
    tomorrow = ("predict", "--date", DAY + timedelta(2), "--offline", "--entry", "copy", "--format", "csv")
    earlier_reads = set()
    for value in (78, 87, 78):
        assert "1 new" in load(observations=[observation(DAY, value, source="cli", **stamp)]).err
        assert truth() == value
        earlier_reads.add(cli(*tomorrow).out)
    assert len(earlier_reads) == 1
    before = stored("observations")
    assert "0 new" in load(observations=[observation(DAY, 78, source="cli", **stamp)]).err
    assert stored("observations").equals(before)
    load(observations=[observation(DAY, 81, source="other")])
    assert truth() == 78


def test_repeating_a_command_whose_files_disagree_changes_nothing(cli, load, stored, tmp_path):
    load(**history(outcome=None))
    for name, value in (("a", 78), ("b", 82)):
        pl.DataFrame([observation(DAY, value)]).write_csv(tmp_path / f"{name}-observations.csv")
    for expected in ("2 new", "0 new"):
        assert expected in cli("import", tmp_path / "a-observations.csv", tmp_path / "b-observations.csv").err
        assert truth() == 82
    cli("export", "observations", tmp_path / "observations.csv")
    assert "0 new" in cli("import", tmp_path / "observations.csv").err


def test_undo_takes_back_the_last_import_and_renews_the_mirror(cli, load):
    load(**history())
    before = cli(*PREDICT).out
    load(forecasts=[forecast(DAY, 90, model="mistake")])
    assert cli(*PREDICT).out != before
    assert "(1 forecasts)" in cli("undo", "--list").out.replace("\n", "").replace("  ", "")
    assert "Undid import 2" in cli("undo").err
    assert cli(*PREDICT).out == before
    assert "undone already" in cli("undo", "2", status=2).err
    assert "does not exist" in cli("undo", "9", status=2).err
    cli("undo")
    assert "no import to undo" in cli("undo", status=1).err
    assert "no import to undo" in cli("undo", "--list").out


def test_rows_that_another_import_or_a_download_supplied_are_kept(cli, load, stored, home):
    rows = [forecast(DAY, 80, model=name, feed="f") for name in "abcd"]
    load(forecasts=rows)
    load(forecasts=rows[:1])
    download(home, "forecasts", [rows[1], rows[2] | {"value": 70}])
    cli("undo", "1")
    known = datetime(2026, 8, 17, 19, tzinfo=UTC)
    assert stored("forecasts")["model", "value", "available_at"].rows() == [
        ("a", 80, known),
        ("b", 80, known),
        ("c", 70, known),
    ]


def test_undo_takes_back_settings_unless_later_rows_need_them(cli, load, tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "stations.yaml").write_text(MUNICH)
    cli("import", tmp_path / "one")
    load(observations=[observation(DAY, 25, station="EDDM")])
    assert "Import 2 has rows of EDDM" in cli("undo", "1", status=2).err
    cli("undo", "2")
    cli("undo", "1")
    assert "Unknown subject" in cli("predict", "--subject", "EDDM", "--offline", status=2).err


def test_what_an_undone_import_had_set_aside_comes_back(cli, load, stored):
    load(readings=[{"station": "KNYC", "time": f"{DAY}T1{hour}:51:00Z", "value": 95} for hour in range(4, 9)])
    load(observations=[observation(DAY, 80)])
    assert stored("observations").is_empty()
    cli("undo", "1")
    assert stored("observations")["value"].to_list() == [80]


FACT = st.tuples(st.integers(0, 1), st.sampled_from([76, 80, 84, 60]), st.sampled_from([None, 7, 9]))
STEP = st.one_of(
    st.tuples(st.just("import"), st.lists(FACT, min_size=1, max_size=3)),
    st.tuples(st.just("import"), st.lists(FACT, min_size=1, max_size=3)),
    st.tuples(st.just("undo"), st.integers(0, 9)),
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEP, min_size=3, max_size=7))
def test_any_imports_and_undos_leave_what_the_kept_imports_alone_would(cli, monkeypatch, tmp_path_factory, steps):
    folder, kept = tmp_path_factory.mktemp("steps"), {}

    def run(home, hour, *command):
        monkeypatch.setenv("LADDER_HOME", str(folder / home))
        with time_machine.travel(START + timedelta(hours=hour), tick=False):
            cli(*command)

    def write(files, facts):
        files.mkdir()
        days = [(DAY - timedelta(back), value, hour) for back, value, hour in facts]
        observed = [
            observation(day, value, available_at=hour and f"{day + timedelta(1)}T0{hour}:00Z")
            for day, value, hour in days
        ]
        pl.DataFrame(observed).write_csv(files / "observations.csv")
        pl.DataFrame(
            [forecast(day + timedelta(3), value, hour=f"0{hour or 1}:00") for day, value, hour in days]
        ).write_csv(files / "forecasts.csv")
        (files / "markets.yaml").write_text(f"fees: {{rounding: '0.0{facts[0][1]}'}}" * (facts[0][2] == 7))

    for hour, (kind, what) in enumerate(steps):
        if kind == "import":
            write(folder / str(hour), what)
            run("all", hour, "import", folder / str(hour))
            kept[sum(each[0] == "import" for each in steps[: hour + 1])] = hour
        elif kept:
            number = list(kept)[what % len(kept)]
            run("all", hour, "undo", number)
            del kept[number]
    for hour in kept.values():
        run("kept", hour, "import", folder / str(hour))

    def state(home):
        with open_workspace(folder / home) as workspace:
            return workspace.catalog, {name: rows.rows() for name, rows in dump(folder / home).items()}

    def forecasts(home):
        try:
            return ladder.predict(
                home=folder / home, date=date(2026, 8, 21), as_of=START + timedelta(hours=20), offline=True
            ).rows()
        except ladder.LadderError as error:
            return str(error)

    assert state("all") == state("kept")
    assert forecasts("all") == forecasts("kept")
