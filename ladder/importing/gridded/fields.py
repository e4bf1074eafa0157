"""A variable read field by field: when each is for, and its value at each station."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl
import xarray

from ladder.importing.gridded.cells import Cells
from ladder.importing.gridded.opening import INSTANT, Temperatures
from ladder.sources.grib import KELVIN
from ladder.store.tables import TIME
from ladder.support.arrays import Floats

VALUES_AT_ONCE = 2**21  # or one field, if that is more
POSSIBLE_CELSIUS = 90
_RUNS = ("forecastreferencetime", "reftime", "referencetime", "init", "inittime", "initialtime", "run", "runtime")
_LEADS = ("step", "lead", "leadtime", "forecastperiod", "predictiontimedelta", "forecasthour", "fhour")
_MEMBERS = ("number", "member", "realization", "realisation", "ensemble", "ens", "ensemblemember", "memberid")
_UNITS = {"k": "K", "kelvin": "K", "c": "C", "celsius": "C", "f": "F", "fahrenheit": "F"}


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))


def _called(source: Temperatures, names: tuple[str, ...]) -> xarray.Variable | None:
    """By its own name or its standard one."""
    for name, variable in source.dataset.variables.items():
        is_called = _plain(name) in names or _plain(variable.attrs.get("standard_name")) in names
        if is_called and set(variable.dims) <= set(source.data.dims):
            return variable
    return None


def _times(source: Temperatures) -> tuple[xarray.Variable | None, xarray.Variable]:
    """Of the run, where the file says, and of the forecast. A plain `time` beside a separate lead is the run's."""
    run, lead = _called(source, _RUNS), _called(source, _LEADS)
    valid, time = _called(source, ("validtime",)), _called(source, ("time",))
    if lead is not None and lead.dtype.kind != "m":
        raise ValueError("its lead times have no units, such as hours")
    if any(each is not None and each.dtype.kind != "M" for each in (run, valid, time)):
        raise ValueError("its times are not dates of the usual calendar")
    if run is None and time is not None and lead is not None and lead.ndim and not set(lead.dims) & set(time.dims):
        run = time
    if valid is None:
        valid = run + lead if run is not None and lead is not None else time
    if valid is None:
        raise ValueError("it does not say what time its fields are for")
    return valid - lead if run is None and lead is not None else run, valid


def _windows(source: Temperatures, valid: xarray.Variable) -> tuple[xarray.Variable, xarray.Variable]:
    """The start and end of each maximum's window: from the file's bounds, or else since the step before."""
    if source.window_hours is not None:
        return valid - np.timedelta64(round(source.window_hours * 60), "m"), valid
    for variable in (source.dataset[name] for name in source.data.coords):
        if (name := variable.attrs.get("bounds")) in source.dataset and variable.dtype.kind in "mM":
            bounds = source.dataset[name].variable
            first, last = (valid + (bounds[..., side] - variable.variable) for side in (0, 1))
            return first, last
    lead = _called(source, _LEADS)
    steps = np.unique(lead if lead is not None and lead.size > 1 else valid)
    if len(steps) < 2 or len(np.unique(np.diff(steps))) > 1:
        raise ValueError(f"it does not say over which hours {source.data.name} was taken. Give its time some bounds")
    return valid - np.diff(steps)[0], valid


def describe_fields(source: Temperatures, cells: Cells) -> pl.DataFrame:
    """`run`, `member`, `kind`, `start` and `end` of each field, in the order of `read_celsius`."""
    sizes = {name: size for name, size in source.data.sizes.items() if name not in cells.indices}
    (run, valid), member = _times(source), _called(source, _MEMBERS)
    if member is None:
        numbered = (xarray.Variable(name, np.arange(size)) for name, size in sizes.items() if _plain(name) in _MEMBERS)
        member = next(numbered, xarray.Variable((), ""))
    start, end = (valid, valid) if source.kind == INSTANT else _windows(source, valid)
    for name in sizes.keys() - {*valid.dims, *member.dims, *(() if run is None else run.dims)}:
        if sizes[name] > 1:
            raise ValueError(f"{source.data.name} has the dimension {name}, which is no time, member or place")

    def flat(variable: xarray.Variable) -> Any:
        return variable.set_dims(sizes).to_numpy().ravel()

    times = {"start": start, "end": end} | ({} if run is None else {"run": run})
    columns = {name: pl.Series(flat(each).astype("datetime64[us]")).cast(TIME) for name, each in times.items()}
    fields = pl.DataFrame(columns).with_columns(member=pl.Series(flat(member).astype(str)), kind=pl.lit(source.kind))
    return fields.with_columns(run=pl.lit(None, TIME)) if run is None else fields


def read_celsius(data: xarray.DataArray, cells: Cells) -> Floats:
    """Shaped (fields, stations). Only the box around the stations is asked for."""
    others = [name for name in data.dims if name not in cells.indices]
    box = {name: slice(each.min(), each.max() + 1) for name, each in cells.indices.items()}
    in_the_box = tuple(each - each.min() for each in cells.indices.values())

    def read(part: xarray.Variable, left: list[Hashable]) -> Floats:
        if left and part.size > VALUES_AT_ONCE:
            name, *rest = left
            step = max(1, VALUES_AT_ONCE * part.sizes[name] // part.size)
            slices = (slice(start, start + step) for start in range(0, part.sizes[name], step))
            return np.concatenate([read(part.isel({name: each}), rest) for each in slices])
        values = part.isel(box).load().transpose(*others, *cells.indices).to_numpy()
        if not in_the_box:  # the file is of one point
            return np.repeat(values.reshape(-1, 1), len(cells.stations), axis=1).astype(float)
        return values[(..., *in_the_box)].reshape(-1, len(cells.stations)).astype(float)

    return _as_celsius(read(data.variable, others), data)


def _as_celsius(values: Floats, data: xarray.DataArray) -> Floats:
    written = str(data.attrs.get("units", ""))
    unit = _UNITS.get(_plain(written).removeprefix("degrees").removeprefix("degree").removeprefix("deg"))
    if not written and np.nanmin(values, initial=np.inf) > KELVIN - POSSIBLE_CELSIUS:
        unit = "K"
    if unit is None:
        raise ValueError(f"the units of {data.name} are {written or 'not given'}, and must be K, degC or degF")
    celsius = {"K": values - KELVIN, "C": values, "F": (values - 32) / 1.8}[unit]
    if (impossible := np.abs(celsius) > POSSIBLE_CELSIUS).any():
        raise ValueError(f"{data.name} has {values[impossible][0]:g} {unit} at a station, which is no temperature")
    return celsius
