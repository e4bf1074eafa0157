"""The blend on the stores that users really have. All data here is simulated."""

import re
import tracemalloc
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from handmade import DAY, forecast
from pytest import approx

import ladder
from ladder.catalog import load_catalog
from ladder.simulate.fill import fill
from ladder.simulate.weather import MODELS, Model, Weather

LAST = date(2026, 3, 31)
STATIONS = ("KNYC", "KMDW", "KDEN", "KSEA")


class Edited:
    def __init__(self, edit, **options):
        self.edit, self.weather = (
            edit,
            Weather(**{"stations": STATIONS, "first": date(2025, 4, 1), "last": LAST} | options),
        )

    def tables(self, catalog):
        for name, rows in self.weather.tables(catalog):
            if name in ("forecasts", "observations"):
                yield name, self.edit(name, rows)


@pytest.fixture
def store(tmp_path):
    def make(forecasts=lambda rows: rows, observations=lambda rows: rows, **options):
        home = tmp_path / f"store-{len(list(tmp_path.iterdir()))}"
        fill(home, Edited(lambda name, rows: (forecasts if name == "forecasts" else observations)(rows), **options))
        return home

    return make


def board(home, start="2025-10-01", **options):
    return {
        row["entry"]: row for row in ladder.backtest(home=home, start=start, **options).leaderboard.rows(named=True)
    }


def score(home, **options):
    return board(home, entry="blend", **options)["blend"]["log_score"]


def moments(home, **options):
    table = ladder.predict(home=home, date=LAST, by="degree", entry="blend", offline=True, **options)
    mean = (pl.col("degree") * pl.col("probability")).sum()
    found = table.group_by("subject", "quantity", maintain_order=True).agg(
        mean=mean, sd=((pl.col("degree") - mean) ** 2 * pl.col("probability")).sum().sqrt()
    )
    return found["mean"].to_numpy(), found["sd"].to_numpy()


def on_the_last_day(model, value):
    return lambda rows: rows.with_columns(value=pl.when(model=model, date=LAST).then(value).otherwise("value"))


def test_it_matches_ridge_where_ridge_is_the_true_model(store):
    assert board(store(), entry=["blend", "ridge"])["ridge"]["gain_over_blend"] < 0.01


def test_weights_and_corrections_are_named_and_true(store):
    result = ladder.api.prediction(home=store(), date=LAST, offline=True)
    inputs = pl.concat(each.evidence for each in result.outlooks)
    assert inputs.group_by("station", "date").agg(pl.sum("weight"))["weight"].to_list() == approx([2] * 4)
    usual = inputs.group_by("name").agg(pl.mean("weight", "correction")).rows_by_key("name", named=True, unique=True)
    assert usual["aifs/simulated"]["weight"] > 2 * usual["gfs/simulated"]["weight"]
    assert (usual["aifs/simulated"]["correction"], usual["gfs/simulated"]["correction"]) == approx((3, -1.5), abs=0.6)


def test_models_with_short_histories_help_at_once(store):
    starts = {
        "nbm": date.min,
        "aifs": date(2026, 2, 10),
        "ifs": date(2026, 2, 10),
        "gfs": date(2026, 2, 10),
        "icon": date(2026, 2, 27),
    }
    home = store(lambda rows: rows.filter(pl.col("date") >= pl.col("model").replace_strict(starts)))
    assert score(home, start="2026-03-01") > score(home, start="2026-03-01", model="nbm") + 0.07


def test_with_two_weeks_of_history_it_beats_every_single_model(store):
    rows = board(store(first=date(2026, 3, 10), stations=list(load_catalog().stations)), start="2026-03-24")
    assert all(row["gain_over_blend"] < 0 for name, row in rows.items() if name.startswith(("raw-", "emos-")))


def test_copies_of_a_poor_model_do_not_outvote_the_others(store):
    def with_twins(rows):
        return pl.concat([rows, *(rows.filter(model="gfs").with_columns(model=pl.lit(f"twin{n}")) for n in range(4))])

    young = {"first": date(2026, 2, 1)}
    assert score(store(with_twins, **young)) == approx(score(store(**young)), abs=0.02)


def test_a_missing_model_widens_it(store):
    best_missing = store(lambda rows: rows.filter(~((pl.col("date") == LAST) & pl.col("model").is_in(["aifs", "nbm"]))))
    assert moments(best_missing)[1].mean() > moments(store())[1].mean()


@pytest.mark.parametrize("absurd", [pl.lit(999.0), pl.lit(-9999.0), pl.col("value") + 45, pl.col("value") - 40])
@pytest.mark.parametrize("models", [MODELS, MODELS[3:]])
def test_one_absurd_value_is_ignored(store, absurd, models):
    young = {"first": date(2026, 1, 1), "models": models}
    assert moments(store(on_the_last_day("icon", absurd), **young))[0] == approx(moments(store(**young))[0], abs=2)


@pytest.mark.parametrize("cold", [2, 3, 4])
def test_split_models_widen_the_forecast_over_both_camps(store, cold):
    names = [f"m{n}" for n in range(6)]

    def split(rows):
        return rows.with_columns(
            pl.col("value") - 24 * (pl.col("model").is_in(names[:cold]) & (pl.col("date") == LAST))
        )

    options = {"first": date(2026, 1, 1), "models": [Model(name) for name in names]}
    warm = moments(store(**options), subject="KNYC", quantity="high")[0].item()
    table = ladder.predict(
        home=store(split, **options), date=LAST, subject="KNYC", quantity="high", by="degree", offline=True
    )
    assert "the models are split" in table["note"][0]
    assert "left out" not in table["note"][0]
    for camp in (warm, warm - 24):
        assert table.filter((pl.col("degree") - camp).abs() <= 5)["probability"].sum() > 0.1


def test_a_lone_outlier_is_named(store):
    table = ladder.predict(home=store(on_the_last_day("icon", pl.col("value") - 30)), date=LAST, offline=True)
    assert table["note"].str.contains("icon/simulated is left out").all()


@pytest.mark.parametrize("side", [1, -1])
def test_the_skew_follows_the_errors(store, side):
    def skewed(rows):
        return rows.with_columns(pl.col("value") + side * np.random.default_rng(0).exponential(4, rows.height))

    table = ladder.predict(
        home=store(observations=skewed), date=LAST, subject="KNYC", quantity="high", by="degree", offline=True
    )
    low, median, high = np.interp([0.05, 0.5, 0.95], table["probability"].cum_sum(), table["degree"])
    assert side * ((high - median) - (median - low)) > 1


def test_it_follows_a_models_upgrade(store):
    def upgraded(rows):
        return rows.with_columns(pl.col("value") + 4 * (pl.col("date") >= date(2026, 1, 15)))

    one = {"models": [Model("only", error=1.0)]}
    assert score(store(upgraded, **one), start="2026-02-20") > score(store(**one), start="2026-02-20") - 0.08


def test_a_new_station_borrows_from_the_others(store):
    def new_denver(rows):
        return rows.filter((pl.col("station") != "KDEN") | (pl.col("date") == LAST))

    (mean, sd), (known_mean, known_sd) = (
        moments(store(new_denver, new_denver), subject="KDEN"),
        moments(store(), subject="KDEN"),
    )
    assert mean == approx(known_mean, abs=2)
    assert sd.mean() > known_sd.mean()


def test_a_models_own_spread_is_used(store):
    one = {"models": [Model("only", error=0.3, states_spread=True)], "surprise": 2.5}
    assert score(store(**one)) > score(store(lambda rows: rows.drop("spread"), **one)) + 0.025


def test_celsius_stations_beside_fahrenheit_ones(home):
    home.mkdir()
    (home / "stations.yaml").write_text("EDDM: {latitude: 48.4, longitude: 11.8, timezone: Europe/Berlin, unit: C}")
    fill(home, Weather(("KNYC", "EDDM"), date(2025, 1, 1), LAST))
    rows = board(home, start="2025-06-01", subject="EDDM")
    assert rows["blend"]["coverage_80"] == approx(0.8, abs=0.04)
    assert rows["blend"]["log_score"] > rows["emos-aifs"]["log_score"]


@pytest.mark.parametrize("read", ["20:00-2d", "08:00-1d", "03:00"])
def test_any_read_is_calibrated(store, read):
    assert board(store(run_hours=(-36, -24, -12)), read=read, entry="blend")["blend"]["coverage_80"] == approx(
        0.8, abs=0.03
    )


def test_a_lead_without_history_borrows_and_says_so(store):
    def early_only_today(rows):
        return rows.filter(
            (pl.col("date") == LAST) | (pl.col("run_time").dt.date() == pl.col("date") - timedelta(days=1))
        )

    home, early = store(early_only_today, run_hours=(-36, -12)), {"as_of": "2026-03-29T20:00Z"}
    assert (
        ladder.predict(home=home, date=LAST, offline=True, **early)["note"]
        .str.contains("little history at this lead")
        .all()
    )
    (mean, sd), (later_mean, later_sd) = moments(home, **early), moments(home)
    assert np.abs(mean - later_mean).mean() < 0.6
    assert sd.mean() > 1.1 * later_sd.mean()


def test_isotonic_mends_what_the_blend_cannot_see(store):
    def two_humped(rows):
        return rows.with_columns(pl.col("value") + np.random.default_rng(0).choice([-6, 6], rows.height))

    assert board(store(observations=two_humped), entry=["isotonic", "blend"])["isotonic"]["gain_over_blend_low"] > 0.03


def test_a_stray_old_row_changes_little_and_costs_little(store):
    def with_stray(rows):
        return pl.concat(
            [rows, rows.head(1).with_columns(pl.col("date", "run_time", "available_at").dt.offset_by("-100y"))]
        )

    def peak_memory(home):
        tracemalloc.start()
        found = moments(home)[0]
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return found, peak

    (usual, usual_peak), (found, peak) = peak_memory(store()), peak_memory(store(with_stray))
    assert found == approx(usual, abs=1e-6)
    assert peak < 1.5 * usual_peak


def test_an_input_that_died_years_ago_leaves_predict_equal_to_backtest(store):
    home = store(
        lambda rows: rows.filter((pl.col("model") != "gfs") | (pl.col("date") < date(2023, 1, 1))),
        first=date(2022, 6, 1),
    )
    row = ladder.backtest(home=home, start="2022-09-01", entry="blend").scores.filter(date=LAST).row(0, named=True)
    table = ladder.predict(
        home=home, date=LAST, subject=row["subject"], quantity=row["quantity"], by="degree", offline=True
    )
    assert np.log(table.filter(degree=row["outcome"])["probability"].item()) == approx(row["log_score"], abs=1e-9)


def test_what_moved_the_forecast_is_named(cli, store, monkeypatch):
    def warm_spell(rows):
        return rows.with_columns(pl.col("value") + 3 * (pl.col("date").to_physical() // 25 % 2))

    home = store(on_the_last_day("icon", pl.col("value") + 9), warm_spell)
    monkeypatch.setenv("LADDER_HOME", str(home))
    shown = cli("predict", "--date", LAST, "--offline", "--subject", "KNYC", "--quantity", "high").out
    assert re.search(r"last (days|weeks)' error +[-+]\d\.\d°", shown)
    assert re.search(r"the models' disagreement +\+\d+%", shown)


def weights(load, rows):
    load(forecasts=rows)
    (outlook,) = ladder.api.prediction(date=DAY, subject="KNYC", quantity="high", offline=True).outlooks
    return dict(outlook.evidence["name", "weight"].rows())


def test_two_feeds_of_a_model_share_its_weight_from_the_first_day(load):
    rows = [forecast(DAY, 80, "a", feed="one"), forecast(DAY, 80, "a", feed="two"), forecast(DAY, 80, "b")]
    assert weights(load, rows) == approx({"a/one": 0.25, "a/two": 0.25, "b/import": 0.5}, abs=0.01)


def test_a_new_model_starts_from_its_known_accuracy(load):
    found = weights(load, [forecast(DAY, 80, "nws"), forecast(DAY, 80, "unheard-of")])
    assert found["nws/import"] / found["unheard-of/import"] == approx((1.2 / 0.75) ** 1.5)
