"""An OpenAI-compatible endpoint."""

import json
import re
import zlib


def said(content=None, **calls):
    """A reply with some text, or with a call of each named tool."""
    made = [
        {"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in calls.items()
    ]
    return {"choices": [{"message": {"role": "assistant", "content": content, "tool_calls": made or None}}]}


def inquisitive(path, request):
    """Uses every tool that it is offered. Its answer depends on every character that it has been shown."""
    messages = request["messages"]
    if "tools" in request and len(messages) == 1:
        today = re.search(r"Today is (\S+)\.", messages[0]["content"])[1]
        return said(
            search={"query": "council bridge"}, weather={"station": "KNYC", "day": today}, prices={"underlying": "spx"}
        )
    if "tools" in request and len(messages) == 5:
        return said(read={"document": messages[2]["content"].split()[0]})
    return said(f"Probability: {0.01 + 0.98 * zlib.crc32(json.dumps(messages).encode()) / 2**32}")
