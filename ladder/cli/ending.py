"""How a command ends when it did its job only in part."""

from collections.abc import Sequence

from typer import Exit

DEGRADED = 3


def finish(problems: Sequence[str]) -> None:
    from ladder.report.terminal import say

    for problem in dict.fromkeys(problems):
        say(f"Warning: {problem}.")
    if problems:
        raise Exit(DEGRADED)
