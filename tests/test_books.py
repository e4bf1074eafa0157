"""Random books of every kind, through `predict` and `backtest`. All data here is simulated."""

from datetime import UTC, date, datetime, timedelta
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from handmade import quotes, rungs
from pytest import approx

import ladder
from ladder.catalog import load_catalog
from ladder.simulate.fill import fill
from ladder.simulate.weather import Model, Weather

DAY = date(2026, 3, 31)
READ = datetime(2026, 3, 30, 20, tzinfo=UTC)
CATALOG = load_catalog()
BROKEN = ("crossed", "ask of 0", "bid of 1", "does not add up")
UNTRADABLE = (*BROKEN, "stale", "a rung unlisted")
KINDS = ("tight", "wide", "one-sided", "a rung unquoted", *UNTRADABLE)


class Only:
    def __init__(self, simulation, *names):
        self.simulation, self.names = simulation, names

    def tables(self, catalog):
        return (each for each in self.simulation.tables(catalog) if each[0] in self.names)


def random_ladder(random, series, centre, kind):
    """Its rungs and quotes, from a market that believes something near the centre."""
    is_thresholds = kind != "a rung unlisted" and random.random() < 0.5
    floors = round(centre) + 2 * np.arange(-3, random.integers(1, 5))
    belief = NormalDist(random.normal(centre, 2), random.uniform(1.5, 3))
    above = np.array([1 - belief.cdf(floor - 0.5) for floor in floors])
    if is_thresholds:
        strikes, chances = [("greater_or_equal", floor, None) for floor in floors], above
    else:
        inner = [("between", floor, floor + 1) for floor in floors[:-1]]
        strikes = [("less", None, floors[0]), *inner, ("greater_or_equal", floors[-1], None)]
        chances = -np.diff(above, prepend=1, append=0)
    width = random.integers(1, 40, len(chances)) if kind == "wide" else 0
    bids = (np.floor(chances * 100) - width).clip(0, 99) / 100
    asks = (np.floor(chances * 100) + 1 + width).clip(1, 100) / 100
    likeliest = np.abs(chances - 0.5).argmin()
    match kind:
        case "one-sided":
            bids, asks = bids * (random.random(len(bids)) < 0.6), np.where(random.random(len(bids)) < 0.6, asks, 1)
        case "crossed":
            bids[likeliest], asks[likeliest] = 0.7, 0.08
        case "ask of 0":
            bids[likeliest] = asks[likeliest] = 0
        case "bid of 1":
            bids[0] = asks[0] = 1
        case "does not add up":
            bids[[0, -1]], asks[[0, -1]] = ([0.1, 0.9], [0.11, 0.91]) if is_thresholds else (0.7, 0.71)
    listed = rungs([(name, *(each and int(each) for each in ends)) for name, *ends in strikes], day=DAY, series=series)
    age = timedelta(minutes=int(random.integers(61, 300) if kind == "stale" else random.integers(0, 61)))
    quoted = quotes(
        listed, bids.tolist(), asks.tolist(), time=(READ - age).isoformat(), yes_ask_size=500, yes_bid_size=500
    )
    if kind == "a rung unquoted":
        del quoted[likeliest]
    if kind == "a rung unlisted":
        del listed[2], quoted[2]
    return listed, quoted


@pytest.mark.parametrize("seed", range(4))
def test_random_books(home, load, seed):
    random = np.random.default_rng(seed)
    fill(home, Only(Weather(list(CATALOG.stations), date(2026, 3, 1), DAY, seed), "forecasts", "observations"))
    likeliest = (
        ladder.predict(date=DAY, by="degree", offline=True)
        .sort("probability")
        .unique(["subject", "quantity"], keep="last")
    )
    series = {case: ticker for ticker, case in CATALOG.series.items()}
    cases = likeliest.sort("subject", "quantity").with_columns(
        kind=random.permutation(np.resize(KINDS, likeliest.height))
    )
    made = [
        random_ladder(random, series[row["subject"], row["quantity"]], row["degree"], row["kind"])
        for row in cases.rows(named=True)
    ]
    load(rungs=[each for listed, _ in made for each in listed], quotes=[each for _, quoted in made for each in quoted])

    table = ladder.predict(date=DAY, bankroll=1000, offline=True).join(
        cases["subject", "quantity", "kind"], on=["subject", "quantity"]
    )
    degrees = ladder.predict(date=DAY, by="degree", offline=True)
    assert degrees.group_by("subject", "quantity").agg(pl.sum("probability"))["probability"].to_list() == approx(
        [1] * 48, abs=1e-3
    )
    for (*_, kind), own in table.group_by("subject", "quantity", "kind"):
        assert own["probability"].is_between(0, 1, "none").all()
        if own["upper"].is_null().all():
            assert own["probability"].is_sorted(descending=True)
        elif kind != "a rung unlisted":
            assert own["probability"].sum() == approx(1)
        if kind in UNTRADABLE:
            assert (own["side"].count(), own["contracts"].sum()) == (0, 0)
            assert own["note"].str.contains("no order: the book is broken" if kind in BROKEN else "no order").all()
    one_sided = table.filter((pl.col("yes_bid") == 0) | (pl.col("yes_ask") == 1))
    assert one_sided["side"].count() == 0

    names = ("ticker", "side", "contracts", "limit_price")
    shown = table.filter(pl.col("contracts") > 0)
    assert shown.height > 0
    assert sorted(ladder.backtest(start=DAY, entry="pool").orders[names].rows()) == sorted(shown[names].rows())


class NoSkill(Weather):
    """Its models know the place and the season, and nothing of the day."""

    def tables(self, catalog):
        for name, rows in super().tables(catalog):
            if name == "forecasts":
                rows = rows.with_columns(pl.col("value").shuffle(self.seed).over(pl.col("date").dt.month()))
            yield name, rows


class FromTheLastDay(NoSkill):
    def tables(self, catalog):
        for name, rows in super().tables(catalog):
            yield name, rows.filter(date=DAY) if name == "rungs" else rows


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("simulation", [NoSkill, FromTheLastDay])
def test_a_model_with_no_skill_finds_next_to_no_orders_against_a_fair_market(home, simulation, seed):
    fill(home, simulation(list(CATALOG.stations), date(2026, 2, 1), DAY, seed, models=[Model("a"), Model("b")]))
    result = ladder.backtest(start="2026-02-10", entry=["pool", "blend"])
    assert result.compare(("blend", "market"))["gain"].item() < -0.4
    assert result.orders.height <= 0.05 * result.leaderboard["ladders"][0]
