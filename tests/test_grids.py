"""A researcher's own GRIB and NetCDF files. Every temperature here is made up."""

import tracemalloc
from datetime import UTC, date, datetime, timedelta
from statistics import mean, stdev

import eccodes
import numpy as np
import polars as pl
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ladder.catalog import load_catalog
from ladder.importing.gridded.cells import Locator

RUN = datetime(2026, 1, 10, 12, tzinfo=UTC)
STEPS = np.arange(0, 49, 3)
LATITUDES, LONGITUDES = np.arange(44.0, 37.9, -0.5), np.arange(-90.0, -69.9, 0.5)
NEW_YORK, CHICAGO = (41.0, -74.0), (42.0, -88.0)  # the nearest cells
DELAY = ("--model", "Mine", "--delay", "5h")


def celsius(latitude, longitude, step, member):
    """Each member peaks at another hour, so that the mean of their highs is not the high of their mean."""
    return latitude / 4 + longitude / 50 - np.abs(step - 27 - 3 * member) / 3


def fahrenheit(*where):
    return celsius(*where) * 1.8 + 32


def ensemble(runs=(RUN,)):
    axes = {
        "time": [np.datetime64(each.replace(tzinfo=None), "ns") for each in runs],
        "number": [0, 1, 2],
        "step": STEPS.astype("timedelta64[h]").astype("timedelta64[ns]"),
        "latitude": LATITUDES,
        "longitude": LONGITUDES,
    }
    values = celsius(LATITUDES[:, None], LONGITUDES, STEPS[:, None, None], np.arange(3)[:, None, None, None]) + 273.15
    return xarray.Dataset({"t2m": (list(axes), np.stack([values] * len(runs)), {"units": "K"})}, axes)


def curvilinear(data):
    north, east = np.meshgrid(LATITUDES, LONGITUDES, indexing="ij")
    bare = data.drop_vars(["latitude", "longitude"]).rename(latitude="y", longitude="x")
    return bare.assign_coords(XLAT=(("y", "x"), north), XLONG=(("y", "x"), east))


def by_valid_time(data):
    one = data.isel(time=0).rename(time="forecast_reference_time", number="realization")
    valid = (one["forecast_reference_time"] + one["step"]).to_numpy()
    return one.drop_vars("step").rename(step="time").assign_coords(time=valid)


FORMS = {
    "plain": lambda data: data,
    "east of Greenwich": lambda data: data.assign_coords(longitude=LONGITUDES + 360),
    "in °C": lambda data: (data - 273.15).assign(t2m=lambda each: each["t2m"].assign_attrs(units="degC")),
    "curvilinear": curvilinear,
    "in another order": lambda data: data.transpose("longitude", "step", "latitude", "number", "time").sortby(
        "latitude"
    ),
    "by valid time": by_valid_time,
    "other names": lambda data: data.rename(t2m="2m_temperature", step="lead_time", number="member", time="init_time"),
}


def assert_whole(stored):
    """New York's 11 January runs from step 17 to step 41."""
    days = stored("forecasts").filter(station="KNYC", date=date(2026, 1, 11))
    highs = [fahrenheit(*NEW_YORK, 27 + 3 * member, member) for member in range(3)]
    lows = [min(fahrenheit(*NEW_YORK, step, member) for step in (17, 41)) for member in range(3)]
    assert days["quantity", "value", "spread"].rows() == [
        ("high", approx(mean(highs), abs=0.02), approx(stdev(highs), abs=0.02)),
        ("low", approx(mean(lows), abs=0.02), approx(stdev(lows), abs=0.02)),
    ]
    assert set(days["model", "run_time", "available_at"].rows()) == {("mine", RUN, RUN + timedelta(hours=5))}
    trace = stored("traces").filter(station="KMDW")
    assert trace["time"].to_list() == [RUN + timedelta(hours=int(step)) for step in STEPS]
    expected = [mean(fahrenheit(*CHICAGO, step, member) for member in range(3)) for step in STEPS]
    assert trace["value"].to_list() == approx(expected, abs=0.02)


@pytest.mark.parametrize("form", FORMS)
def test_an_ensemble_gives_the_same_in_any_form(cli, stored, tmp_path, form):
    FORMS[form](ensemble()).to_netcdf(tmp_path / "run.nc", engine="scipy" if form == "plain" else "h5netcdf")
    said = cli("import", tmp_path / "run.nc", *DELAY).err
    assert all(part in said for part in ("off the grid", "KLAX", "3 members"))
    assert "KLAX" not in stored("traces")["station"]
    assert_whole(stored)
    assert "0 new" in cli("import", tmp_path / "run.nc", "--model", "mine", "--available-at", "2026-01-10T17:00Z").err


def message(step, member, kind="instant", length=0, extra=0.0):
    handle = eccodes.codes_grib_new_from_samples("GRIB2")
    keys = {"Ni": len(LONGITUDES), "Nj": len(LATITUDES), "dataDate": 20260110, "dataTime": 1200}
    keys |= {"latitudeOfFirstGridPointInDegrees": 44, "longitudeOfFirstGridPointInDegrees": 270}
    keys |= {"latitudeOfLastGridPointInDegrees": 38, "longitudeOfLastGridPointInDegrees": 290}
    keys |= {"iDirectionIncrementInDegrees": 0.5, "jDirectionIncrementInDegrees": 0.5, "centre": 7}
    keys |= {"productDefinitionTemplateNumber": 11 if length else 1, "perturbationNumber": member}
    keys |= {"parameterCategory": 0, "parameterNumber": 0} | ({"stepType": kind} if length else {})
    keys |= {"typeOfFirstFixedSurface": 103, "scaleFactorOfFirstFixedSurface": 0, "scaledValueOfFirstFixedSurface": 2}
    keys |= {"stepRange": f"{step - length}-{step}" if length else str(step), "bitsPerValue": 16}
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, (celsius(LATITUDES[:, None], LONGITUDES, step, member) + 273.15 + extra).ravel())
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


@pytest.mark.parametrize("file_of", [lambda step, member: "all", lambda step, member: f"m{member}.f{step:03}"])
def test_grib_in_one_file_or_one_for_each_member_and_step(cli, stored, tmp_path, file_of):
    (folder := tmp_path / "run").mkdir()
    for step in STEPS:
        for member in range(3):
            with (folder / file_of(step, member)).open("ab") as file:
                file.write(message(int(step), member))
    before = sorted(folder.iterdir())
    cli("import", folder, *DELAY)
    assert_whole(stored)
    assert sorted(folder.iterdir()) == before
    cli("undo")
    assert stored("traces").is_empty()


def test_a_maximum_counts_only_if_its_window_is_inside_the_day(cli, stored, tmp_path):
    windows = [
        message(30, 0, "max", 6, extra=2),
        message(18, 0, "max", 6, extra=30),
        message(42, 0, "max", 6, extra=30),
    ]
    (tmp_path / "run").write_bytes(b"".join([*windows, *(message(int(step), 0) for step in STEPS)]))
    cli("import", tmp_path / "run", *DELAY)
    high = stored("forecasts").filter(station="KNYC", date=date(2026, 1, 11), quantity="high")["value"].item()
    assert high == approx(fahrenheit(*NEW_YORK, 30, 0) + 3.6, abs=0.02)


def test_each_run_is_known_after_its_own_delay(cli, stored, tmp_path):
    runs = [RUN + timedelta(hours=12 * n) for n in range(3)]
    ensemble(runs).to_netcdf(tmp_path / "runs.nc", engine="h5netcdf")
    assert (
        "--delay" in cli("import", tmp_path / "runs.nc", "--model", "m", "--available-at", "2026-02-01", status=2).err
    )
    cli("import", tmp_path / "runs.nc", *DELAY)
    assert set(stored("traces")["run_time", "available_at"].rows()) == {
        (each, each + timedelta(hours=5)) for each in runs
    }


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (FORMS["plain"], (), "Give --model NAME"),
        (FORMS["plain"], ("--model", "m"), "--available-at TIME or --delay"),
        (FORMS["plain"], ("--model", "m", "--available-at", "2026-01-10T11:00Z"), "before the run"),
        (FORMS["plain"], ("--model", "m", "--delay", "0h"), "such as 5h"),
        (lambda data: by_valid_time(data).drop_vars("forecast_reference_time"), DELAY, "when its run began"),
        (lambda data: data.rename(t2m="tp"), DELAY, "no temperature at 2 m among tp"),
        (lambda data: data.assign(tas=data["t2m"]), DELAY, "several temperatures: t2m, tas"),
        (lambda data: data.rename(t2m="temperature").expand_dims(plev=[500]), DELAY, "no temperature at 2 m"),
        (lambda data: data.rename(number="scenario"), DELAY, "the dimension scenario"),
        (lambda data: data.assign(t2m=data["t2m"].assign_attrs(units="degC")), DELAY, "which is no temperature"),
        (lambda data: data.assign(t2m=data["t2m"].assign_attrs(units="m")), DELAY, "must be K, degC or degF"),
        (lambda data: data.assign_coords(longitude=LONGITUDES + 90), DELAY, "every station lies off its grid"),
        (lambda data: data.drop_vars("latitude"), DELAY, "has no latitude"),
        (lambda data: data.assign_coords(step=STEPS), DELAY, "lead times have no units"),
    ],
)
def test_a_grid_that_could_be_misread_is_refused(cli, stored, tmp_path, change, options, cause):
    change(ensemble()).to_netcdf(tmp_path / "run.nc", engine="h5netcdf")
    assert cause in cli("import", tmp_path / "run.nc", *options, status=2).err
    assert stored("traces").is_empty()


@pytest.mark.parametrize("form", ["grib", "netcdf"])
def test_a_file_that_is_cut_short_is_refused(cli, tmp_path, form):
    whole = message(3, 0) + message(6, 0) if form == "grib" else bytes(ensemble().to_netcdf(engine="h5netcdf"))
    (tmp_path / "run").write_bytes(whole[:-200])
    assert "cannot be imported" in cli("import", tmp_path / "run", *DELAY, status=2).err


def test_a_masked_cell_is_named(cli, tmp_path):
    data = ensemble()
    data["t2m"].loc[{"latitude": NEW_YORK[0], "longitude": NEW_YORK[1]}] = np.nan
    data.to_netcdf(tmp_path / "run.nc", engine="h5netcdf")
    assert "no value at the nearest cell, and so left out: KNYC" in cli("import", tmp_path / "run.nc", *DELAY).err


def test_memory_follows_a_field_and_not_the_file(cli, tmp_path):
    fine = ensemble().interp(latitude=np.linspace(38, 44, 500), longitude=np.linspace(-90, -70, 600))
    fine.to_netcdf(tmp_path / "fine.nc", engine="h5netcdf")
    tracemalloc.start()
    cli("import", tmp_path / "fine.nc", *DELAY)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < fine["t2m"].nbytes / 2


@given(st.floats(-80, 80), st.floats(-180, 180), st.sampled_from([0.7, 2.5]), st.sampled_from([-180, 0]))
def test_a_global_grid_holds_every_place_in_a_near_cell(latitude, longitude, degrees, west):
    north, east = np.arange(-90, 90.01, degrees), west + np.arange(0, 360, degrees)
    data = xarray.DataArray(np.zeros((len(north), len(east))), {"lat": north, "lon": east}, name="t2m")
    place = load_catalog().stations["KNYC"].model_copy(update={"latitude": latitude, "longitude": longitude})
    cells = Locator({"X": place}).cells(data.to_dataset(), data)
    assert abs(north[cells.indices["lat"].item()] - latitude) <= 0.51 * degrees
    assert abs((east[cells.indices["lon"].item()] - longitude + 180) % 360 - 180) <= 0.51 * degrees


@pytest.mark.parametrize("name", ["nbm_co*", "ifs_0p25*", "gfs_1p00*"])
def test_real_messages_give_what_eccodes_finds(cli, stored, shared, name):
    (path,) = (shared / "samples/forecasts/grib").glob(name)
    cli("import", path, *DELAY)
    with path.open("rb") as file:
        while eccodes.codes_get(handle := eccodes.codes_grib_new_from_file(file), "shortName") != "2t":
            eccodes.codes_release(handle)
    values, width = eccodes.codes_get_values(handle), eccodes.codes_get(handle, "Ni")
    for key in ("KNYC", "KDEN", "KLAX", "KSEA"):
        station = load_catalog().stations[key]
        row, column = divmod(
            eccodes.codes_grib_find_nearest(handle, station.latitude, station.longitude)[0]["index"], width
        )
        is_reversed = name.startswith("nbm") and row % 2
        kelvin = values[row * width + (width - 1 - column if is_reversed else column)]
        assert stored("traces").filter(pl.col("station") == key)["value"].item() == approx(
            (kelvin - 273.15) * 1.8 + 32, abs=0.01
        )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hrrr_2020*", "no temperature at 2 m. It has tp"),
        ("aifs*t500*", "isobaricInhPa 500"),
        ("icon*bz2", "no coordinates"),
    ],
)
def test_real_messages_that_cannot_be_used_say_why(cli, shared, name, cause):
    assert cause in cli("import", next(shared.glob(f"samples/**/{name}")), *DELAY, status=2).err
