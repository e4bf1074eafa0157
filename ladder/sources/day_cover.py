"""Which fields of a run cover a climate day, and the day's high and low from them. Hours count from the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ladder.sources.grib import Field

LONGEST_UNSAMPLED = 3


@dataclass(frozen=True)
class Cover:
    windows: list[tuple[int, int]]  # with a published maximum and minimum, wholly inside the day
    instants: list[float]  # read off between the steps
    steps: list[int]  # those around the instants
    trace: list[int]  # those, and every third hour

    @property
    def fields(self) -> set[Field]:
        extremes = {Field(kind, *window) for window in self.windows for kind in ("max", "min")}
        return extremes | {Field("instant", step, step) for step in self.trace}

    def extremes(self, values: Mapping[Field, float]) -> tuple[float, float]:
        series = [values[Field("instant", step, step)] for step in self.steps]
        between = list(np.interp(self.instants, self.steps, series)) if series else []
        highs, lows = ([values[Field(kind, *window)] for window in self.windows] for kind in ("max", "min"))
        return max(highs + between), min(lows + between)


def cover(
    start: float, end: float, steps: Sequence[int], windows: Sequence[tuple[int, int]], run_hour: int = 0
) -> Cover:
    """A window that straddles midnight would let in another day's extreme, so instants cover the edges."""
    longest = {first: last for first, last in sorted(windows) if start <= first and last <= end}
    chosen = [(first, last) for first, last in longest.items() if last - first >= LONGEST_UNSAMPLED]
    marks = [start, *(hour for window in chosen for hour in window), end]
    thirds = {step for step in steps if start <= step <= end and (step + run_hour) % LONGEST_UNSAMPLED == 0}
    instants: set[float] = set()
    for first, last in list(pairwise(marks))[::2]:
        if first < last:
            instants |= {step for step in steps if first < step < last} & thirds
            instants |= {first, last} & {start, end}
    needed = {max(s for s in steps if s <= hour) for hour in instants} | {
        min(s for s in steps if s >= hour) for hour in instants
    }
    edges = {max(step for step in steps if step <= start), min(step for step in steps if step >= end)}
    return Cover(chosen, sorted(instants), sorted(needed), sorted(needed | thirds | edges))


def restarting_windows(steps: Sequence[int]) -> list[tuple[int, int]]:
    """GFS and ICON start their extremes afresh every six hours."""
    return [((step - 1) // 6 * 6, step) for step in steps if step]
