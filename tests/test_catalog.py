import shutil
from datetime import UTC, date, datetime

import pytest
import time_machine
from handmade import PREDICT, history

from ladder.catalog import load_catalog, shipped_file
from ladder.pipelines.workspace import open_workspace

CATALOG = load_catalog()


def test_every_settlement_station_has_a_high_and_a_low_series():
    assert len(CATALOG.stations) == 24
    assert sorted(CATALOG.series.values())[:2] == [("KATL", "high"), ("KATL", "low")]
    assert len({what for what in CATALOG.series.values() if what[0] in CATALOG.stations}) == 48


@pytest.mark.parametrize(
    ("series", "station"),
    [
        ("KXHIGHCHI", "KMDW"),
        ("KXHIGHNY", "KNYC"),
        ("KXHIGHTHOU", "KHOU"),
        ("KXHIGHTDAL", "KDFW"),
        ("HIGHNY", "KNYC"),
    ],
)
def test_settlement_stations(series, station):
    assert CATALOG.series[CATALOG.spellings[series]] == (station, "high")


def test_five_past_midnight_in_summer_belongs_to_the_day_before():
    assert CATALOG.stations["KMIA"].climate_day(datetime(2026, 8, 29, 4, 5, tzinfo=UTC)) == date(2026, 8, 28)


@pytest.mark.parametrize("day", [date(2026, 3, 8), date(2026, 11, 1), date(2024, 2, 29)])
def test_the_climate_day_ignores_daylight_saving(day):
    station = CATALOG.stations["KNYC"]
    assert station.day_start(day) == datetime(day.year, day.month, day.day, 5, tzinfo=UTC)
    assert (station.day_end(day) - station.day_start(day)).total_seconds() == 24 * 3600


def test_today_is_each_stations_own(cli, load):
    published = "2027-01-01T00:00:00Z"
    load(
        forecasts=[
            {
                "station": "KLAX",
                "date": f"2027-01-0{n}",
                "quantity": "high",
                "model": "m",
                "value": 66,
                "available_at": published,
            }
            for n in (2, 3)
        ]
    )
    with time_machine.travel(datetime(2027, 1, 3, 2, tzinfo=UTC)):
        result = cli("predict", "--date", "today", "--subject", "klax", "--offline", "--format", "csv")
    assert set(result.table["date"]) == {date(2027, 1, 2)}


def test_a_file_in_the_home_adds_and_overrides(home):
    home.mkdir()
    (home / "stations.yaml").write_text(
        "knyc: {Name: Gotham}\neidw: {latitude: 53.4, longitude: -6.3, timezone: europe/dublin, unit: celsius}\n"
    )
    stations = load_catalog(home).stations
    assert (stations["KNYC"].name, stations["KNYC"].latitude) == ("Gotham", 40.779)
    assert stations["EIDW"].day_start(date(2026, 7, 1)) == datetime(2026, 7, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("X: {latitude: 1, longitude: 2, timezone: Mars/Base, unit: C}", "not a time zone"),
        ("X: {latitude: 1, longitude: 2, timezone: UTC}", "unit: Field required"),
        ("KNYC: {lattitude: 1}", "lattitude"),
        ("KNYC: {name: a}\nKNYC: {name: b}", "line 2: KNYC appears twice"),
        ("KNYC: {name: a}\nKXXX: off", "line 2: KXXX is not among the stations"),
        ("KNYC:\n  name: a\n  longitude: 73.97", "line 3: KNYC's longitude 73.97 is 10 hours from America/New_York"),
        ("\nKNYC:\n  unit: K", "line 3: stations.KNYC.unit"),
        ("- KNYC", "not a list"),
    ],
)
def test_a_bad_catalogue_is_named(cli, home, text, cause):
    home.mkdir()
    (home / "stations.yaml").write_text(text)
    error = cli("predict", "--offline", status=2).err
    assert "stations.yaml" in error
    assert cause in error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("underlyings:\n  spx: {close: 17.00}", "line 2: underlyings.spx.close: 17.0 is not a time"),
        ("underlyings:\n  spx: {close: 900}", "line 2: underlyings.spx.close: 900 is not a time"),
        ("underlyings:\n  spy: off", "line 2: spy is not among the underlyings"),
        ("temperature:\n  KEWR: {high: KXHIGHNY}", "line 2: the series KXHIGHNY is already that of KNYC"),
        ("temperature:\n  KNYC: {high: HIGHTEWR}", "line 2: the series HIGHTEWR is already that of KEWR"),
        (
            "underlyings:\n  spy: {symbol: SPY, close: 16:00, series: KXINX}",
            "line 2: the series KXINX is already that of spx",
        ),
    ],
)
def test_bad_markets_are_named_by_line(cli, home, text, cause):
    home.mkdir()
    (home / "markets.yaml").write_text(text)
    assert f"markets.yaml, {cause}" in cli("predict", "--offline", status=2).err


def test_a_unit_can_change_only_while_the_station_has_no_rows(cli, load, home):
    load(**history())
    (home / "stations.yaml").write_text("KMIA: {unit: C}")
    cli(*PREDICT)
    (home / "stations.yaml").write_text("KMIA: {unit: C}\nKNYC: {unit: C}")
    assert "line 2: KNYC would be in °C, but its stored rows are in °F" in cli(*PREDICT, status=2).err


def test_an_import_takes_settings_aloud_and_never_over_the_users_own(cli, home, tmp_path):
    def catalog():
        with open_workspace() as workspace:
            return workspace.catalog

    home.mkdir()
    (home / "markets.yaml").write_text(own := "# my broker\nfees: {rounding: '0.01'}\n")
    (home / "stations.yaml").write_text("KTTN: off")
    for name in ("stations.yaml", "markets.yaml"):
        shutil.copy(shipped_file(name), tmp_path)
    before = catalog()
    said = cli("import", tmp_path / "markets.yaml").err
    assert ("took" in said, "your own settings stand for fees.rounding" in said, catalog()) == (False, True, before)
    (tmp_path / "markets.yaml").write_text("fees: {rounding: '0.001', taker_rate: '0.035'}")
    assert "fees: {taker_rate: 0.035}" in cli("import", tmp_path / "markets.yaml").err
    assert (str(catalog().fees.taker_rate), str(catalog().fees.rounding)) == ("0.035", "0.01")
    assert (home / "markets.yaml").read_text() == own


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_markets_file_changes_nothing_and_says_nothing(cli, home, caplog, content):
    without = cli("status", status=1)
    (home / "markets.yaml").write_bytes(content)
    assert (cli("status", status=1), caplog.text) == (without, "")
