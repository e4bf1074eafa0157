"""A table of finished text, which the terminal, the HTML page and Markdown all draw."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ladder.report.figures import Row

Columns = Mapping[str, Callable[[Row], object]]


def printable(text: object) -> str:
    """Names come from users' files and outside services, and must not steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "" if text is None else str(text))


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    caption: str = ""
    links: Sequence[str] = ()  # on a page, where each row's first cell leads

    @classmethod
    def of(cls, title: str, columns: Columns, rows: Iterable[Row], caption: str = "") -> "Grid":
        """A header that starts with `>` is aligned right. Columns that are empty throughout are dropped."""
        rows = list(rows)
        cells = {name: [printable(cell(row)) for row in rows] for name, cell in columns.items()}
        cells = {name: column for name, column in cells.items() if any(column)}
        return cls(
            printable(title),
            [name.removeprefix(">") for name in cells],
            [list(row) for row in zip(*cells.values(), strict=True)],
            [name.startswith(">") for name in cells],
            printable(caption),
            [row.get("link", "") for row in rows],
        )
