"""Services as they really behave: throttled, late, or changed in shape. All against the loopback mock."""

import csv
import json
import re
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from importlib import import_module

import eccodes
import numpy as np
import polars as pl
import pytest
from loopback import grids, open_data
from loopback.server import ROUTES
from loopback.world import STATIONS, celsius, extremes, usual_celsius
from pytest import approx

from ladder.sources import grib, herbie_paths, pace
from ladder.sources.models import Depth
from ladder.tasks.weather import downloads

pytestmark = pytest.mark.usefixtures("clock", "mock", "few_stations")

TOMORROW = date(2026, 12, 2)
CSV = ("predict", "--format", "csv")
NOON_RUN = datetime(2026, 12, 1, 12, tzinfo=UTC)
MODELS = {"aifs", "gfs", "hrrr", "icon", "ifs", "lamp", "mos", "nbm", "nws"}


def fetch(source, day=TOMORROW):
    return ("fetch", "--source", source, "--from", day, "--to", day)


def models_in(shown):
    return set(re.findall(r"^(\w+)/\S+ .* -?\d+%", shown, re.MULTILINE))


@pytest.fixture
def fast_clock(mock, home, monkeypatch):
    """The shipped paces, and the mock's throttles, on a clock that runs a hundred times as fast."""
    mock.speed = 1
    mock.serve(home)
    mock.speed = 100
    monkeypatch.setattr(pace, "now", lambda: time.monotonic() * mock.speed)
    monkeypatch.setattr(pace, "wait", lambda seconds, stopped: not stopped.wait(seconds / mock.speed))


def test_from_an_empty_store_to_nine_models(cli, mock, stored, tmp_path, clock, fast_clock, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("ladder.pipelines.fetch.LONG_FETCH", 10e6)
    first = cli("predict", "--out", tmp_path / "{date}.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: False)
    assert "Provisional" in first.out
    assert "New York high" in first.out
    assert not re.search("(YES|NO) at", first.out)
    assert mock.bytes_sent / 1e6 == approx(float(re.search(r"Downloading about (\d+) MB", first.err)[1]), rel=0.25)
    assert mock.refused == 0
    assert not mock.asked("/dwd/|/hrrr/|/gfs/|/ifs/0p25")

    table = pl.read_csv(tmp_path / "2026-12-02.csv")
    assert table.select(pl.len(), pl.col("probability", "ticker", "yes_ask").null_count()).row(0) == (36, 0, 0, 0)
    assert table["edge"].count()
    for subject, quantity, lower, upper in table.filter(pl.col("probability") > 0.5)[
        "subject", "quantity", "lower", "upper"
    ].rows():
        assert lower - 1 <= extremes(subject, TOMORROW)[quantity == "low"] <= upper + 1
    days = stored("traces").group_by("model").agg(pl.col("run_time").dt.date().n_unique())
    assert {model for model, count in days.rows() if count >= 90} == MODELS - {"nws"}

    mock.requests.clear()
    assert models_in(cli("predict", "--subject", "KMDW").out) == MODELS
    assert len(mock.requests) == len(mock.asked("status=open|aviationweather|meta.json")) == 9
    clock.shift(timedelta(days=1))
    monkeypatch.setattr("ladder.pipelines.fetch.DEEPENING_BUDGET", 0)
    cli(*CSV)
    assert len(mock.asked("cgi-bin")) == 1  # the day's METARs


@pytest.mark.parametrize("effect", [503, 404, b'{"moved": "elsewhere"}'])
@pytest.mark.parametrize(
    ("service", "lost"),
    [
        ("nws", {"nws"}),
        ("aviationweather", set()),
        ("ecmwf", set()),
        ("iem/(api|cgi-bin/request/mos)", {"mos", "lamp"}),
    ],
)
def test_a_failing_service_costs_only_its_own_inputs(cli, mock, short_history, service, lost, effect):
    mock.fail(f"^/{service}", effect)
    result = cli("predict", "--subject", "KNYC", status=0 if service == "aviationweather" else 3)
    assert models_in(result.out) == MODELS - lost


class TestOpenData:
    def test_the_cells_are_open_meteos(self, shared):
        with (shared / "samples" / "more-forecasts" / "open_meteo_cells.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["model"] in open_data.GRIDS]
        assert len(rows) == 5 * 24
        for row in rows:
            place = STATIONS[row["station"]]
            cell = open_data.GRIDS[row["model"]].cell(place.latitude, place.longitude)
            assert cell == (int(row["row"]), int(row["column"]))

    @pytest.mark.parametrize(
        ("model", "run", "minutes"),
        [("ifs", 12, 400), ("aifs", 6, 500), ("gfs", 12, 300), ("icon", 12, 240), ("hrrr", 12, 150)],
    )
    def test_a_past_read_gets_the_run_that_was_out_then(self, cli, stored, mock, clock, model, run, minutes):
        clock.shift(timedelta(days=30))
        cli(*fetch("open-data"), "--model", model)
        rows, run_time = stored("traces"), NOON_RUN.replace(hour=run)
        assert rows["run_time", "available_at"].unique().rows() == [(run_time, run_time + timedelta(minutes=minutes))]
        for station, value in rows.filter(time=run_time + timedelta(hours=30))["station", "value"].rows():
            assert value == approx(celsius(station, run_time + timedelta(hours=30)) * 1.8 + 32, abs=0.1)
        mock.requests.clear()
        cli(*fetch("open-data"), "--model", model)
        assert mock.requests == []

    @pytest.mark.parametrize(
        ("changes", "cause"),
        [
            ({"shape": (721, 1440)}, "its grid is 721 x 1440"),
            ({"unit": "K"}, "its unit is 'K'"),
            ({"run": NOON_RUN - timedelta(days=1)}, "it is of the run of 2026-11-30"),
            ({"weather": lambda *place: usual_celsius(*place) * 1.8 + 42}, "impossible temperatures"),
            ({"weather": lambda *place: usual_celsius(*place) - 40}, "not those of these places"),
            ({"weather": lambda *place: np.nan}, "its values are missing"),
            (None, "cannot be used"),
        ],
    )
    def test_a_mismatch_drops_the_feed_and_grib_stands_in(self, cli, mock, stored, short_history, changes, cause):
        file = open_data.write(**{"folder": "ncep_hrrr_conus", "run": NOON_RUN} | changes) if changes else b"OM" * 9999
        mock.fail(r"hrrr_conus/2026/12/01/1200Z/.*\.om", file)
        result = cli("predict", "--subject", "KNYC", "--model", "hrrr", "--model", "icon", status=3)
        assert re.search(f"hrrr/open-data: .*{cause}", result.err)
        today = stored("traces").filter(pl.col("run_time").dt.day() == 1)
        assert set(today["model", "feed"].rows()) == {("hrrr", "grib"), ("icon", "open-data")}
        assert "dropped out" not in result.out

    def test_a_run_that_is_rewritten_in_mid_read_is_not_mixed(self, cli, mock, stored):
        mock.fail(r"2026/12/01/1200Z/temp", lambda file: file[:], times=1)
        mock.fail(r"2026/12/01/1200Z/temp", lambda file: b"x" + file[:])
        assert "status 412" in cli(*fetch("open-data"), "--model", "gfs", status=3).err
        assert set(stored("traces")["run_time"]) == {NOON_RUN.replace(hour=6)}

    def test_without_the_extra_everything_comes_by_grib(self, cli, mock, short_history, monkeypatch):
        monkeypatch.setattr(downloads, "find_spec", lambda name: None)
        result = cli("predict", "--subject", "KNYC", "--model", "gfs", "--model", "hrrr")
        assert result.err.count("kalshi-ladder[history]") == 1
        assert models_in(result.out) == {"gfs", "hrrr"}
        assert not mock.asked("open-data")

    def test_a_skipped_feed_is_neither_stale_nor_dropped(self, cli, mock, clock, short_history):
        cli(*CSV, "--model", "gfs", "--feed", "grib")
        mock.requests.clear()
        for _ in range(2):
            clock.shift(timedelta(days=1))
            assert not re.search("dropped|fallback", cli(*CSV, "--model", "gfs").out)
        assert not mock.asked("^/gfs")
        assert re.search(r"gfs/grib .* not in use", cli("status").out)

    def test_grib_is_fetched_for_days_before_the_archive(self, cli, stored):
        cli("fetch", "--from", "2026-06-01", "--to", "2026-06-01", "--model", "gfs")
        assert set(stored("forecasts")["feed"]) == {"grib"}


class TestOnTheDay:
    def test_lamp_is_known_from_a_quarter_to(self, cli, stored, clock):
        clock.move_to(datetime(2026, 12, 1, 20, 50, tzinfo=UTC))
        cli(*fetch("lamp"))
        newest = stored("traces").sort("run_time", "time").filter(station="KNYC").row(-38, named=True)
        assert [f"{newest[name]:%H:%M}" for name in ("run_time", "available_at", "time")] == ["20:30", "20:45", "21:00"]
        assert (newest["cloud"], newest["wind_speed"], newest["wind_direction"]) == (44, None, 220)

    def test_spans_that_were_fetched_without_traces_are_fetched_again(self, cli, stored, home):
        cli(*fetch("mos", date(2026, 11, 20)))
        forecasts = stored("forecasts")
        with closing(sqlite3.connect(home / "ladder.sqlite")) as store, store:
            store.executescript("DELETE FROM traces; UPDATE fetches SET item = substr(item, 1, 4)")
        cli(*fetch("mos", date(2026, 11, 20)))
        assert stored("traces").height == 3 * 16 * 23
        assert stored("forecasts").equals(forecasts)

    def test_a_reading_is_used_minutes_after_it_is_taken(self, cli, stored, mock, clock):
        cli(*fetch("metar"))
        newest = stored("readings").filter(station="KNYC").row(-1, named=True)
        assert (f"{newest['time']:%H:%M}", f"{newest['available_at']:%H:%M}") == ("19:53", "20:00")
        assert newest["value"] == round(celsius("KNYC", newest["time"]) * 1.8 + 32)
        mock.fail("aviationweather", 503)
        clock.shift(timedelta(minutes=70))
        assert "Readings come from IEM" in cli(*fetch("metar")).err
        assert f"{stored('readings')['time'].max():%H:%M}" == "20:53"

    def test_a_new_hour_gets_the_newest_run_and_its_own_history(self, cli, stored, clock, short_history):
        downloads.DEPTHS["hrrr/open-data"] = Depth(3, 3)
        cli(*CSV, "--model", "hrrr")
        clock.move_to(datetime(2026, 12, 2, 18, tzinfo=UTC))
        cli(*CSV, "--model", "hrrr", "--date", "today")
        assert set(stored("traces").filter(pl.col("run_time").dt.hour() == 15)["run_time"].dt.day()) == {29, 30, 1, 2}

    def test_the_nws_grid_is_stored_once_for_each_issue(self, cli, stored, mock, clock):
        cli(*fetch("nws"))
        rows = stored("forecasts").filter(station="KNYC", date=TOMORROW).sort("quantity")
        assert tuple(rows["value"]) == extremes("KNYC", TOMORROW)
        assert f"{rows['available_at'][0]:%H:%M}" == "18:45"
        before = stored("traces")
        clock.shift(timedelta(hours=1))
        mock.fail("gridpoints/KNYC", 404, times=1)
        cli(*fetch("nws"))
        assert stored("traces").equals(before)
        assert len(mock.asked("nws/points")) == 4


class TestQuirks:
    def test_a_throttle_slows_the_pace_and_loses_nothing(self, cli, mock, home, stored, fast_clock):
        mock.serve(home)  # far too fast
        cli(*fetch("mos", date(2026, 11, 20)), "--source", "nbm", "--source", "lamp", "--source", "metar")
        assert 0 < mock.refused < 20
        assert stored("traces")["station", "model"].n_unique() == 9

    def test_a_request_that_is_always_throttled_fails_alone(self, cli, mock, stored, fast_clock):
        mock.fail("mos.py.*KMDW", 429)
        assert "status 429" in cli(*fetch("mos", date(2026, 11, 20)), "--source", "metar", status=3).err
        assert set(stored("forecasts")["station"]) == {"KNYC", "KLAX"}
        assert stored("readings").height

    def test_a_reply_with_only_a_run_of_midnight(self, cli, mock, stored):
        def only_the_first(text):
            header, *lines = text.splitlines()
            return "\n".join([header, *(line.replace(" 00:00:00", "", 1) for line in lines[:23])])

        mock.fail("mos.py", only_the_first)
        cli(*fetch("mos", date(2026, 11, 20)))
        assert set(stored("traces")["run_time"]) == {datetime(2026, 11, 17, tzinfo=UTC)}

    def test_open_meteos_missing_run_has_status_200(self, cli, mock):
        mock.fail("open-meteo-single", b"Unexpected error while streaming data: modelRunUnavailable(model: x)")
        arguments = (*fetch("open-meteo", date(2026, 11, 20)), "--feed", "open-meteo", "--model", "icon")
        assert "is not published" in cli(*arguments, status=None).err
        cli(*arguments)

    def test_a_quotation_mark_in_a_metar(self, cli, mock, stored):
        mock.fail("asos.py", lambda text: text.replace(",KNYC", ',"KNYC', 1))
        cli(*fetch("metar", date(2026, 11, 20)))
        assert stored("readings").height == 3 * 48

    def test_a_bad_date_a_redirect_and_a_step_in_minutes(self, cli, mock, stored, clock):
        clock.move_to(datetime(2026, 12, 2, 10, tzinfo=UTC))
        mock.headers["Last-Modified"] = "yesterday"
        mock.fail("T_2M/r/2026-12-02T06.*PT000H", "moved", times=1)
        cli(*fetch("icon"), "--read", "10:00")
        assert stored("traces").filter(pl.col("time") == pl.col("run_time")).height

    @pytest.mark.parametrize("library", ["eccodes", "herbie.core"])
    def test_a_library_that_cannot_load_costs_only_its_sources(self, cli, mock, short_history, monkeypatch, library):
        def broken(name):
            if name == library:
                raise RuntimeError("Cannot find the library")
            return import_module(name)

        herbie_paths._locator.cache_clear()
        monkeypatch.setattr("ladder.sources.jobs.import_module", broken)
        result = cli(*CSV, "--model", "gfs", "--model", "nbm", "--feed", "grib", "--feed", "nbs", status=3)
        assert f"gfs: {library} cannot be loaded" in result.err
        assert not result.table["probability"].has_nulls()

    def test_without_threads_eccodes_decodes_one_message_at_a_time(self, monkeypatch):
        monkeypatch.setattr(eccodes, "codes_get_features", lambda which: "AEC JPG")
        content, inside = grids.message("gfs", NOON_RUN, "instant", 6, 6), []

        def company(index):
            with grib.open_message(content):
                inside.append(index)
                time.sleep(0.01)
                others = len(inside) - 1
                inside.remove(index)
            return others

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(company, range(8))) == [0] * 8

    def test_status_monitors_only_what_is_in_use(self, cli, clock, short_history):
        cli("predict", "prices", "--subject", "spx", status=None)
        for _ in range(2):
            clock.shift(timedelta(days=4))
            cli(*CSV, "--model", "nbm")
        assert re.search(r"bars/\^GSPC .* not in use", cli("status").out)


class TestProbe:
    def test_every_service_is_asked_and_nothing_is_stored(self, cli, mock):
        shown = cli("status", "--probe").out
        assert shown.count("works: ") == len(shown.splitlines()) - 1
        assert {path.split("/")[1] for path in mock.requests} == {
            each for each in ROUTES if not re.match("llm|open-meteo", each)
        }
        assert mock.bytes_sent < 20e6
        assert "is empty" in cli("status", status=1).err

    def test_it_says_what_differed(self, cli, mock):
        mock.fail("gridpoints", lambda reply: json.dumps(reply).replace("degC", "degF"))
        found = json.loads(cli("status", "--probe", "--format", "json", status=3).out)["probes"]
        (failed,) = (each for each in found if not each["works"])
        assert failed["source"] == "nws"
        assert "temperature is in wmoUnit:degF" in failed["detail"]
