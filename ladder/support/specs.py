"""YAML files read into checked, typed objects. An error names its file and line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from ladder.support.errors import InputError
from ladder.support.files import read_text

MAX_YAML_BYTES = 2**20
MOST_FAULTS = 5

Place = tuple[str, ...]  # the keys that lead to a setting


def zone_name(name: str) -> str:
    """The IANA spelling of a time zone."""
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return known
        raise ValueError(f"{name!r} is not a time zone such as America/New_York") from None


Zone = Annotated[str, AfterValidator(zone_name)]
Upper = Annotated[str, AfterValidator(str.upper)]
Lower = Annotated[str, AfterValidator(str.lower)]


class Spec(BaseModel):
    """A block of a YAML file. Field names are taken in any letter case; unknown ones are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _lower_case_fields(cls, block: Any) -> Any:
        return {str(key).lower(): value for key, value in block.items()} if isinstance(block, dict) else block


S = TypeVar("S", bound=Spec)


@dataclass(frozen=True)
class Source:
    origin: str
    content: dict[str, Any]
    lines: Mapping[Place, int] = field(default_factory=dict)  # places in lower case

    def under(self, key: str) -> "Source":
        return Source(self.origin, {key: self.content}, {(key, *place): line for place, line in self.lines.items()})


def lowered(place: Sequence[object]) -> Place:
    return tuple(str(key).lower() for key in place)


def leaves(content: Any, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    if not isinstance(content, dict):
        yield above, content
        return
    for key, value in content.items():
        yield from leaves(value, (*above, str(key)))


def merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    result = dict(base)
    spelling = {str(key).lower(): key for key in base}
    for written, value in override.items():
        key = spelling.get(str(written).lower(), written)
        result[key] = merged(base.get(key), value)
    return result


def where(sources: Sequence[Source], place: Sequence[object]) -> str:
    """The file and line that come nearest to a setting: of those that are as near, the last."""
    for length in range(len(place), 0, -1):
        near = lowered(place[:length])
        for source in reversed(sources):
            if near in source.lines:
                return f"{source.origin}, line {source.lines[near]}"
            if not source.lines and any(lowered(each[:length]) == near for each, _ in leaves(source.content)):
                return source.origin
    return sources[-1].origin if sources else "The settings"


class _Loader(yaml.SafeLoader):
    def construct_whole_number(self, node: yaml.ScalarNode) -> int | str:
        """YAML would read 16:00 as the number 960, and 0600 as 384."""
        is_a_time = ":" in node.value or (len(node.value) > 1 and node.value.startswith("0"))
        return node.value if is_a_time else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)


def _lines(node: yaml.Node | None, above: Place = ()) -> dict[Place, int]:
    lines: dict[Place, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        place = (*above, str(key.value).lower())
        if place in lines:  # YAML would keep the last of two equal keys, in silence
            raise yaml.MarkedYAMLError(problem=f"{key.value} appears twice", problem_mark=key.start_mark)
        lines[place] = key.start_mark.line + 1
        if value.start_mark.index > key.start_mark.index:  # not an alias, whose lines are elsewhere
            lines |= _lines(value, place)
    return lines


def read_yaml(path: Path) -> Source:
    text = read_text(path, MAX_YAML_BYTES)
    try:
        lines, content = _lines(yaml.compose(text, _Loader)), yaml.load(text, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` pairs, not a {type(content).__name__}.")
    return Source(str(path), content, lines)


def read_shipped_yaml(path: Path) -> dict[str, Any]:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def checked(spec: type[S], content: Any, sources: Sequence[Source]) -> S:
    try:
        return spec.model_validate(content)
    except ValidationError as error:
        faults = [
            ": ".join(
                filter(
                    None,
                    [
                        where(sources, fault["loc"]),
                        ".".join(map(str, fault["loc"])),
                        fault["msg"].removeprefix("Value error, "),
                    ],
                )
            )
            for fault in error.errors()[:MOST_FAULTS]
        ]
        raise InputError(f"{'; '.join(faults)}.") from None
