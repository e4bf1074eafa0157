"""ROUND.yaml: what is promised before the window opens."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ladder.entries.entry import entry_name
from ladder.scoring.intervals import Estimate
from ladder.support.specs import Lower, Spec, checked, read_yaml
from ladder.tasks.task import Selection

_RULE = re.compile(r"(\S+)\s+minus\s+(\S+)\s*:\s*(interval|mean)\s+(above|below)\s+([-+]?\d*\.?\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Hypothesis:
    text: str
    entry: str
    other: str
    of_interval: bool
    above: bool
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _RULE.fullmatch(text)):
            raise ValueError(f"{text!r} is not a rule such as `blend minus ridge: interval above 0`")
        entry, other = map(entry_name, match.group(1, 2))
        return cls(text, entry, other, match[3].lower() == "interval", match[4].lower() == "above", float(match[5]))

    def verdict(self, gain: Estimate) -> str:
        value = (gain.low if self.above else gain.high) if self.of_interval else gain.value
        if value is None:  # too few dates
            return "UNDECIDED"
        passes = value > self.bound if self.above else value < self.bound
        return "PASS" if passes else "FAIL"


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _rule_text(given: Any) -> Any:
    """Unquoted, YAML reads a rule as a mapping."""
    return "".join(f"{key}: {value}" for key, value in given.items()) if isinstance(given, dict) else given


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Window(Spec):
    first: date = Field(alias="from")
    last: date = Field(alias="to")


class RoundSpec(Spec):
    task: Lower = "weather"
    cutoff: date
    window: Window
    read: str | None = None
    entries: Names = Field(min_length=1)
    learning: bool
    hypotheses: tuple[Annotated[str, BeforeValidator(_rule_text)], ...] = ()
    subjects: Names = ()
    quantity: str | None = None
    models: Names = ()
    feeds: Names = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.cutoff < self.window.first <= self.window.last:
            raise ValueError("the dates must run cutoff, window.from, window.to")
        for rule in self.rules:
            if strays := {rule.entry, rule.other} - {*self.names, "market"}:
                raise ValueError(f"{rule.text!r} names {min(strays)}, which is not among the entries")
        return self

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(map(entry_name, self.entries)))

    @property
    def rules(self) -> list[Hypothesis]:
        return [Hypothesis.parse(text) for text in self.hypotheses]

    @property
    def selection(self) -> Selection:
        return Selection.of(self.subjects, self.quantity, self.models, self.feeds)


class Lock(Spec):
    """lock.json: the sha256 of each sealed file, null for one that must stay absent."""

    format: int = Field(le=1)
    frozen_at: datetime
    cutoff: datetime
    dry_run: bool
    files: dict[str, str | None]
    libraries: dict[str, str]


def read_spec(path: Path) -> RoundSpec:
    source = read_yaml(path)
    return checked(RoundSpec, source.content, [source])
