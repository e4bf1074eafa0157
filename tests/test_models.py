"""Real pretrained weights against direct calls of their libraries: `make test-models`."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ladder
from ladder.entries.pretrained import CHECKPOINTS

pytestmark = pytest.mark.models


def chronos_deciles(checkpoint, history):
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(checkpoint.name, revision=checkpoint.revision, dtype=torch.float32)
    quantiles, _ = pipeline.predict_quantiles([torch.tensor(history, dtype=torch.float32)], 24, [0.1, 0.5, 0.9])
    return quantiles[0].reshape(24, 3)[-1].numpy()


def timesfm_deciles(checkpoint, history):
    import timesfm

    model = timesfm.TimesFM_2p5_200M_torch.from_pretrained(
        checkpoint.name, revision=checkpoint.revision, torch_compile=False
    )
    flags = dict.fromkeys(("normalize_inputs", "use_continuous_quantile_head", "fix_quantile_crossing"), True)
    model.compile(timesfm.ForecastConfig(max_context=512, max_horizon=128, infer_is_positive=False, **flags))
    return model.forecast(horizon=24, inputs=[history])[1][0, -1, [1, 5, 9]]


@pytest.mark.parametrize(
    ("entry", "direct"), [("chronos-bolt-small", chronos_deciles), ("timesfm-2.5", timesfm_deciles)]
)
def test_an_entry_is_its_librarys_forecast(simulated, stored, entry, direct):
    known = stored("bars").filter(pl.col("end_time") <= datetime(2026, 3, 2, 21, tzinfo=UTC), symbol="^GSPC")
    low, median, high = direct(CHECKPOINTS[entry], known["close"].tail(512).to_numpy())
    ladder.backtest("prices", start="2026-03-02", end="2026-03-05", entry=entry)  # so that it was one of a batch
    (outlook,) = ladder.api.prediction("prices", date="2026-03-03", subject="spx", entry=entry, offline=True).outlooks
    ours = outlook.forecast.distribution.quantiles(0.1, 0.5, 0.9)[0]
    assert (ours[1], np.log(ours[2] / ours[0])) == (
        approx(median, abs=(high - low) / 200),
        approx(np.log(high / low), rel=0.005),
    )


def test_any_checkpoint_by_name_and_on_weather(simulated):
    by_name = f"chronos:amazon/chronos-bolt-small@{CHECKPOINTS['chronos-bolt-small'].revision}"
    result = ladder.backtest(start="2026-03-01", quantity="high", entry=[by_name, "chronos-bolt-small"])
    assert result.leaderboard["log_score"][0] == approx(result.leaderboard["log_score"][1])
    assert result.leaderboard["gain_over_copy"][0] > -0.3
    assert "release date is unknown" in result.notes["note"][0]
