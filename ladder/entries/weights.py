"""What the entries that run pretrained weights share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ladder.support.errors import LadderError


@contextmanager
def needing(extra: str, name: str, *, offline: bool = False) -> Iterator[None]:
    """Around the imports and the loading of a model."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(not sys.stderr.isatty()))
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    try:
        with redirect_stdout(sys.stderr):
            yield
    except ImportError as error:
        raise LadderError(
            f"{name} needs the `{extra}` extra ({error}). In a clone of ladder, run: pip install '.[{extra}]'"
        ) from error
    except (OSError, ValueError) as error:
        advice = "Run once without --offline to download it." if offline else "Check its name and the network."
        raise LadderError(f"Cannot load {name}: {str(error).splitlines()[0].rstrip('.')}. {advice}") from error


def weights_folder(name: str, revision: str | None, *, offline: bool) -> str:
    """A user's folder, or a download from Hugging Face. Offline, only one that is already here."""
    if Path(name).is_dir():
        return name
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
    return snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=offline)


def fingerprint(name: str, revision: str | None, *, offline: bool) -> object:
    """What tells one set of weights from another, for a cache's key."""
    if revision and len(revision) == 40:  # a commit, which cannot move as a branch can
        return name, revision
    folder = Path(weights_folder(name, revision, offline=offline))
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.iterdir())]


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
