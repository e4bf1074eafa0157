"""An OpenAI-compatible chat endpoint. Its key comes from the environment, and goes only into a header."""

import os
from pathlib import Path
from typing import Any

from ladder.sources.http import Http, Reply, SourceError
from ladder.sources.services import load_services
from ladder.support.errors import LadderError

SERVICE = "llm"


def _message(reply: Reply) -> dict[str, Any]:
    message = reply.json()["choices"][0]["message"]
    calls = [
        {
            "id": each["id"],
            "type": "function",
            "function": {key: each["function"][key] for key in ("name", "arguments")},
        }
        for each in message.get("tool_calls") or ()
    ]
    return {"role": "assistant", "content": message.get("content")} | ({"tool_calls": calls} if calls else {})


class Chat:
    def __init__(self, home: Path, offline: bool) -> None:
        self._offline = offline
        service = load_services(home)[SERVICE]
        self.address = os.environ.get("OPENAI_BASE_URL") or service.urls[0]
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
            raise LadderError(
                f"{request['model']} did not answer: {error}. Check OPENAI_BASE_URL and OPENAI_API_KEY. "
                "Earlier replies are kept."
            ) from None
