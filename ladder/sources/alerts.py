"""Where a watch's events are sent: a webhook, or a command's standard input. Never through a shell."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx

from ladder.sources.http import SourceError
from ladder.support.errors import InputError

TIMEOUT_SECONDS = 20

Send = Callable[[dict[str, Any]], None]


def is_webhook(target: str) -> bool:
    return target.lower().startswith(("http://", "https://"))


def sender(target: str) -> Send:
    """What it returns raises `SourceError` if an event was not taken."""
    try:
        if is_webhook(target):
            return partial(_post, httpx.URL(target))
        command = shlex.split(target)
    except (ValueError, httpx.InvalidURL) as error:
        raise InputError(f"--alert cannot be read: {error}.") from None
    if not (command and shutil.which(command[0])):
        raise InputError(
            f"--alert {target!r}: no such command. Give a program with its arguments, or an http(s) address."
        )
    return partial(_pipe, command)


def _post(url: httpx.URL, event: dict[str, Any]) -> None:
    """Messages name only the host, since a webhook's path is its secret."""
    try:
        response = httpx.post(url, json=event, timeout=TIMEOUT_SECONDS)
    except httpx.HTTPError as error:
        raise SourceError(f"{url.host} cannot be reached") from error
    if not response.is_success:
        raise SourceError(f"{url.host} answered with status {response.status_code}")


def _pipe(command: list[str], event: dict[str, Any]) -> None:
    line = json.dumps(event) + "\n"
    try:
        subprocess.run(command, input=line, text=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT_SECONDS, check=True)
    except subprocess.CalledProcessError as error:
        raise SourceError(f"{command[0]} ended with status {error.returncode}") from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SourceError(f"{command[0]} could not be run, or did not end in {TIMEOUT_SECONDS} s") from error
