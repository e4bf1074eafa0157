"""IEM, aviationweather.gov, ACIS and Open-Meteo."""

from datetime import date, datetime

from loopback import guidance
from loopback.world import DAY, HOUR, STATIONS, celsius, days, extremes, now

MINUTE = HOUR / 60


def _time(text):
    return datetime.fromisoformat(text)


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


def _reports_of(station, start, end):
    """Each METAR's time, °F and text."""
    moment = start.replace(minute=53, second=0, microsecond=0)
    while moment < end:
        value = round(celsius(station, moment) * 1.8 + 32)
        tenths = round((value - 32) / 0.18)
        group = f"T{int(tenths < 0)}{abs(tenths):03}0000"
        yield moment, value, f"{station} {moment:%d%H%M}Z 00000KT 10SM CLR A3000 RMK AO2 SLP160 {group}"
        moment += HOUR


def _metars(query):
    start, end = _time(query["sts"][0]), min(_time(query["ets"][0]), now() - 14 * MINUTE)
    lines = [
        f"{name},{moment:%Y-%m-%d %H:%M},{value}.00,{raw}\n"
        for name in query["station"]
        for moment, value, raw in _reports_of(f"K{name}", start, end)
    ]
    return "station,valid,tmpf,metar\n" + "".join(lines)


def aviationweather(path, query):
    reports = [
        {"icaoId": station, "obsTime": int(moment.timestamp()), "temp": (value - 32) / 1.8, "rawOb": f"METAR {raw}"}
        | {"reportTime": f"{moment + 7 * MINUTE:%Y-%m-%dT%H:%M}:00.000Z"}
        for station in query["ids"][0].split(",")
        for moment, value, raw in _reports_of(station, now() - int(query["hours"][0]) * HOUR, now() - 4 * MINUTE)
    ]
    return sorted(reports, key=lambda each: -each["obsTime"])[:400] or (204, b"")


def iem(path, query):
    routes = {"cgi-bin/request/mos.py": guidance.archive, "api/1/mos.json": guidance.api}
    return (routes | {"json/cli.py": _reports, "cgi-bin/request/asos.py": _metars})[path](query)


def acis(path, body):
    def values(day):
        like = date(2024, 1, 1) + day.toordinal() % 7 * DAY  # a week's weather, repeated, is quick to make
        return list(map(str, extremes(body["sid"], day if day.year >= now().year - 1 else like)))

    span = days(date.fromisoformat(body["sdate"]), date.fromisoformat(body["edate"]))
    return {"meta": {}, "data": [[str(day), *(["M", "M"] if day.day == 13 else values(day))] for day in span]}


def open_meteo(path, query):
    if "run" in query:
        first = _time(query["run"][0] + "Z")
        if first > now() - 4 * HOUR:
            return "Unexpected error while streaming data: modelRunUnavailable(model: App.DomainRegistry.dwd_icon)"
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
