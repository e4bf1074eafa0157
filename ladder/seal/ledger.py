"""The ledger: one JSON file per capture, each holding the sha256 of the one before. It is only ever added to."""

import hashlib
import json
from typing import Any

from ladder.seal.round import Round, sha256
from ladder.support.errors import LadderError
from ladder.support.files import write_text

Capture = dict[str, Any]


class Ledger:
    def __init__(self, sealed: Round) -> None:
        """Reads the whole chain, and refuses a broken one. It starts at the lock, and HEAD names its end."""
        self._folder = sealed.folder / "ledger"
        self.captures: list[Capture] = []
        chain = [(sealed.lock_path, sha256(sealed.lock_path))]
        for number, path in enumerate(sorted(self._folder.glob("*.json")), start=1):
            digest = sha256(path)
            if not path.name.startswith(f"{number:05}-"):
                raise self._broken(self._folder / f"{number:05}-*.json")
            if path.name != self._name(number, str(digest)):
                raise self._broken(path)
            self.captures.append(json.loads(path.read_bytes()))
            if self.captures[-1]["previous"] != chain[-1][1]:
                raise self._broken(chain[-1][0])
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
