"""Rungs, quotes, fees and settlement, on a forecast known to be Normal(80, 2)."""

from decimal import Decimal
from math import log
from statistics import NormalDist

import polars as pl
import pytest
from handmade import BIDS, DAY, PREDICT, STRIKES, history, quotes, rungs, winner
from pytest import approx

import ladder
from ladder.catalog import Fees
from ladder.trading.fees import taker_fee

CDF = NormalDist(80, 2).cdf


def backtest():
    return ladder.backtest(start=DAY, end=DAY, entry="raw-m")


def score(name):
    return backtest().scores[name].item()


def test_a_rung_covers_its_half_degrees(cli, load):
    load(**history(), rungs=rungs())
    table = cli(*PREDICT, "--entry", "raw-m").table
    assert table.filter(lower=79, upper=80)["probability"].item() == approx(0.372, abs=5e-4)
    assert table["probability"].sum() == approx(1)


def test_the_ticker_does_not_give_the_direction(cli, load):
    strikes = [("greater", 80, None), ("between", 73, 80), ("less", None, 73)]
    load(**history(), rungs=rungs(strikes, tickers=["T80", "B76.5", "T73"]))
    table = cli(*PREDICT, "--entry", "raw-m").table
    assert table["label"].to_list() == ["72° or below", "73° to 80°", "81° or above"]
    assert table["probability"].to_list() == approx([CDF(72.5), CDF(80.5) - CDF(72.5), 1 - CDF(80.5)])


@pytest.mark.parametrize(("outcome", "paying"), [(82, 3), (77, 1), (80, 2), (76, 0), (83, 4)])
def test_a_tie_with_a_tails_strike_pays_the_range(load, outcome, paying):
    load(**history(outcome), rungs=rungs(), quotes=quotes(rungs()))
    assert score("market_log_score") == approx(log(BIDS[paying]))


def test_an_old_lone_threshold_is_read_from_its_rules_and_not_scored(cli, load):
    lone = rungs([(None, None, None)], results=["no"], series="HIGHNY")
    lone[0]["rules_primary"] = "If the highest temperature is strictly greater than 86°F, the market resolves to Yes."
    load(**history(), rungs=lone, quotes=quotes(lone, [0.1]))
    assert cli(*PREDICT, "--entry", "raw-m").table["label"].to_list() == ["87° or above"]
    assert score("ladder_log_score") is None
    assert backtest().left_out.rows() == [("ladders", "a single rung, not a ladder", 1)]


def test_a_ladder_is_scored_on_what_was_paid_and_the_day_is_listed(cli, load):
    load(**history(outcome=78), rungs=rungs(results=winner(4)), quotes=quotes(rungs()))
    assert score("ladder_log_score") == approx(log(1 - CDF(82.5)))
    assert score("log_score") == approx(log(CDF(78.5) - CDF(77.5)))
    shown = cli("backtest", "--from", DAY, "--entry", "raw-m").out
    assert "KXHIGHNY-26AUG18 paid 83° or above, but the observation is 78°" in shown


def test_a_ladder_with_a_winner_needs_no_observation(load):
    load(**history(outcome=None), rungs=rungs(results=winner(2)), quotes=quotes(rungs()))
    assert (score("log_score"), score("market_log_score")) == (None, approx(log(0.42)))


def test_empty_sides_are_not_prices(cli, load):
    load(**history(), rungs=rungs(), quotes=quotes(rungs(), [0, 0, 0.42, 0.26, 0.3], [1, 0.01, 0.43, 0.27, 1]))
    table = cli(*PREDICT).table
    assert table["edge"][0] is None
    assert table["limit_price"].gather([1, 4]).to_list() == [0.01, 0.7]  # YES at the ask; NO at 1 - bid
    assert score("market_log_score") == approx(log(0.42 / (0.005 + 0.005 + 0.42 + 0.26 + 0.3)))


def test_a_ladders_empty_bids_share_a_cent(load):
    listed = rungs([("less", None, 60), *(("between", each, each) for each in range(60, 100)), ("greater", 99, None)])
    load(**history(), rungs=listed, quotes=quotes(listed, [0.45 * (rung["cap_strike"] in (80, 81)) for rung in listed]))
    assert score("market_log_score") == approx(log(0.45 / 0.91))


@pytest.mark.parametrize(("time", "minutes", "counts"), [("19:00", 60, (1, 0)), ("18:59", 61, (0, 1))])
def test_only_fresh_quotes_are_in_the_headline(load, time, minutes, counts):
    load(**history(), rungs=rungs(), quotes=quotes(rungs(), time=f"2026-08-17T{time}:00Z"))
    assert (score("quote_age_minutes"), score("market_log_score")) == (minutes, approx(log(0.42)))
    assert backtest().leaderboard.select("ladders", "old_quote_ladders").row(0) == counts
    assert backtest().compare(("raw-m", "market"))["cases"].item() == counts[0]


def test_the_quote_is_the_last_at_or_before_the_read(cli, load):
    later = quotes(rungs(), [0.2] * 5, time="2026-08-17T17:00:00Z")
    load(**history(), rungs=rungs(), quotes=quotes(rungs(), time="2026-08-17T14:00:00Z") + later)
    assert cli(*PREDICT, "--as-of", "2026-08-17T16:00Z", "--entry", "copy").table["yes_bid"].to_list() == BIDS
    assert cli(*PREDICT, "--as-of", "2026-08-17T17:00Z", "--entry", "copy").table["yes_bid"].to_list() == [0.2] * 5


@pytest.mark.parametrize(
    ("listed", "time", "reason"),
    [
        (rungs(results=["scalar"] * 5), "19:30", "no winner"),
        (rungs(results=["no"] * 5), "19:30", "no winner"),
        (rungs(results=["yes", "yes", "no", "no", "no"]), "19:30", "no winner"),
        (rungs(), "13:59", "a quote is over 6 h old"),
        (rungs(), "20:01", "a rung has no quote"),
        (rungs([*STRIKES[:4], ("greater", 83, None)]), "19:30", "the rungs have gaps or overlaps"),
    ],
)
def test_ladders_that_are_left_out_are_counted(load, listed, time, reason):
    load(**history(), rungs=listed, quotes=quotes(listed, time=f"2026-08-17T{time}:00Z"))
    assert score("market_log_score") is None
    assert backtest().left_out.rows() == [("ladders", reason, 1)]


def test_mostly_empty_books_are_reported_apart(load):
    load(**history(), rungs=rungs(), quotes=quotes(rungs(), [0, 0, 0, 0.2, 0], [1, 1, 1, 0.3, 1]))
    assert backtest().leaderboard.select("ladders", "thin_ladders", "market_log_score").row(0) == (0, 1, None)


def test_thresholds_are_differenced_after_isotonic_regression(load):
    listed = rungs(
        [("greater", floor, None) for floor in (76, 78, 80, 82, 84)], results=["yes", "yes", "no", "no", "no"]
    )
    load(
        **history(),
        rungs=listed,
        quotes=quotes(listed, [0.79, 0.83, 0.39, 0.09, 0], [0.81, 0.85, 0.41, 0.11, 0.5]),
    )
    assert score("market_log_score") == approx(log(0.82 - 0.40))
    assert score("ladder_log_score") == approx(log(CDF(80.5) - CDF(78.5)))


@pytest.mark.parametrize(("time", "column"), [("19:30", "pnl"), ("18:30", "old_quote_pnl")])
def test_paper_profit(load, time, column):
    # The chances are .040, .187, .372, .296 and .106. Only NO at .58 on the third and YES at .27 on the
    # fourth clear their fees by a cent. The third pays, so both lose.
    load(**history(), rungs=rungs(), quotes=quotes(rungs(), time=f"2026-08-17T{time}:00Z"))
    assert score(column) == approx(-(0.58 + 0.0171) - (0.27 + 0.0138))
    assert score("pnl_with_slippage") == approx((score(column) - 0.02) * (column == "pnl"))


@pytest.mark.parametrize(
    ("contracts", "price", "fine", "to_the_cent"),
    [(1, 0.5, 0.0175, 0.02), (1, 0.01, 0.0007, 0.01), (10, 0.43, 0.1716, 0.18), (100, 0.5, 1.75, 1.75)],
)
def test_fees_round_up_in_decimal(contracts, price, fine, to_the_cent):
    for rounding, expected in (("0.0001", fine), ("0.01", to_the_cent)):
        assert taker_fee(Fees(taker_rate=Decimal("0.07"), rounding=Decimal(rounding)), price, contracts) == expected


def test_a_ladder_below_zero(cli, load):
    winter = {
        name: pl.DataFrame(rows).with_columns(pl.col("value") - 82, unit=pl.lit("F"))
        for name, rows in history().items()
    }
    load(
        **winter,
        rungs=rungs([("less", None, -3), ("between", -3, -2), ("between", -1, 0), ("greater", 0, None)]),
    )
    table = cli(*PREDICT, "--entry", "raw-m").table
    assert table["label"].to_list() == ["−4° or below", "−3° to −2°", "−1° to 0°", "1° or above"]
    assert table["probability"][1] == approx(0.372, abs=5e-4)
