"""Grids as Markdown."""

import re
from collections.abc import Sequence

from ladder.report.grid import Grid


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_|<>&\[\]#])", r"\\\1", text).replace("\n", " ")


def as_markdown(title: str, lines: Sequence[str], grids: Sequence[Grid]) -> str:
    blocks = [f"# {_escaped(title)}", *map(_escaped, lines)]
    for grid in (grid for grid in grids if grid.rows):
        rule = ["---:" if numeric else "---" for numeric in grid.numeric]
        rows = [map(_escaped, grid.header), rule, *(map(_escaped, row) for row in grid.rows)]
        blocks += [
            f"## {_escaped(grid.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            _escaped(grid.caption),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"
