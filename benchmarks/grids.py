"""Importing made-up grids, against reading the same cells with xarray: python benchmarks/grids.py"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import eccodes
import numpy as np
import xarray
from timing import LADDER, run, show

BY_HAND = """
import sys, xarray
from ladder.catalog import load_catalog
places = load_catalog().stations.values()
north = xarray.DataArray([each.latitude for each in places], dims="station")
east = xarray.DataArray([each.longitude % 360 for each in places], dims="station")
options = {"engine": "h5netcdf"} if sys.argv[1].endswith(".nc") else {"engine": "cfgrib", "indexpath": ""}
at_stations = xarray.open_dataset(sys.argv[1], **options)["t2m"].sel(latitude=north, longitude=east, method="nearest")
at_stations.to_dataframe().to_csv(sys.argv[1] + ".csv")
"""
HOURS = np.arange(0, 49, 3)


def netcdf(path, runs, members, degrees):
    axes = {
        "time": np.datetime64("2025-01-01", "ns") + np.arange(runs) * np.timedelta64(1, "D"),
        "number": range(members),
        "step": (HOURS * 3600).astype("timedelta64[s]").astype("timedelta64[ns]"),
        "latitude": np.arange(50, 24, -degrees),
        "longitude": np.arange(234, 294, degrees),
    }
    values = np.random.default_rng(0).random([len(each) for each in axes.values()], np.float32) + 280
    xarray.Dataset({"t2m": (list(axes), values, {"units": "K"})}, axes).to_netcdf(path, engine="h5netcdf")


def grib(path, members):
    handle = eccodes.codes_grib_new_from_samples("GRIB2")
    keys = {"Ni": 1440, "Nj": 721, "iDirectionIncrementInDegrees": 0.25, "jDirectionIncrementInDegrees": 0.25}
    keys |= {"latitudeOfFirstGridPointInDegrees": 90, "latitudeOfLastGridPointInDegrees": -90}
    keys |= {"longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 359.75}
    keys |= {"productDefinitionTemplateNumber": 1, "shortName": "2t", "bitsPerValue": 12}
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, np.random.default_rng(0).normal(280, 3, 1440 * 721))
    with path.open("wb") as file:
        for member in range(members):
            for hour in HOURS:
                eccodes.codes_set(handle, "perturbationNumber", member)
                eccodes.codes_set(handle, "step", int(hour))
                eccodes.codes_write(handle, file)


FILES = {
    "one run at 1°.nc": lambda path: netcdf(path, 1, 5, 1.0),
    "a year of 20 members at 1°.nc": lambda path: netcdf(path, 365, 20, 1.0),
    "a week of 20 members at 0.1°.nc": lambda path: netcdf(path, 7, 20, 0.1),
    "2 global members.grib2": lambda path: grib(path, 2),
    "30 global members.grib2": lambda path: grib(path, 30),
}
for name, write in FILES.items():
    with TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        theirs = run(sys.executable, "-c", BY_HAND, path)
        ours = run(LADDER, "import", path, "--model", "m", "--delay", "5h", LADDER_HOME=Path(folder, "home"))
        show(
            f"{name}, {path.stat().st_size / 1e6:.0f} MB",
            ours,
            theirs,
            f"of xarray's, which takes {theirs.megabytes:.0f} MB",
        )
