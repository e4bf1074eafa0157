"""A user's table in any kind of file, with its header found and each row's line number kept."""

import csv
import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from ladder.support.errors import InputError, some_of
from ladder.support.files import MAX_FILE_BYTES, check_size, over_the_limit, read_text

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
LONGEST_HEADER = 10_000
CHARACTERS_AT_ONCE = 2**24  # a large file's cells take several times its size until they have their types
PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".xlsx", *PARQUET_SUFFIXES)
LINE = "#line"
DATE_PART = "#date"  # of a time that a broker splits over two columns
_OVERFLOW = "#overflow"


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: pl.DataFrame
    has_lines: bool = False  # or else its rows are counted
    preamble: Sequence[str] = ()  # the lines above the header
    notes: Sequence[str] = ()  # what in the file was not taken as it stands

    def with_columns(self, *columns: pl.Expr | pl.Series) -> "Sheet":
        return replace(self, rows=self.rows.with_columns(*columns))

    def noting(self, note: str) -> "Sheet":
        return replace(self, notes=[*self.notes, note])

    def place(self, line: int) -> str:
        return f"{self.path}, {'line' if self.has_lines else 'row'} {line}"

    def refuse(self, condition: pl.Expr | pl.Series, column: str, problem: str) -> None:
        """Stops at the first row that meets the condition. `{value}` in the problem is the row's cell."""
        bad = self.rows.select(LINE, pl.col(column).alias("cell"), bad=condition).filter("bad")
        if bad.height:
            others = f" ({bad.height - 1:,} more like it)" if bad.height > 1 else ""
            problem = problem.replace("{value}", repr(str(bad["cell"][0])[:60]))
            raise InputError(f"{self.place(bad[LINE][0])}, column {column}: {problem}{others}")


def plain_name(name: str) -> str:
    """`Yes Bid`, `yesBid` and `<YES-BID>` are all `yes_bid`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class Header:
    """How to know a table's columns in a file."""

    columns: Collection[str]
    aliases: Mapping[str, str]
    lists: Sequence[str] = ()  # the keys under which a JSON object may hold the rows

    def names(self, written: Sequence[str]) -> list[str]:
        plain, aliases = [plain_name(name) for name in written], self.aliases
        if aliases.get("date") and aliases.get("date") == aliases.get("time") and {"date", "time"} <= set(plain):
            plain[plain.index("date")] = DATE_PART
        return [name if aliases.get(name) in plain else aliases.get(name, name) for name in plain]

    def matches(self, written: Sequence[str]) -> int:
        return len(set(self.names(written)) & set(self.columns))

    def kept(self, path: Path, written: Sequence[str]) -> dict[int, str]:
        names = self.names(written)
        for name in self.columns:
            if names.count(name) > 1:
                raise InputError(f"{path} has two columns for {name}. Remove or rename one.")
        return {index: name for index, name in enumerate(names) if name in self.columns or name == DATE_PART}


def _ignored(written: Sequence[str], kept: Collection[int]) -> list[str]:
    others = [name.strip() for index, name in enumerate(written) if index not in kept and name.strip()]
    return [f"ignored the column{'s' if len(others) > 1 else ''} {some_of(others, most=40)}"] if others else []


def read_sheets(path: Path, header: Header) -> Iterator[Sheet]:
    """Those of the columns that a file has, in one part or more. Cells of a CSV or a workbook stay text."""
    reader = _READERS.get(suffix_of(path), _read_csv)
    try:
        yield from reader(path, header)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    reason = str(error).strip().splitlines()[0][:200]
    return InputError(f"{path} cannot be read as a table: {reason}. Save it again as CSV.")


def _of_frame(path: Path, rows: pl.DataFrame, header: Header) -> Sheet:
    kept = header.kept(path, rows.columns)
    chosen = rows.select(pl.nth(index).alias(name) for index, name in kept.items())
    return Sheet(path, chosen.with_row_index(LINE, offset=1), notes=_ignored(rows.columns, kept))


def _read_parquet(path: Path, header: Header) -> Iterator[Sheet]:
    check_size(path)
    yield _of_frame(path, pl.read_parquet(path, glob=False), header)


def _read_json(path: Path, header: Header) -> Iterator[Sheet]:
    """A list of records, as `ladder export` writes."""
    rows = pl.read_json(read_text(path).encode(), infer_schema_length=None)
    if key := next((each for each in header.lists if each in rows.columns), None):
        if "cursor" in rows.columns and rows["cursor"][-1]:
            raise InputError(f"{path} has a cursor, so more pages follow. Save them all, as a list, in one file.")
        listed = rows[key].explode().drop_nulls()
        rows = listed.struct.unnest() if len(listed) else pl.DataFrame()
    yield _of_frame(path, rows if rows.width else pl.DataFrame(schema=list(header.columns)), header)


def _read_workbook(path: Path, header: Header) -> Iterator[Sheet]:
    """Its first sheet that has the columns."""
    import fastexcel

    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_FILE_BYTES:
                raise over_the_limit(path, MAX_FILE_BYTES)
        book = fastexcel.read_excel(path)
        pages = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise _unreadable(path, error) from None
    texts = {name: page.write_csv(include_header=False) for name, page in pages.items() if page.height}
    if not texts:
        raise InputError(f"{path} has no cells.")
    chosen = max(texts, key=lambda name: _find_header(texts[name].splitlines()[:HEADER_SEARCH_LINES], header).matches)
    others = [name for name in texts if name != chosen]
    for sheet in _read_lines(path, io.StringIO(texts[chosen]), header):
        yield sheet.noting(f"read the sheet {chosen}, and not {some_of(others)}") if others else sheet


def _read_csv(path: Path, header: Header) -> Iterator[Sheet]:
    # Through a scratch file, so that the whole text is in memory only for a moment.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as lines:
        text = read_text(path)
        lines.writelines(text[start : start + CHARACTERS_AT_ONCE] for start in range(0, len(text), CHARACTERS_AT_ONCE))
        del text
        lines.seek(0)
        yield from _read_lines(path, lines, header)


_READERS: dict[str, Callable[[Path, Header], Iterator[Sheet]]] = {
    **dict.fromkeys(PARQUET_SUFFIXES, _read_parquet),
    ".json": _read_json,
    ".xlsx": _read_workbook,
}


@dataclass(frozen=True)
class _Found:
    matches: int
    written: list[str]
    separator: str
    lines_above: int


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])


def _find_header(top: Sequence[str], header: Header) -> _Found:
    """The first line, and the separator, that name the most columns."""
    candidates = [(_cells(line, mark), mark, above) for above, line in enumerate(top or [""]) for mark in SEPARATORS]
    return max((_Found(header.matches(each[0]), *each) for each in candidates), key=lambda each: each.matches)


def _read_lines(path: Path, lines: TextIO, header: Header) -> Iterator[Sheet]:
    top = list(islice(lines, HEADER_SEARCH_LINES))
    found = _find_header(top, header)
    written, body_start, symbols = list(found.written), found.lines_above + 1, []
    # yfinance writes three rows: the prices' names, their tickers, and the time's name.
    below = [_cells(line, found.separator) or [""] for line in top[body_start : body_start + 2]]
    if (
        "symbol" in header.columns
        and len(below) == 2
        and [plain_name(written[0]), plain_name(below[0][0])] == ["price", "ticker"]
    ):
        symbols = list(dict.fromkeys(filter(None, map(str.strip, below[0][1:]))))
        if len(symbols) != 1:
            raise InputError(f"{path} has the prices of {some_of(symbols)} side by side. Save a file for each.")
        written[0], body_start = below[1][0], body_start + 2
    kept = header.kept(path, written)
    first_line, body = body_start + 1, "".join(top[body_start:])
    while True:
        body += lines.read(CHARACTERS_AT_ONCE) + lines.readline()
        if body.count('"') % 2:  # a quoted cell may span lines
            body += "".join(_through_a_closing_quote(lines))
        rows = _parsed(path, body, found.separator, len(written), kept, first_line)
        rows = rows.with_columns(symbol=pl.lit(symbols[0])) if symbols else rows
        yield Sheet(path, rows, has_lines=True, preamble=top[: found.lines_above], notes=_ignored(written, kept))
        first_line, body = first_line + body.count("\n"), lines.readline()
        if not body:
            return


def _through_a_closing_quote(lines: TextIO) -> Iterator[str]:
    while line := lines.readline():
        yield line
        if line.count('"') % 2:
            return


def _parsed(path: Path, body: str, separator: str, width: int, kept: dict[int, str], first_line: int) -> pl.DataFrame:
    header = separator.join([*(kept.get(index, f"#{index}") for index in range(width)), _OVERFLOW])
    cells = pl.read_csv(
        f"{header}\n{body}".encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True
    )
    line = pl.int_range(pl.len(), dtype=pl.UInt32) + first_line
    if '"' in body:
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line = line + breaks.cum_sum() - breaks
    # The apostrophe is what keeps a spreadsheet from taking text for a formula.
    tidy = pl.all().str.strip_chars().str.strip_prefix("'")
    rows = cells.select(pl.when(tidy != "").then(tidy), line.alias(LINE))
    rows = rows.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
    if (cut := rows.filter(pl.col(_OVERFLOW).is_not_null())).height:
        raise InputError(
            f"{path}, line {cut[LINE][0]}: more cells than the header has columns. "
            f"Put quotes around any cell that holds a {separator!r}."
        )
    return rows.select(LINE, *kept.values())
