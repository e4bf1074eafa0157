"""A local Hugging Face model, read through its logits for the tokens `0` and `1`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from ladder.entries.weights import device, fingerprint, needing, weights_folder
from ladder.store.cache import cached, digest
from ladder.support.arrays import Floats
from ladder.support.errors import InputError
from ladder.tasks.questions.panel import QuestionPanel
from ladder.tasks.questions.prompts import AS_DIGIT

BATCH = 8
TRAINING_RECORD = "training.json"


@dataclass(frozen=True)
class LocalModel:
    name: str
    revision: str | None = None
    released: date | None = None
    adapter: str | None = None
    learned_until: datetime | None = None
    offline: bool = False
    length = 200  # characters of each detail and document: a small model loses the thread in more

    @classmethod
    def named(cls, name: str, offline: bool) -> Self:
        if name in SHORT_NAMES:
            return cls(*SHORT_NAMES[name], offline=offline)
        path, _, revision = name.removeprefix("hf:").partition("@")
        return cls(path, revision or None, offline=offline)

    @classmethod
    def adapted(cls, folder: str, offline: bool) -> Self:
        if not Path(folder, TRAINING_RECORD).is_file():
            raise InputError(f"{folder} has no {TRAINING_RECORD}. Give a folder that `ladder train` wrote.")
        record = json.loads(Path(folder, TRAINING_RECORD).read_bytes())
        if record["method"] != "lora":
            raise InputError(f"{folder} was trained to write its answer. Serve it, and use the entry api:MODEL+tools.")
        base = cls.named(record["model"], offline)
        return replace(base, adapter=folder, learned_until=datetime.fromisoformat(record["learned_until"]))

    def chances(self, panel: QuestionPanel, prompts: Sequence[str], reads: Sequence[datetime]) -> tuple[Floats, Floats]:
        """The chance of `1` among the two digits, and the probability that the model puts on the two together."""

        def batches(places: list[int]) -> list[list[int]]:
            places = sorted(places, key=lambda place: len(prompts[place]))
            return [places[start : start + BATCH] for start in range(0, len(places), BATCH)]

        def compute(batch: list[int]) -> list[str]:
            return [
                json.dumps(pair)
                for pair in _loaded(self, repr(weights)).read([prompts[place] for place in batch]).tolist()
            ]

        with needing("llm", self.name, offline=self.offline):
            weights = (
                fingerprint(self.name, self.revision, offline=self.offline),
                self.adapter and fingerprint(self.adapter, None, offline=True),
            )
        keys = [digest(weights, prompt, AS_DIGIT) for prompt in prompts]
        logs = np.array(
            [json.loads(each) for each in cached(panel.view.store.home, keys, batches, compute, self.name)]
        ).reshape(-1, 2)
        return 1 / (1 + np.exp(logs[:, 0] - logs[:, 1])), np.exp(logs).sum(axis=1)


SHORT_NAMES = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", date(2024, 10, 31)),
}


class Network:
    """A loaded model and its tokenizer."""

    def __init__(self, model: LocalModel) -> None:
        with needing("llm", model.name, offline=model.offline):
            import peft
            import torch
            from transformers import AutoModelForCausalLM, AutoTokenizer

            folder = weights_folder(model.name, model.revision, offline=model.offline)
            self.tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
            self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(device())
            if model.adapter:
                self.model = peft.PeftModel.from_pretrained(self.model, model.adapter).merge_and_unload()
        digits = [self.tokenizer.encode(digit, add_special_tokens=False) for digit in "01"]
        if any(len(tokens) != 1 for tokens in digits):
            raise InputError(f"{model.name} does not write 0 and 1 as single tokens. Serve it, and use api:MODEL.")
        self._digits = [tokens[0] for tokens in digits]

    def log_chances(self, prompts: Sequence[str]) -> Any:
        """Of `0` and of `1` as the first token of the answer: a tensor shaped (prompts, 2)."""
        chats = [[{"role": "user", "content": f"{prompt} {AS_DIGIT}"}] for prompt in prompts]
        batch = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(self.model.device)
        positions = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
        logits = self.model(**batch, position_ids=positions, logits_to_keep=1, use_cache=False).logits
        return logits[:, -1].float().log_softmax(-1)[:, self._digits]

    def read(self, prompts: Sequence[str]) -> Floats:
        import torch

        self.model.eval()
        with torch.inference_mode():
            parts = [self.log_chances(prompts[start : start + BATCH]) for start in range(0, len(prompts), BATCH)]
        return torch.cat(parts).cpu().numpy().astype(float)


@lru_cache(maxsize=1)
def _loaded(model: LocalModel, weights: str) -> Network:
    """`weights` tells a folder that has been trained again from what it held before."""
    return Network(model)
