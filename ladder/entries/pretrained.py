"""Adapters for the pretrained time-series models. Each turns histories into the 10%, 50% and 90% quantiles."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from ladder.entries.series_panel import CONTEXT
from ladder.entries.weights import device, needing, weights_folder
from ladder.support.arrays import Floats

LEVELS = [0.1, 0.5, 0.9]

# From histories and a number of steps to quantiles shaped (histories, steps, levels).
Predictor = Callable[[list[Floats], int], Floats]


@dataclass(frozen=True)
class Checkpoint:
    family: str
    name: str
    revision: str | None = None
    released: date | None = None
    offline: bool = False


CHECKPOINTS = {
    "chronos-bolt-small": Checkpoint(
        "chronos", "amazon/chronos-bolt-small", "a910a04544e1ca518777f0ebc30f0ca2a0ea08bb", date(2024, 11, 26)
    ),
    "chronos-bolt-base": Checkpoint(
        "chronos", "amazon/chronos-bolt-base", "64e60f42d25e2774fb7b95e1f6ea8d9999d6dcd3", date(2024, 11, 26)
    ),
    "chronos-2": Checkpoint(
        "chronos", "amazon/chronos-2", "915ec4364a8c2ad819c5cbfaf17fb092943969b0", date(2025, 10, 20)
    ),
    "timesfm-2.5": Checkpoint(
        "timesfm", "google/timesfm-2.5-200m-pytorch", "1d952420fba87f3c6dee4f240de0f1a0fbc790e3", date(2025, 9, 15)
    ),
}


def _chronos(checkpoint: Checkpoint) -> Predictor:
    import torch
    from chronos import BaseChronosPipeline

    folder = weights_folder(checkpoint.name, checkpoint.revision, offline=checkpoint.offline)
    pipeline = BaseChronosPipeline.from_pretrained(folder, device_map=device(), dtype=torch.float32)

    def predict(histories: list[Floats], steps: int) -> Floats:
        # A list of series, so that none informs another: in a backtest, later ones hold earlier ones' outcomes.
        inputs = [torch.tensor(each, dtype=torch.float32) for each in histories]
        quantiles, _ = pipeline.predict_quantiles(inputs, prediction_length=steps, quantile_levels=LEVELS)
        return np.stack([each.reshape(steps, len(LEVELS)).cpu().numpy() for each in quantiles])

    return predict


def _timesfm(checkpoint: Checkpoint) -> Predictor:
    import timesfm
    import torch  # noqa: F401  (timesfm hides its own failure to import it)

    folder = weights_folder(checkpoint.name, checkpoint.revision, offline=checkpoint.offline)
    model = timesfm.TimesFM_2p5_200M_torch.from_pretrained(folder, torch_compile=False)

    def predict(histories: list[Floats], steps: int) -> Floats:
        settings = timesfm.ForecastConfig(
            max_context=CONTEXT,
            max_horizon=128 * -(-steps // 128),
            per_core_batch_size=len(histories),  # or else the batch is padded to it
            normalize_inputs=True,
            use_continuous_quantile_head=True,
            fix_quantile_crossing=True,
            infer_is_positive=False,
        )
        model.compile(settings)
        _, columns = model.forecast(horizon=steps, inputs=list(histories))
        return columns[:, :, [1, 5, 9]]  # column 0 is the mean

    return predict


FAMILIES = {"chronos": _chronos, "timesfm": _timesfm}


@lru_cache(maxsize=1)
def load(checkpoint: Checkpoint) -> Predictor:
    with needing("foundation", checkpoint.name, offline=checkpoint.offline):
        return FAMILIES[checkpoint.family](checkpoint)
