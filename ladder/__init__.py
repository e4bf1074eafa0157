"""Calibrated probabilities for Kalshi's weather and price ladders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ladder.api import backtest, predict
    from ladder.calibration.distributions import Normal, StudentT, Tabulated
    from ladder.support.errors import LadderError

__all__ = ["LadderError", "Normal", "StudentT", "Tabulated", "backtest", "predict"]

_MODULES = {"predict": "api", "backtest": "api", "LadderError": "support.errors"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `ladder --help` does not wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'ladder' has no attribute {name!r}")
    return getattr(import_module(f"ladder.{_MODULES.get(name, 'calibration.distributions')}"), name)
