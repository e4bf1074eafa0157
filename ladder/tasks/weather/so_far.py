"""A panel's cases joined to their readings so far."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from ladder.arrays import Floats, Ints
from ladder.calibration import same_day
from ladder.calibration.distributions import SkewT, StudentT
from ladder.calibration.same_day import DaySoFar
from ladder.calibration.shape import FREEDOM, MEAN_SIZE
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.readings import day_so_far
from ladder.tasks.weather.reads import DAY, STANDARD_LEAD

WIDENING_PER_DAY = 0.2  # about how fast errors grow with the lead
HABIT_DAYS = 28
HABIT_PRIOR_DAYS = 4.0


def models_alone(panel: WeatherPanel, rows: Ints) -> SkewT:
    """The blend, as if there were no readings."""
    mode, scale, skew = (panel.at(rows, grid) for grid in (panel.blend.mode, panel.blend.scale, panel.blend.skew))
    days_early = max((STANDARD_LEAD - panel.lead) / DAY, 0.25)
    widening = 1 + WIDENING_PER_DAY * days_early * panel.at(rows, panel.blend.borrowed_share)
    return SkewT(mode, scale * widening, FREEDOM, skew)


def inner_terms(panel: WeatherPanel, rows: Ints) -> tuple[Floats, Floats]:
    """The slope and offset that turn a station's values into °F, negated for a low."""
    degree = panel.fahrenheit_per_degree[rows % panel.width]
    return panel.sign * degree, panel.sign * 32.0 * (degree != 1)


def readings_so_far(
    panel: WeatherPanel, rows: Ints, prior: SkewT, later: timedelta = timedelta()
) -> tuple[Ints, DaySoFar, pl.Series]:
    """The places in `rows` that have readings, what those say, and the newest's age, `later` than each read."""
    station = rows % panel.width
    cases = panel.cases[rows].select(
        pl.col("read_at") + later,
        case=pl.int_range(pl.len()),
        station="subject",
        day_start=panel.day_starts(rows),
        degree=panel.fahrenheit_per_degree[station],
    )
    seen = day_so_far(panel.view, cases, panel.sign)
    found = seen["case"].to_numpy()
    slope, offset = inner_terms(panel, rows[found])
    # At a °C station the truth is the METARs themselves, so no peak can fall between them.
    peak = np.where(np.abs(slope) == 1, seen["peak"].to_numpy(), np.nan)
    day_of_year = panel.cases["date"].gather(rows[found]).dt.ordinal_day().to_numpy()
    prior = prior.take(found)
    day = DaySoFar(
        floor=np.floor((seen["floor"].to_numpy() - offset) / slope + 0.5) * slope + offset,
        peak=peak,
        latest=seen["latest"].to_numpy(),
        trend=seen["trend"].to_numpy(),
        hour=seen["hour"].to_numpy(),
        summer=panel.north[station[found]] * np.cos(2 * np.pi * (day_of_year - 172) / 365.25),
        median=(prior.location + 1.6 * prior.skew * prior.scale * MEAN_SIZE) * slope + offset,
        scale=prior.scale * np.abs(slope),
    )
    return found, day, seen["age"]


@dataclass(frozen=True)
class SoFar:
    """Those of some cases that have readings. The three parts are in `inner_terms`."""

    places: Ints
    floor: StudentT
    missed: StudentT
    rest: StudentT
    surprise: Floats  # how far the readings move the likeliest value, in scales of the forecast without them
    ages: pl.Series

    @classmethod
    def of(cls, panel: WeatherPanel, rows: Ints, later: timedelta = timedelta()) -> Self:
        """A desert warms later than a coast, so each station's recent misses at this hour are added back."""
        taught = panel.with_past(rows, HABIT_DAYS * DAY)
        prior = models_alone(panel, taught)
        usable = np.flatnonzero(np.isfinite(prior.location))
        found, day, ages = readings_so_far(panel, taught[usable], prior.take(usable), later)
        seen = taught[usable[found]]
        floor, missed, rest = same_day.parts(day, same_day.shipped_coefficients(panel.quantity))
        rest = same_day.tempered(rest, day) if panel.quantity == "high" else rest
        reached = np.maximum(floor.location, missed.location)

        slope, offset = inner_terms(panel, seen)
        expected = panel.on_grid(seen, (np.maximum(reached, rest.location) - offset) / slope)
        first = taught[0] // panel.width
        lessons = panel.lessons.since(first)
        habit = lessons.window_mean(
            (lessons.value - lessons.of(expected[first:])).clip(-4, 4), HABIT_DAYS, HABIT_PRIOR_DAYS
        )
        rest = replace(rest, location=rest.location + slope * panel.at(seen, habit))

        _, asked, places = np.intersect1d(seen, rows, return_indices=True)
        surprise = (np.maximum(reached, rest.location) - day.median) / day.scale
        return cls(places, floor.take(asked), missed.take(asked), rest.take(asked), surprise[asked], ages.gather(asked))
