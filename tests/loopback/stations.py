"""IEM, ACIS, NOAA's bulletins and Open-Meteo."""

import re
from datetime import UTC, date, datetime

from loopback.world import DAY, HOUR, STATIONS, celsius, days, extremes, now

PADDING = {"NBS": ",0" * 36, "GFS": ",0" * 17}  # the other elements, so that replies have their real size


def _time(text):
    return datetime.fromisoformat(text)


def _extreme(station, valid):
    if valid.hour % 12:
        return ""
    return extremes(station, (valid - HOUR).date())[valid.hour // 12] + (valid.toordinal() % 3 - 1)


def _valid_times(run):
    first = run + (3 - run.hour % 3 + 3) * HOUR
    return [first + 3 * n * HOUR for n in range(23)]


def _run_text(station, model, run):
    rest, start = ",2.0" * (model == "NBS") + PADDING[model], run.isoformat(" ")[:19]
    return "".join(
        f"{start},{valid.isoformat(' ')[:19]},{model},{station},{_extreme(station, valid)}{rest}\n"
        for valid in _valid_times(run)
    )


def _guidance(query):
    station, model = query["station"][0], query["model"][0]
    start, end = _time(query["sts"][0]), min(_time(query["ets"][0]), now() - (1.5 if model == "NBS" else 4.5) * HOUR)
    runs = [start + n * HOUR for n in range(int((end - start) / HOUR) + 1)] if end >= start else []
    runs = [run for run in runs if run.hour % 6 == (model == "NBS" and run.date() < date(2026, 5, 5))]
    header = "runtime,ftime,model,station," + ("txn,xnd" if model == "NBS" else "n_x")
    header += "".join(f",e{n}" for n in range(PADDING[model].count(",")))
    return header + "\n" + "".join(_run_text(station, model, run) for run in runs)


def _reports(query):
    station, year, rows = query["station"][0], int(query["year"][0]), []
    for day in days(date(year, 1, 1), date(year, 12, 31)):
        final, partial = STATIONS[station].day_end(day) + 2 * HOUR, STATIONS[station].day_end(day) - 8 * HOUR
        if partial <= now():
            high, low = extremes(station, day)
            issued, high = (final, high) if final <= now() else (partial, high - 3)
            product = f"{issued:%Y%m%d%H%M}-KXXX-CDUS41-CLI{station[1:]}"
            rows.append(
                {
                    "station": station,
                    "valid": str(day),
                    "high": high,
                    "low": low,
                    "product": product,
                    "rest": " " * 1200,
                }
            )
    return {"results": rows}


def _metars(query):
    start, end = _time(query["sts"][0]), min(_time(query["ets"][0]), now() - HOUR / 5)
    lines = ["station,valid,tmpf,metar"]
    for name in query["station"]:
        moment = start.replace(minute=53)
        while moment < end:
            value = round(celsius(f"K{name}", moment) * 1.8 + 32)
            tenths = round((value - 32) / 0.18)
            raw = (
                f"K{name} {moment:%d%H%M}Z 00000KT 10SM CLR A3000 RMK AO2 SLP160 T{int(tenths < 0)}{abs(tenths):03}0000"
            )
            lines.append(f"{name},{moment:%Y-%m-%d %H:%M},{value}.00,{raw}")
            moment += HOUR
    return "\n".join(lines) + "\n"


def iem(path, query):
    return {"cgi-bin/request/mos.py": _guidance, "json/cli.py": _reports, "cgi-bin/request/asos.py": _metars}[path](
        query
    )


def acis(path, body):
    def values(day):
        like = date(2024, 1, 1) + day.toordinal() % 7 * DAY  # a week's weather, repeated, is quick to make
        return list(map(str, extremes(body["sid"], day if day.year >= now().year - 1 else like)))

    span = days(date.fromisoformat(body["sdate"]), date.fromisoformat(body["edate"]))
    return {"meta": {}, "data": [[str(day), *(["M", "M"] if day.day == 13 else values(day))] for day in span]}


def nbm(path, query):
    match = re.fullmatch(r"blend\.(\d{8})/(\d\d)/text/blend_nbstx\.t\2z", path)
    run = datetime.strptime(match[1] + match[2], "%Y%m%d%H").replace(tzinfo=UTC)
    blocks = ["1"]
    for station in STATIONS:
        times = _valid_times(run)
        rows = {
            "UTC": [f"{valid:%H}" for valid in times],
            "FHR": [f"{(valid - run) // HOUR:02}" for valid in times],
            "TXN": [_extreme(station, valid) for valid in times],
            "XND": ["" if valid.hour % 12 else 2 for valid in times],
        }
        blocks.append(f" {station}    NBM V5.1 NBS GUIDANCE   {run.month:2}/{run:%d/%Y}  {run:%H%M} UTC")
        blocks += [f" {name} " + "".join(f"{cell:>3}" for cell in cells) for name, cells in rows.items()] + [" " * 20]
    return "\n".join(blocks)


def open_meteo(path, query):
    if "run" in query:
        first = _time(query["run"][0] + "Z")
        hours = int(query["forecast_days"][0]) * 24
    else:
        first = _time(query["start_date"][0] + "T00:00Z")
        hours = (_time(query["end_date"][0] + "T00:00Z") + DAY - first) // HOUR
    times = [first + n * HOUR for n in range(hours)]
    by_latitude = {station.latitude: key for key, station in STATIONS.items()}
    places = [
        {
            "hourly": {
                "time": [f"{time:%Y-%m-%dT%H:%M}" for time in times],
                query["hourly"][0]: [round(celsius(by_latitude[float(latitude)], time), 1) for time in times],
            }
        }
        for latitude in query["latitude"][0].split(",")
    ]
    return places if len(places) > 1 else places[0]
