"""YAML files read into checked, typed objects."""

from pathlib import Path
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from ladder.support.errors import InputError
from ladder.support.files import read_text

MAX_YAML_BYTES = 2**20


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


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # YAML would silently keep the last of two equal keys.
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} appears twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(path, MAX_YAML_BYTES), _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` pairs, not a {type(content).__name__}.")
    return content


def checked(spec: type[S], content: Any, origin: object) -> S:
    try:
        return spec.model_validate(content)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for fault in error.errors()[:5]
        ]
        raise InputError(f"{origin}: {'; '.join(faults)}.") from None
