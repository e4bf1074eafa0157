"""A round's files, and the check that none has changed since it was frozen."""

import hashlib
import json
import logging
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from ladder.catalog import CATALOG_FILES, shipped_file
from ladder.entries.entry import Entry
from ladder.seal.spec import Lock, RoundSpec, read_spec
from ladder.store.view import View
from ladder.support.errors import InputError, LadderError
from ladder.support.specs import Source, checked
from ladder.tasks.task import Task

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[1]
DISTRIBUTION = "kalshi-ladder"
UNSEALED = ("cli", "report", "simulate")  # they neither forecast nor score
LIBRARIES = (
    "numpy",
    "scipy",
    "polars",
    "holidays",
    "eccodes",
    "torch",
    "chronos-forecasting",
    "timesfm",
    "transformers",
)
TEXT_SUFFIXES = (".py", ".json", ".yaml", ".yml", ".md", ".txt", ".csv", ".jinja")
PRIVATE = "round/training/"  # it may hold Kalshi's quotes and Yahoo's prices, so it is never committed


def sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests(content: bytes) -> set[str]:
    """With either kind of line end, since git may have changed them in a clone."""
    unix = content.replace(b"\r\n", b"\n")
    return {hashlib.sha256(each).hexdigest() for each in (content, unix, unix.replace(b"\n", b"\r\n"))}


def visible(paths: Iterable[Path]) -> list[Path]:
    """Without the hidden files that macOS and editors leave."""
    return sorted(path for path in paths if not path.name.startswith("."))


def library_versions() -> dict[str, str]:
    installed = {
        name: found.version for name in (DISTRIBUTION, *LIBRARIES) for found in metadata.distributions(name=name)
    }
    return {"python": platform.python_version()} | installed


@dataclass(frozen=True)
class Round:
    """ROUND.yaml, and the folder ROUND beside it."""

    spec_path: Path
    home: Path

    @property
    def folder(self) -> Path:
        return self.spec_path.with_suffix("")

    @property
    def lock_path(self) -> Path:
        return self.folder / "lock.json"

    @property
    def archive(self) -> Path:
        return self.folder / "frozen.zip"

    @cached_property
    def spec(self) -> RoundSpec:
        return read_spec(self.spec_path)

    @cached_property
    def lock(self) -> Lock:
        if not self.lock_path.is_file():
            raise InputError(f"{self.spec_path} is not frozen. Run: ladder seal freeze {self.spec_path}")
        try:
            return checked(Lock, json.loads(self.lock_path.read_bytes()), [Source(str(self.lock_path), {})])
        except ValueError:
            raise LadderError(f"{self.lock_path} is damaged. Restore it from the round's git branch.") from None

    def imported_settings(self) -> list[dict[str, Any]]:
        """As they stood at the freeze. A later import changes no round."""
        return json.loads(self.path_of("round/parameters.json").read_bytes()).get("imported_settings", [])

    def entries(self, task: Task, view: View) -> list[Entry]:
        """An entry's own file or adapter is found from the spec's folder, wherever cron starts."""
        folder = self.spec_path.parent
        placed = (
            str(folder / name) if ".py:" in name else name.replace("adapter:", f"adapter:{folder}/")
            for name in self.spec.names
        )
        return [replace(task.entry(view, each), name=name) for name, each in zip(self.spec.names, placed, strict=True)]

    def path_of(self, name: str) -> Path:
        kind, rest = name.split("/", 1)
        roots = {"ladder": PACKAGE, "home": self.home, "round": self.folder, "spec": self.spec_path.parent}
        return shipped_file(rest) if kind == "shipped" else roots[kind] / rest

    def code_names(self) -> list[str]:
        files = (
            file.relative_to(PACKAGE) for pattern in ("*.py", "*.json") for file in visible(PACKAGE.rglob(pattern))
        )
        return sorted(f"ladder/{file.as_posix()}" for file in files if file.parts[0] not in UNSEALED)

    def sealed_names(self) -> list[str]:
        own_entries = [name.rsplit(":", 1)[0] for name in self.spec.names if ".py:" in name]
        for adapter in re.findall(r"adapter:([^+\n]+)", "\n".join(self.spec.names)):
            own_entries += [f"{adapter}/{file.name}" for file in visible(self.path_of(f"spec/{adapter}").iterdir())]
        return [
            *(f"spec/{name}" for name in (self.spec_path.name, *own_entries)),
            "round/parameters.json",
            *(PRIVATE + file.name for file in visible(self.path_of(PRIVATE).glob("*.parquet"))),
            *(f"{place}/{name}" for place in ("shipped", "home") for name in CATALOG_FILES),
            *self.code_names(),
        ]

    def verify(self, *, with_training: bool) -> None:
        """Anyone can score a round. Only its owner has the training data that a capture needs."""
        for name in dict.fromkeys([*self.lock.files, *self.code_names()]):
            path, frozen = self.path_of(name), self.lock.files.get(name)
            found = sha256(path)
            if found == frozen or (found is None and name.startswith(PRIVATE) and not with_training):
                continue
            if found and path.suffix in TEXT_SUFFIXES and frozen in digests(path.read_bytes()):
                continue
            if name.startswith(("ladder/", "shipped/")) and (
                version := self.lock.libraries.get(DISTRIBUTION)
            ) != library_versions().get(DISTRIBUTION):
                remedy = f"That was with ladder {version}, and only that version can finish it: see the changelog."
            elif frozen is None:
                remedy = "It did not exist then: remove it."
            elif name.startswith(PRIVATE):
                remedy = "Restore it from your backup of the round's folder."
            else:
                remedy = f"Its frozen version is {name} in {self.archive}: unzip that and copy it back."
            raise LadderError(f"{path} has changed since the round was frozen. {remedy}")
        for library, version in library_versions().items():
            if self.lock.libraries.get(library, version) != version:
                log.warning(
                    "%s is %s, and the round was frozen with %s.", library, version, self.lock.libraries[library]
                )
