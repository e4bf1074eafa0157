"""The `isotonic` entry: another entry recalibrated on its own past forecasts (Kuleshov et al. 2018)."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np

from ladder.calibration.distributions import Warped
from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Forecast
from ladder.support.arrays import Floats, Ints

MEMORY = timedelta(days=365)
LONGEST_MONTH = timedelta(days=32)
LEVELS = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1])
PRIOR_CASES = 300.0


def isotonic_entry(model: Entry) -> Entry:
    return Entry("isotonic", partial(_isotonic, model))


def _isotonic(model: Entry, forecaster: Forecaster, rows: Ints) -> Forecast:
    """Each month, the CDF is mapped onto the share of past outcomes that fell below each of its levels."""
    panel = forecaster.panel
    past = panel.with_past(rows, MEMORY + LONGEST_MONTH)
    base, reads = forecaster.forecast(model, past), panel.cases["read_at"].gather(past)
    shares, scored = np.zeros((len(past), len(LEVELS))), np.full(len(past), np.nan)
    targets = np.tile(LEVELS, (len(rows), 1))
    for moment, places in panel.refits(rows):
        truth = panel.truth(moment)[past]
        known = reads.is_between(moment - MEMORY, moment).to_numpy() & base.covered & np.isfinite(truth)
        fresh = np.flatnonzero(known & (truth != scored))
        ends = base.distribution.take(fresh).cdf(truth[fresh, None] + np.array([-0.5, 0.5]))
        shares[fresh], scored[fresh] = _shares_below(ends), truth[fresh]
        # A sum of rising curves rises, so this is already the isotonic fit.
        targets[places] = (shares[known].sum(axis=0) + PRIOR_CASES * LEVELS) / (known.sum() + PRIOR_CASES)
    asked = base.take(np.searchsorted(past, rows))
    return replace(asked, distribution=Warped(asked.distribution, np.tile(LEVELS, (len(rows), 1)), targets))


def _shares_below(ends: Floats) -> Floats:
    """A whole-degree outcome's PIT is spread evenly between the CDF at its two edges (Czado et al. 2009)."""
    shares = ((LEVELS - ends[:, :1]) / np.diff(ends).clip(1e-12)).clip(0, 1)
    shares[:, -1] = 1
    return shares
