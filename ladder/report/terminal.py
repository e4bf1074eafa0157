"""Grids and messages on the terminal. Data goes to stdout, everything else to stderr."""

import sys
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ladder.report.grid import Grid, printable

WIDTH = 100


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(*parts: Grid | str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    # Lines that a narrow terminal wraps are easier to read than columns squeezed to a character.
    console.width = min(max(console.width, WIDTH), 120) if console.is_terminal else WIDTH
    for part in parts:
        if isinstance(part, str):
            console.print(printable(part), end="\n\n")
        elif part.rows:
            console.print(part.title, style="bold")
            console.print(_table(part))
            console.print(part.caption, style="dim", end="\n\n" if part.caption else "\n")


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, numeric in zip(grid.header, grid.numeric, strict=True):
        # Folded, since a number that is cut short reads as another number.
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*row)
    return table


def progress_bar(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return items
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def clear() -> None:
    Console().clear()
