"""Trains a LoRA adapter on the digit readout, and measures what it depends on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ladder.support import progress
from ladder.support.arrays import Floats, Ints
from ladder.support.errors import LadderError
from ladder.support.files import write_text
from ladder.tasks.questions.entries import Asking, question_method
from ladder.tasks.questions.local import TRAINING_RECORD, LocalModel, Network
from ladder.tasks.questions.panel import QuestionPanel, chance_of_yes

LORA = {"r": 16, "lora_alpha": 32, "target_modules": ["q_proj", "v_proj"], "task_type": "CAUSAL_LM"}
BATCH = 4
LEARNING_RATE = 2e-4
STRENGTHS = (0, 0.5, 1.5, 2)


@dataclass(frozen=True)
class Plan:
    model: str
    out: Path
    train_until: datetime
    validate_until: datetime
    limit: int | None = None
    seed: int = 0
    epochs: int = 3
    teacher: str | None = None
    control: str | None = None
    search: bool = False
    inspect: bool = False
    offline: bool = False

    def split(self, panel: QuestionPanel) -> tuple[Ints, Ints]:
        """Validation questions were first read after every training question had been answered, so none is in both."""
        random = np.random.default_rng(self.seed)
        parts = panel.settled(self.train_until), panel.settled(self.validate_until, since=self.train_until)
        limits = self.limit, self.limit and max(self.limit // 3, 1)
        training, validation = (
            np.sort(random.permutation(rows)[:limit]) for rows, limit in zip(parts, limits, strict=True)
        )
        return training, validation

    def record(self, method: str, learned_until: datetime, **more: object) -> None:
        facts = {"method": method, "learned_until": learned_until.isoformat()} | vars(self) | more
        write_text(self.out / TRAINING_RECORD, json.dumps(facts, default=str, indent=1) + "\n")


def train_lora(panel: QuestionPanel, plan: Plan) -> pl.DataFrame:
    """Keeps the epoch that does best on validation. Returns the validation scores of all that was tried."""
    training, validation = plan.split(panel)
    if not (len(training) and len(validation)):
        raise LadderError(
            f"There are {len(training)} questions to train on and {len(validation)} to validate on. Import more, or "
            "move --train-until and --validate-until."
        )
    asking, random = (
        Asking(LocalModel.named(plan.model, plan.offline), searches=plan.search),
        np.random.default_rng(plan.seed),
    )
    targets = _targets(panel, training, plan, random)
    training, targets = training[np.isfinite(targets)], targets[np.isfinite(targets)]
    prompts, held_out = (asking.prompts(panel, rows)[0] for rows in (training, validation))
    network, answers = Network(LocalModel.named(plan.model, plan.offline)), panel.truth(plan.validate_until)[validation]

    import peft
    import torch

    def scored(trial: str) -> dict[str, Any]:
        logs = network.read(held_out)
        chance = 1 / (1 + np.exp(logs[:, 0] - logs[:, 1]))
        log_score = np.log(np.where(answers == 1, chance, 1 - chance)).mean()
        return {
            "trial": trial,
            "log_score": log_score,
            "brier": np.mean((chance - answers) ** 2),
            "mass": np.exp(logs).sum(axis=1).mean(),
        }

    torch.manual_seed(plan.seed)
    network.model = peft.get_peft_model(network.model, peft.LoraConfig(**LORA))
    optimiser = torch.optim.AdamW([each for each in network.model.parameters() if each.requires_grad], lr=LEARNING_RATE)
    trials, states = [], []
    for epoch in range(1, plan.epochs + 1):
        network.model.train()
        batches = np.array_split(random.permutation(len(prompts)), -(-len(prompts) // BATCH))
        for batch in progress.track(batches, f"Epoch {epoch}", len(batches)):
            logs = network.log_chances([prompts[place] for place in batch])
            wanted = torch.tensor(np.stack([1 - targets[batch], targets[batch]], axis=1)).to(logs)
            optimiser.zero_grad()
            (-(wanted * logs).sum(dim=1).mean()).backward()
            optimiser.step()
        trials.append(scored(f"epoch {epoch}"))
        states.append({name: each.clone() for name, each in peft.get_peft_model_state_dict(network.model).items()})
    best = int(np.argmax([trial["log_score"] for trial in trials]))
    trials[best]["trial"] += " (kept)"
    peft.set_peft_model_state_dict(network.model, states[best])
    network.model.save_pretrained(plan.out)
    plan.record(
        "lora", plan.validate_until, epoch=best + 1, questions=len(training), validation_questions=len(validation)
    )
    if plan.inspect:
        layers = range(network.model.config.num_hidden_layers)
        changes = {f"strength {each}": (each, "") for each in STRENGTHS} | {
            f"without layer {n}": (0, f".layers.{n}.") for n in layers
        }
        for name, (factor, within) in progress.track(changes.items(), "Inspecting", len(changes)):
            with _scaled(network.model, factor, within):
                trials.append(scored(name))
    return pl.DataFrame(trials)


def _targets(panel: QuestionPanel, rows: Ints, plan: Plan, random: np.random.Generator) -> Floats:
    """The controls keep the answer's format, and `shuffled` its base rate, but no knowledge of any question."""
    targets = (
        chance_of_yes(question_method(plan.teacher, plan.offline)(panel, rows))
        if plan.teacher
        else panel.truth(plan.train_until)[rows]
    )
    return {None: targets, "shuffled": random.permutation(targets), "format": np.full(len(rows), 0.5)}[plan.control]


@contextmanager
def _scaled(model: Any, factor: float, within: str) -> Iterator[None]:
    adapted = [module for name, module in model.named_modules() if within in name and hasattr(module, "lora_A")]
    for module in adapted:
        module.set_scale("default", factor)
    yield
    for module in adapted:
        module.set_scale("default", 1)
