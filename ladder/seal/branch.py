"""A round's git branch, whose push is the public timestamp. The checkout is left alone."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.seal.ledger import capture_paths
from ladder.seal.round import Round, digests
from ladder.support.errors import LadderError, some_of

TIMEOUT_SECONDS = 120
_ADDED = re.compile(r"^:\d+ \d+ \w+ (\w+) [AM]\t(?:.*/)?(lock\.json|\d{5}-[0-9a-f]{16}\.json)\"?$", re.MULTILINE)


def branch_of(sealed: Round) -> str:
    return f"ladder/{sealed.folder.name}"


def _git(sealed: Round, *arguments: str | Path, check: bool = True, index: Path | None = None) -> str:
    command = ["git", "--literal-pathspecs", "-C", str(sealed.spec_path.parent), *map(str, arguments)]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        if check:
            raise LadderError(f"git {arguments[0]} failed: {error}") from error
        return ""
    if check and done.returncode:
        raise LadderError(f"git {arguments[0]} failed: {' '.join(done.stderr.split())[:300]}")
    return done.stdout.strip()


def check_against_branch(sealed: Round, *, is_frozen: bool) -> None:
    """The folder must hold every lock and capture that the branch has ever had, here or as last fetched."""
    branch = branch_of(sealed)
    patterns = f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
    for ref in _git(sealed, "for-each-ref", "--format=%(refname)", *patterns, check=False).splitlines():
        history = _git(
            sealed, "log", "--format=", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", ref, "--"
        )
        added, shown = _ADDED.findall(history), ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        locks = {blob for blob, name in added if name == "lock.json"}
        if locks and not is_frozen and not sealed.lock_path.exists():
            raise LadderError(
                f"The branch {shown} has this round frozen already. Restore it, or give a new round another name."
            )
        if not (is_frozen and sealed.lock_path.is_file()):
            continue
        own_lock = digests(sealed.lock_path.read_bytes().strip())
        if any(own_lock.isdisjoint(digests(_git(sealed, "cat-file", "blob", blob).encode())) for blob in locks):
            difference = "another lock.json, so the round was frozen again or its lock was changed"
        elif lacking := sorted(
            {name for _, name in added} - {"lock.json", *(each.name for each in capture_paths(sealed))}
        ):
            difference = f"captures that this ledger lacks or has in another form: {some_of(lacking)}"
        else:
            continue
        raise LadderError(
            f"{sealed.folder} differs from its branch: {shown} has {difference}. Restore the round from there."
        )


def publish(sealed: Round, message: str, *, push: bool) -> str:
    """Returns the branch."""
    ref = f"refs/heads/{branch_of(sealed)}"
    public = [sealed.spec_path, sealed.lock_path, sealed.archive, sealed.path_of("round/parameters.json")]
    with TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        _git(
            sealed,
            "add",
            "--force",
            "--",
            *public,
            sealed.folder / "ledger" / "HEAD",
            *capture_paths(sealed),
            index=index,
        )
        tree = _git(sealed, "write-tree", index=index)
    tip = _git(sealed, "rev-parse", "--verify", "--quiet", ref, check=False)
    # A clone has the branch only as origin's.
    parent = tip or _git(
        sealed, "rev-parse", "--verify", "--quiet", f"refs/remotes/origin/{branch_of(sealed)}", check=False
    )
    is_new = not parent or _git(sealed, "rev-parse", f"{parent}^{{tree}}") != tree
    commit = _git(sealed, "commit-tree", tree, *(["-p", parent] if parent else []), "-m", message) if is_new else parent
    _git(sealed, "update-ref", ref, commit, tip)
    if push:
        _git(sealed, "push", "origin", ref)
    return branch_of(sealed)
