import gzip
import re
from datetime import UTC, date, datetime

import polars as pl
import pytest
import time_machine
import xarray
import xlsxwriter
from handmade import DAY, forecast, history, observation, quotes, rungs, winner
from pytest import approx

from ladder.importing import sheet
from ladder.store import append

HEADER = "station,date,quantity,model,value,available_at\n"
GOOD = "KNYC,2026-08-18,high,m,80.5,2026-08-17T19:00:00Z\n"


@pytest.fixture
def import_text(cli, tmp_path):
    def run(text, *options, name="forecasts.csv", encoding="utf-8", status=0):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return cli("import", tmp_path / name, *options, status=status)

    return run


def test_importing_twice_changes_nothing(load, stored):
    tables = history() | {"rungs": rungs(results=winner(2)), "quotes": quotes(rungs())}
    load(**tables)
    before = {name: stored(name) for name in tables}
    assert load(**tables).err.count(" 0 new") == 4
    assert all(stored(name).equals(rows) for name, rows in before.items())


def test_a_bad_row_stops_every_file_and_is_named(cli, tmp_path, stored):
    (tmp_path / "forecasts.csv").write_text(HEADER + GOOD)
    (tmp_path / "stations.yaml").write_text("X: {latitude: 1, longitude: 2, timezone: UTC, unit: C}")
    (tmp_path / "observations.csv").write_text(
        'station,date,quantity,value,remark\nKNYC,2026-08-17,high,80,"a\nb"\n\nKNYC,2026-08-18,high,warm,\n'
    )
    assert "observations.csv, line 5, column value: 'warm' is not a number" in cli("import", tmp_path, status=2).err
    assert stored("forecasts").is_empty()
    assert not (tmp_path / "home" / "stations.yaml").exists()


def test_default_times_of_knowledge(load, stored):
    load(
        observations=[observation(DAY, 80)],
        readings=[{"station": "KNYC", "time": "2026-08-18T18:51:00Z", "value": 79}],
        rungs=rungs(results=winner(2)),
    )
    assert stored("observations")["available_at"][0] == datetime(2026, 8, 19, 11, tzinfo=UTC)
    assert stored("readings")["available_at"][0] == datetime(2026, 8, 18, 19, 6, tzinfo=UTC)
    assert stored("rungs")["settled_at"][0] == datetime(2026, 8, 20, 5, tzinfo=UTC)


def test_a_changed_value_is_a_new_row_known_only_from_now(load, stored):
    load(observations=[observation(DAY, 80)], forecasts=[forecast(DAY, 80)])
    with time_machine.travel(datetime(2026, 9, 1, tzinfo=UTC), tick=False):
        for _ in range(2):
            load(observations=[observation(DAY, 82)], forecasts=[forecast(DAY, 82)])
    for name in ("observations", "forecasts"):
        rows = stored(name)
        assert rows["value"].to_list() == [80, 82]
        assert rows["available_at"][1].date() == date(2026, 9, 1)


def test_rows_that_disagree_are_taken_and_counted(load, stored):
    listed = rungs(results=winner(0))
    del listed[3]
    warnings = load(**history(), rungs=listed, quotes=quotes(rungs(), time="2026-08-20T00:00:00Z")).err
    assert "ladders with gaps or overlaps: 1" in warnings
    assert "results that disagree with the observation: 1" in warnings
    assert "after their market's close: 4" in warnings
    assert stored("quotes").height == 5


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + HEADER + GOOD,
        (HEADER + GOOD).replace("\n", "\r\n"),
        (HEADER + GOOD).replace("\n", "\r"),
        (HEADER + GOOD).replace(",", "\t"),
        (HEADER + GOOD).replace(",", ";").replace("80.5", "80,5"),
        (HEADER + GOOD).replace(",", " , "),
        "My model, version 2\n\n" + HEADER + "\n,,,,,\n" + GOOD + "\n",
        "Station,Date,Quantity,Model,Value,Available At\nknyc,2026-08-18,HIGH,M,80.5,2026-08-17t19:00:00z",
        HEADER + "KNYC,8/18/2026,high,m,80.5,8/17/2026 3:00 PM -04:00",
        HEADER + "KNYC,18.08.26,high,m,80.5,17.08.2026 19:00 UTC",
        HEADER + 'KNYC,"Aug 18, 2026",high,m,80.5°,1786993200',
        HEADER + "KNYC,20260818,high,m,80.5,1786993200000000",
        HEADER + "KNYC,2026-08-18 00:00:00,high,m,80.5,1786993200000000000",
        HEADER + "KNYC,20260818,high,m,80.5,2026081719Z",
        HEADER + "KNYC,20260818,high,m,80.5,20260817T1900Z",
        HEADER + "KNYC,2026/8/18,high,m,80.5,2026-08-18T00:30+05:30",
    ],
)
def test_files_as_people_save_them(import_text, stored, text):
    import_text(text)
    assert stored("forecasts").select("station", "date", "quantity", "model", "value", "available_at").rows() == [
        ("KNYC", DAY, "high", "m", 80.5, datetime(2026, 8, 17, 19, tzinfo=UTC))
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(import_text, stored, encoding):
    import_text("published_at,text\n2026-08-17T19:00Z,Télé £5 71°\n", name="documents.csv", encoding=encoding)
    assert stored("documents")["text"].to_list() == ["Télé £5 71°"]


def test_a_point_beside_decimal_commas_is_ambiguous(import_text):
    text = "symbol;end_time;open;close\nGC=F;2026-08-17T19:00Z;3199,5;3.200\n"
    assert "could mark thousands" in import_text(text, name="bars.csv", status=2).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("19:00:00Z", "19:00:00", "has no time zone"),
        ("19:00:00Z", "19:00:00 CST", "column available_at"),
        ("T19:00:00Z", "", "is not a time"),
        ("2026-08-18", "08/09/2026", "day or the month first"),
        ("2026-08-18", "2026-02-30", "is not a date"),
        ("2026-08-18", "2026-18-08", "is not a date"),
        ("2026-08-18", "Aug 18", "is not a date"),
        ("80.5", "27", "look like °C"),
        ("80.5", "", "column value: the value is missing"),
        ("80.5", "inf", "not a finite number"),
        ("80.5", "80,5", "more cells than the header"),
        ("2026-08-17T19:00:00Z", "2026081719", "has no time zone"),
        ("2026-08-18", "26-08-18", "could have the year first"),
        ("KNYC", "KXYZ", "not a known station"),
        ("high", "mean", "not one of high, low"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(import_text, old, new, cause):
    error = import_text(HEADER + GOOD.replace(old, new), status=2).err
    assert "line 2" in error
    assert cause in error


def test_options_and_a_unit_column_settle_what_is_ambiguous(import_text, stored):
    text = HEADER.replace("\n", ",unit\n") + "KNYC,09/08/2026,high,m,27,08/08/2026 15:00,°C\n"
    import_text(text, "--day-first", "--timezone", "America/New_York")
    assert stored("forecasts").select("date", "value", "available_at").row(0) == (
        date(2026, 8, 9),
        80.6,
        datetime(2026, 8, 8, 19, tzinfo=UTC),
    )


def test_an_hour_that_daylight_saving_repeats_is_refused(import_text):
    text = "station,time,value\nKNYC,2026-11-01 01:30,50\n"
    assert "daylight saving" in import_text(text, "--timezone", "America/New_York", name="readings.csv", status=2).err


def test_quotes_in_cents_are_refused(import_text):
    text = "ticker,time,yes_bid,yes_ask\nT,2026-08-17T19:00:00Z,42,43\n"
    assert "dollars, not cents" in import_text(text, name="quotes.csv", status=2).err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_an_export_imports_to_the_same_store(cli, load, stored, tmp_path, monkeypatch, suffix):
    tables = history() | {"rungs": rungs(results=winner(2)), "quotes": quotes(rungs())}
    tables["forecasts"].append(forecast(DAY, 81, model="=cmd()"))
    load(**tables)
    before = {name: stored(name) for name in tables}
    for name in tables:
        cli("export", name, tmp_path / "copy" / f"{name}.{suffix}")
    if suffix == "csv":
        assert ",'=cmd()," in (tmp_path / "copy" / "forecasts.csv").read_text()
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "other"))
    cli("import", tmp_path / "copy")
    assert all(stored(name).equals(rows) for name, rows in before.items())


def test_forecasts_as_netcdf(cli, load, tmp_path):
    load(forecasts=[forecast(DAY, 80.5), forecast(DAY, 79, model="other", spread=2.0)])
    cli("export", "forecasts", tmp_path / "forecasts.nc")
    data = xarray.load_dataset(tmp_path / "forecasts.nc")
    assert data["value"].where(data["model"] == "m", drop=True).item() == 80.5
    assert str(data["available_at"].values[0]).startswith("2026-08-17T19:00")


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_every_time_unit_of_parquet_is_the_same_moment(cli, stored, tmp_path, unit):
    moment = datetime(2026, 8, 18, 18, 51, tzinfo=UTC)
    times = pl.Series([moment], dtype=pl.Datetime(unit, "UTC")).dt.convert_time_zone("America/Chicago")
    pl.DataFrame({"station": ["KNYC"], "time": times, "value": [79]}).write_parquet(tmp_path / "readings.parquet")
    cli("import", tmp_path / "readings.parquet")
    assert stored("readings")["time"].to_list() == [moment]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "Datetime,Open,High,Low,Close,Adj Close,Volume\n"
            "2026-03-03 14:30:00-05:00,1,3,1,2,2,9\n2026-03-03 15:30:00-05:00,2,5432.1,2,5432.1,5,9\n",
            (),
        ),
        (
            "<DATE>\t<TIME>\t<OPEN>\t<CLOSE>\n2026.03.03\t21:30:00\t1\t2\n2026.03.03\t22:30:00\t2\t5432.1\n",
            ("--timezone", "Europe/Athens"),
        ),
        ("time;close\n1772566200;2,0\n1772569800;5.432,1\n", ()),
        ('End Time,Close\n2026-03-03T20:30Z,2\n2026-03-03T21:00Z,"5,432.10"\n', ()),
    ],
)
def test_bars_as_yahoo_and_brokers_write_them(import_text, stored, text, options):
    import_text(text, "--symbol", "^gspc", *options, name="export.csv")
    assert stored("bars").select("symbol", "end_time", "close").rows() == [
        ("^GSPC", datetime(2026, 3, 3, 20, 30, tzinfo=UTC), 2),
        ("^GSPC", datetime(2026, 3, 3, 21, tzinfo=UTC), 5432.1),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2026-03-03T00:00Z,5\n2026-03-04T00:00Z,6", "over an hour apart"),
        ('2026-03-03T00:00Z,"5,432"', "decimals or thousands"),
    ],
)
def test_bars_that_could_be_misread_are_refused(import_text, rows, cause):
    assert cause in import_text(f"Datetime,Close\n{rows}\n", "--symbol", "X", name="export.csv", status=2).err


@pytest.mark.parametrize("written", ["8/17/98", "17-Aug-98", "17.08.98"])
def test_a_year_of_two_digits_is_not_far_in_the_future(import_text, stored, written):
    import_text(f"station,date,quantity,value\nKNYC,{written},high,81\n", name="observations.csv")
    assert stored("observations")["date"].item() == date(1998, 8, 17)


@pytest.mark.parametrize("text", ["€1", "−5", "£", "°", "é", "東京"])
def test_valid_utf_8_is_always_utf_8(import_text, stored, text):
    import_text(f"published_at,text\n2026-08-17T19:00Z,a {text}\n", name="documents.csv")
    assert stored("documents")["text"].item() == f"a {text}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("observations", "station,date,quantity,value,available_at\nKNYC,2026-08-18,high,80,2062-08-19T12:00Z"),
        ("observations", "station,date,quantity,value\nKNYC,2062-08-18,high,80"),
        ("observations", "station,date,quantity,value\nKNYC,2026-12-01,high,50"),
        ("readings", "station,time,value\nKNYC,2026-12-01T21:00Z,50"),
        ("quotes", "ticker,time,yes_bid,yes_ask\nT,2026-12-01T21:00Z,0.1,0.2"),
        ("bars", "symbol,end_time,close\nX,2026-12-01T21:00Z,5"),
    ],
)
def test_what_has_not_happened_yet_is_refused(import_text, clock, name, text):
    assert re.search("line 2.* has not (come|ended) yet", import_text(text, name=f"{name}.csv", status=2).err)


@pytest.mark.parametrize(
    ("text", "options", "conflict"),
    [
        (
            "symbol,end_time,close\nX,2026-03-03T21:00Z,5\nY,2026-03-03T21:00Z,6",
            (),
            "the file says 'Y', but --symbol is X",
        ),
        ("Price,Close\nTicker,Y\nDatetime,\n2026-03-03 14:30:00+00:00,5", (), "the file says 'Y', but --symbol is X"),
        ("Price,Close,Close\nTicker,X,Y\nDatetime,,\n2026-03-03 14:30:00+00:00,5,6", (), "X, Y side by side"),
        ("time,close\n1772566200,2", ("--timezone", "Europe/Athens"), "always UTC, but --timezone is Europe/Athens"),
    ],
)
def test_an_option_that_conflicts_with_the_file_is_refused(import_text, text, options, conflict):
    assert conflict in import_text(text, "--symbol", "X", *options, name="bars.csv", status=2).err


def test_yfinances_three_header_rows(import_text, stored):
    import_text(
        "Price,Close,Volume\nTicker,^GSPC,^GSPC\nDatetime,,\n2026-03-03 14:30:00+00:00,5.5,9\n", name="bars.csv"
    )
    assert stored("bars")["symbol", "end_time", "close"].rows() == [
        ("^GSPC", datetime(2026, 3, 3, 15, 30, tzinfo=UTC), 5.5)
    ]


def test_iems_asos_file_in_a_cold_wave(import_text, stored):
    header = "#DEBUG: Time Zone     -> America/Chicago\nstation,valid,tmpf,dwpf,metar\n"
    said = import_text(f"{header}MSP,2026-01-23 06:53,-19.0,M,\nMSP,2026-01-23 06:55,M,M,\n", name="asos.csv").err
    assert "ignored the column dwpf" in said
    assert "left out 1 reports" in said
    assert stored("readings")["station", "time", "value"].rows() == [
        ("KMSP", datetime(2026, 1, 23, 12, 53, tzinfo=UTC), -19)
    ]


def test_a_metar_settles_the_unit(import_text):
    text = "station,time,value,raw\nKMSP,2026-01-23T13:53Z,-19,KMSP 231353Z 10SM M28/M33 A3004\n"
    assert "1 new" in import_text(text, name="readings.csv").err


def test_workbooks_and_gzip_are_read_and_all_else_in_a_folder_is_named(cli, stored, tmp_path):
    folder = tmp_path / "files"
    (folder / "more").mkdir(parents=True)
    with xlsxwriter.Workbook(folder / "forecasts.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Mine")
        pl.DataFrame([forecast(DAY, 80.25, model="a")]).write_excel(book, "Data", position="B3")
    (folder / "forecasts.csv.gz").write_bytes(gzip.compress((HEADER + GOOD).encode()))
    for name in ("forecasts.docx", "mine.csv"):
        (folder / name).write_text(HEADER + GOOD)
    said = cli("import", folder).err
    assert stored("forecasts")["model", "date", "value"].rows() == [("a", DAY, 80.25), ("m", DAY, 80.5)]
    assert all(part in said for part in ("forecasts.docx", "mine.csv", "more: it is a folder", "not Notes"))


def test_members_become_a_mean_and_a_spread(load, stored):
    members = [
        forecast(DAY, value, hour=f"19:0{n}", member=n, run_time="2026-08-17T12:00:00Z")
        for n, value in enumerate((78, 80, 85))
    ]
    load(forecasts=members)
    assert stored("forecasts")["value", "spread", "available_at"].rows() == [
        (81, approx(13**0.5), datetime(2026, 8, 17, 19, 2, tzinfo=UTC))
    ]


def test_a_large_file_is_the_same_in_parts(cli, stored, tmp_path, monkeypatch):
    rows = pl.DataFrame(
        [forecast(DAY, 80, model=f"m{n % 40}", hour=f"{n // 40:02}:00", note='a\n"b"') for n in range(400)]
    )
    rows.write_csv(tmp_path / "forecasts.csv")
    monkeypatch.setattr(sheet, "CHARACTERS_AT_ONCE", 1000)
    monkeypatch.setattr(append, "ROWS_AT_ONCE", 64)
    assert "400 new" in cli("import", tmp_path / "forecasts.csv").err
    assert stored("forecasts")["note"].to_list() == rows["note"].to_list()
    with (tmp_path / "forecasts.csv").open("a") as file:
        file.write("KNYC,2026-08-18,high,m,warm,2026-08-17T19:00:00Z,")
    assert "line 802, column value" in cli("import", tmp_path / "forecasts.csv", status=2).err
