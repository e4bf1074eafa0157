"""Readings of the day itself, for New York, whose models say 80 give or take 2."""

from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from handmade import DAY, history, quotes, rungs
from hypothesis import given
from hypothesis import strategies as st

import ladder
from ladder.calibration.distributions import SkewT
from ladder.calibration.same_day.model import highest, shipped_terms
from ladder.calibration.same_day.predictors import DaySoFar
from ladder.calibration.same_day.traces import TraceOutlook
from ladder.tasks.weather.readings import believed, readings_of, summarised


def reading(time, value, raw=None, day=DAY):
    return {"station": "KNYC", "time": f"{day}T{time}:00Z", "value": value, "raw": raw, "unit": "F"}


@pytest.fixture
def degrees(load):
    def run(readings, as_of, level=80, quantity="high", **more):
        tables = {
            name: pl.DataFrame(rows).with_columns(
                pl.col("value") + level - 80, quantity=pl.lit(quantity), unit=pl.lit("F")
            )
            for name, rows in history(outcome=None, days=40).items()
        }
        load(**tables, readings=readings, **more)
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


@given(st.integers(-400, 480), st.integers(0, 30), st.booleans(), st.text("ABKT0123456789/ ", max_size=20))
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
    seen = summarised(believed(readings_of(view, cases), sign))
    assert (sign * seen["latest"].item(), sign * seen["floor"].item()) == pytest.approx(
        (tenths * 0.18 + 32, (tenths + sign * rise) * 0.18 + 32)
    )


def metars(values, first_hour=5, last="", day=DAY):
    """One at 51 minutes past each hour. The last has some more remarks."""
    rows = []
    for hour, value in enumerate(values, first_hour):
        tenths, when = round((value - 32) / 0.18), day + timedelta(hour // 24)
        raw = f"KNYC {when:%d}{hour % 24:02}51Z 10SM {round(tenths / 10):02}/04 A3000 RMK AO2 T0{tenths:03}0039"
        rows.append(reading(f"{hour % 24:02}:51", value, raw, when))
    rows[-1]["raw"] += last
    return rows


A_DAY = [70, 69, 68, 68, 67, 67, 68, 70, 72, 74, 76, 78, 79, 80, 80, 79, 78, 76, 75, 74, 73, 72, 72, 71]
NIGHT = f"{DAY + timedelta(1)}T05:10Z"


@pytest.mark.parametrize(
    ("hours", "group", "quantity", "level", "outcome"),
    [
        (19, " 10367 20239", "high", 80, (80, 81)),  # 98°
        (19, " 10283 20239", "high", 80, (83, 83)),  # 3° above every reading, as Miami was once paid
        (19, " 10267 21033", "low", 67, (66, 67)),  # 26°
        (24, " 403670194", "high", 80, (80, 81)),
        (24, " 402671033", "low", 67, (66, 67)),
    ],
)
def test_a_gross_group_is_dropped(degrees, hours, group, quantity, level, outcome):
    assert degrees(metars(A_DAY[:hours], last=group), NIGHT, level, quantity)(*outcome) > 0.75


def test_a_group_counts_where_its_readings_are_missing(degrees):
    rows = metars(A_DAY[:19], last=" 10306 20239")
    assert degrees(rows[:11] + rows[-1:], NIGHT)(87) > 0.9


@pytest.mark.parametrize(("right", "wrong"), [("T0267", "T0317"), (" 27/04", " 32/04"), (" 27/04", " 17/04")])
def test_neighbours_decide_where_a_report_contradicts_itself(degrees, right, wrong):
    rows = metars(A_DAY)
    rows[13]["raw"] = rows[13]["raw"].replace(right, wrong)
    assert degrees(rows, NIGHT)(80, 81) > 0.8


def test_a_high_at_midnight_shows_in_the_eves_last_reading(degrees):
    assert (
        degrees(metars([80, 72, 68, 66, 64, 62, 61, 61, 60, 60, 60, 60, 59, 58, 57], 4), f"{DAY}T19:10Z")(77, 82) > 0.8
    )


def test_a_front_that_the_models_foresee_has_a_real_chance(degrees):
    assert degrees(metars([58] * 8 + [59, 60, 61, 62, 63, 64, 65, 66]), f"{DAY}T21:10Z")(75, 140) > 0.02


def trace(values):
    start = datetime(DAY.year, DAY.month, DAY.day, 5, tzinfo=UTC)
    row = {"station": "KNYC", "model": "hourly", "available_at": start + timedelta(hours=10), "unit": "F"}
    return [row | {"time": start + timedelta(hours=hour), "value": value} for hour, value in enumerate(values)]


@pytest.mark.parametrize(
    ("evening", "outcome"), [([75, 74, 73, 72, 72, 72], (66, 67)), ([72, 68, 64, 61, 59, 57], (53, 64))]
)
def test_a_trace_tells_whether_the_evening_will_undercut_the_morning(degrees, evening, outcome):
    chance = degrees(metars(A_DAY[:14]), f"{DAY}T19:10Z", 67, "low", traces=trace([71, *A_DAY[:18], *evening]))
    assert chance(*outcome) > 0.65


def test_a_day_that_runs_warm_of_its_trace_ends_warmer(degrees):
    warm = [value + 4 for value in A_DAY[:11]]
    assert degrees(metars(warm), f"{DAY}T16:10Z", traces=trace([71, *A_DAY]))(82, 140) > 0.6


def test_a_station_that_always_warms_late_is_learned(load):
    days = [DAY - timedelta(days=n) for n in range(60, -1, -1)]
    late = [70] * 9 + [71, 72, 73, 74, 75, 76, 78, 80, 78, 75, 73, 72, 71, 70, 70]

    def chance_of_80():
        table = ladder.predict(date=DAY, as_of=f"{DAY}T20:10Z", by="degree", offline=True)
        return table.filter(pl.col("degree") >= 79)["probability"].sum()

    load(**history(outcome=None, days=60), readings=metars(late[:15]))
    before = chance_of_80()
    load(readings=[row for day in days[:-1] for row in metars(late, day=day)])
    assert chance_of_80() > before + 0.15


@given(st.lists(st.floats(-40, 120), min_size=1, max_size=24), st.floats(-40, 120), st.floats(0.3, 8), st.booleans())
def test_any_day_so_far_gives_a_distribution(values, median, scale, is_high):
    def one(value):
        return np.array([value], dtype=float)

    day = DaySoFar(
        *map(
            one, (round(max(values)), max(values), 1, np.nan, values[-1], values[-1] - values[0], len(values) - 0.2, 0)
        ),
        is_stormy=np.array([False]),
        cloud=one(np.nan),
        models=SkewT(one(median), one(scale), 6, one(0)),
        trace=TraceOutlook(*[one(np.nan)] * len(TraceOutlook._fields)),
    )
    forecast = highest(day, shipped_terms(day, "high" if is_high else "low"))
    cdf = forecast.cdf(np.linspace(*forecast.support()[0], 200)[None])[0]
    assert (np.diff(cdf) >= -1e-12).all()
    assert cdf[0] < 1e-3 < 1 - 1e-3 < cdf[-1]
    assert forecast.cdf(day.floor[:, None] - 0.5).item() < 0.01
