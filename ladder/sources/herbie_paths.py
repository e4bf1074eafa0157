"""Where NOAA's files are, from Herbie. The transfers are ladder's own, since Herbie's have no bound on their time."""

import io
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ladder.sources.jobs import load_library

_IMPORTING = threading.Lock()


@contextmanager
def _without(library: str) -> Iterator[None]:
    """Herbie loads scikit-learn if it is there. That triples the time of its import, for a feature that is not used."""
    if library in sys.modules:
        yield
        return
    sys.modules[library] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[library]


@cache
def _locator(config_folder: Path) -> Any:
    # On import, Herbie writes a configuration file and prints a banner about it.
    os.environ["HERBIE_CONFIG_PATH"] = str(config_folder)
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"), _without("sklearn"):
        herbie = load_library("herbie.core")

    class Locator(herbie.Herbie):  # type: ignore[name-defined, misc]
        """Herbie asks its sources for a file as soon as it is made. This one asks nobody."""

        def find_grib(self) -> tuple[None, None]:
            return None, None

        def find_idx(self) -> tuple[None, None]:
            return None, None

    return Locator


def bucket_path(cache_folder: Path, model: str, product: str, run: datetime, step: int) -> str:
    """The path within NOAA's bucket, which is the same on each of its mirrors."""
    with _IMPORTING:
        locator = _locator(cache_folder / "herbie")
    file = locator(run.replace(tzinfo=None), model=model, product=product, fxx=step, verbose=False)
    return urlsplit(file.SOURCES["aws"]).path.lstrip("/")
