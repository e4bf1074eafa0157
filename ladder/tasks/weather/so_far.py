"""A panel's cases joined to their readings so far, and to their traces."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.distributions import SkewT
from ladder.calibration.outcomes import YEAR
from ladder.calibration.same_day import traces
from ladder.calibration.same_day.predictors import DaySoFar
from ladder.calibration.same_day.traces import HOURS, TraceOutlook
from ladder.calibration.shape import FREEDOM
from ladder.store.tables import TIME
from ladder.support.arrays import Floats, Ints
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.readings import believed, known, on_the_hour, readings_of, summarised
from ladder.tasks.weather.reads import DAY, STANDARD_LEAD
from ladder.tasks.weather.traces import HOUR_COLUMNS, trace_days

WIDENING_PER_DAY = 0.2  # about how fast errors grow with the lead
LEAST_DAYS_EARLY = 0.25
MIDSUMMER = 172  # the day of the year


def models_alone(panel: WeatherPanel, rows: Ints) -> SkewT:
    """The blend, as if there were no readings."""
    fitted = panel.blend
    mode, scale, skew = (fitted.at(each, rows) for each in (fitted.mode, fitted.scale, fitted.skew))
    days_early = max((STANDARD_LEAD - panel.lead) / DAY, LEAST_DAYS_EARLY)
    widening = 1 + WIDENING_PER_DAY * days_early * fitted.at(fitted.borrowed_share, rows)
    return SkewT(mode, scale * widening, FREEDOM, skew)


def inner_terms(panel: WeatherPanel, rows: Ints) -> tuple[Floats, Floats]:
    """The slope and offset that turn a station's values into °F, negated for a low."""
    degree = panel.fahrenheit_per_degree[rows % panel.width]
    return panel.sign * degree, panel.sign * np.where(degree == 1, 0.0, 32.0)


@dataclass(frozen=True)
class SoFar:
    """Those of some cases that have readings and a forecast."""

    rows: Ints
    day: DaySoFar  # in `inner_terms`
    ages: pl.Series  # of the newest readings


def reading_cases(panel: WeatherPanel, rows: Ints, later: timedelta = timedelta()) -> pl.DataFrame:
    return panel.cases[rows].select(
        pl.col("read_at") + later,
        case=pl.int_range(pl.len()),
        station="subject",
        day_start=panel.day_starts(rows),
        degree=panel.fahrenheit_per_degree[rows % panel.width],
    )


def so_far(panel: WeatherPanel, rows: Ints, later: timedelta = timedelta(), *, with_traces: bool) -> SoFar:
    """With the readings known some time `later` than each read. For traces, the rows are whole days of the grid."""
    station = rows % panel.width
    versions = readings_of(panel.view, reading_cases(panel, rows, later))
    readings = believed(known(versions), panel.sign)
    seen = summarised(readings)
    seen = seen.filter(np.isfinite(models_alone(panel, rows[seen["case"].to_numpy()]).location))
    found = seen["case"].to_numpy()

    cloud = np.full(len(rows), np.nan)
    if with_traces and len(found) and panel.trace_series.height:
        newest = traces_at_the_reads(panel, rows)
        clouds = newest.group_by("place").agg(cloud=pl.mean(f"cloud for {panel.quantity}"))
        cloud[clouds["place"].to_numpy()] = clouds["cloud"].to_numpy()
        grids = _trace_outlook(panel, rows, newest, versions, readings, seen)
        trace = TraceOutlook(*(each.ravel()[found] for each in grids))
    else:
        trace = TraceOutlook(*np.full((len(TraceOutlook._fields), len(found)), np.nan))

    slope, offset = inner_terms(panel, rows[found])
    models = models_alone(panel, rows[found])
    day_of_year = panel.cases["date"].gather(rows[found]).dt.ordinal_day().to_numpy()
    day = DaySoFar(
        floor=np.floor((seen["floor"].to_numpy() - offset) / slope + 0.5) * slope + offset,
        # At a °C station the truth is the METARs themselves, so no peak can fall between them.
        peak=np.where(np.abs(slope) == 1, seen["peak"].to_numpy(), np.nan),
        near_peak=seen["near_peak"].to_numpy(),
        midnight=np.where(np.abs(slope) == 1, seen["midnight"].to_numpy(), np.nan),
        latest=seen["latest"].to_numpy(),
        trend=seen["trend"].to_numpy(),
        hour=seen["hour"].to_numpy(),
        summer=panel.north[station[found]] * np.cos(2 * np.pi * (day_of_year - MIDSUMMER) / YEAR),
        models=SkewT(models.location * slope + offset, models.scale * np.abs(slope), FREEDOM, panel.sign * models.skew),
        is_stormy=seen["is_stormy"].to_numpy(),
        cloud=cloud[found],
        trace=trace,
    )
    return SoFar(rows[found], day, seen["age"])


def _trace_outlook(
    panel: WeatherPanel,
    rows: Ints,
    newest: pl.DataFrame,
    versions: pl.DataFrame,
    readings: pl.DataFrame,
    seen: pl.DataFrame,
) -> TraceOutlook:
    shape, dates = (-1, panel.width, len(HOURS)), panel.outcomes.dates[rows[:: panel.width] // panel.width]
    now, latest = np.full((2, len(dates), panel.width), np.nan)
    now.flat[seen["case"]], latest.flat[seen["case"]] = seen["hour"], seen["latest"]
    measured = on_the_hour(known(versions, later=DAY), panel.sign * pl.col("fahrenheit"), len(rows)).reshape(shape)
    until_now = on_the_hour(readings, pl.col("reading"), len(rows)).reshape(shape)
    agreed = traces.consensus(
        (each.reshape(shape) for each in _hours_of_each_input(panel, rows, newest)), measured, now, dates
    )
    return traces.outlook(agreed, measured, until_now, now, latest, dates)


def traces_at_the_reads(panel: WeatherPanel, rows: Ints) -> pl.DataFrame:
    cases = panel.cases[rows].select("date", station="subject", place=pl.int_range(pl.len()))
    return (
        trace_days(panel.view, panel.catalog, cases["date"][0], cases["date"][-1])
        .filter(pl.col("available_at") <= pl.col("date").cast(TIME) + panel.lead)
        .join(panel.trace_series.lazy(), on=["station", "model", "feed"], how="semi", maintain_order="left")
        .filter(pl.struct("station", "model", "feed", "date").is_last_distinct())
        .join(cases.lazy(), on=["station", "date"])
        .collect()
    )


def _hours_of_each_input(panel: WeatherPanel, rows: Ints, newest: pl.DataFrame) -> Iterator[Floats]:
    """Shaped (rows, hours), in `inner_terms`."""
    slope, offset = inner_terms(panel, rows)
    for own in newest.sort("model", "feed").partition_by("model", "feed"):
        hours = np.full((len(rows), len(HOURS)), np.nan)
        hours[own["place"].to_numpy()] = own.select(HOUR_COLUMNS).to_numpy()
        yield hours * slope[:, None] + offset[:, None]
