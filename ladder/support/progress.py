"""Progress of long jobs. It is silent unless the command line installs a display."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

display: Callable[[Iterable[Any], str, int], Iterable[Any]] | None = None


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    return display(items, description, total) if display else items
