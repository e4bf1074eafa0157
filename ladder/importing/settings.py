"""What an import takes from the YAML files beside it. The user's own settings always stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ladder.catalog import Settings
from ladder.catalog.settings import nested, read_settings, shipped_settings
from ladder.support.errors import some_of
from ladder.support.specs import Place, Source, leaves, lowered


@dataclass(frozen=True)
class TakenSettings:
    settings: Settings  # all that are now in force
    files: list[Source]
    messages: list[str]


def take_settings(before: Settings, paths: Sequence[Path]) -> TakenSettings:
    """Only what differs from the shipped files, so that a checkout's copies of those take nothing back."""
    shipped, own = _by_place([shipped_settings()]), _by_place([source.content for source in before.own])
    in_force = _by_place([source.content for source in before.imported])
    files, messages = [], []
    for source in map(read_settings, paths):
        given = dict(leaves(source.content))
        pinned = _pinning_blocks(shipped, _by_place([source.content]))
        new = {
            place: value
            for place, value in given.items()
            if lowered(place)[:2] in pinned or not _is_set_to(shipped, place, value)
        }
        overruled = [place for place, value in given.items() if _is_overruled(own, place, value)]
        taken = {
            place: value
            for place, value in new.items()
            if place not in overruled and not _is_set_to(in_force, place, value)
        }
        if taken:
            messages.append(f"{source.origin}: took these settings{_described(taken)}")
        if overruled:
            messages.append(
                f"{source.origin}: your own settings stand for {some_of(['.'.join(each) for each in overruled])}"
            )
        if new:
            files.append(replace(source, content=nested(new)))
    return TakenSettings(replace(before, imported=[*before.imported, *files]), files, messages)


def _pinning_blocks(shipped: dict[Place, Any], given: dict[Place, Any]) -> set[Place]:
    """A `close` with no `hourly` says something even if it is the shipped one: that there is no other."""
    hourly, kept_hourly = ({place[:2] for place in each if place[2:3] == ("hourly",)} for each in (shipped, given))
    return {place[:2] for place in given if place[2:] == ("close",)} & (hourly - kept_hourly)


def _by_place(contents: Sequence[dict[str, Any]]) -> dict[Place, Any]:
    return {lowered(place): value for content in contents for place, value in leaves(content)}


def _is_set_to(settings: dict[Place, Any], place: Place, value: Any) -> bool:
    return lowered(place) in settings and str(settings[lowered(place)]) == str(value)


def _is_overruled(own: dict[Place, Any], place: Place, value: Any) -> bool:
    """By another value, by an `off` above it, or by settings below its own `off`."""
    place = lowered(place)
    related = [each for each in own if each[: len(place)] == place[: len(each)]]
    return bool(related) and not _is_set_to(own, place, value)


def _described(taken: dict[Place, Any]) -> str:
    """A line for each block, such as a station."""
    blocks: dict[Place, list[str]] = {}
    for (*block, name), value in taken.items():
        blocks.setdefault(tuple(block), []).append(f"{name}: {'off' if value is False else value}")
    return "".join(f"\n  {'.'.join(block)}: {{{', '.join(settings)}}}" for block, settings in blocks.items())
