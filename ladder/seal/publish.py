"""Puts a round on a git branch of its own, whose push is the public timestamp. The checkout is left alone."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.seal.round import Round
from ladder.support.errors import LadderError

TIMEOUT_SECONDS = 120


def publish(sealed: Round, message: str, *, push: bool) -> str:
    """Returns the branch."""
    branch = f"ladder/{sealed.folder.name}"
    with TemporaryDirectory() as scratch:
        environment = os.environ | {"GIT_INDEX_FILE": str(Path(scratch, "index")), "GIT_TERMINAL_PROMPT": "0"}

        def git(*arguments: str | Path, check: bool = True) -> str:
            command = ["git", "--literal-pathspecs", "-C", str(sealed.spec_path.parent), *map(str, arguments)]
            try:
                done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
            except (OSError, subprocess.TimeoutExpired) as error:
                raise LadderError(f"git {arguments[0]} failed: {error}") from error
            if check and done.returncode:
                raise LadderError(f"git {arguments[0]} failed: {' '.join(done.stderr.split())[:300]}")
            return done.stdout.strip()

        ledger = sealed.folder / "ledger"
        public = [sealed.spec_path, sealed.lock_path, sealed.archive, sealed.path_of("round/parameters.json")]
        git("add", "--force", "--", *public, ledger / "HEAD", *sorted(ledger.glob("*.json")))
        tree, parent = git("write-tree"), git("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", check=False)
        if not parent or git("rev-parse", f"{parent}^{{tree}}") != tree:
            commit = git("commit-tree", tree, *(["-p", parent] if parent else []), "-m", message)
            git("update-ref", f"refs/heads/{branch}", commit, parent)
        if push:
            git("push", "origin", f"refs/heads/{branch}")
    return branch
