"""An OpenAI-compatible chat endpoint. Its key comes from the environment, and goes only into a header."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ladder.sources.http import CHANGED_SHAPE, Http, Reply, SourceError
from ladder.sources.services import load_services
from ladder.support.errors import LadderError

SERVICE = "llm"
LONGEST_REASON = 400
MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")  # as servers quote one, with its ends showing
_ADVICE = {
    400: "To add a field to every request, put it under `llm: {request: ...}` in services.yaml.",
    **dict.fromkeys((401, 403), "Check OPENAI_API_KEY."),
    404: "Check OPENAI_BASE_URL and the model's name.",
    429: "Check your quota, or try again later.",
}
_OTHER_ADVICE = "Check OPENAI_BASE_URL, or try again later."


def _message(reply: Reply) -> dict[str, Any]:
    """Whole: some servers want their reasoning, or its signature, back with the tools' results."""
    message = reply.json()["choices"][0]["message"]
    for call in message.get("tool_calls") or ():
        if not {"name", "arguments"} <= call["function"].keys() or "id" not in call:
            raise ValueError("a tool call lacks its id, name or arguments")
    return {"role": "assistant"} | message


def _reason(content: bytes) -> str:
    """OpenAI gives `error.message`, and Gemini wraps that in a list."""
    try:
        body = json.loads(content)
        error = (body[0] if isinstance(body, list) else body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except CHANGED_SHAPE:
        return content.decode(errors="replace")


class Chat:
    def __init__(self, home: Path, offline: bool) -> None:
        self._offline = offline
        service = load_services(home)[SERVICE]
        self.address = os.environ.get("OPENAI_BASE_URL") or service.urls[0]
        self.fields = service.request
        self._http = Http({SERVICE: service.model_copy(update={"urls": [self.address]})})

    def close(self) -> None:
        self._http.close()

    def complete(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._offline:
            raise LadderError(f"A reply of {request['model']} is not in the cache. Run once without --offline.")
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        try:
            return self._http.get(
                SERVICE,
                "chat/completions",
                _message,
                body=request,
                headers={"Authorization": f"Bearer {key}"} if key else None,
            )
        except SourceError as error:
            reason = " ".join(_reason(error.content).split())
            reason = MASKED_KEY.sub("[key]", reason.replace(key, "[key]") if key else reason)[:LONGEST_REASON]
            said = f" It said: {reason.rstrip('.')}." if reason else ""
            raise LadderError(
                f"{request['model']} did not answer: {error}.{said} {_ADVICE.get(error.status, _OTHER_ADVICE)} "
                "Earlier replies are kept."
            ) from None
