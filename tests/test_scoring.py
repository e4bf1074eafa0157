import numpy as np
import polars as pl
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import ladder
from ladder.calibration.distributions import (
    StudentT,
    bucket_probabilities,
    interpolate_rows,
    whole_number_edges,
)
from ladder.scoring.intervals import estimate, estimate_profit
from ladder.scoring.proper import bucket_scores


@given(st.integers(0, 10_000), st.integers(2, 40))
def test_scores_agree_with_scoringrules(seed, buckets):
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.full(buckets, 9.0), size=20)
    winner = random.integers(buckets, size=20)
    ours = bucket_scores(chances.cumsum(axis=1)[:, :-1], winner, random.random(20))
    assert ours["rps"] == approx(scoringrules.rps_score(np.eye(buckets)[winner], chances, onehot=True))
    assert ours["log_score"] == approx(-scoringrules.log_score(np.ones(20), chances[np.arange(20), winner]))


def test_a_backtests_scores_are_those_of_its_degree_table(simulated):
    options = {"subject": "KMDW", "quantity": "low", "entry": "blend"}
    table = ladder.predict(date="2026-01-15", by="degree", offline=True, **options)
    row = ladder.backtest(start="2026-01-15", end="2026-01-15", **options).scores.row(0, named=True)
    won, chances = (table["degree"] == row["outcome"]).to_numpy(), table["probability"].to_numpy()
    assert row["rps"] == approx(scoringrules.rps_score(won * 1.0, chances, onehot=True), abs=1e-3)
    assert chances[: won.argmax()].sum() - 1e-4 <= row["pit"] <= chances[: won.argmax() + 1].sum() + 1e-4


@given(st.floats(-40, 120), st.floats(0.3, 12), st.sampled_from([4, 5.5, 6, 8, 20]))
def test_degrees_sum_to_one_and_follow_scipy(location, scale, freedom):
    forecast = StudentT([location], [scale], freedom)
    edges = whole_number_edges(forecast.support())
    assert forecast.cdf(edges) == approx(stats.t.cdf(edges, freedom, location, scale), abs=1e-12)
    assert bucket_probabilities(forecast, edges)[0, 1:-1].sum() == approx(1, abs=1e-3)
    assert forecast.quantiles(0.1)[0, 0] == approx(stats.t.ppf(0.1, freedom, location, scale), abs=1e-5)


@given(st.integers(0, 10_000), st.integers(2, 33))
def test_interpolation_follows_numpy(seed, width):
    x, points, values = np.random.default_rng(seed).normal(size=(3, 4, width))
    points.sort()
    assert interpolate_rows(x, points, values) == approx(np.array(list(map(np.interp, x, points, values))))


def test_whole_dates_count_not_rows():
    daily = np.random.default_rng(0).normal(size=30)
    by_row = estimate(np.repeat(daily, 24 * 6), np.repeat(np.arange(30), 24 * 6), in_runs=False)
    assert by_row[1:] == approx(stats.ttest_1samp(daily, 0).confidence_interval())


def test_runs_of_dates_widen_the_interval_of_a_persistent_gain():
    spells = np.repeat(np.random.default_rng(0).normal(size=50), 10)
    runs, single = (estimate(spells, np.arange(500), in_runs=flag) for flag in (True, False))
    assert runs.high - runs.low > 2 * (single.high - single.low)


@pytest.mark.parametrize("dates", [5, 14, 33, 200])
@pytest.mark.parametrize("sizes", [[1], [1, 2, 40]])
def test_intervals_cover_at_least_93_percent(dates, sizes):
    random = np.random.default_rng(1)

    def covers():
        groups = np.repeat(np.arange(dates), random.choice(sizes, dates))
        found = estimate(random.normal(size=dates)[groups] + random.normal(size=len(groups)), groups)
        return found.low <= 0 <= found.high

    assert 0.93 <= np.mean([covers() for _ in range(1000)]) < 0.995


def test_a_run_of_wins_at_90_cents_proves_no_profit():
    found = estimate_profit(np.full(10, 0.1), np.full(10, 0.9 * 0.1), np.arange(10))
    assert (found.value, found.low < 0) == (approx(1), True)


@pytest.fixture
def result(simulated):
    return ladder.backtest(start="2025-09-01", end="2026-01-31")


def test_the_leaderboard_follows_from_the_scores(result):
    wide = result.scores.pivot("entry", index=["date", "subject", "quantity"], values="log_score")
    gain = wide.select(month=pl.col("date").dt.month(), gain=pl.col("blend") - pl.col("copy"))
    best = gain.group_by("month").mean().sort("gain")["month"][-1]
    row = result.leaderboard.filter(entry="blend").row(0, named=True)
    pit = result.scores.filter(entry="blend")["pit"]
    assert (row["table"], row["cases"]) == ("main", 153 * 6)
    assert row["gain_over_copy"] == approx(gain["gain"].mean())
    assert row["coverage_80"] == approx(pit.is_between(0.1, 0.9).mean())
    assert row["gain_without_best_month"] == approx(gain.filter(pl.col("month") != best)["gain"].mean())
    assert row["month_share"] == approx(
        gain.select(pl.col("gain").mean().over("month").var() / pl.col("gain").var()).item()
    )

    ridge = result.leaderboard.filter(entry="ridge").row(0, named=True)
    assert (ridge["table"], ridge["cases"]) == ("second", wide["ridge"].count())
    assert ridge["gain_over_blend"] == approx((wide["ridge"] - wide["blend"]).mean())
    assert result.left_out.filter(entry="ridge")["cases"].sum() == wide["ridge"].null_count()


def test_named_entries_share_one_table(simulated):
    board = ladder.backtest(start="2025-09-01", entry=["ridge", "copy"]).leaderboard
    assert board.select("table", "cases").n_unique() == 1
    assert sorted(board["entry"]) == ["copy", "ridge"]


def test_comparisons_and_splits(result):
    pair = ("raw-aifs", "raw-ifs")
    whole = result.compare(pair).row(0, named=True)
    assert result.compare(pair[::-1])["gain_high"].item() == approx(-whole["gain_low"])
    for by, count in (("station", 3), ("month", 5)):
        parts = result.split(by, pair)
        assert parts.height == count
        assert np.average(parts["gain"], weights=parts["cases"]) == approx(whole["gain"])


def test_what_is_shown_does_not_change_what_is_learned(result):
    narrow = ladder.backtest(start="2026-01-10", end="2026-01-20", subject="KLAX", quantity="low").scores
    wide = result.scores.join(narrow, on=["date", "subject", "quantity", "entry"], how="semi")
    for column in ("log_score", "pit"):
        assert wide.sort("entry", "date")[column].to_list() == approx(narrow.sort("entry", "date")[column].to_list())
