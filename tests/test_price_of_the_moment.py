"""The newest price: where it comes from, and what is made of its age."""

import json
from datetime import UTC, date, datetime, timedelta
from math import log, sqrt

import numpy as np
import polars as pl
import pytest
from loopback import prices as mock_prices
from pytest import approx

import ladder
from ladder.catalog import load_catalog
from ladder.sources.http import Reply
from ladder.sources.yahoo import parse_bars

SPX = load_catalog().underlyings["spx"]
DAY = date(2026, 2, 10)
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def session_bars(first=date(2025, 11, 3), last=DAY, symbol="^GSPC"):
    """An index's hourly bars, with no start. A night moves it as much as six hours do."""
    random, price, rows = np.random.default_rng(0), 6000.0, []
    for day in filter(SPX.trades_on, pl.date_range(first, last, eager=True)):
        close = SPX.close_on(day)
        opening = SPX.model_copy(update={"half_day_close": None}).close_on(day) - 6.5 * HOUR
        price *= np.exp(random.normal(0, 0.002 * sqrt(6)))
        start = opening
        while start < close:
            end, opened = min(start + HOUR, close), price
            price *= np.exp(random.normal(0, 0.002 * sqrt((end - start) / HOUR)))
            rows.append({"symbol": symbol, "end_time": end, "open": round(opened, 2), "close": round(price, 2)})
            start = end
    return pl.DataFrame(rows)


def outlook(as_of, entry="volatility", day=DAY, subject="spx"):
    (only,) = ladder.api.prediction(
        "prices", date=day, as_of=as_of, subject=subject, entry=entry, offline=True
    ).outlooks
    return only


def median_and_width(as_of, entry="volatility", **options):
    low, median, high = outlook(as_of, entry, **options).forecast.distribution.quantiles(0.1, 0.5, 0.9)[0]
    return median, log(high / low)


def test_a_bar_starts_at_its_predecessors_end_or_an_hour_before_its_own(load, stored):
    bars = session_bars(DAY)
    load(bars=bars.head(6))
    load(bars=bars.tail(1))
    assert stored("bars")["start_time"].to_list() == [utc(2026, 2, 10, 14, 30) + n * HOUR for n in range(7)]
    assert "0 new" in load(bars=bars).err


def test_the_first_of_some_short_bars_does_not_tell_its_open_early(load, stored):
    ends = [utc(2026, 2, 10, 14, 35) + 5 * n * MINUTE for n in range(3)]
    load(bars=pl.DataFrame({"symbol": "X", "end_time": ends, "open": 5.0, "close": 5.0}))
    assert stored("bars")["start_time"].to_list() == [end - 5 * MINUTE for end in ends]


@pytest.mark.parametrize("entry", ["copy", "climatology", "chronos-2-spread"])
def test_only_the_open_of_a_bar_is_known_from_its_start(load, stand_in_model, entry):
    bars = session_bars()
    load(bars=bars)
    yesterday, first = bars.row(-8, named=True), bars.row(-7, named=True)
    for time, expected in (
        ("14:29", yesterday["close"]),
        ("14:30", first["open"]),
        ("15:29", first["open"]),
        ("15:30", first["close"]),
    ):
        assert median_and_width(f"{DAY}T{time}Z", entry)[0] == approx(expected)


def test_the_sp_500s_first_print_shows_only_part_of_the_night(load):
    bars = session_bars()
    load(bars=bars)
    close, opening = bars["close"][-8], bars["open"][-7]
    assert median_and_width(f"{DAY}T15:00Z")[0] == approx(opening * (opening / close) ** 0.2)


def test_a_pretrained_model_sees_hourly_bars_and_is_moved_to_the_newest_price(load, stand_in_model):
    bars = session_bars().filter(pl.col("end_time") <= utc(2026, 2, 10, 16, 30))
    load(bars=bars)
    before, _ = median_and_width(f"{DAY}T17:00Z", "chronos-2")
    ends = [utc(2026, 2, 10, 16, 30) + n * MINUTE for n in range(1, 31)]
    load(bars=pl.DataFrame({"symbol": "^GSPC", "end_time": ends, "close": bars["close"][-1] * 1.004}))
    stand_in_model.clear()
    assert median_and_width(f"{DAY}T17:00Z", "chronos-2")[0] == approx(before * 1.004)
    assert stand_in_model == []  # its input has not changed


@pytest.mark.parametrize("entry", ["volatility", "copy"])
def test_the_spread_covers_the_time_since_the_price(load, entry):
    bars = session_bars().filter(pl.col("end_time") <= utc(2026, 2, 10, 20, 30))
    load(bars=bars)
    widths = []
    for minute in (40, 50):
        moment = utc(2026, 2, 10, 20, minute)
        load(bars=[{"symbol": "^GSPC", "start_time": moment, "end_time": moment, "close": bars["close"][-1]}])
        widths.append(median_and_width(f"{DAY}T20:50Z", entry)[1])
    assert widths[0] / widths[1] == approx(sqrt(20 / 10))


def test_the_night_leaves_the_spread_once_the_index_has_opened(load):
    load(bars=session_bars(date(2025, 3, 3)))
    shut, opened = (median_and_width(f"{DAY}T{time}Z")[1] for time in ("14:29", "14:30"))
    assert shut / opened == approx(sqrt(12.5 / 6.5), rel=0.15)


@pytest.mark.parametrize(
    ("day", "step", "moved"), [(DAY, 1.01, 1.01), (date(2026, 3, 17), 1.002, 1.002), (date(2026, 3, 17), 1.01, 1)]
)
def test_a_shut_index_moves_by_its_futures_return_but_not_by_a_roll(load, day, step, moved):
    bars = session_bars(last=day - timedelta(days=1))
    close = bars["end_time"][-1]
    future = [
        {"symbol": "ES=F", "end_time": close + n * HOUR, "close": 7000 * (step if n > 5 else 1)} for n in range(-3, 14)
    ]
    load(bars=pl.concat([bars, pl.DataFrame(future)], how="diagonal_relaxed"))
    assert median_and_width(close + 13 * HOUR, "copy", day=day)[0] == approx(bars["close"][-1] * moved)
    assert outlook(close + 13 * HOUR, day=day).evidence["name"].item() == (
        "^GSPC" if moved == 1 else "^GSPC, moved by ES=F"
    )


HALF_DAY = date(2025, 11, 28)


def half_day_outcomes():
    result = ladder.backtest("prices", start="2025-11-26", end="2025-12-01", subject="spx", entry="copy")
    return dict(result.scores["date", "outcome"].rows())


@pytest.mark.parametrize("has_closing_row", [True, False])
def test_a_half_day_is_scored_on_its_closing_row_or_not_at_all(cli, tmp_path, has_closing_row):
    bars = session_bars(date(2025, 9, 2), date(2025, 12, 2))
    is_short = pl.col("end_time").dt.minute() == 0
    stamp = pl.when(pl.col("end_time") == SPX.close_on(HALF_DAY)).then("end_time")
    stamp = stamp.when(is_short).then(pl.col("end_time") - HOUR / 2).otherwise(pl.col("end_time") - HOUR)
    rows = bars.select(Datetime=stamp, Close="close")
    rows.filter((pl.col("Datetime") != SPX.close_on(HALF_DAY)) | has_closing_row).write_csv(tmp_path / "gspc.csv")
    cli("import", tmp_path / "gspc.csv", "--symbol", "^GSPC")
    closing = bars.filter(end_time=SPX.close_on(HALF_DAY))["close"].item()
    assert half_day_outcomes().get(HALF_DAY) == (closing if has_closing_row else None)


def test_a_day_that_lacks_its_last_bar_is_not_scored_on_the_one_before(load):
    load(bars=session_bars(date(2025, 9, 2), date(2025, 12, 2)).filter(pl.col("end_time") != utc(2025, 12, 1, 21)))
    assert list(half_day_outcomes()) == [date(2025, 11, 26), HALF_DAY]


def chart(now, rows, **meta):
    stamps, *columns = zip(*rows, strict=True)
    quote = dict(zip(("open", "close", "volume"), columns, strict=True))
    quote |= {"high": quote["close"], "low": quote["open"]}
    session = {"start": int(utc(2025, 11, 28, 14, 30).timestamp()), "end": int(utc(2025, 11, 28, 18).timestamp())}
    meta = {"regularMarketTime": int(now.timestamp()), "tradingPeriods": [[session]]} | meta
    body = {"meta": meta, "timestamp": [int(each.timestamp()) for each in stamps], "indicators": {"quote": [quote]}}
    return parse_bars(Reply(json.dumps({"chart": {"result": [body]}}).encode(), None), now)[
        "start_time", "end_time", "close"
    ].rows()


def test_yahoos_forming_bar_gives_only_its_open_beside_the_latest_price():
    first, second, now = utc(2025, 11, 28, 14, 30), utc(2025, 11, 28, 15, 30), utc(2025, 11, 28, 16)
    found = chart(now, [(first, 1, 2, 5), (second, 3, 4, 5)], regularMarketPrice=4.5)
    assert found == [(first, second, 2), (second, second, 3), (now, now, 4.5)]


def test_yahoos_closing_row_and_a_late_stamp_are_both_the_close():
    last, close = utc(2025, 11, 28, 16, 30), utc(2025, 11, 28, 18)
    found = chart(close + 34 * MINUTE, [(last, 1, 2, 5), (close, 2, 3, 0)], regularMarketPrice=3.1)
    assert found == [(last, last + HOUR, 2), (close, close, 3), (close, close, 3.1)]


@pytest.fixture
def live(mock, clock, home, monkeypatch):
    """Predicts at a minute past 14:00 in New York, with the books shifted."""
    others = set(load_catalog().underlyings) - {"spx", "gold"}
    (home / "markets.yaml").write_text(f"underlyings: {{{', '.join(f'{name}: off' for name in others)}}}")

    def run(subject, minute, shift=0.0, **options):
        clock.move_to(utc(2026, 12, 1, 19, minute, 20))
        monkeypatch.setitem(mock_prices.BOOKS, "shift", shift)
        return ladder.predict("prices", date="today", subject=subject, **options)

    return run


def test_at_any_minute_a_fair_book_gets_no_order_and_a_plainly_wrong_one_does(live):
    for minute in (1, 17, 31, 44, 56):
        sd = mock_prices.HOURLY_SD * sqrt((60 - minute) / 60)
        fair, wrong = (live("KXINXU", each, shift) for each, shift in ((minute, 0), (minute + 1, 3 * sd + 0.001)))
        assert fair["close_time"].n_unique() == 2
        assert (fair["edge"].count(), fair["side"].count()) == (fair.height, 0)
        assert set(wrong.filter(close_time=utc(2026, 12, 1, 20))["side"]) == {"no", None}


@pytest.mark.parametrize("subject", ["KXINXU", "gold"])
def test_a_book_that_has_seen_a_newer_price_gets_no_order(live, monkeypatch, subject):
    monkeypatch.setitem(mock_prices.DELAYS, "^GSPC", 600)
    ten_minutes = mock_prices.HOURLY_SD * sqrt(1 / 6)
    for minute, moves in ((12, 0), (25, 2), (38, -3), (52, 1.5), (55, 12)):
        table = live(subject, minute, moves * ten_minutes)
        assert table["side"].count() == 0
        assert table["edge"].count() or moves == 12


def test_a_feed_that_is_ten_minutes_late_still_buys_a_sure_rung_at_sixty_cents(live, monkeypatch):
    monkeypatch.setitem(mock_prices.BOOKS, "most", 0.58)
    for minute in (3, 28, 59):
        orders = live("gold", minute).drop_nulls("side")
        assert set(orders["side"]) == {"yes"}
        assert orders["model_probability"].min() > 0.8


def test_a_live_read_is_replayed_whatever_is_fetched_later(live, cli, clock):
    shown = live("gold", 7)
    clock.shift(3 * HOUR)
    cli("fetch", "prices", "--source", "yahoo")
    again = ladder.predict("prices", date="2026-12-01", as_of=shown["as_of"][0], subject="gold", offline=True)
    assert again["model_probability"].to_list() == approx(shown["model_probability"].to_list(), abs=0.003)
    as_of = shown["as_of"][0]
    assert outlook(as_of, day="2026-12-01", subject="gold").evidence["value"].item() == mock_prices.price(
        as_of.timestamp() - 600
    )


def test_hourly_ladders_are_fetched_for_a_subject_and_scored(live, cli):
    cli("fetch", "prices", "--subject", "spx", "--from", "2026-11-30", "--to", "2026-11-30")
    scores = ladder.backtest(
        "prices", start="2026-11-30", end="2026-11-30", read="0.5h", subject="spx", entry="copy"
    ).scores
    assert sorted(scores["close_time"].dt.hour()) == [19, 20, 21]
    assert scores["quote_age_minutes"].to_list() == [0, 0, 0]
    assert scores["outcome"].to_list() == [mock_prices.price(close.timestamp()) for close in scores["close_time"]]


def test_bars_with_only_a_start_last_their_step_unless_that_is_unclear(cli, stored, tmp_path):
    fine = [utc(2026, 2, 10, 15) + 5 * n * MINUTE for n in range(9)]
    for name, starts in (("fine", fine), ("mixed", [*(fine[0] - n * HOUR for n in range(1, 6)), *fine])):
        pl.DataFrame({"Datetime": starts, "Close": 5.0}).write_csv(tmp_path / f"{name}.csv")
    assert "several lengths" in cli("import", tmp_path / "mixed.csv", "--symbol", "X", status=2).err
    cli("import", tmp_path / "fine.csv", "--symbol", "X")
    assert stored("bars")["end_time"].to_list() == [each + 5 * MINUTE for each in fine]
