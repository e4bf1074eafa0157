"""Values that are set aside on import, and real extremes that are not."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from handmade import DAY, forecast, history, observation, rungs, winner


def readings(day, values):
    start = datetime(day.year, day.month, day.day, 5, 51, tzinfo=UTC)
    return [
        {"station": "KNYC", "time": start + timedelta(hours=n), "value": each, "unit": "F"}
        for n, each in enumerate(values)
    ]


A_DAY_OF_80 = np.interp(range(24), [0, 6, 15, 23], [70, 66, 80, 70]).round()


def summers(years=6):
    random = np.random.default_rng(0)
    days = [date(year, 7, 20) + timedelta(n) for year in range(2026 - years, 2026) for n in range(60)]
    return [observation(day, round(random.normal(83, 4))) for day in days]


@pytest.mark.parametrize(
    ("evidence", "value", "why"),
    [
        ({"readings": readings(DAY, A_DAY_OF_80)}, 58, "its readings reach 80°"),
        ({"readings": readings(DAY, A_DAY_OF_80)}, 111, "its readings reach 80°"),
        (history(outcome=80), 58, "another observation has 80°"),
        (history(outcome=None) | {"rungs": rungs(results=winner(2))}, 98, "Kalshi paid on about 80°"),
        (
            {"observations": [*history(outcome=None)["observations"], observation(DAY, 71, quantity="low")]},
            56,
            "other extreme is 71°",
        ),
        ({"observations": summers()}, 112, "has come nowhere close"),
    ],
)
def test_a_contradicted_observation_is_set_aside_unless_the_user_insists(
    cli, load, stored, tmp_path, evidence, value, why
):
    load(**evidence)
    pl.DataFrame([observation(DAY, value, source="cli", unit="F")]).write_csv(tmp_path / "observations.csv")
    said = cli("import", tmp_path / "observations.csv").err
    assert "set aside 1." in said
    assert f"observations.csv, line 2: KNYC high of {value}° on {DAY}, but" in said
    assert why in said
    assert stored("observations").filter(date=DAY, value=value).is_empty()
    cli("import", tmp_path / "observations.csv", "--insist")
    assert stored("observations").filter(date=DAY, value=value).height == 1


@pytest.mark.parametrize(
    ("evidence", "value"),
    [
        (history(outcome=None), 58),  # a bust: only the forecasts disagree
        (history(outcome=58), 80),  # the mending of a typo
        ({"observations": summers(), "forecasts": [forecast(DAY, 108)]}, 112),
        ({"observations": summers(), "readings": readings(DAY, A_DAY_OF_80 + 31)}, 112),
        ({"readings": readings(DAY, [*A_DAY_OF_80[:12], 99, *A_DAY_OF_80[13:]])}, 80),
        ({"readings": readings(DAY, A_DAY_OF_80[:6])}, 90),
    ],
)
def test_real_busts_and_records_stay(load, evidence, value):
    load(**evidence)
    assert "1 observations, 1 new" in load(observations=[observation(DAY, value, source="cli", unit="F")]).err


def test_tenths_of_celsius_are_set_aside(load, stored):
    tenths = [22, 83, 61, -11, 6, 94, 50, 17]
    assert (
        "tenths of °C"
        in load(observations=[observation(date(2026, 2, 1 + n), each) for n, each in enumerate(tenths)]).err
    )
    assert stored("observations").is_empty()


def test_another_stations_readings_are_set_aside(load):
    load(**history())
    assert "set aside 24" in load(readings=readings(DAY, A_DAY_OF_80 + 31)).err
    assert "24 new" in load(readings=readings(DAY, A_DAY_OF_80)).err


def bars(factors):
    ends = [datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=n) for n in range(len(factors))]
    closes = 5000 * np.exp(np.random.default_rng(0).normal(0, 0.001, len(ends)).cumsum()) * factors
    return pl.DataFrame({"symbol": "^GSPC", "end_time": ends, "close": closes})


@pytest.mark.parametrize(
    ("middle", "after", "set_aside"),
    [
        ([10], [1] * 50, 1),
        ([0.1] * 7, [1] * 50, 7),
        ([1.15], [1], 1),
        ([0.5], [], 0),  # the newest bar may be a crash
        ([0.8], [0.8] * 50, 0),
        ([0.8, 0.82, 0.86, 0.9, 0.94, 0.97], [1] * 50, 0),  # and so may one that is made good
    ],
)
def test_bars(load, stored, middle, after, set_aside):
    rows = bars([1] * 100 + middle + after)
    load(bars=rows)
    assert stored("bars").height == rows.height - set_aside


def test_a_bad_bar_does_not_replace_a_sound_one(load, stored):
    load(bars=bars([1] * 100))
    assert "set aside 100" in load(bars=bars([10] * 100)).err
    assert stored("bars").height == 100
