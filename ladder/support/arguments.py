"""What the Python API takes, and the check that turns any other argument into a `LadderError`."""

import datetime as dt
import inspect
import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ladder.support.errors import InputError, unknown

P = ParamSpec("P")
T = TypeVar("T")

Day = str | dt.datetime | dt.date | None
Time = str | dt.datetime | dt.date | None
Names = str | Sequence[str] | None
OwnEntry = str | type | None
Entries = str | type | Sequence[str | type] | None

_WANTED = {
    Day: "text or a date or time",
    Names: "text or a list of texts",
    OwnEntry: "an entry's name or a class",
    Entries: "an entry's name or a class, or a list of them",
    float | None: "a number",
    bool: "True or False",
}


def listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | type) else list(given or ())


def checked_arguments(function: Callable[P, T]) -> Callable[P, T]:
    signature = inspect.signature(function)

    @wraps(function)
    def checking(*positional: P.args, **keywords: P.kwargs) -> T:
        for name in keywords.keys() - signature.parameters.keys():
            raise unknown(f"keyword of ladder.{function.__name__}", name, signature.parameters)
        try:
            bound = signature.bind(*positional, **keywords)
        except TypeError as error:
            raise InputError(f"ladder.{function.__name__}: {error}. All but the task go by keyword.") from None
        for name, value in bound.arguments.items():
            bound.arguments[name] = _checked(name, value, signature.parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return checking


def _checked(name: str, given: Any, kind: Any) -> Any:
    if kind is Any:
        return given
    value = given.astype("datetime64[us]") if isinstance(given, np.datetime64) else given
    if isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes | dict | type):  # a set, array or Series
        value = list(value)
    try:
        TypeAdapter(kind).validate_python(value, strict=True)
    except (ValidationError, ValueError, TypeError):
        raise InputError(f"{name}={reprlib.repr(given)}: give {_WANTED.get(kind, 'text')}.") from None
    return value
