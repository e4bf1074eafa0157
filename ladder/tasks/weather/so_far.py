"""A panel's cases joined to their readings so far."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from ladder.calibration import same_day
from ladder.calibration.distributions import SkewT, StudentT
from ladder.calibration.outcomes import YEAR
from ladder.calibration.same_day import DaySoFar
from ladder.calibration.shape import FREEDOM, MEAN_SIZE
from ladder.support.arrays import Floats, Ints
from ladder.tasks.weather.panel import WeatherPanel
from ladder.tasks.weather.readings import day_so_far
from ladder.tasks.weather.reads import DAY, STANDARD_LEAD

WIDENING_PER_DAY = 0.2  # about how fast errors grow with the lead
LEAST_DAYS_EARLY = 0.25
MIDSUMMER = 172  # the day of the year
MEDIAN_SHIFT = 1.6  # of a two-piece Student-t from its mode, in skew x scale x MEAN_SIZE
LARGEST_HABIT_ERROR = 4.0
HABIT_DAYS = 28
HABIT_PRIOR_DAYS = 4.0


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
        summer=panel.north[station[found]] * np.cos(2 * np.pi * (day_of_year - MIDSUMMER) / YEAR),
        median=(prior.location + MEDIAN_SHIFT * prior.skew * prior.scale * MEAN_SIZE) * slope + offset,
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
        past = panel.with_past(rows, HABIT_DAYS * DAY)
        prior = models_alone(panel, past)
        usable = np.flatnonzero(np.isfinite(prior.location))
        found, day, ages = readings_so_far(panel, past[usable], prior.take(usable), later)
        seen = past[usable[found]]
        floor, missed, rest = same_day.parts(day, same_day.shipped_coefficients(panel.quantity))
        rest = same_day.tempered(rest, day) if panel.quantity == "high" else rest
        reached = np.maximum(floor.location, missed.location)

        slope, offset = inner_terms(panel, seen)
        expected = panel.on_grid(seen, (np.maximum(reached, rest.location) - offset) / slope)
        outcomes = panel.outcomes.where(panel.outcomes.cell >= past[0])
        errors = (outcomes.value - outcomes.cells_of(expected)).clip(-LARGEST_HABIT_ERROR, LARGEST_HABIT_ERROR)
        habit = outcomes.window_mean(errors, days=HABIT_DAYS, prior_days=HABIT_PRIOR_DAYS)
        rest = replace(rest, location=rest.location + slope * habit.ravel()[seen])

        _, asked, places = np.intersect1d(seen, rows, return_indices=True)
        surprise = (np.maximum(reached, rest.location) - day.median) / day.scale
        return cls(places, floor.take(asked), missed.take(asked), rest.take(asked), surprise[asked], ages.gather(asked))
