"""Reinforcement learning through trl's GRPO, with the same time-masked tools that endpoint models have."""

import sys
from contextlib import redirect_stdout
from typing import Any

import polars as pl

from ladder.entries.weights import device, needing
from ladder.support.errors import InputError, LadderError
from ladder.tasks import make_task
from ladder.tasks.questions.entries import Asking
from ladder.tasks.questions.local import LocalModel, Network
from ladder.tasks.questions.lora import LORA, Plan
from ladder.tasks.questions.panel import QuestionPanel
from ladder.tasks.questions.prompts import AS_PROBABILITY
from ladder.tasks.questions.rewards import AS_PARAMETERS, REWARDS
from ladder.tasks.questions.tools import Tools
from ladder.tasks.task import Selection

GROUP = 8
SETTINGS = {
    # Dividing by the group's SD would weigh a case by how its outcome fell, and the score would cease to be proper.
    "scale_rewards": "none",
    "loss_type": "dr_grpo",
    "num_generations": GROUP,
    "per_device_train_batch_size": 2,
    "gradient_accumulation_steps": GROUP // 2,
    "max_tool_calling_iterations": 3,
    "learning_rate": 5e-5,
    "bf16": False,
    "logging_steps": 1,
    "save_strategy": "no",
    "report_to": "none",
}


def examples(panel: QuestionPanel, plan: Plan, with_highs: bool) -> list[dict[str, Any]]:
    rows, _ = plan.split(panel)
    prompts, _ = Asking(LocalModel.named(plan.model, plan.offline), searches=plan.search).prompts(panel, rows)
    found = [
        ("question", f"{prompt} {AS_PROBABILITY}", read_at, outcome)
        for prompt, read_at, outcome in zip(
            prompts, panel.cases["read_at"].gather(rows), panel.truth(plan.train_until)[rows], strict=True
        )
    ]
    if with_highs:
        weather = make_task("weather", panel.catalog, Selection(quantity="high"))
        (highs,) = weather.panels(panel.view.at(plan.train_until), weather.standard_read, plan.train_until.date())
        settled = highs.cases.with_columns(outcome=highs.truth()).filter(
            pl.col("outcome").is_finite(), pl.col("date") >= highs.first_input
        )
        chosen = settled.sample(min(settled.height, plan.limit or settled.height), seed=plan.seed)
        for station, day, read_at, outcome in chosen.select("subject", "date", "read_at", "outcome").rows():
            unit = panel.catalog.stations[station].unit
            asked = f"Today is {read_at:%Y-%m-%d}. What will the high at {station} be on {day}, in °{unit}?"
            found.append(("temperature", f"{asked} {AS_PARAMETERS}", read_at, outcome))
    return [
        {
            "kind": kind,
            "prompt": [{"role": "user", "content": text}],
            "read_at": read_at.isoformat(),
            "outcome": float(outcome),
        }
        for kind, text, read_at, outcome in found
    ]


def proper_score(completions: list[Any], kind: list[str], outcome: list[float], **_: Any) -> list[float]:
    """Of the model's own last words: a tool's reply earns nothing."""
    answers = [(turns[-1].get("content") or "") if turns[-1]["role"] == "assistant" else "" for turns in completions]
    return [REWARDS[each](answer, value) for each, answer, value in zip(kind, answers, outcome, strict=True)]


def train_grpo(panel: QuestionPanel, plan: Plan, steps: int, tokens: int, with_highs: bool) -> pl.DataFrame:
    """Returns each step's mean reward."""
    if not (cases := examples(panel, plan, with_highs)):
        raise LadderError("Nothing had settled by --train-until. Import more, or move it later.")
    network = Network(LocalModel.named(plan.model, plan.offline))
    with needing("llm", "GRPO"):
        import datasets
        import peft
        import trl
        from trl import chat_template_utils as templates

    if not templates.supports_tool_calling(network.tokenizer):
        if "<|im_start|>" not in network.tokenizer.get_vocab():
            raise InputError(f"{plan.model} has no chat template for tools. Choose a model that can call them.")
        network.tokenizer.chat_template = templates.qwen2_5_chat_template  # the same ChatML, with tools
    settings = trl.GRPOConfig(
        str(plan.out),
        max_steps=steps,
        max_completion_length=tokens,
        seed=plan.seed,
        use_cpu=device() == "cpu",
        **SETTINGS,
    )
    with redirect_stdout(sys.stderr):
        trainer = trl.GRPOTrainer(
            network.model,
            proper_score,
            settings,
            datasets.Dataset.from_list(cases),
            processing_class=network.tokenizer,
            peft_config=peft.LoraConfig(**LORA),
            environment_factory=lambda: Tools(panel.archive, panel.view, panel.catalog),
        )
        trainer.train()
        trainer.save_model(str(plan.out))
    plan.record("grpo", plan.train_until, steps=steps, cases=len(cases))
    history = [each for each in trainer.state.log_history if "reward" in each]
    return pl.DataFrame(
        [
            {"trial": f"step {each['step']}", "reward": each["reward"], "reward_sd": each["reward_std"]}
            for each in history
        ]
    )
