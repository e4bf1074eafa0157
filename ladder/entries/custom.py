"""A researcher's own entry, a class given as it is or by `--entry FILE.py:NAME`. It is handed only the past."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, Pieces
from ladder.entries.entry import Method
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.support.arrays import Ints
from ladder.support.errors import InputError


class EntryError(InputError):
    """The researcher's own code failed."""


def class_method(model_class: type, name: str) -> Method:
    """The class is built from the settled cases each month, and its `forecast` called at each read."""
    if not hasattr(model_class, "forecast"):
        raise InputError(f"The entry {name} has no `forecast` method.")
    return partial(_walk_forward, model_class, name)


def file_method(reference: str) -> Method:
    filename, name = reference.rsplit(":", 1)
    spec = importlib.util.spec_from_file_location(f"ladder_entry_{Path(filename).stem}", filename)
    if not (Path(filename).is_file() and spec and spec.loader):
        raise InputError(f"--entry {reference}: there is no file {filename}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with _running(reference):
        spec.loader.exec_module(module)
    if not hasattr(getattr(module, name, None), "forecast"):
        raise InputError(f"--entry {reference}: {filename} has no class {name} with a `forecast` method.")
    return class_method(getattr(module, name), reference)


@contextmanager
def _running(reference: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # a stray print must not spoil the data on stdout
            yield
    except (Exception, SystemExit) as error:
        raise EntryError(f"--entry {reference} failed: {error!r}. Add --debug for the traceback.") from error


def _walk_forward(model_class: Any, reference: str, panel: Panel, rows: Ints) -> Forecast:
    inputs = panel.inputs(np.arange(panel.cases.height))
    table = panel.cases.select("subject", "quantity", "date", "read_at").hstack(inputs)
    has_inputs = inputs.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    reads = panel.cases["read_at"].to_physical().to_numpy()
    pieces: list[tuple[Ints, Distribution]] = []
    for moment, places in panel.refits(rows):
        past = table.with_columns(outcome=pl.Series(panel.truth(moment), nan_to_null=True))
        past = past.filter(has_inputs).drop_nulls("outcome")
        if past.is_empty():
            continue
        # Even a column's name would tell of a model that had not yet appeared.
        seen = [name for name in table.columns if past[name].is_not_null().any()]
        with _running(reference):
            model = model_class(past.select(*seen, "outcome"))
        for read in np.unique(reads[rows[places]]):
            together = np.flatnonzero((reads == read) & has_inputs)
            if wanted := [place for place in places[reads[rows[places]] == read] if has_inputs[rows[place]]]:
                cases = table[together]
                cases = cases.select(each.name for each in cases if each.name in seen or each.is_not_null().any())
                with _running(reference):
                    answer = _checked(model.forecast(cases), cases.height)
                pieces.append((np.array(wanted), answer.take(np.searchsorted(together, rows[wanted]))))
    return Forecast.of(Pieces.of(len(rows), pieces), "it gave no forecast")


def _checked(answer: object, count: int) -> Distribution:
    if not isinstance(answer, Distribution) or answer.support().shape != (count, 2):
        raise TypeError(f"forecast must return a ladder.Normal, StudentT or Tabulated for its {count} cases")
    span = answer.support()
    cumulative = answer.cdf(np.linspace(span[:, 0], span[:, 1], 101, axis=1))
    if (np.diff(cumulative) < -1e-9).any() or (np.abs(cumulative[:, [0, -1]] - [0, 1]) > 1e-3).any():
        raise ValueError("a CDF must rise from 0 to 1")
    return answer
