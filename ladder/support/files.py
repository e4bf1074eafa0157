"""Where ladder keeps its files, and how it reads and writes them."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ladder.support.errors import InputError, LadderError

MAX_FILE_BYTES = 2**29


def default_home() -> Path:
    return Path(os.environ.get("LADDER_HOME") or platformdirs.user_data_dir("ladder")).expanduser()


def check_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit // 2**20:,} MB. Split it into smaller files.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A user's text file, in any encoding that editors and spreadsheets save by default."""
    import charset_normalizer

    check_size(path, limit)
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(decoded), final=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` only once it is whole."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise LadderError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space."
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
