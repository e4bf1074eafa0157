"""Readings of the day itself, for New York, whose models say 80 give or take 2."""

from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import polars as pl
import pytest
from handmade import DAY, history, quotes, rungs
from hypothesis import given
from hypothesis import strategies as st

import ladder
from ladder.tasks.weather.readings import day_so_far


def reading(time, value, raw=None, day=DAY):
    return {"station": "KNYC", "time": f"{day}T{time}:00Z", "value": value, "raw": raw, "unit": "F"}


@pytest.fixture
def degrees(load):
    def run(readings, as_of, level=80, quantity="high"):
        tables = {
            name: pl.DataFrame(rows).with_columns(
                pl.col("value") + level - 80, quantity=pl.lit(quantity), unit=pl.lit("F")
            )
            for name, rows in history(outcome=None, days=40).items()
        }
        load(**tables, readings=readings)
        table = ladder.predict(date=DAY, as_of=as_of, subject="KNYC", quantity=quantity, by="degree", offline=True)
        assert table["probability"].sum() == pytest.approx(1, abs=1e-3)
        return lambda low, high=None: table.filter(pl.col("degree").is_between(low, high or low))["probability"].sum()

    return run


def test_a_maximum_of_84_02_leaves_84_alive(degrees):
    chance = degrees([reading("19:51", 84.02), reading("20:51", 82.9), reading("21:51", 81)], f"{DAY}T22:10Z")
    assert chance(83, 84) > 0.4
    assert chance(0, 83) < 0.02


def test_whole_celsius_gives_a_lower_floor(degrees):
    padded = "KNYC 182000Z AUTO 21/10 A3000 RMK T02100100 MADISHF"
    chance = degrees([reading("20:00", 69.8, padded), reading("23:00", 62.6)], f"{DAY}T23:30Z", level=69)
    assert chance(69) > 0.08
    assert chance(0, 68) < 0.02


def test_a_spike_is_not_a_floor(degrees):
    chance = degrees([reading("15:51", 70), reading("16:00", 80), reading("16:08", 71)], f"{DAY}T16:30Z", level=77)
    assert chance(0, 79) > 0.7


def test_no_rung_is_ever_impossible(load):
    load(**history(days=40), rungs=rungs(), readings=[reading("19:51", 90), reading("20:51", 89)])
    table = ladder.predict(date=DAY, as_of=f"{DAY}T21:30Z", offline=True)
    assert table["probability"].min() > 1e-4
    assert table["probability"][-1] > 0.99


def test_the_six_hour_maximum_counts(degrees):
    metar = "KNYC 182351Z 10SM 11/04 A3000 RMK AO2 SLP160 T01110039 10117 20089"
    chance = degrees([reading("23:51", 52, metar)], f"{DAY + timedelta(1)}T00:10Z", level=52)
    assert chance(53) > 0.6
    assert chance(0, 52) < 0.02


def test_a_six_hour_window_that_crosses_midnight_does_not(degrees):
    metar = "KNYC 180551Z 10SM 21/10 A3000 RMK AO2 T02110100 10322 20211"
    assert degrees([reading("05:51", 70, metar)], f"{DAY}T06:10Z")(0, 89) > 0.95


def test_a_reading_before_standard_midnight_is_yesterdays(degrees):
    assert degrees([reading("04:05", 86), reading("05:51", 72)], f"{DAY}T06:10Z")(0, 85) > 0.8


def test_a_low_is_capped_by_its_readings(degrees):
    metar = "KNYC 181151Z 10SM M01/M09 A3000 RMK AO2 T10061089 10011 21022"
    chance = degrees([reading("11:51", 31, metar), reading("19:51", 45)], f"{DAY}T20:10Z", level=30, quantity="low")
    assert chance(28) > 0.7
    assert chance(29, 99) < 0.02


def test_a_day_before_forecast_sees_no_reading_of_its_own_day(load):
    load(**history(days=40))
    before = ladder.predict(date=DAY, offline=True)
    load(readings=[reading("18:51", 95)])
    assert ladder.predict(date=DAY, offline=True).equals(before)


def test_a_warm_eve_carries_over(load):
    def mean():
        table = ladder.predict(date=DAY, by="degree", offline=True)
        return (table["degree"] * table["probability"]).sum()

    load(**history(days=40))
    before = mean()
    load(readings=[reading("19:30", 85, day=date(2026, 8, 17))])
    assert 0.5 < mean() - before < 2


@pytest.mark.parametrize(
    ("time", "why"), [("14:00", "readings are overdue"), ("17:30", "do not support trading at this hour")]
)
def test_no_order_on_the_day_without_fresh_readings_and_a_record(load, time, why):
    cheap = quotes(rungs(), [0.02, 0.15, 0.33, 0.25, 0.06], time=f"{DAY}T17:55:00Z")
    load(**history(days=40), rungs=rungs(), quotes=cheap, readings=[reading(time, 79)])
    table = ladder.predict(date=DAY, as_of=f"{DAY}T18:00Z", offline=True)
    assert table["edge"].is_null().all()
    assert why in table["note"][0]


@pytest.mark.parametrize(
    ("times", "values", "median"),
    [(("13:51", "14:51", "15:51"), (73, 75, 77), 81), (("19:51", "20:51", "21:51"), (80, 79, 78), 81)],
)
def test_a_day_that_goes_as_forecast_ends_as_forecast(degrees, times, values, median):
    chance = degrees(list(map(reading, times, values)), f"{DAY}T{int(times[-1][:2]) + 1}:10Z")
    assert chance(0, median - 2) < 0.5 < chance(0, median)


@given(st.integers(-400, 480), st.integers(0, 60), st.booleans(), st.text("ABKT0123456789/ ", max_size=20))
def test_any_metars_groups_are_read(tenths, rise, is_high, noise):
    def group(value):
        return f"{int(value < 0)}{abs(value):03}"

    sign, start = (1 if is_high else -1), datetime(2026, 1, 5, 5, tzinfo=UTC)
    raw = f"KNYC 051751Z {noise} 10155 RMK AO2 T{group(tenths)}0000"
    raw += f" 1{group(tenths + rise)} 2{group(tenths - rise)} 58010"
    row = {"station": "KNYC", "time": start + timedelta(hours=12), "value": 0.0, "raw": raw, "available_at": start}
    view = SimpleNamespace(versions=lambda *_: pl.DataFrame([row]))
    cases = pl.DataFrame(
        [{"case": 0, "station": "KNYC", "degree": 1.0, "day_start": start, "read_at": start + timedelta(hours=13)}]
    )
    seen = day_so_far(view, cases, sign)
    assert (sign * seen["latest"].item(), sign * seen["floor"].item()) == pytest.approx(
        (tenths * 0.18 + 32, (tenths + sign * rise) * 0.18 + 32)
    )
