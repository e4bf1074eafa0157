"""Whole processes, timed side by side."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LADDER = str(Path(sys.executable).with_name("ladder"))
STORES = Path(__file__).parents[1] / "build" / "stores"  # kept between runs, since the full one takes a minute


class Cost(NamedTuple):
    seconds: float
    megabytes: float


# A child inherits its parent's peak memory, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run(*command, **environment):
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], env=settings, capture_output=True, text=True
    )
    status, *cost = done.stdout.split()
    if status not in ("0", "3"):
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, cost))


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def timed(*command, home=STORES, times=3):
    return median([run(*command, LADDER_HOME=home) for _ in range(times)])


def show(name, cost, yardstick, target=""):
    print(
        f"{name:42} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MB {cost.seconds / yardstick.seconds:6.1f}x  {target}",
        flush=True,
    )


def bare_imports():
    return timed(sys.executable, "-c", "import numpy, scipy.special, polars, typer, rich", times=7)
