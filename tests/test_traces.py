"""Traces in and out, and the highs and lows that they give. New York's climate day starts at 05:00 UTC."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from handmade import DAY
from pytest import approx

import ladder

START = datetime(DAY.year, DAY.month, DAY.day, 5, tzinfo=UTC)
HOUR = timedelta(hours=1)
EVE = START - 12 * HOUR


def trace(values, published=EVE, model="m", feed="import"):
    """From a value for each hour of the climate day."""
    row = {"station": "KNYC", "model": model, "feed": feed, "available_at": published, "unit": "F"}
    return [row | {"time": START + hour * HOUR, "value": value} for hour, value in values.items()]


def number(value, quantity="high", published=EVE, model="m", feed="import"):
    row = {"station": "KNYC", "date": DAY, "quantity": quantity, "model": model, "feed": feed, "unit": "F"}
    return row | {"value": value, "available_at": published}


def inputs(quantity, as_of=None):
    result = ladder.api.prediction(date=DAY, as_of=as_of, subject="KNYC", quantity=quantity, offline=True)
    return dict(result.outlooks[0].evidence.select("name", "value").rows())


FALLING = {-5: 86, -2: 85, 1: 79, 4: 73, 7: 70, 10: 71, 13: 72, 16: 71, 19: 68, 22: 66, 25: 60}


def test_a_trace_alone_is_an_input_and_gives_the_climate_days_extremes(load):
    load(traces=trace(FALLING))
    assert inputs("high") == {"m/import": 81}  # at midnight, a third of the way from 79 back to 85
    assert inputs("low") == {"m/import": 62}


@pytest.mark.parametrize(("published", "high"), [(73, 81), (83, 83)])
def test_the_more_extreme_of_a_runs_number_and_its_trace(load, published, high):
    load(forecasts=[number(published)])
    load(traces=trace(FALLING))
    assert inputs("high") == {"m/import": high}


@pytest.mark.parametrize(("hours_later", "high"), [(2, 73), (-6, 81)])
def test_of_different_runs_the_newer_counts(load, hours_later, high):
    load(forecasts=[number(73, published=EVE + hours_later * HOUR)], traces=trace(FALLING))
    assert inputs("high") == {"m/import": high}


def test_a_half_day_feed_is_calibrated_apart_once_it_has_traces(load):
    rising = {-5: 50, -2: 54, 1: 60, 4: 62, 7: 63, 10: 66, 13: 70, 16: 71, 19: 70, 22: 69, 25: 68}
    load(forecasts=[number(49, "low", model="nbm", feed="nbs")])
    assert inputs("low") == {"nbm/nbs": 49}
    load(traces=trace(rising, model="nbm", feed="nbs"))
    assert inputs("low") == {
        "nbm/nbs+trace": 57
    }  # the overnight low was the eve's: 1° under its hours, as 57 is under 58


def test_a_later_run_keeps_the_hours_before_it(load):
    load(traces=trace(FALLING) + trace({13: 75, 16: 74, 19: 70, 22: 69, 25: 69}, START + 11 * HOUR))
    assert (inputs("high", START + 12 * HOUR), inputs("low", START + 12 * HOUR)) == ({"m/import": 81}, {"m/import": 69})
    assert inputs("low", START + 10 * HOUR) == {"m/import": 62}


@pytest.mark.parametrize("hours", [range(14), range(12, 25), (0, 12, 24)])
def test_part_of_a_day_gives_no_number(load, hours):
    load(forecasts=[number(80, model="other")], traces=trace(dict.fromkeys(hours, 70)))
    assert list(inputs("high")) == ["other/import"]


def test_a_day_at_the_edge_of_a_month(load, cli):
    shift = datetime(2026, 8, 31, 5, tzinfo=UTC) - START
    rows = pl.DataFrame(trace(FALLING)).with_columns(pl.col("time", "available_at") + shift)
    load(traces=rows.head(7))
    cli("predict", "--date", "2026-08-31", "--offline", status=1)
    load(traces=rows.tail(4))
    assert "m/import" in cli("predict", "--date", "2026-08-31", "--offline", "--subject", "KNYC").out
    cli("undo")
    cli("predict", "--date", "2026-08-31", "--offline", status=1)


def test_celsius_and_members_come_back_out_as_fahrenheit_and_spread(load, stored):
    row = {
        "station": "nyc",
        "time": START,
        "model": "Ens",
        "available_at": EVE,
        "unit": "C",
        "dew_point": 10,
        "cloud": 101,
    }
    load(traces=[row | {"member": 0, "value": 19}, row | {"member": 1, "value": 21}])
    out = stored("traces")
    assert out.select("value", "spread", "dew_point", "cloud").row(0) == approx((68, 1.8 * 2**0.5, 50, 101))
    assert "0 new" in load(traces=out).err


def test_a_cloud_cover_that_is_no_percentage_is_refused(cli, tmp_path):
    pl.DataFrame(trace(FALLING)).with_columns(cloud=999).write_csv(tmp_path / "traces.csv")
    assert "line 2, column cloud" in cli("import", tmp_path / "traces.csv", status=2).err
