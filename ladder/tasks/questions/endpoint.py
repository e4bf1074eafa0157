"""A model behind an OpenAI-compatible endpoint, asked for a probability."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ladder.sources.chat import Chat
from ladder.store.cache import cached, digest
from ladder.support import progress
from ladder.support.arrays import Floats
from ladder.tasks.questions import tools
from ladder.tasks.questions.panel import QuestionPanel
from ladder.tasks.questions.prompts import AS_PROBABILITY, probability_in

TOOL_ROUNDS = 6


@dataclass(frozen=True)
class EndpointModel:
    name: str
    offline: bool
    uses_tools: bool = False
    length = 4000
    released = learned_until = None

    def chances(self, panel: QuestionPanel, prompts: Sequence[str], reads: Sequence[datetime]) -> tuple[Floats, None]:
        with closing(Chat(panel.view.store.home, self.offline)) as chat:
            asked = progress.track(zip(prompts, reads, strict=True), self.name, len(prompts))
            return np.array(
                [self._conversation(panel, chat, prompt, read_at) for prompt, read_at in asked], float
            ), None

    def _conversation(self, panel: QuestionPanel, chat: Chat, prompt: str, read_at: datetime) -> float | None:
        messages: list[dict[str, Any]] = [{"role": "user", "content": f"{prompt} {AS_PROBABILITY}"}]
        for round_number in range(TOOL_ROUNDS + 1):
            request: dict[str, Any] = chat.fields | {"model": self.name, "messages": messages}
            if self.uses_tools:
                request |= {"tools": tools.schemas(), "tool_choice": "auto" if round_number < TOOL_ROUNDS else "none"}
            reply = _reply(panel, chat, request)
            if not (self.uses_tools and reply.get("tool_calls")):
                break
            box = tools.Tools(panel.archive, panel.view, panel.catalog)
            box.reset(read_at.isoformat())
            messages += [reply] + [
                {
                    "role": "tool",
                    "tool_call_id": each["id"],
                    "content": tools.call(box, each["function"]["name"], each["function"]["arguments"]),
                }
                for each in reply["tool_calls"]
            ]
        return probability_in(str(reply.get("content") or ""))


def _reply(panel: QuestionPanel, chat: Chat, request: dict[str, Any]) -> dict[str, Any]:
    """Kept under the whole request, tool results and all, so that it is paid for once."""
    # Replies with tool calls were once kept only in part, under the plain key.
    key = digest(chat.address, request, "whole") if "tools" in request else digest(chat.address, request)
    (text,) = cached(
        panel.view.store.home,
        [key],
        lambda places: [[place] for place in places],
        lambda _: [json.dumps(chat.complete(request))],
    )
    return json.loads(text)
