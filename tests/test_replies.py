"""Real replies and literal addresses, and the parsers under random input."""

import bz2
import json
from contextlib import suppress
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ladder.catalog import load_catalog
from ladder.sources import bulletin, ecmwf, icon, noaa
from ladder.sources.day_cover import cover, restarting_windows
from ladder.sources.grib import Field, Sampler, nearest_cells, open_message, read_values
from ladder.sources.grids import HRRR
from ladder.sources.http import Reply
from ladder.sources.kalshi_candles import book_changes, quote_rows
from ladder.sources.kalshi_replies import book_rows, rung_rows
from ladder.sources.nws import parse_grid
from ladder.sources.open_meteo import hourly_series
from ladder.store.strikes import strikes_from_rules

PLACES = np.array([(40.779, -73.9693), (39.8466, -104.6562), (33.9382, -118.3866)])


def run(text):
    return datetime.strptime(text, "%Y%m%d%H").replace(tzinfo=UTC)


@pytest.fixture
def sample(shared):
    return lambda pattern: next((shared / "samples").rglob(pattern)).read_bytes()


@pytest.mark.parametrize(
    ("model", "when", "path"),
    [
        ("ifs", "2026120112", "20261201/12z/ifs/0p25/oper/20261201120000-24h-oper-fc.grib2"),
        ("ifs", "2026051118", "20260511/18z/ifs/0p25/scda/20260511180000-24h-scda-fc.grib2"),
        ("ifs", "2026051206", "20260512/06z/ifs/0p25/oper/20260512060000-24h-oper-fc.grib2"),
        ("ifs", "2026102006", "20261020/06z/ifs/0p25/oper/20261020060000-24h-oper-fc.grib2"),
        ("aifs", "2025020906", "20250209/06z/aifs/0p25/oper/20250209060000-24h-oper-fc.grib2"),
        ("aifs", "2025020912", "20250209/12z/aifs-single/0p25/experimental/oper/20250209120000-24h-oper-fc.grib2"),
        ("aifs", "2025022500", "20250225/00z/aifs-single/0p25/experimental/oper/20250225000000-24h-oper-fc.grib2"),
        ("aifs", "2025022506", "20250225/06z/aifs-single/0p25/oper/20250225060000-24h-oper-fc.grib2"),
    ],
)
def test_ecmwf_addresses(model, when, path):
    assert ecmwf.file_path(model, run(when), 24) == path


def test_other_addresses(home):
    assert noaa.file_path(home, "gfs", run("2021032206"), 7) == "gfs.20210322/06/gfs.t06z.pgrb2.0p25.f007"
    assert noaa.file_path(home, "gfs", run("2021032212"), 7) == "gfs.20210322/12/atmos/gfs.t12z.pgrb2.0p25.f007"
    assert noaa.file_path(home, "gfs", run("2026120112"), 44) == "gfs.20261201/12/atmos/gfs.t12z.pgrb2.0p25.f044"
    assert icon.file_path("TMAX_2M", run("2026120112"), 24) == "m/icon/p/TMAX_2M/r/2026-12-01T12%3A00/s/PT024H00M.grib2"


@pytest.mark.parametrize(
    ("name", "offset", "when", "field", "kelvin"),
    [
        ("gfs_0p25*", 0, "2024082012", Field("max", 42, 44), [288.064, 293.464, 294.264]),
        ("gfs_sflux*", 0, "2024121712", Field("max", 0, 6), [286.180, 281.010, 289.520]),
        ("gfs_1p00*", 0, "2026061800", Field("instant", 0, 0), [293.263, 308.263, 298.063]),
        ("ifs_0p25*", 519848, "2025011518", Field("instant", 24, 24), [271.408, 281.252, 287.627]),
        ("nbm_co*", 0, "2025090100", Field("instant", 1, 1), [294.1, 296.5, 296.5]),
    ],
)
def test_real_messages(sample, name, offset, when, field, kelvin):
    content = sample(name)[offset:]
    assert Sampler(PLACES).celsius(content, run(when), field) + 273.15 == approx(kelvin, abs=1e-3)
    with pytest.raises(ValueError, match="endStep"):
        Sampler(PLACES).celsius(content, run(when), field._replace(end=99))


def test_real_messages_of_other_fields_decode_but_are_refused(sample):
    for name, when, step, values in (
        ("aifs-single_0p25*", "2026031012", 0, [259.209, 258.381, 258.147]),
        ("ifs_0p25*", "2025011518", 24, [101288, 101772, 102212]),
    ):
        with open_message(sample(name)) as message:
            assert Sampler(PLACES).values(message) == approx(values, rel=1e-5)
            with pytest.raises(ValueError, match="the message has"):
                message.check(run(when), Field("instant", step, step))


def test_the_real_icon_message(sample):
    content = bz2.decompress(sample("icon_global*"))
    assert read_values(content)[[1000, 156000, 311000]] == approx([255.087, 263.357, 271.960], abs=1e-3)
    located = Sampler(PLACES).celsius(content, run("2023102000"), Field("instant", 1, 1), lambda grid: np.array([1000]))
    assert located == approx([255.087 - 273.15], abs=1e-3)


def test_real_indexes(sample):
    fields = [Field("instant", 7, 7), Field("max", 6, 7)]
    (first, _), second = noaa.byte_ranges(sample("gfs.t00z*f007.idx").decode(), fields)
    assert (first, second) == (418201888, (421865193, 422379995))
    assert ecmwf.byte_ranges(sample("aifs*-6h-*.index").decode(), fields[:1]) == [(33029714, 33029714 + 572569)]
    assert ecmwf.byte_ranges(sample("ifs_0p1*.index").decode(), fields[1:]) == [(55367634, 55367634 + 1330204)]


def test_real_bulletins(sample):
    rows = bulletin.parse_bulletin(sample("nbs_KJFK*").decode(), ["KJFK"])
    assert rows.select("tmp", "tsd", "dpt", "sky", "wdr", "wsp").row(0) == (50, 1, 46, 31, 350, 8)
    assert rows.select("ftime", "txn", "xnd").drop_nulls().rows()[:2] == [
        (run("2023101800"), 63, 1),
        (run("2023101812"), 50, 2),
    ]
    assert bulletin.parse_bulletin(sample("nbs_KDSM_2021040712*").decode(), ["KDSM"])["txn"].drop_nulls().to_list() == [
        72,
        49,
        59,
        47,
        61,
        44,
    ]


def test_real_iem_replies_through_the_mock(cli, mock, sample, stored, clock):
    mock.fail("mos.py.*KMIA", sample("mos_py_NBS_KMIA*"))
    mock.fail("mos.py.*KNYC", sample("mos_py_NBS_KNYC*"))
    mock.fail("mos.py", b"runtime,ftime,model,station\n")
    mock.fail("cli.py", sample("cli_rows*"))
    cli("fetch", "--from", "2026-10-01", "--to", "2026-10-20", "--source", "nbm", "--source", "cli")
    miami = stored("forecasts").filter(station="KMIA", date=date(2021, 6, 16))
    assert miami.select("quantity", "value").rows() == [("high", 88), ("low", 78)]
    twins = stored("forecasts").filter(station="KNYC")
    assert 58.5 in twins["value"]
    assert not twins.select("date", "quantity").is_duplicated().any()
    highs = stored("observations").filter(quantity="high")
    assert highs["date"].cast(pl.String).to_list() == [
        "2026-01-01",
        "2026-01-02",
        "2026-10-15",
    ]  # not "M", nor the partial


def test_real_metars_through_the_mock(cli, mock, sample, stored, home):
    (home / "stations.yaml").write_text("KJFK: {latitude: 40.6, longitude: -73.8, timezone: America/New_York, unit: C}")
    mock.fail("asos.py", sample("asos_JFK*"))
    cli("fetch", "--from", "2025-01-01", "--to", "2025-01-01", "--source", "metar")
    assert stored("readings").select("time", "value").row(1) == (datetime(2025, 1, 1, 0, 51, tzinfo=UTC), 10.0)


def test_real_kalshi_replies(sample):
    settled = rung_rows(json.loads(sample("markets_settled_live*"))["markets"]).row(0, named=True)
    assert (settled["date"], settled["result"], settled["expiration_value"]) == (date(2026, 10, 15), "no", 90)
    assert set(rung_rows(json.loads(sample("historical_markets_KXHIGHMIA*"))["markets"])["settles_on"]) == {"CLIMIA"}
    old = rung_rows(json.loads(sample("historical_markets_HIGHNY*"))["markets"])
    assert old.select("series", "strike_type", "floor_strike").row(0) == ("HIGHNY", "greater", 86)
    books = book_rows(json.loads(sample("event_KXHIGHLAX*"))["markets"], run("2026090418"))
    assert books.filter(pl.col("ticker").str.ends_with("T80")).select("yes_bid", "yes_ask").row(0) == (0.40, 0.41)
    for name, opened, book in (
        ("candles_live*", "2026101414", (0.01, 0.02)),
        ("candles_historical*", "2026081414", (0.03, 0.07)),
    ):
        hours = [int(run(opened).timestamp()) + 3600 * n for n in range(1, 10)]
        quotes = quote_rows("T", book_changes(json.loads(sample(name))), hours)
        assert (len(quotes), quotes[0][2:]) == (9, book)


def test_a_real_open_meteo_reply(sample):
    (series,) = hourly_series(Reply(sample("previous_runs*"), None), "temperature_2m_previous_day1")
    assert min(series) == run("2025012800")


@given(st.integers(0, 90), st.sampled_from([1, 3, 6]), st.integers(0, 999))
def test_a_cover_never_reaches_outside_its_day(start, spacing, seed):
    steps = range(0, 145, spacing)
    windows = {1: restarting_windows(steps), 3: [(step - 3, step) for step in steps[1:]], 6: []}[spacing]
    plan = cover(start, start + 24, steps, windows)
    hourly = np.interp(range(145), steps, np.random.default_rng(seed).normal(size=len(steps)))
    values = {
        field: (min if field.kind == "min" else max)(hourly[field.start : field.end + 1]) for field in plan.fields
    }
    high, low = plan.extremes(values)
    day = hourly[start : start + 25]
    assert day.min() - 1e-9 <= low <= high <= day.max() + 1e-9
    seen = sorted({*plan.instants, *(hour for first, last in plan.windows for hour in range(first, last + 1))})
    assert (seen[0], seen[-1]) == (start, start + 24)
    assert np.diff(seen).max() <= max(3, spacing)


@given(st.lists(st.integers(-60, 125), min_size=1, max_size=12), st.sampled_from(["", " "]))
def test_bulletin_cells_may_touch(values, indent):
    rows = {"UTC": [f"{n * 3 % 24:02}" for n in range(len(values))], "FHR": range(10, 10 + len(values)), "TXN": values}
    lines = ["KPHX    NBM V9.9 NBS GUIDANCE    7/04/2026  1800 UTC"]
    lines += [f"{name} " + "".join(f"{cell:>3}" for cell in cells) for name, cells in rows.items()]
    assert bulletin.parse_bulletin("\n".join(indent + line for line in lines), ["KPHX"])["txn"].to_list() == values


@given(
    st.integers(-40, 120), st.sampled_from(["between {0}-{1}°", "between {0}° and {1}°F", "BETWEEN {0} TO {1} degrees"])
)
def test_bounds_in_rules(low, wording):
    opening = "If the temperature on August 6, 2021 is "
    assert strikes_from_rules(opening + wording.format(low, low + 1) + ", then Yes.") == ("between", low, low + 1)
    assert strikes_from_rules(f"{opening}less than {low}°, then Yes.") == ("less", None, low)


@given(st.lists(st.integers(1, 10**7), min_size=1, max_size=20), st.data())
def test_a_gfs_message_ends_where_the_next_begins(lengths, data):
    starts = np.cumsum([0, *lengths]).tolist()
    wanted = data.draw(st.integers(0, len(lengths) - 1))
    levels = ["2 m above ground" if n == wanted else "2 mb" for n in range(len(lengths))]
    index = "".join(f"{n + 1}:{starts[n]}:d=2026010100:TMP:{level}:7 hour fcst:\n" for n, level in enumerate(levels))
    end = starts[wanted + 1] - 1 if wanted + 1 < len(lengths) else None
    assert noaa.byte_ranges(index, [Field("instant", 7, 7)]) == [(starts[wanted], end)]


@given(st.text("GRIB7 :{}\n0123456789TMP", max_size=80))
def test_noise_is_never_taken_for_data(text):
    fields = [Field("instant", 7, 7)]
    for parse in (
        noaa.byte_ranges,
        ecmwf.byte_ranges,
        bulletin.parse_bulletin,
        lambda text, _: read_values(text.encode()),
    ):
        with suppress(LookupError, ValueError, TypeError):  # those that the HTTP layer reports as an unusable reply
            pytest.fail(f"accepted {parse(text, fields)}")


def test_the_real_nws_grid(sample):
    issued, extremes, hours = parse_grid(load_catalog().stations["KMIA"], Reply(sample("nws_gridpoint*"), {}))
    assert issued == datetime(2022, 2, 4, 3, 15, 41, tzinfo=UTC)
    assert extremes.filter(pl.col("date") <= date(2022, 2, 4))["quantity", "value"].rows() == [
        ("high", pytest.approx(72)),
        ("low", pytest.approx(64)),
    ]
    assert hours["value", "cloud", "wind_speed", "wind_direction"].row(2) == pytest.approx((69, 79, 9, 170))


def test_the_real_hrrr_grid_and_index(sample, home):
    places = np.array([(each.latitude, each.longitude) for each in load_catalog().stations.values()])
    with open_message(sample("hrrr_2020*")) as message:
        cells = nearest_cells(*message.coordinates(), places)
    assert [divmod(cell, 1799) for cell in cells] == [HRRR.cell(*place) for place in places]
    assert noaa.byte_ranges(sample("hrrr.t00z*idx").decode(), [Field("instant", 24, 24)])[0][0] == 48807989
    assert noaa.file_path(home, "hrrr", run("2026120118"), 7) == "hrrr.20261201/conus/hrrr.t18z.wrfsfcf07.grib2"
