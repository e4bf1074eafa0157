"""Station forecasts: IEM's archive and API, which pandas writes, NOAA's bulletins, and the NWS grid."""

import json
import re
from datetime import UTC, date, datetime
from functools import cache

import pandas as pd

from loopback.world import DAY, HOUR, STATIONS, celsius, extremes, now

DELAYS = {"NBS": 1.5 * HOUR, "GFS": 4.5 * HOUR, "LAV": 0.7 * HOUR}
OTHER_ELEMENTS = {"NBS": 28, "GFS": 13, "LAV": 17}  # so that replies have their real size


@cache
def _fahrenheit(station, moment):
    return round(celsius(station, moment) * 1.8 + 32)


def _extreme(station, valid):
    if valid.hour % 12:
        return None
    return extremes(station, (valid - HOUR).date())[valid.hour // 12] + (valid.toordinal() % 3 - 1)


def _valid_times(model, run):
    if model == "LAV":
        return [run + n * HOUR for n in range(1, 39)]
    first = run + (3 - run.hour % 3 + 3) * HOUR
    return [first + 3 * n * HOUR for n in range(23)]


def _is_kept(model, run):
    if run > now() - DELAYS[model]:
        return False
    if model == "LAV" and run > now() - 7 * DAY:
        return True
    return run.hour % 6 == (model == "NBS" and run.date() < date(2026, 5, 5))


def _frame(model, stations, runs):
    rows = [
        (run.timestamp(), valid.timestamp(), station, _fahrenheit(station, valid), _extreme(station, valid))
        for station in stations
        for run in runs
        if _is_kept(model, run)
        for valid in _valid_times(model, run)
    ]
    frame = pd.DataFrame(rows, columns=["runtime", "ftime", "station", "tmp", "txn"])
    for name in ("runtime", "ftime"):
        frame[name] = pd.to_datetime(frame[name], unit="s")
    frame = frame.assign(model=model, dpt=frame["tmp"] - 10, wdr=220, wsp=99 if model == "LAV" else 7)
    frame = frame.assign(**{f"e{n}": 0 for n in range(OTHER_ELEMENTS[model])})
    if model == "NBS":
        return frame.assign(xnd=2.0, tsd=1, sky=40)
    return frame.assign(cld="SC").rename(columns={"txn": "n_x"}).drop(columns=["n_x"] * (model == "LAV"))


def archive(query):
    start, end = (datetime.fromisoformat(query[name][0]) for name in ("sts", "ets"))
    runs = [start + n * HOUR for n in range((end - start) // HOUR + 1)]
    return _frame(query["model"][0], query["station"][:1], runs).to_csv(index=False)


def api(query):
    if len(query["station"]) > 6:
        return 422, b"At most 6 stations"
    frame = _frame(query["model"][0], query["station"], [datetime.fromisoformat(query["runtime"][0])])
    for name in ("runtime", "ftime"):
        frame[name] = frame[name].dt.strftime("%Y-%m-%d %H:%M")
    return json.loads(frame.to_json(orient="table")) if len(frame) else None


def nbm(path, query):
    match = re.fullmatch(r"blend\.(\d{8})/(\d\d)/text/blend_nbstx\.t\2z", path)
    run = datetime.strptime(match[1] + match[2], "%Y%m%d%H").replace(tzinfo=UTC)
    blocks = ["1"]
    for station in STATIONS:
        times = _valid_times("NBS", run)
        rows = {
            "UTC": [f"{valid:%H}" for valid in times],
            "FHR": [f"{(valid - run) // HOUR:02}" for valid in times],
            "TXN": ["" if valid.hour % 12 else _extreme(station, valid) for valid in times],
            "XND": ["" if valid.hour % 12 else 2 for valid in times],
            "TMP": [_fahrenheit(station, valid) for valid in times],
            "DPT": [_fahrenheit(station, valid) - 10 for valid in times],
        } | {name: [value] * len(times) for name, value in {"TSD": 1, "SKY": 40, "WDR": 22, "WSP": 7}.items()}
        blocks.append(f" {station}    NBM V5.1 NBS GUIDANCE   {run.month:2}/{run:%d/%Y}  {run:%H%M} UTC")
        blocks += [f" {name} " + "".join(f"{cell:>3}" for cell in cells) for name, cells in rows.items()] + [" " * 20]
    return "\n".join(blocks)


def nws(path, query):
    """Issued at a quarter past every sixth hour. A station's grid is named for it."""
    if point := re.fullmatch(r"points/(-?\d+\.\d{1,4}),(-?\d+\.\d{1,4})", path):
        key = next(key for key, each in STATIONS.items() if abs(each.latitude - float(point[1])) < 1e-4)
        return {"properties": {"forecastGridData": f"https://api.weather.gov/gridpoints/{key}/33,37"}}
    key, issued = path.split("/")[1], now() - HOUR / 4
    issued = issued.replace(hour=issued.hour // 6 * 6, minute=0, second=0, microsecond=0)
    days = [issued.date() + n * DAY for n in range(1, 8)]

    def layer(unit, periods):
        values = [{"validTime": f"{start.isoformat()}/PT{hours}H", "value": value} for start, hours, value in periods]
        return {"uom": f"wmoUnit:{unit}", "values": values}

    def daily(hour, hours, which):
        return [
            (STATIONS[key].day_start(day) + hour * HOUR, hours, (extremes(key, day)[which] - 32) / 1.8) for day in days
        ]

    return {
        "properties": {
            "updateTime": (issued + HOUR / 4).isoformat(),
            "temperature": layer(
                "degC", [(issued + n * HOUR, 1, celsius(key, issued + n * HOUR)) for n in range(-6, 170)]
            ),
            "maxTemperature": layer("degC", daily(7, 13, 0)),
            "minTemperature": layer("degC", daily(-5, 14, 1)),
            "skyCover": layer("percent", [(issued, 20, 40), (issued + 20 * HOUR, 150, None)]),
            "others": " " * 110_000,
        }
    }
