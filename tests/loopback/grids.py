"""ECMWF, NOAA and DWD: real GRIB2, on the real grids and in the real packings."""

import json
import re
import struct
import threading
from datetime import UTC, date, datetime, timedelta
from functools import cache

import eccodes
import numpy as np

from loopback.world import HOUR, anomaly, now, usual_celsius

ICON_CELLS = 2_949_120
PACKING = {"ecmwf": "grid_ccsds", "gfs": "grid_complex_spatial_differencing", "dwd": "grid_ccsds"}
PACKING["hrrr"] = PACKING["gfs"]
HRRR_GRID = {"gridDefinitionTemplateNumber": 30, "shapeOfTheEarth": 6, "Nx": 1799, "Ny": 1059, "DxInMetres": 3000}
HRRR_GRID |= {"DyInMetres": 3000, "LoVInDegrees": 262.5, "numberOfDataPoints": 1799 * 1059, "jScansPositively": 1}
HRRR_GRID |= {f"{name}InDegrees": 38.5 for name in ("LaD", "Latin1", "Latin2")}
HRRR_GRID |= {"latitudeOfFirstGridPointInDegrees": 21.138123, "longitudeOfFirstGridPointInDegrees": 237.280472}
_ENCODING = threading.Lock()


@cache
def _coordinates(centre):
    if centre == "dwd":  # a spiral stands in for the triangles, whose real coordinates are not published as a sample
        n = np.arange(ICON_CELLS)
        return np.degrees(np.arcsin(1 - 2 * (n + 0.5) / ICON_CELLS)), (n * 137.50776405 + 180) % 360 - 180
    if centre == "hrrr":
        handle = eccodes.codes_new_from_message(_encode(centre, {}, np.zeros(1799 * 1059), 12))
        return [eccodes.codes_get_array(handle, name) for name in ("latitudes", "longitudes")]
    first = 180 if centre == "ecmwf" else 0
    return np.linspace(90, -90, 721)[:, None], first + np.arange(1440)[None, :] / 4


def _encode(centre, keys, values, bits):
    handle = eccodes.codes_grib_new_from_samples("GRIB2")
    if centre == "dwd":
        grid = {"gridDefinitionTemplateNumber": 101, "numberOfDataPoints": ICON_CELLS}
    elif centre == "hrrr":
        grid = HRRR_GRID
    else:
        west = 180 if centre == "ecmwf" else 0
        grid = {"Ni": 1440, "Nj": 721, "iDirectionIncrementInDegrees": 0.25, "jDirectionIncrementInDegrees": 0.25}
        grid |= {"latitudeOfFirstGridPointInDegrees": 90, "longitudeOfFirstGridPointInDegrees": west}
        grid |= {"latitudeOfLastGridPointInDegrees": -90, "longitudeOfLastGridPointInDegrees": (west + 359.75) % 360}
    level = {"typeOfFirstFixedSurface": 103, "scaleFactorOfFirstFixedSurface": 0, "scaledValueOfFirstFixedSurface": 2}
    for key, value in ({"centre": {"ecmwf": 98, "gfs": 7, "hrrr": 7, "dwd": 78}[centre]} | grid | keys | level).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set(handle, "packingType", PACKING[centre])
    eccodes.codes_set(handle, "bitsPerValue", bits)
    eccodes.codes_set_values(handle, values.ravel())
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


@cache
def _template(centre, kind, hours):
    """The usual field over some hours of the day. Its faint noise makes it about as large as a real message."""
    latitudes, longitudes = _coordinates(centre)
    swing = [usual_celsius(0, longitudes, hour) for hour in hours]
    kelvin = (np.min if kind == "min" else np.max)(swing, axis=0) - 0.5 * np.abs(latitudes) + 273.15
    kelvin = kelvin + np.random.default_rng(0).uniform(-0.07, 0.07, kelvin.shape)
    keys = {"discipline": 0, "parameterCategory": 0, "parameterNumber": 0}
    if kind != "instant":
        keys = {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": 2 if kind == "max" else 3} | keys
        keys["parameterNumber"] = {"max": 4, "min": 5}[kind] if centre == "gfs" else 0
    return _encode(centre, keys, kelvin, {"ecmwf": 13, "gfs": 12, "hrrr": 14, "dwd": 16}[centre])


def message(centre, run, kind, start, end):
    with _ENCODING:
        handle = eccodes.codes_new_from_message(
            _template(centre, kind, tuple((run.hour + n) % 24 for n in range(start, end + 1)))
        )
        keys = {"dataDate": int(f"{run:%Y%m%d}"), "dataTime": run.hour * 100}
        for key, value in (keys | {"stepRange": f"{end}" if kind == "instant" else f"{start}-{end}"}).items():
            eccodes.codes_set(handle, key, value)
        if centre == "dwd" and not end:  # DWD counts in minutes
            eccodes.codes_set(handle, "indicatorOfUnitOfTimeRange", 0)
        content, at = bytearray(eccodes.codes_get_message(handle)), eccodes.codes_get(handle, "offsetSection5") + 11
        shift = anomaly(run + (start + end) / 2 * HOUR) * 10 ** eccodes.codes_get(handle, "decimalScaleFactor")
        eccodes.codes_release(handle)
    # The day's anomaly goes into the reference value, which spares packing the field again.
    struct.pack_into(">f", content, at, struct.unpack_from(">f", content, at)[0] + shift)
    return bytes(content)


def _run(text, delay_minutes):
    run = datetime.strptime(text, "%Y%m%d%H").replace(tzinfo=UTC)
    return run if run + timedelta(minutes=delay_minutes) <= now() else None


def ecmwf(path, query):
    pattern = r"(\d{8})/(\d\d)z/(ifs|aifs-single)/0p25/(oper|scda)/\1(?:\2)0000-(\d+)h-\4-fc\.(index|grib2)"
    match = re.fullmatch(pattern, path)
    if not (match and (run := _run(match[1] + match[2], 380))):
        return None
    is_ifs, step = match[3] == "ifs", int(match[5])
    if step % (3 if is_ifs else 6) or (match[4] == "scda") != (
        is_ifs and run.hour % 12 == 6 and run.date() < date(2026, 5, 12)
    ):
        return None
    fields = {"2t": ("instant", step)} | (
        {"mx2t3": ("max", step - 3), "mn2t3": ("min", step - 3)} if is_ifs and step else {}
    )
    parts = (
        {"msl": bytes(1000)}
        | {name: message("ecmwf", run, *field, step) for name, field in fields.items()}
        | {"10u": bytes(1000)}
    )
    if match[6] == "grib2":
        return b"".join(parts.values())
    offsets = np.cumsum([0, *map(len, parts.values())]).tolist()
    common = {"domain": "g", "date": match[1], "time": f"{match[2]}00", "expver": "0001", "class": "od", "type": "fc"}
    common |= {"stream": match[4], "step": str(step), "levtype": "sfc"}
    return "".join(
        json.dumps(common | {"param": name, "_offset": offset, "_length": len(part)}) + "\n"
        for (name, part), offset in zip(parts.items(), offsets, strict=False)
    )


def gfs(path, query):
    match = re.fullmatch(r"gfs\.(\d{8})/(\d\d)/atmos/gfs\.t\2z\.pgrb2\.0p25\.f(\d{3})(\.idx)?", path)
    if not (match and (run := _run(match[1] + match[2], 230))):
        return None
    step = int(match[3])
    start, when = (step - 1) // 6 * 6, f"{step} hour fcst" if step else "anl"
    parts = {
        f"TMP:2 mb:{when}": bytes(1000),
        f"TMP:2 m above ground:{when}": message("gfs", run, "instant", step, step),
    }
    for kind in ("max", "min") if step else ():
        parts[f"T{kind.upper()}:2 m above ground:{start}-{step} hour {kind} fcst"] = message(
            "gfs", run, kind, start, step
        )
    if not match[4]:
        return b"".join(parts.values())
    offsets = np.cumsum([0, *map(len, parts.values())])
    return "".join(f"{n + 1}:{offsets[n]}:d={run:%Y%m%d%H}:{name}:\n" for n, name in enumerate(parts))


def hrrr(path, query):
    match = re.fullmatch(r"hrrr\.(\d{8})/conus/hrrr\.t(\d\d)z\.wrfsfcf(\d\d)\.grib2(\.idx)?", path)
    if not (
        match and (run := _run(match[1] + match[2], 110)) and (step := int(match[3])) <= (18 if run.hour % 6 else 48)
    ):
        return None
    if not match[4]:
        return bytes(1000) + message("hrrr", run, "instant", step, step)
    when = f"{step} hour fcst" if step else "anl"
    return (
        f"1:0:d={run:%Y%m%d%H}:REFC:entire atmosphere:{when}:\n2:1000:d={run:%Y%m%d%H}:TMP:2 m above ground:{when}:\n"
    )


@cache
def _icon_coordinate(which):
    with _ENCODING:
        return _encode("dwd", {"parameterCategory": 191, "parameterNumber": 1 + which}, _coordinates("dwd")[which], 16)


def dwd(path, query):
    match = re.fullmatch(r"m/icon/p/(\w+)/r/(\d{4})-(\d\d)-(\d\d)T(\d\d)(?:%3A|:)00/s/PT(\d{3})H00M\.grib2", path)
    if not (match and (run := _run("".join(match.group(2, 3, 4, 5)), 190)) and now() - run < 27 * HOUR):
        return None
    step = int(match[6])
    if match[1] in ("CLAT", "CLON"):
        return None if step else _icon_coordinate(match[1] == "CLON")
    kind = {"T_2M": "instant", "TMAX_2M": "max", "TMIN_2M": "min"}[match[1]]
    return message("dwd", run, kind, step if kind == "instant" else (step - 1) // 6 * 6, step)
