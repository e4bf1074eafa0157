from datetime import UTC, date, datetime

import pytest
import time_machine

from ladder.catalog import load_catalog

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
        ("- KNYC", "not a list"),
    ],
)
def test_a_bad_catalogue_is_named(cli, home, text, cause):
    home.mkdir()
    (home / "stations.yaml").write_text(text)
    error = cli("predict", "--offline", status=2).err
    assert "stations.yaml" in error
    assert cause in error
