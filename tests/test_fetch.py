"""Downloads, against the loopback mock."""

import json
import re
import socket
import time
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from conftest import start_ladder
from loopback.world import extremes
from pytest import approx

from ladder.sources.models import Depth
from ladder.tasks.weather import downloads

pytestmark = pytest.mark.usefixtures("clock", "mock")

TOMORROW = date(2026, 12, 2)
CSV = ("predict", "--format", "csv")


def fetch(source, day=TOMORROW, last=None):
    return ("fetch", "--source", source, "--from", day, "--to", last or day)


def at(day, hour, minute=0, month=12):
    return datetime(2026, month, day, hour, minute, tzinfo=UTC)


@pytest.mark.usefixtures("few_stations")
class TestSources:
    @pytest.mark.parametrize(
        ("model", "published"), [("ifs", at(1, 19, 34)), ("gfs", at(1, 16, 15)), ("icon", at(1, 15, 25))]
    )
    def test_gridded_extremes_cover_each_climate_day(self, cli, stored, model, published):
        cli(*fetch(model))
        rows = stored("forecasts")
        assert rows.height == 6
        assert rows.select("run_time", "available_at").unique().rows() == [(at(1, 12), published)]
        for station, quantity, value in rows.select("station", "quantity", "value").rows():
            assert value == approx(extremes(station, TOMORROW)[quantity == "low"], abs=1)

    def test_only_the_steps_that_are_needed_are_asked_for(self, cli, mock):
        cli(*fetch("aifs"), "--source", "gfs")
        assert sorted(int(re.search(r"-(\d+)h-", path)[1]) for path in mock.asked(r"ecmwf.*index")) == list(
            range(12, 49, 6)
        )
        assert sorted(int(path[-7:-4]) for path in mock.asked(r"gfs.*idx")) == [
            17,
            18,
            20,
            *range(21, 40, 3),
            41,
            42,
            44,
        ]

    @pytest.mark.parametrize(
        ("model", "day", "run"),
        [
            ("ifs", date(2025, 9, 30), "2025-09-29 06"),
            ("ifs", date(2025, 10, 2), "2025-10-01 12"),
            ("nbm", date(2026, 5, 5), "2026-05-04 13"),
            ("nbm", date(2026, 5, 6), "2026-05-05 18"),
            ("mos", date(2026, 5, 6), "2026-05-05 12"),
        ],
    )
    def test_a_past_read_gets_the_run_that_was_out_then(self, cli, stored, model, day, run):
        cli(*fetch(model, day))
        read = datetime.combine(day, datetime.min.time(), UTC) - timedelta(hours=4)
        known = stored("forecasts").filter(pl.col("available_at") <= read, date=day)
        assert f"{known['run_time'].max():%Y-%m-%d %H}" == run
        assert (known["available_at"] - known["run_time"]).min() > timedelta(hours=1)

    def test_a_run_that_starts_within_the_day_is_marked_and_gives_no_low(self, cli, stored, clock):
        clock.move_to(at(2, 17))
        cli(*fetch("gfs"), "--read", "17:00")
        rows = stored("forecasts").filter(station="KNYC").sort("quantity", "run_time")
        assert rows.select("quantity", pl.col("run_time").dt.hour(), pl.col("note").is_not_null()).rows() == [
            ("high", 0, False),
            ("high", 12, True),
            ("low", 0, False),
        ]

    def test_a_file_that_came_late_is_known_from_then(self, cli, stored, mock, clock):
        clock.move_to(at(5, 12))
        mock.headers["Last-Modified"] = "Tue, 01 Dec 2026 19:50:00 GMT"
        cli(*fetch("aifs"))
        assert set(stored("forecasts")["available_at"]) == {at(1, 19, 50)}

    def test_a_partial_climate_report_is_not_truth_and_a_correction_is_a_new_row(self, cli, stored, mock, clock):
        clock.move_to(at(1, 23))
        cli(*fetch("cli"))
        assert stored("observations")["date"].max() == date(2026, 11, 30)

        def corrected(reply):
            reply["results"][-2] |= {"high": 99, "product": "202612021100-KOKX-CDUS41-CLINYC"}
            return reply

        clock.move_to(at(2, 14))
        mock.fail("cli.py.*KNYC", corrected)
        cli(*fetch("cli"))
        rows = stored("observations").filter(station="KNYC", quantity="high", date=date(2026, 11, 30))
        assert rows.select("value", "available_at").rows() == [
            (extremes("KNYC", date(2026, 11, 30))[0], at(1, 7)),
            (99, at(2, 11)),
        ]

    def test_candles_carry_forward_and_are_never_old(self, cli, stored):
        cli(*fetch("kalshi", date(2026, 11, 20)))
        quotes = stored("quotes").filter(pl.col("ticker").str.starts_with("KXHIGHNY"), yes_bid=0.42)
        assert quotes["time"].to_list() == [at(19, 16, month=11) + timedelta(hours=n) for n in range(38)]
        assert stored("rungs").filter(result="yes").height == 6

    def test_an_old_event_comes_from_the_historical_routes(self, cli, stored, mock):
        cli(*fetch("kalshi", date(2026, 9, 1)))
        assert len(mock.asked("historical/markets/.*/candlesticks")) == 36
        assert (stored("rungs").height, stored("quotes")["ticker"].n_unique()) == (36, 36)

    def test_the_two_tiers_overlap_without_doubling(self, cli, stored):
        cli(*fetch("kalshi", date(2026, 9, 22), date(2026, 10, 5)))
        assert stored("rungs").height == stored("quotes")["ticker"].n_unique() == 14 * 36
        assert not stored("quotes").select("ticker", "time").is_duplicated().any()

    def test_a_held_settlement_is_overdue_and_asked_for_again(self, cli, stored, mock):
        def held(reply):
            return reply | {"markets": [each | {"status": "closed", "result": ""} for each in reply["markets"]]}

        mock.fail("series_ticker=KXHIGHNY", held, times=1)
        cli(*fetch("kalshi", date(2026, 11, 28)))
        assert "overdue for KXHIGHNY-26NOV28" in cli("status", status=3).err
        mock.requests.clear()
        cli(*fetch("kalshi", date(2026, 11, 28)))
        assert len(mock.asked("series_ticker")) == 1
        assert not stored("rungs")["result"].has_nulls()

    def test_a_deeper_fetch_asks_only_for_what_is_new(self, cli, mock):
        cli("fetch", "--from", "2026-11-20", "--to", "2026-11-21", "--model", "aifs", "--model", "nbm")
        before = set(mock.requests)
        mock.requests.clear()
        cli("fetch", "--from", "2026-11-20", "--to", "2026-11-21", "--model", "aifs", "--model", "nbm")
        assert mock.requests == []
        cli("fetch", "--from", "2026-11-19", "--to", "2026-11-21", "--model", "aifs", "--model", "nbm")
        assert set(mock.requests) & before == {"/kalshi/historical/cutoff"}

    def test_open_meteo_is_by_choice_and_keeps_its_key_quiet(self, cli, mock, stored, monkeypatch, short_history):
        monkeypatch.setenv("LADDER_OPEN_METEO_KEY", "secret")
        mock.fail("open-meteo/.*icon_global", 403)
        result = cli(*CSV, "--feed", "open-meteo", "--feed", "open-meteo-day1", status=3)
        assert "secret" not in result.out + result.err
        assert mock.asked("open-meteo-single.*run=2026-11-30T06%3A00.*ecmwf_ifs025.*apikey=secret")
        assert not mock.asked("ecmwf/|gfs/|dwd/|mos.py")
        rows = stored("forecasts").filter(model="gfs", station="KNYC", quantity="high")
        assert rows.filter(feed="open-meteo", date=TOMORROW)["value"].item() == approx(
            extremes("KNYC", TOMORROW)[0], abs=0.7
        )
        assert rows.filter(feed="open-meteo-day1", date=date(2026, 11, 20))["available_at"].item() == at(
            20, 13, month=11
        )


@pytest.mark.usefixtures("few_stations")
class TestFaults:
    @pytest.mark.parametrize("effect", [429, 503, "cut", "stall"])
    def test_a_passing_fault_is_retried(self, cli, mock, home, stored, effect):
        mock.serve(home, timeout=1.5)
        mock.fail(r"ecmwf/.*24h.*grib2", effect, times=2)
        cli(*fetch("aifs"))
        assert (stored("forecasts").height, mock.asked("mirror")) == (6, [])

    @pytest.mark.parametrize(
        "effect", [404, 403, 503, "redirect", "ignore range", "cut", "huge", b"<html>Down</html>" * 99]
    )
    def test_a_lasting_fault_moves_to_the_next_mirror(self, cli, mock, stored, effect):
        mock.fail(r"ecmwf/.*grib2", effect)
        cli(*fetch("aifs"))
        assert set(stored("forecasts")["run_time"]) == {at(1, 12)}
        assert not mock.asked("blocked")

    @pytest.mark.parametrize(
        ("pattern", "effect", "cause"),
        [
            ("12z.*36h", 404, "12Z run is not published"),
            ("12z.*36h", 403, "refused with status 403"),
            ("12z.*36h.*index", lambda index: index.replace('"2t"', '"2d"'), "it lacks '2t'"),
            (
                "12z.*36h.*grib2",
                lambda grib: grib.replace(b"\x07\xea\x0c\x01\x0c", b"\x07\xea\x0c\x01\x06", 1),
                "dataTime 600",
            ),
        ],
    )
    def test_a_failed_run_falls_back_whole_to_the_one_before(self, cli, mock, stored, pattern, effect, cause):
        mock.fail(pattern, effect)
        assert cause in cli(*fetch("aifs"), status=3).err
        assert set(stored("forecasts")["run_time"]) == {at(1, 6)}

    def test_a_late_run_is_never_backdated(self, cli, mock, stored, clock, short_history):
        mock.fail("20261201/12z/aifs", 404)
        result = cli(*CSV, "--model", "aifs", status=3)
        assert result.table["note"].str.contains("aifs is on a fallback run").all()
        mock.faults.clear()
        clock.move_to(at(1, 22))
        assert "fallback" not in cli(*CSV, "--model", "aifs").out
        assert stored("forecasts").filter(run_time=at(1, 12))["available_at"].min() >= at(1, 22)

    def test_a_refused_source_drops_out_and_the_output_says_so(self, cli, mock, short_history):
        mock.fail("gfs", 503)
        result = cli(*CSV, "--model", "gfs", "--model", "nbm", status=3)
        assert "gfs: " in result.err
        assert result.table["note"].str.contains("status 503").all()
        assert not result.table["probability"].has_nulls()
        assert len(mock.asked("^/gfs")) < 100

    def test_nbm_comes_from_noaas_bucket_when_iem_fails(self, cli, mock, stored):
        mock.fail("mos.py|mos.json", 503)
        cli(*fetch("nbm"), status=3)
        from_bucket = stored("forecasts")
        assert mock.asked("/nbm/") == ["/nbm/blend.20261201/18/text/blend_nbstx.t18z"]
        mock.faults.clear()
        cli(*fetch("nbm"))
        assert stored("forecasts").filter(run_time=at(1, 18)).equals(from_bucket)

    def test_duplicated_rows_are_stored_once(self, cli, mock, stored):
        mock.fail("mos.py|asos.py", lambda text: text + text.split("\n", 1)[1])
        cli(*fetch("nbm", date(2026, 11, 20)), "--source", "metar")
        assert not stored("forecasts").select("station", "date", "quantity", "run_time").is_duplicated().any()
        assert stored("readings").height == stored("readings").select("station", "time").n_unique() > 100

    def test_a_market_without_its_ask_is_an_error_and_no_price(self, cli, mock, short_history):
        def no_ask(reply):
            return reply | {
                "markets": [{k: v for k, v in each.items() if k != "yes_ask_dollars"} for each in reply["markets"]]
            }

        mock.fail("KXHIGHNY&status=open", no_ask)
        result = cli(*CSV, "--model", "nbm", status=3)
        assert "it lacks 'yes_ask_dollars'" in result.err
        assert result.table.filter(subject="KNYC", quantity="high")["yes_ask"].is_null().all()

    def test_all_books_empty(self, cli, mock, short_history):
        empty = {"yes_bid_dollars": "0.0000", "yes_ask_dollars": "1.0000"}
        mock.fail("status=open", lambda reply: reply | {"markets": [each | empty for each in reply["markets"]]})
        assert "every order book is empty" in cli(*CSV, "--model", "nbm", status=3).err

    def test_rules_that_name_another_station(self, cli, mock, short_history):
        moved = {"rules_primary": "If the temperature at LaGuardia (CLILGA) is as stated"}
        mock.fail(
            "KXHIGHNY&status=open", lambda reply: reply | {"markets": [each | moved for each in reply["markets"]]}
        )
        cli(*CSV, "--model", "nbm", status=None)
        assert "KXHIGHNY no longer name KNYC" in cli("status", status=3).err

    def test_status_shows_what_has_gone_stale(self, cli, clock, short_history):
        cli("status", status=1)
        cli(*CSV, "--model", "nbm")
        cli("status")
        clock.shift(timedelta(days=3))
        assert "nbm/nbs has had nothing new since 2026-12-01 19:50" in cli("status", status=3).err

    def test_a_weeks_outage_is_filled_by_the_next_run(self, cli, clock, stored, short_history):
        downloads.DEPTHS["kalshi"] = Depth(7, 14)
        cli(*CSV, "--model", "nbm")
        clock.shift(timedelta(days=8))
        cli(*CSV, "--model", "nbm")
        for table in ("forecasts", "observations"):
            assert stored(table)["date"].unique().sort().tail(20).diff().max() == timedelta(days=1)
        status = json.loads(cli("status", "--format", "json").out)
        assert [each["state"] for each in status["sources"] if each["source"] == "ladders"] == ["fresh"]
        assert status["problems"] == []

    def test_a_published_file_can_leave_the_quotes_out(self, cli, short_history):
        table = cli(*CSV, "--model", "nbm", "--no-quotes").table
        assert (
            table.select(pl.col("yes_bid", "yes_ask", "limit_price", "edge", "fee").is_null().all()).row(0)
            == (True,) * 5
        )
        assert table["probability"].equals(table["model_probability"])

    def test_offline_asks_for_nothing(self, cli, mock):
        cli("predict", "--offline", status=1)
        cli("backtest", status=1)
        assert mock.requests == []

    def test_no_network_gives_one_message(self, cli, mock, home):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            mock.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
            mock.serve(home)
            error = cli("predict", status=1).err
        assert [line for line in error.splitlines() if not line.startswith("Downloading")] == [error.splitlines()[-1]]
        assert "check the network" in error

    def test_the_rate_limit_is_kept(self, cli, mock, home):
        mock.serve(home, per_second=10)
        started = time.monotonic()
        cli(*fetch("mos", date(2026, 11, 20)))
        assert time.monotonic() - started >= (len(mock.requests) - 1) / 10 > 0


@pytest.mark.usefixtures("few_stations")
class TestProcesses:
    WEEK = (*fetch("aifs", date(2026, 11, 20), date(2026, 11, 27)), "--source", "kalshi")

    def assert_whole(self, stored):
        assert stored("forecasts").height == 8 * 6
        assert stored("rungs").height == 8 * 36
        assert not stored("quotes").select("ticker", "time").is_duplicated().any()

    def test_a_kill_in_mid_fetch_loses_and_doubles_nothing(self, cli, mock, stored):
        mock.fail("20261119/12z", "stall")
        process = start_ladder(*self.WEEK, at=at(1, 20))
        while stored("forecasts").is_empty() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
        process.communicate()
        kept = stored("forecasts")["date"].n_unique()
        assert 0 < kept < 8
        mock.faults.clear()
        mock.requests.clear()
        cli(*self.WEEK)
        assert len({path.split("/")[2] for path in mock.asked("ecmwf")}) == 8 - kept
        self.assert_whole(stored)

    def test_two_runs_at_once_print_nothing_and_write_nowhere_else(self, stored, tmp_path, monkeypatch):
        (tmp_path / "user").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "user"))
        processes = [start_ladder(*self.WEEK, at=at(1, 20), cwd=tmp_path / "user") for _ in range(2)]
        assert [(each.communicate()[0], each.returncode) for each in processes] == [("", 0)] * 2
        assert list((tmp_path / "user").iterdir()) == []
        self.assert_whole(stored)
