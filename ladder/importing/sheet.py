"""A user's CSV or Parquet file, with its header found and each row's line number kept."""

import csv
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ladder.support.errors import InputError
from ladder.support.files import check_size, read_text

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
PARQUET_SUFFIXES = (".parquet", ".pq")
LINE = "#line"
DATE_PART = "#date"  # of a time that a broker splits over two columns
_OVERFLOW = "#overflow"


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: pl.DataFrame
    separator: str = ""  # empty for Parquet

    def with_columns(self, *columns: pl.Expr | pl.Series) -> "Sheet":
        return replace(self, rows=self.rows.with_columns(*columns))

    def refuse(self, condition: pl.Expr | pl.Series, column: str, problem: str) -> None:
        """Stops at the first row that meets the condition. `{value}` in the problem is the row's cell."""
        bad = self.rows.select(LINE, pl.col(column).alias("cell"), bad=condition).filter("bad")
        if bad.height:
            place = f"{self.path}, {'line' if self.separator else 'row'} {bad[LINE][0]}, column {column}"
            others = f" ({bad.height - 1:,} more like it)" if bad.height > 1 else ""
            raise InputError(f"{place}: {problem.replace('{value}', repr(str(bad['cell'][0])[:60]))}{others}")


def plain_name(name: str) -> str:
    """`Yes Bid`, `yesBid` and `<YES-BID>` are all `yes_bid`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_")


def read_sheet(path: Path, columns: Collection[str], aliases: Mapping[str, str]) -> Sheet:
    """Reads those of the columns that a file has. Cells of a CSV stay text."""

    def name_columns(header: list[str]) -> list[str]:
        plain = [plain_name(name) for name in header]
        if aliases.get("date") and aliases.get("date") == aliases.get("time") and {"date", "time"} <= set(plain):
            plain[plain.index("date")] = DATE_PART
        return [name if aliases.get(name) in plain else aliases.get(name, name) for name in plain]

    def recognised(names: list[str]) -> dict[int, str]:
        for name in columns:
            if names.count(name) > 1:
                raise InputError(f"{path} has two columns for {name}. Remove or rename one.")
        return {index: name for index, name in enumerate(names) if name in columns or name == DATE_PART}

    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            check_size(path)
            rows = pl.read_parquet(path, glob=False)
            kept = recognised(name_columns(rows.columns))
            rows = rows.select(pl.nth(index).alias(name) for index, name in kept.items())
            return Sheet(path, rows.with_row_index(LINE, offset=1))
        text = read_text(path)
        top = text.split("\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES]
        candidates = [
            (
                name_columns(next(csv.reader([line[:10_000]], delimiter=mark, skipinitialspace=True), [])),
                i,
                mark,
            )
            for i, line in enumerate(top)
            for mark in SEPARATORS
        ]
        names, skipped, separator = max(candidates, key=lambda each: len(set(each[0]) & set(columns)))
        body = text[sum(len(line) + 1 for line in top[: skipped + 1]) :]
        return _read_body(path, body, separator, len(names), recognised(names), first_line=skipped + 2)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        reason = str(error).strip().splitlines()[0][:200]
        raise InputError(f"{path} cannot be read as a table: {reason}. Save it again as CSV.") from None


def _read_body(path: Path, body: str, separator: str, width: int, kept: dict[int, str], first_line: int) -> Sheet:
    header = separator.join([*(kept.get(index, f"#{index}") for index in range(width)), _OVERFLOW])
    cells = pl.read_csv(
        f"{header}\n{body}".encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True
    )
    line = pl.int_range(pl.len()) + first_line
    if '"' in body:  # a quoted cell may span lines
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line = line + breaks.cum_sum() - breaks
    # The apostrophe is what keeps a spreadsheet from taking text for a formula.
    tidy = pl.all().str.strip_chars().str.strip_prefix("'")
    rows = cells.select(pl.when(tidy != "").then(tidy), line.alias(LINE))
    sheet = Sheet(path, rows.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null())), separator)
    if (cut := sheet.rows.filter(pl.col(_OVERFLOW).is_not_null())).height:
        raise InputError(
            f"{path}, line {cut[LINE][0]}: more cells than the header has columns. "
            f"Put quotes around any cell that holds a {separator!r}."
        )
    return replace(sheet, rows=sheet.rows.select(LINE, *kept.values()))
