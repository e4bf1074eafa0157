"""services.yaml as typed objects."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, JsonValue

from ladder.support.errors import unknown
from ladder.support.specs import Source, Spec, checked, merged, read_shipped_yaml, read_yaml, where


class Service(Spec):
    urls: list[Annotated[str, Field(pattern=r"^https?://[^\s/]")]] = Field(min_length=1)
    per_second: float = Field(default=1000, gt=0)
    parallel: int = Field(default=1, ge=1, le=64)
    jobs: int = Field(default=4, ge=1, le=64)
    timeout: float = Field(default=30, gt=0)
    path: str | None = None  # for gfs and hrrr: a template in `run` and `step`, should NOAA move its files
    request: dict[str, JsonValue] = Field(default_factory=dict)  # for llm: more fields for every request


class _Services(Spec):
    services: dict[str, Service]


def load_services(home: Path) -> dict[str, Service]:
    shipped, path = read_shipped_yaml(Path(__file__).with_name("services.yaml")), home / "services.yaml"
    own = read_yaml(path) if path.exists() else Source(str(path), {})
    if strays := {str(name).lower() for name in own.content} - shipped.keys():
        raise unknown(f"service in {where([own], [min(strays)])},", min(strays), shipped)
    return checked(_Services, {"services": merged(shipped, own.content)}, [own.under("services")]).services
