"""The ledger: one JSON file per capture, each holding the sha256 of the one before. It is only ever added to."""

import hashlib
import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ladder.seal.round import Round, visible
from ladder.support.clock import stamp
from ladder.support.errors import LadderError
from ladder.support.files import write_text

CLOCK_SLACK = timedelta(seconds=5)  # clocks are nudged
Capture = dict[str, Any]


def capture_paths(sealed: Round) -> list[Path]:
    return visible((sealed.folder / "ledger").glob("*.json"))


def _digest(path: Path) -> str:
    """As it was written: git may have changed the line ends in a clone."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


class Ledger:
    def __init__(self, sealed: Round) -> None:
        """Reads the whole chain, and refuses a broken one. It starts at the lock, and HEAD names its end."""
        self._folder = sealed.folder / "ledger"
        self.captures: list[Capture] = []
        self._latest = sealed.lock.frozen_at
        chain = [(sealed.lock_path, _digest(sealed.lock_path))]
        for number, path in enumerate(capture_paths(sealed), start=1):
            digest = _digest(path)
            if not path.name.startswith(f"{number:05}-"):
                raise self._broken(self._folder / f"{number:05}-*.json")
            if path.name != self._name(number, digest):
                raise self._broken(path)
            self.captures.append(json.loads(path.read_bytes()))
            if self.captures[-1]["previous"] != chain[-1][1]:
                raise self._broken(chain[-1][0])
            self._move_on_to(self.captures[-1], f"{path} is stamped")
            chain.append((path, digest))
        head = self._folder / "HEAD"
        # A kill between writing a capture and HEAD leaves HEAD one behind.
        if not head.is_file() or head.read_text().strip() not in [digest for _, digest in chain[-2:]]:
            raise self._broken(f"{head}, or the file that it names, after {chain[-1][0].name},")
        self._newest = chain[-1][1]

    @staticmethod
    def start(sealed: Round, lock_digest: str) -> None:
        write_text(sealed.folder / "ledger" / "HEAD", f"{lock_digest}\n")

    @staticmethod
    def _name(number: int, digest: str) -> str:
        return f"{number:05}-{digest[:16]}.json"

    @staticmethod
    def _broken(path: object) -> LadderError:
        return LadderError(
            f"The ledger's chain is broken: {path} has changed or is gone. Restore it from the round's git branch."
        )

    def check_clock(self, now: datetime) -> None:
        self._move_on_to({"captured_at": now.isoformat()}, "This machine's clock says")

    def _move_on_to(self, capture: Capture, who_says: str) -> None:
        """A clock that was set back would let a capture be made with the outcome in sight."""
        moment = datetime.fromisoformat(capture["captured_at"])
        if moment < self._latest - CLOCK_SLACK:
            raise LadderError(
                f"{who_says} {stamp(moment)}, which is before the round's previous step, at {stamp(self._latest)}. "
                "A capture whose time runs backwards is refused."
            )
        self._latest = max(self._latest, moment)

    def keys(self) -> set[tuple[str, str, str]]:
        return {(case["date"], case["subject"], case["quantity"]) for each in self.captures for case in each["cases"]}

    def append(self, capture: Capture) -> None:
        heading = json.dumps({"previous": self._newest} | capture | {"cases": []}).removesuffix("]}")
        text = heading + ",".join(f"\n{json.dumps(case)}" for case in capture["cases"]) + "\n]}\n"
        write_text(self._folder / "HEAD", f"{self._newest}\n")
        self._newest = hashlib.sha256(text.encode()).hexdigest()
        self.captures.append(capture)
        write_text(self._folder / self._name(len(self.captures), self._newest), text)
        write_text(self._folder / "HEAD", f"{self._newest}\n")
