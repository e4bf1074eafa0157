"""Observations and readings that other measurements or the station's climate contradict. Forecasts alone never do.

All are compared in °F, with lows negated so that both quantities are highs: that is their `height`.
"""

from datetime import date, timedelta

import polars as pl

from ladder.catalog import Catalog
from ladder.catalog.normals import rough_normal
from ladder.store.append import with_day_end
from ladder.store.tables import FORECASTS, NUMBER, OBSERVATIONS, READINGS, RESULTS, RUNGS, TEXT, TIME, Table
from ladder.store.view import View

# Set by judgement. On real stations, sound measurements of one day differ by under half of the first two.
BELOW_READINGS = 8.0
FAR = 12.0
WITNESS_READINGS = 3  # fewer may be spikes
WHOLE_DAY_HOURS = 20
SEASON_DAYS, FEWEST_CLIMATE_DAYS = 15, 80
CLIMATE_SDS, CLIMATE_TAIL = 4.5, 0.005
RECENT_DAYS = 7
ERRATIC_CHANGE, FEWEST_CHANGES = 20.0, 4  # the median from day to day; Denver's in winter is about 9

DAY = ["station", "date", "quantity"]
_sign = pl.when(pl.col("quantity") == "high").then(1).otherwise(-1)
_height = pl.col("height")


def _fahrenheit(catalog: Catalog, value: str = "value") -> pl.Expr:
    is_celsius = pl.col("station").is_in([key for key, station in catalog.stations.items() if station.unit == "C"])
    return pl.when(is_celsius).then(pl.col(value) * 1.8 + 32).otherwise(value)


def _shown(catalog: Catalog, height: pl.Expr) -> pl.Expr:
    """In the station's own unit."""
    is_celsius = pl.col("station").is_in([key for key, station in catalog.stations.items() if station.unit == "C"])
    value = pl.when(is_celsius).then((_sign * height - 32) / 1.8).otherwise(_sign * height)
    return pl.format("{}°", value.round().cast(pl.Int64))


def _stored(view: View, table: Table, spans: pl.DataFrame) -> pl.DataFrame:
    """The newest version of each fact, for each `station` from its `first` to its `last`."""
    bounds = view.series(table).join(
        spans.cast(dict.fromkeys(("first", "last"), table.schema[table.axis])), on="station"
    )
    return view.within(table, bounds).unique(table.identity, keep="last", maintain_order=True)


def _spans(days: pl.DataFrame, margin: int = 0) -> pl.DataFrame:
    return days.group_by("station").agg(
        first=pl.min("date") - timedelta(margin), last=pl.max("date") + timedelta(margin)
    )


def _observed(view: View, catalog: Catalog, stations: pl.DataFrame) -> pl.DataFrame:
    """All that the store has of some stations, but for partial reports."""
    rows = _stored(
        view, OBSERVATIONS, stations.select("station", first=date(1800, 1, 1), last=date(2200, 1, 1)).unique()
    )
    final = with_day_end(rows, catalog).filter(pl.col("available_at") >= pl.col("day_end"))
    return final.select(*DAY, height=_sign * _fahrenheit(catalog))


def _forecast(view: View, catalog: Catalog, days: pl.DataFrame) -> pl.DataFrame:
    rows = _stored(view, FORECASTS, _spans(days))
    return rows.group_by(DAY).agg(forecast=(_sign * _fahrenheit(catalog)).median())


def _by_day(readings: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """For both quantities: what the readings certainly `reached`, their `top`, and their `hours`."""
    dated = with_day_end(readings.with_columns(date=pl.col("time").dt.date()), catalog)
    offset = pl.col("date").cast(TIME) + timedelta(days=1) - pl.col("day_end")
    value = pl.col("value")
    days = (
        dated.with_columns(date=(pl.col("time") + offset).dt.date(), value=_fahrenheit(catalog))
        .group_by("station", "date")
        .agg(
            pl.col("^index$"),
            hours=pl.col("time").dt.hour().n_unique(),
            count=pl.len(),
            high_reached=value.top_k(WITNESS_READINGS).min(),
            low_reached=-value.bottom_k(WITNESS_READINGS).max(),
            high_top=value.max(),
            low_top=-value.min(),
        )
        .filter(pl.col("count") >= WITNESS_READINGS)
    )
    return pl.concat(
        days.with_columns(quantity=pl.lit(each), reached=f"{each}_reached", top=f"{each}_top")
        for each in ("high", "low")
    )


def _climate(observed: pl.DataFrame) -> pl.DataFrame:
    """For each `season`, the `ceiling` and `floor` that no real day is taken to pass, where there is enough history."""
    seasons = 365 // SEASON_DAYS
    days = observed.unique(DAY, keep="last").with_columns(season=_season())
    near = pl.concat(days.with_columns((pl.col("season") + step) % seasons) for step in (-1, 0, 1))
    reach = CLIMATE_SDS * (_height.quantile(0.84) - _height.quantile(0.16)) / 2
    return (
        near.group_by("station", "quantity", "season")
        .agg(
            count=pl.len(),
            usual=_height.median(),
            ceiling=pl.max_horizontal(_height.median() + reach, _height.quantile(1 - CLIMATE_TAIL, "lower") + FAR),
            floor=pl.min_horizontal(_height.median() - reach, _height.quantile(CLIMATE_TAIL, "higher") - FAR),
        )
        .filter(pl.col("count") >= FEWEST_CLIMATE_DAYS)
    )


def _season() -> pl.Expr:
    return (pl.col("date").dt.ordinal_day().cast(pl.Int32) // SEASON_DAYS).clip(upper_bound=365 // SEASON_DAYS - 1)


def _paid(view: View, catalog: Catalog, days: pl.DataFrame) -> pl.DataFrame:
    """The `least` and `most` that each day's height was, by the rung that Kalshi paid."""
    rows = [(name, *catalog.series[ticker]) for name, ticker in catalog.spellings.items()]
    series = pl.DataFrame(rows, dict.fromkeys(("series", "station", "quantity"), TEXT), orient="row")
    bounds = series.join(_spans(days), on="station")
    won = view.within(RESULTS, bounds).unique(RESULTS.identity, keep="last").filter(result="yes")
    rungs = view.within(RUNGS, bounds).join(won, on=RESULTS.identity, how="semi").join(series, on="series")
    floor, cap = (_sign * _fahrenheit(catalog, name) for name in ("floor_strike", "cap_strike"))
    return rungs.select(
        *DAY, least=pl.when(_sign > 0).then(floor).otherwise(cap), most=pl.when(_sign > 0).then(cap).otherwise(floor)
    )


def screen_observations(view: View, catalog: Catalog, rows: pl.DataFrame) -> pl.DataFrame:
    is_final = (pl.col("available_at") >= pl.col("day_end")).fill_null(True)
    offered = rows.filter(is_final).select("index", *DAY, "value", height=_sign * _fahrenheit(catalog))
    observed = _observed(view, catalog, offered)
    readings = _by_day(_stored(view, READINGS, _spans(offered, margin=2)), catalog).select(
        *DAY, "hours", "reached", "top"
    )
    everything = pl.concat([observed, offered.select(observed.columns)])
    days = (
        offered.with_columns(season=_season())
        .join(readings, on=DAY, how="left")
        .join(_climate(everything), on=["station", "quantity", "season"], how="left")
    )
    top, is_whole_day = pl.col("top"), pl.col("hours") >= WHOLE_DAY_HOURS
    against_readings = (pl.col("reached") - _height > BELOW_READINGS) | (is_whole_day & (_height - top > FAR))
    doubts = [days.filter(against_readings).with_columns(why=pl.format("its readings reach {}", _shown(catalog, top)))]
    unconfirmed = days.filter(~(is_whole_day & ~against_readings).fill_null(False))

    # Each of these is a range that the day's height lay in. A low is never above its day's high.
    other_quantity = pl.when(_sign > 0).then(pl.lit("low")).otherwise(pl.lit("high"))
    witnesses = pl.concat(
        [
            everything.select(*DAY, least=_height, most=_height, witness=pl.lit("another observation has")),
            everything.select(
                "station", "date", quantity=other_quantity, least=-_height, witness=pl.lit("the day's other extreme is")
            ),
            _paid(view, catalog, offered).with_columns(witness=pl.lit("Kalshi paid on about")),
        ],
        how="diagonal",
    )
    nearest = _height.clip(pl.col("least").fill_null(-float("inf")), pl.col("most").fill_null(float("inf")))
    disputed = (
        unconfirmed.join(witnesses, on=DAY).with_columns(said=nearest).filter((_height - pl.col("said")).abs() > FAR)
    )
    unheard_of = unconfirmed.filter(~_height.is_between("floor", "ceiling"))
    forecast = _forecast(view, catalog, pl.concat([disputed.select(DAY), unheard_of.select(DAY)]))

    # Of two measurements, the one to doubt is much the further from what was expected.
    expected = pl.coalesce("forecast", "lately", "usual")
    is_further = (_height - expected).abs() - (pl.col("said") - expected).abs() > FAR / 2
    disputed = disputed.join(forecast, on=DAY, how="left").join(_lately(everything, disputed), on=DAY, how="left")
    doubts.append(
        disputed.filter(is_further).with_columns(why=pl.format("{} {}", "witness", _shown(catalog, pl.col("said"))))
    )
    was_foreseen = ((_height - pl.col("forecast")).abs() <= FAR).fill_null(False)
    usual = pl.format(
        "this station is usually near {} then, and has come nowhere close", _shown(catalog, pl.col("usual"))
    )
    doubts.append(unheard_of.join(forecast, on=DAY, how="left").filter(~was_foreseen).with_columns(why=usual))
    doubts.append(
        _in_tenths(offered, catalog).with_columns(why=pl.lit("its series leaps from day to day, as tenths of °C would"))
    )
    return pl.concat(
        each.select(
            "index",
            why=pl.format("{} {} of {} on {}, but {}", "station", "quantity", _shown(catalog, _height), "date", "why"),
        )
        for each in doubts
    )


def _lately(observed: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """The median height of the other days around each."""
    around = (
        days.select(DAY)
        .unique()
        .with_columns(step=[each for each in range(-RECENT_DAYS, RECENT_DAYS + 1) if each])
        .explode("step")
    )
    others = observed.rename({"date": "other"})
    found = around.with_columns(other=pl.col("date") + pl.duration(days="step")).join(
        others, on=["station", "quantity", "other"]
    )
    return found.group_by(DAY).agg(lately=_height.median())


def _in_tenths(offered: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """The series that are erratic, and far more plausible as tenths of °C, in which NCEI gives them."""
    latitude = pl.col("station").replace_strict(
        {key: each.latitude for key, each in catalog.stations.items()}, return_dtype=NUMBER
    )
    normal = rough_normal(latitude, pl.col("date"), pl.col("quantity"))
    changes = _height.diff().abs().filter(pl.col("date").diff() == timedelta(days=1))
    series = (
        offered.sort("date")
        .with_columns(
            as_stated=(_sign * _height - normal).abs(), as_tenths=(pl.col("value") * 0.18 + 32 - normal).abs()
        )
        .group_by("station", "quantity")
        .agg(pl.mean("as_stated", "as_tenths"), change=changes.median(), changes=changes.len())
        .filter(
            pl.col("changes") >= FEWEST_CHANGES,
            pl.col("change") > ERRATIC_CHANGE,
            pl.col("as_stated") > 2 * pl.col("as_tenths"),
        )
    )
    return offered.join(series, on=["station", "quantity"], how="semi")


def screen_readings(view: View, catalog: Catalog, rows: pl.DataFrame) -> pl.DataFrame:
    """Only whole days. A lone spike stays: a live forecast would have met it, and must cope."""
    days = _by_day(rows.select("index", "station", "time", "value"), catalog).with_columns(season=_season())
    observed = _observed(view, catalog, days)
    reached = pl.col("reached")
    days = days.join(observed.group_by(DAY).agg(pl.max("height")), on=DAY, how="left")
    days = days.join(_climate(observed), on=["station", "quantity", "season"], how="left")
    unheard_of = days.filter(_height.is_null(), reached > pl.col("ceiling"))
    unheard_of = unheard_of.join(_forecast(view, catalog, unheard_of), on=DAY, how="left")
    doubts = [
        days.filter(reached - _height > 2 * FAR).with_columns(
            why=pl.format("its {} was {}", "quantity", _shown(catalog, _height))
        ),
        unheard_of.filter((reached - pl.col("forecast") > FAR).fill_null(True)).with_columns(
            why=pl.lit("it has come nowhere close then")
        ),
    ]
    why = pl.format("{}'s readings of {} reach {}, but {}", "station", "date", _shown(catalog, reached), "why")
    return pl.concat(each.select("index", why=why).explode("index").drop_nulls() for each in doubts)
