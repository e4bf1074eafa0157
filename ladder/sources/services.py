"""services.yaml as typed objects."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ladder.catalog import merged
from ladder.support.errors import unknown
from ladder.support.specs import Spec, checked, read_yaml


class Service(Spec):
    urls: list[Annotated[str, Field(pattern=r"^https?://[^\s/]")]] = Field(min_length=1)
    per_second: float = Field(default=1000, gt=0)
    parallel: int = Field(default=1, ge=1, le=64)
    timeout: float = Field(default=30, gt=0)
    path: str | None = None  # for gfs: a template in `run` and `step`, should NOAA move its files


def load_services(home: Path) -> dict[str, Service]:
    shipped, own = read_yaml(Path(__file__).with_name("services.yaml")), home / "services.yaml"
    overrides = read_yaml(own) if own.exists() else {}
    if strays := {name.lower() for name in overrides} - shipped.keys():
        raise unknown(f"service in {own}", min(strays), shipped)
    return {name: checked(Service, block, f"{own}, {name}") for name, block in merged(shipped, overrides).items()}
