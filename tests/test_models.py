"""Real pretrained weights against direct calls of their libraries: `make test-models`."""

import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ladder
from ladder.entries.pretrained import CHECKPOINTS
from ladder.tasks.questions.local import SHORT_NAMES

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
    low, median, high = direct(CHECKPOINTS[entry], known["close"].tail(512).to_numpy()).tolist()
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


def adapter_size(folder):
    from safetensors.numpy import load_file

    return sum(
        abs(each).sum() for name, each in load_file(folder / "adapter_model.safetensors").items() if "_B" in name
    )


def test_a_local_model_is_read_through_its_logits(questions):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, revision, _ = SHORT_NAMES["smollm2"]
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=torch.float32)
    prompt = (
        "Today is 2026-01-10.\nQuestion: Will council vote 9 on the bridge pass?\n"
        "Will this question resolve yes? Answer 1 for yes or 0 for no, and nothing else."
    )
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
    )
    no, yes = model(**chat).logits[0, -1].softmax(0)[tokenizer.convert_tokens_to_ids(["0", "1"])].tolist()
    result = ladder.backtest("questions", start="2026-01-13", end="2026-01-15", entry="smollm2")  # padded in a batch
    (score,) = result.scores.filter(entry="smollm2", subject="simulated/q9").rows(named=True)
    assert score["log_score"] == approx(np.log((yes if score["outcome"] else no) / (yes + no)), abs=1e-3)
    assert score["answer_mass"] == approx(yes + no, rel=1e-2)


def test_an_adapter_learns_its_teacher_and_forecasts_only_what_came_later(questions, cli, tmp_path):
    out = tmp_path / "adapter"
    split = "--train-until", "2026-02-01", "--validate-until", "2026-02-20", "--limit", 12
    cli("train", "--out", out, *split, "--epochs", 2, "--teacher", "market")
    config = json.loads((out / "adapter_config.json").read_text())
    assert (config["r"], sorted(config["target_modules"])) == (16, ["q_proj", "v_proj"])
    trials = pl.read_csv(out / "trials.csv")
    assert "kept" in trials.sort("log_score")["trial"][-1]
    scores = ladder.backtest(
        "questions", start="2026-02-21", end="2026-02-25", entry=[f"adapter:{out}", "smollm2"]
    ).scores
    adapted, raw = (scores.filter(entry=name).drop_nulls("log_score") for name in (f"adapter:{out}", "smollm2"))
    assert adapted["subject"].to_list() == ["simulated/q50", "simulated/q51", "simulated/q52"]
    assert adapted["answer_mass"].min() > raw["answer_mass"].max()
    assert "is not empty" in cli("train", "--out", out, *split, status=2).err


def test_grpo_changes_the_weights(simulated, questions, cli, tmp_path):
    out = tmp_path / "grpo"
    cli("train", "grpo", "--out", out, "--train-until", "2026-02-01", "--limit", 4, "--steps", 1, "--tokens", 32)
    assert pl.read_csv(out / "trials.csv")["reward_sd"].max() > 0
    assert adapter_size(out) > 0  # LoRA's B matrices start at zero
