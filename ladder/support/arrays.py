"""Array types, and the few array operations that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]


def ratio(numerator: Floats, denominator: Floats, otherwise: float = np.nan) -> Floats:
    """Division that gives `otherwise` where the denominator is not positive."""
    result = np.full(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)), otherwise, float)
    return np.divide(numerator, denominator, out=result, where=denominator > 0)


def zero_filled(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def repeated(text: str, count: int) -> Texts:
    return np.full(count, text, dtype=np.object_)


def text_where(condition: Bools, text: str | Texts) -> Texts:
    result = repeated("", len(condition))
    np.copyto(result, np.asarray(text, dtype=object), where=condition)
    return result
