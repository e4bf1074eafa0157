"""Distributions as plain numbers, to be written down and read back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ladder.calibration.distributions import Distribution, Tabulated, whole_number_edges
from ladder.support.arrays import Floats

LEVELS = 1 / (1 + np.exp(-np.sinh(np.linspace(-3.1, 3.1, 201))))  # dense in the middle, out to 0.00002

Record = dict[str, Any]


def as_quantile_records(forecast: Distribution, anchors: Floats) -> list[Record]:
    """The `quantiles` at LEVELS, as multiples of the anchors."""
    quantiles = forecast.quantiles(*LEVELS) / anchors[:, None]
    return [{"quantiles": [float(f"{value:.8g}") for value in row]} for row in quantiles]


def as_whole_number_records(forecast: Distribution) -> list[Record]:
    """The chance of each whole number, from `first` up."""
    edges, records = whole_number_edges(forecast.support()), []
    for own_edges, chances in zip(edges, np.diff(forecast.cdf(edges)).round(8), strict=True):
        first, last = np.flatnonzero(chances > 0)[[0, -1]]
        records.append({"first": int(own_edges[first] + 0.5), "chances": chances[first : last + 1].tolist()})
    return records


def from_records(records: Sequence[Record], anchors: Floats) -> Tabulated:
    if "quantiles" in records[0]:
        points = np.array([each["quantiles"] for each in records]) * anchors[:, None]
        return Tabulated(points, np.tile([0, *LEVELS[1:-1], 1], (len(records), 1)))
    chances = np.zeros((len(records), 1 + max(len(each["chances"]) for each in records)))
    for row, each in zip(chances, records, strict=True):
        row[1 : 1 + len(each["chances"])] = each["chances"]
    points = np.array([[each["first"] - 0.5] for each in records]) + np.arange(chances.shape[1])
    return Tabulated(points, chances.cumsum(axis=1) / chances.sum(axis=1, keepdims=True))
