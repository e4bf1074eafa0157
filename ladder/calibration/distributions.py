"""Forecast distributions. Each object holds one distribution per case, along the first axis."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use, which a fetch never gets to

from ladder.support.arrays import Floats, Ints, ratio
from ladder.support.errors import InputError

TAIL = 1e-5  # `support` may leave out this much on each side


@dataclass(frozen=True)
class Distribution(ABC):
    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """P(outcome < x), for x shaped (cases, points)."""

    @abstractmethod
    def support(self) -> Floats:
        """A range that holds nearly all of the probability, shaped (cases, 2)."""

    def take(self, rows: Ints) -> Self:
        def part(value: Any) -> Any:
            if isinstance(value, Distribution):
                return value.take(rows)
            return value[rows] if isinstance(value, np.ndarray) else value

        return replace(self, **{each.name: part(getattr(self, each.name)) for each in fields(self)})

    def between(self, lower: Floats, upper: Floats) -> Floats:
        """The probability of one interval per case."""
        return np.diff(self.cdf(np.stack([lower, upper], axis=1)))[:, 0].clip(0, 1)

    def quantiles(self, *levels: float) -> Floats:
        """Shaped (cases, levels), by bisection."""
        low, high = (np.repeat(end[:, None], len(levels), axis=1) for end in self.support().T)
        for _ in range(30):
            middle = (low + high) / 2
            below = self.cdf(middle) < np.array(levels)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2


@dataclass(frozen=True)
class _Scaled(Distribution):
    location: Floats
    scale: Floats

    def __post_init__(self) -> None:
        # Users' entries pass lists, Series and single numbers.
        try:
            arrays = np.broadcast_arrays(
                *(np.array(each, float, ndmin=1, copy=None) for each in (self.location, self.scale))
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"{type(self).__name__} takes a location and a scale for each case: {error}.") from error
        object.__setattr__(self, "location", arrays[0])
        object.__setattr__(self, "scale", np.where(arrays[1] > 0, arrays[1], np.nan))

    def _standardised(self, x: Floats) -> Floats:
        return (x - self.location[:, None]) / self.scale[:, None]

    def _around(self, reach: float) -> Floats:
        return self.location[:, None] + self.scale[:, None] * np.array([-reach, reach])


@dataclass(frozen=True)
class Normal(_Scaled):
    def cdf(self, x: Floats) -> Floats:
        return scipy.special.ndtr(self._standardised(x))

    def support(self) -> Floats:
        return self._around(-scipy.special.ndtri(TAIL))


@dataclass(frozen=True)
class StudentT(_Scaled):
    freedom: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.freedom, Real) and self.freedom > 0):
            raise InputError("StudentT's degrees of freedom are one positive number for all of the cases.")

    def cdf(self, x: Floats) -> Floats:
        return student_cdf(self._standardised(x), self.freedom)

    def support(self) -> Floats:
        return self._around(-scipy.special.stdtrit(self.freedom, TAIL))


@dataclass(frozen=True)
class SkewT(StudentT):
    """Two half Student-ts that meet at the mode, with scales of (1 - skew) and (1 + skew) times `scale`."""

    skew: Floats

    def cdf(self, x: Floats) -> Floats:
        t, skew = self._standardised(x), self.skew[:, None]
        side = 1 + np.sign(t) * skew
        return ((1 - skew) / 2 + side * (student_cdf(t / side, self.freedom) - 0.5)).clip(0, 1)

    def support(self) -> Floats:
        reach = super().support() - self.location[:, None]
        return self.location[:, None] + reach + np.abs(reach) * self.skew[:, None]


def student_mean_size(freedom: float) -> float:
    """The mean absolute value of a Student-t."""
    return 2 * math.sqrt(freedom / math.pi) * math.gamma((freedom + 1) / 2) / math.gamma(freedom / 2) / (freedom - 1)


def student_cdf(t: Floats, freedom: float) -> Floats:
    if freedom % 2 or freedom > 30:
        return scipy.special.stdtr(freedom, t)
    # For even degrees of freedom the CDF is a short polynomial (Abramowitz and Stegun 26.7.4), many times faster.
    t = t.clip(-1e12, 1e12)
    inverse = 1 / (freedom + t * t)
    terms = [math.comb(2 * j, j) / 4**j for j in reversed(range(int(freedom) // 2))]
    return (0.5 + 0.5 * t * np.sqrt(inverse) * np.polyval(terms, freedom * inverse)).clip(0, 1)


@dataclass(frozen=True)
class LogOf(Distribution):
    """A price whose logarithm has another distribution."""

    base: Distribution

    def cdf(self, x: Floats) -> Floats:
        return self.base.cdf(np.log(x, out=np.where(np.isnan(x), np.nan, -np.inf), where=x > 0))

    def support(self) -> Floats:
        return np.exp(self.base.support())


@dataclass(frozen=True)
class Linear(Distribution):
    """A value x for which slope * x + offset has another distribution. The slope may be negative."""

    base: Distribution
    slope: Floats
    offset: Floats

    def cdf(self, x: Floats) -> Floats:
        below = self.base.cdf(self.slope[:, None] * x + self.offset[:, None])
        return np.where(self.slope[:, None] > 0, below, 1 - below)

    def support(self) -> Floats:
        return np.sort((self.base.support() - self.offset[:, None]) / self.slope[:, None])


@dataclass(frozen=True)
class Stretched(Distribution):
    """Another distribution, with its `centre` moved to `new_centre`, and made wider about it by a `factor`."""

    base: Distribution
    centre: Floats
    new_centre: Floats
    factor: Floats

    def cdf(self, x: Floats) -> Floats:
        return self.base.cdf(self.centre[:, None] + (x - self.new_centre[:, None]) / self.factor[:, None])

    def support(self) -> Floats:
        return self.new_centre[:, None] + (self.base.support() - self.centre[:, None]) * self.factor[:, None]


@dataclass(frozen=True)
class Tabulated(Distribution):
    """A CDF that is linear between `points`, where it rises from 0 to 1 through `cumulative`."""

    points: Floats
    cumulative: Floats

    def __post_init__(self) -> None:
        try:
            points, cumulative = np.broadcast_arrays(
                *(np.array(each, float, ndmin=2, copy=None) for each in (self.points, self.cumulative))
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"Tabulated takes a row of points and a row of chances for each case: {error}.") from error
        object.__setattr__(self, "points", points)
        object.__setattr__(self, "cumulative", cumulative)

    def cdf(self, x: Floats) -> Floats:
        return interpolate_rows(x, self.points, self.cumulative)

    def support(self) -> Floats:
        return self.points[:, [0, -1]]


@dataclass(frozen=True)
class Warped(Distribution):
    """Another distribution, with its CDF mapped linearly from the `levels` onto the `targets`. Both run from 0 to 1."""

    base: Distribution
    levels: Floats
    targets: Floats

    def cdf(self, x: Floats) -> Floats:
        return interpolate_rows(self.base.cdf(x), self.levels, self.targets)

    def support(self) -> Floats:
        span = self.base.support()
        for _ in range(5):  # the warp may have moved mass to where the base has next to none
            short = np.abs(self.cdf(span) - [0, 1]) > 10 * TAIL
            if not short.any():
                break
            span = span + short * np.diff(span) * [-0.5, 0.5]
        return span


@dataclass(frozen=True)
class Pieces(Distribution):
    """Cases that take their distributions from different parts: case i is row `row[i]` of `parts[part[i]]`."""

    parts: tuple[Distribution, ...]
    part: Ints  # -1 for a case with no distribution
    row: Ints

    @classmethod
    def of(cls, count: int, pieces: list[tuple[Ints, Distribution]]) -> Self:
        """Later pieces take the place of earlier ones."""
        part, row = np.full(count, -1), np.zeros(count, int)
        for index, (cases, _) in enumerate(pieces):
            part[cases], row[cases] = index, np.arange(len(cases))
        return cls(tuple(distribution for _, distribution in pieces), part, row)

    def groups(self) -> list[tuple[Ints, Distribution]]:
        groups = [(index, np.flatnonzero(self.part == index)) for index in np.unique(self.part) if index >= 0]
        return [(cases, self.parts[index].take(self.row[cases])) for index, cases in groups]

    def cdf(self, x: Floats) -> Floats:
        result = np.full(x.shape, np.nan)
        for cases, distribution in self.groups():
            result[cases] = distribution.cdf(x[cases])
        return result

    def support(self) -> Floats:
        result = np.full((len(self.part), 2), np.nan)
        for cases, distribution in self.groups():
            result[cases] = distribution.support()
        return result


def interpolate_rows(x: Floats, points: Floats, values: Floats) -> Floats:
    """`np.interp` for each row, flat beyond the ends."""
    width = points.shape[1]
    starts = np.arange(len(points))[:, None] * width
    left = np.broadcast_to(starts, x.shape)
    points, values = points.ravel(), values.ravel()
    for power in reversed(range(width.bit_length())):
        candidate = np.minimum(left + 2**power, starts + width - 2)
        left = np.where(points[candidate] <= x, candidate, left)
    share = ratio(x - points[left], points[left + 1] - points[left], 1.0).clip(0, 1)
    return values[left] + share * (values[left + 1] - values[left])


def bucket_probabilities(forecast: Distribution, edges: Floats) -> Floats:
    """Shaped (cases, buckets), from inner edges shaped (cases, buckets - 1)."""
    return np.diff(forecast.cdf(edges), prepend=0.0, append=1.0, axis=-1).clip(0, 1)


def whole_number_edges(span: Floats, most: int = 400) -> Floats:
    """Half-integer edges that cover each case's span, shaped (cases, edges)."""
    first, last = np.floor(span[:, 0]), np.ceil(span[:, 1])
    width = min(int((last - first).max(initial=0)) + 2, most)
    return np.maximum(first, (first + last - most) // 2)[:, None] - 0.5 + np.arange(width)
