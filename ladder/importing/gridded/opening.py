"""A file's temperatures near the ground, as xarray variables that have not been read yet."""

import bz2
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import xarray

from ladder.importing.listing import grid_format
from ladder.support.errors import InputError, some_of

INSTANT, MAXIMUM, MINIMUM = "instant", "max", "min"
# By name, with all but letters and digits taken out.
_NAMES = {
    INSTANT: r"t2m?|2t|tas|tmp2m(aboveground)?|(air)?temp(erature)?2m|2mtemp(erature)?|(air)?temp(erature)?|tair|air",
    MAXIMUM: r"(mx|max)2t\d*|tasmax|tmax(2m(aboveground)?)?|temperature2mmax",
    MINIMUM: r"(mn|min)2t\d*|tasmin|tmin(2m(aboveground)?)?|temperature2mmin",
}
_ALOFT = re.compile(r"isobaric|pressure|plev|^lev(el)?$|hybrid|sigma", re.IGNORECASE)
HIGHEST_SCREEN = 3.0  # metres
ENSEMBLE_MEANS = (None, 0, 1)  # of GRIB's derivedForecast. The others are spreads and the like


class Temperatures(NamedTuple):
    data: xarray.DataArray
    kind: str
    window_hours: float | None  # of a maximum or minimum, where the file gives just one
    dataset: xarray.Dataset


@contextmanager
def open_temperatures(path: Path, variable: str | None) -> Iterator[list[Temperatures]]:
    with ExitStack() as stack:
        scratch, plain = Path(stack.enter_context(TemporaryDirectory(prefix="ladder-grid-"))), path
        if grid_format(path) == "bz2":
            with bz2.open(path) as packed, (plain := scratch / "unpacked").open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        if grid_format(plain) == "grib":
            yield _of_grib(stack, path, plain, scratch, variable)
        else:
            engine = "scipy" if grid_format(plain) == "netcdf3" else "h5netcdf"
            opened = xarray.open_dataset(plain, engine=engine, cache=False, decode_timedelta=True)
            yield _of_netcdf(path, stack.enter_context(opened), variable)


def _of_grib(stack: ExitStack, path: Path, plain: Path, scratch: Path, variable: str | None) -> list[Temperatures]:
    """cfgrib makes one array only of messages that are alike. So the wanted ones are first sorted into files."""
    import cfgrib

    files: dict[tuple[Any, ...], Path] = {}
    others, seen = set(), set()
    for _, message in cfgrib.FileStream(str(plain), errors="raise").items():
        kind, name = _kind_of_message(message), str(message.get("shortName"))
        if kind is None or (variable and variable.lower() not in (name, message.get("cfVarName"))):
            others.add(f"{name} ({message.get('typeOfLevel')} {message.get('level')})")
            continue
        if message["gridType"] == "unstructured_grid":
            raise InputError(f"{path} is on a grid whose messages hold no coordinates, as ICON's own. Regrid it first.")
        hours = _hours(message, "endStep") - _hours(message, "startStep")
        alike = kind, hours, *(message.get(key) for key in ("paramId", "md5GridSection", "dataType", "edition"))
        field = alike, *(message.get(key) for key in ("dataDate", "dataTime", "endStep", "number"))
        if field in seen:
            raise InputError(
                f"{path} has {name} twice for the run of {message['dataDate']}, step {message['endStep']}."
            )
        seen.add(field)
        with files.setdefault(alike, scratch / f"{len(files)}.grib").open("ab") as sorted_out:
            message.write(sorted_out)
    if not files:
        raise InputError(f"{path} has no temperature at 2 m. It has {some_of(sorted(others), 8) or 'no message'}.")
    found = []
    for (kind, hours, *_), file in files.items():
        options = {"indexpath": "", "errors": "raise"}
        opened = xarray.open_dataset(file, engine="cfgrib", backend_kwargs=options, cache=False, decode_timedelta=True)
        (data,) = stack.enter_context(opened).data_vars.values()
        found.append(Temperatures(data, kind, hours, opened))
    return found


def _hours(message: Any, step: str) -> float:
    return message[f"{step}:int"] / 60 if str(message[step]).endswith("m") else message[f"{step}:int"]


def _kind_of_message(message: Any) -> str | None:
    name, step_type = str(message.get("shortName")), message.get("stepType")
    is_a_forecast = message.get("derivedForecast") in ENSEMBLE_MEANS and not any(
        message.get(key) is not None for key in ("percentileValue", "probabilityType")
    )
    is_at_2_m = (message.get("typeOfLevel"), message.get("level")) == ("heightAboveGround", 2)
    named = _kind_by_name(name) or (INSTANT if name == "t" and is_at_2_m else None)
    if not (named and is_a_forecast and (is_at_2_m or "2t" in name)):
        return None
    if named != INSTANT:
        return named
    return step_type if step_type in (INSTANT, MAXIMUM, MINIMUM) else None


def _kind_by_name(name: str) -> str | None:
    plain = re.sub(r"[\W_]", "", name.lower())
    return next((kind for kind, pattern in _NAMES.items() if re.fullmatch(pattern, plain)), None)


def _of_netcdf(path: Path, dataset: xarray.Dataset, variable: str | None) -> list[Temperatures]:
    names = [str(name) for name in dataset.data_vars]
    if variable and variable not in names:
        raise InputError(f"{path} has no variable {variable}. It has {some_of(names, 12)}.")
    by_kind: dict[str, list[str]] = {}
    for name in [variable] if variable else names:
        if kind := _kind_of_variable(dataset[name], is_named=bool(variable)):
            by_kind.setdefault(kind, []).append(name)
    if not by_kind:
        raise InputError(f"{path} has no temperature at 2 m among {some_of(names, 12)}. Name it with --variable.")
    for rivals in (each for each in by_kind.values() if len(each) > 1):
        raise InputError(f"{path} has several temperatures: {', '.join(rivals)}. Choose one with --variable.")
    return [Temperatures(dataset[name], kind, None, dataset) for kind, (name,) in by_kind.items()]


def _kind_of_variable(data: xarray.DataArray, *, is_named: bool) -> str | None:
    method = re.search(r"time: *(max|min|mean)", str(data.attrs.get("cell_methods", "")))
    by_name = _kind_by_name(str(data.name))
    if not is_named:
        heights = [each for name, each in data.coords.items() if str(name).lower().startswith("height")]
        is_aloft = any(_ALOFT.search(str(name)) for name in (*data.coords, *data.dims))
        is_temperature = by_name or data.attrs.get("standard_name") == "air_temperature"
        if not is_temperature or is_aloft or any((each > HIGHEST_SCREEN).any() for each in heights):
            return None
        if method and method[1] == "mean" and by_name in (None, INSTANT):
            return None
    if by_name in (MAXIMUM, MINIMUM):
        return by_name
    return method[1] if method and method[1] != "mean" else INSTANT
