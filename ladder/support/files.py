"""Where ladder keeps its files, and how it reads and writes them."""

import gzip
import io
import logging
import os
import zlib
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
        raise over_the_limit(path, limit)


def over_the_limit(path: Path, limit: int) -> InputError:
    return InputError(f"{path} is over the limit of {limit // 2**20:,} MB. Split it into smaller files.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A user's text file, perhaps gzipped, in any encoding that editors and spreadsheets save by default."""
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # it warns of an empty file as undecodable
    # It tries the encoding of a byte-order mark, and then these in order.
    text = UnicodeDammit(_read_bytes(path, limit), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _read_bytes(path: Path, limit: int) -> bytes:
    check_size(path, limit)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be unpacked: {error}.") from None
    if len(content) > limit:
        raise over_the_limit(path, limit)
    return content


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
