"""Errors meant for the user. Each message names the cause and the next step."""

from collections.abc import Iterable, Sequence


class LadderError(Exception):
    """Nothing could be produced."""

    exit_status = 1


class InputError(LadderError):
    """Bad usage or bad input."""

    exit_status = 2


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices) or 'none is stored'}.")


def some_of(names: Sequence[str], most: int = 5) -> str:
    """For a message that must stay short."""
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"
