"""Numbers, dates and times as people write them. What could mean two things is refused."""

import re
import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from ladder.importing.sheet import Sheet
from ladder.store.tables import DATE, NUMBER, TEXT, TIME
from ladder.support import clock

_NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "m", "-", "—"]
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b"
_COMPACT_TIME = r"(?i)^(19\d\d|20\d\d)(0[1-9]|1[0-2])([0-3]\d)[T_ ]?([0-2]\d)([0-5]\d)?([0-5]\d)?(z?)$"
_YEARS_AHEAD = 20  # a year of two digits lies at most this far in the future
_ZONE = r"(?i)\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d{2}(?::?\d{2})?)$"
_NAIVE = pl.Datetime("us")


@dataclass(frozen=True)
class Conventions:
    """What the user has said about a file."""

    timezone: str | None = None
    day_first: bool | None = None
    symbol: str | None = None


def typed(sheet: Sheet, column: str, kind: pl.DataType, conventions: Conventions) -> pl.Series:
    cells = sheet.rows[column]
    if cells.null_count() == len(cells):
        return pl.Series(column, dtype=kind).extend_constant(None, len(cells))
    sheet.refuse(pl.lit(cells.dtype.is_nested()), column, "expected a single value.")
    if kind == TEXT:
        return cells.cast(TEXT) if sheet.has_lines else cells.cast(TEXT).str.strip_chars().replace("", None)
    if kind == NUMBER:
        values = _numbers(sheet, column)
        sheet.refuse(values.is_infinite(), column, "{value} is not a finite number.")
        return values.fill_nan(None)
    moments = _dates(sheet, column, conventions) if kind == DATE else _times(sheet, column, conventions)
    sheet.refuse(~moments.dt.year().is_between(1800, 2200), column, "{value} is not between 1800 and 2200.")
    return moments


def _filled(sheet: Sheet, column: str) -> pl.Series:
    return sheet.rows[column].cast(TEXT).set(is_blank(sheet.rows[column]), None)


def is_blank(cells: pl.Series) -> pl.Series:
    return cells.cast(TEXT).str.to_lowercase().is_in(_NO_VALUE).fill_null(True)


def _numbers(sheet: Sheet, column: str) -> pl.Series:
    cells = sheet.rows[column]
    if cells.dtype == TEXT and (dotted := cells.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$")).any():
        commas = sheet.rows.select(pl.col(TEXT).str.contains(r"^[+-]?\d+,(\d{1,2}|\d{4,})$").any()).row(0, named=True)
        if any(commas.values()) and not commas[column]:
            sheet.refuse(
                dotted, column, "the point in {value} could mark thousands, since the file has decimal commas."
            )
    plain = cells.cast(NUMBER, strict=False)
    if plain.null_count() == cells.null_count():
        return plain
    text = _filled(sheet, column).str.replace_all(r"[\s$°'’]", "").str.replace("−", "-")  # noqa: RUF001
    grouped = text.str.contains(r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$")
    if (text.str.contains(",") & ~grouped).any():
        sheet.refuse(
            text.str.contains(r"\.") & ~text.str.contains(r"^[+-]?\d{1,3}(\.\d{3})+(,\d+)?$"),
            column,
            "{value} has a decimal point, and other rows have a decimal comma. Use one of them throughout.",
        )
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    else:
        if not text.str.contains(r"\.").any():
            sheet.refuse(grouped, column, "the comma in {value} could mark decimals or thousands. Use a point.")
        text = text.str.replace_all(",", "")
    values = text.cast(NUMBER, strict=False)
    sheet.refuse(values.is_null() & text.is_not_null(), column, "{value} is not a number.")
    return values


def _dates(sheet: Sheet, column: str, conventions: Conventions) -> pl.Series:
    cells = sheet.rows[column]
    if cells.dtype == DATE:
        return cells
    moments = _wall_times(sheet, column, _filled(sheet, column).str.replace(r"(Z|\+00:?00)$", ""), conventions)
    sheet.refuse(moments != moments.dt.truncate("1d"), column, "{value} has a time of day. Give only the date.")
    return moments.cast(DATE)


def _times(sheet: Sheet, column: str, conventions: Conventions) -> pl.Series:
    cells = sheet.rows[column]
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.convert_time_zone("UTC").cast(TIME)
    if cells.dtype == TEXT:
        iso = cells.str.to_datetime("%+", strict=False, time_unit="us", time_zone="UTC")
        if iso.null_count() == cells.null_count():
            return iso
    # A model's cycle, such as 2026081718. As Unix seconds it would lie in the 2030s.
    text = _filled(sheet, column).str.replace(_COMPACT_TIME, "${1}-${2}-${3} ${4}:${5}:${6}${7}")
    text = text.str.replace(r"( \d\d)::", "${1}:00:").str.replace(r"( \d\d:\d\d):(\D|$)", "${1}${2}")
    if (digits := text.str.extract(r"^(\d{10}|\d{13}|\d{16}|\d{19})$")).null_count() == text.null_count():
        if conventions.timezone not in (None, "UTC", "Etc/UTC"):
            sheet.refuse(
                digits.is_not_null(),
                column,
                f"{{value}} is Unix time, which is always UTC, but --timezone is {conventions.timezone}. If it counts "
                "seconds on a broker's clock, write it as a date and a time. Otherwise leave out --timezone.",
            )
        # Unix time: the number of digits tells seconds from milli-, micro- and nanoseconds.
        return digits.str.pad_end(16, "0").str.head(16).cast(pl.Int64).cast(TIME)

    sheet.refuse(~text.str.contains(r"\d:\d|\dT\d"), column, "{value} is not a time such as 2026-08-17T20:00Z.")
    zone = text.str.extract(_ZONE)
    wall = _wall_times(sheet, column, text.str.replace(_ZONE, ""), conventions)
    shift = zone.str.replace_all(r"[^\d]", "").str.pad_end(4, "0").cast(pl.Int64)
    minutes = (shift // 100 * 60 + shift % 100) * (1 - 2 * zone.str.contains("-").cast(pl.Int64))
    stated = (wall - (minutes * 60_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    if conventions.timezone is None:
        sheet.refuse(
            zone.is_null() & text.is_not_null(),
            column,
            "{value} has no time zone. Add Z or an offset, or pass --timezone (such as --timezone UTC).",
        )
        return stated
    local = wall.dt.replace_time_zone(conventions.timezone, ambiguous="null", non_existent="null")
    moments = stated.fill_null(local.dt.convert_time_zone("UTC"))
    sheet.refuse(
        moments.is_null() & text.is_not_null(),
        column,
        f"{{value}} is skipped or repeated by daylight saving in {conventions.timezone}. Add its offset.",
    )
    return moments


def _wall_times(sheet: Sheet, column: str, text: pl.Series, conventions: Conventions) -> pl.Series:
    """Dates and times without a zone. Each spelling is parsed once."""
    spellings = text.drop_nulls().unique()
    parts = spellings.str.extract_groups(_DAY_AND_MONTH).struct.unnest().cast(pl.Int32)
    first, second = parts.to_series(0), parts.to_series(1)
    day_first = conventions.day_first
    if day_first is None:
        _refuse_year_first(sheet, column, text, spellings)
        day_first = (first > 12).any()
        if day_first == (second > 12).any():
            sheet.refuse(
                text.is_in(spellings.filter(first != second).implode()),
                column,
                "{value} could have the day or the month first. Write it like 2026-08-17, or pass "
                "--day-first or --month-first.",
            )
    day, month = (1, 2) if day_first else (2, 1)
    iso = (
        _with_centuries(spellings)
        .str.replace(_DAY_AND_MONTH, f"${{3}}-${{{month}}}-${{{day}}}")
        .str.replace(r"^(\d{4})[/.](\d{1,2})[/.]", "${1}-${2}-")
        .str.replace(r"(\d)T(\d)", "${1} ${2}")
    )
    parsed = pl.select(
        pl.coalesce(
            pl.lit(iso).str.to_datetime(form, strict=False, time_unit="us")
            for form in ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")
        )
    ).to_series()
    if parsed.has_nulls():
        rest = parsed.is_null().arg_true()
        parsed.scatter(rest, pl.Series([_spelled_out(each) for each in iso.gather(rest)], dtype=_NAIVE))
    moments = text.replace_strict(spellings, parsed, return_dtype=_NAIVE)
    sheet.refuse(
        moments.is_null() & text.is_not_null(),
        column,
        "{value} is not a date or time that ladder can read. Write it like 2026-08-17 or 2026-08-17T20:00Z.",
    )
    return moments


def _century(years: pl.Expr) -> pl.Expr:
    return pl.when(years <= clock.now().year % 100 + _YEARS_AHEAD).then(2000).otherwise(1900)


def _with_centuries(spellings: pl.Series) -> pl.Series:
    parts = spellings.str.extract_groups(
        r"^(?<start>\d{1,2}[/.-]\d{1,2}[/.-])(?<year>\d\d)(?<rest>\b.*)"
    ).struct.unnest()
    year = pl.col("year").cast(pl.Int32)
    return parts.select(pl.concat_str("start", year + _century(year), "rest").fill_null(spellings)).to_series()


def _refuse_year_first(sheet: Sheet, column: str, text: pl.Series, spellings: pl.Series) -> None:
    """26-08-17 may be 2026 or 2017. It is read day first only where that makes the dates closer together, or newer."""
    parts = (
        spellings.str.extract_groups(r"^(?<a>\d\d)[/.-](?<month>\d\d)[/.-](?<b>\d\d)\b").struct.unnest().drop_nulls()
    )

    def dates(year: str, day: str) -> pl.Series:
        years = pl.col(year).cast(pl.Int32)
        return parts.select(
            pl.format("{}-{}-{}", years + _century(years), "month", day).str.to_date("%F", strict=False)
        ).to_series()

    def strain(days: pl.Series) -> tuple[timedelta, timedelta]:
        return max(days) - min(days), abs(clock.now().date() - max(days))

    year_first, day_first = dates("a", "b"), dates("b", "a")
    if (
        parts.height
        and not year_first.has_nulls()
        and not day_first.has_nulls()
        and strain(year_first) < strain(day_first)
    ):
        sheet.refuse(
            text.str.contains(r"^\d\d[/.-]\d\d[/.-]\d\d\b"),
            column,
            "{value} could have the year first. Write it like 2026-08-17, or pass --day-first or --month-first.",
        )


def _spelled_out(text: str) -> datetime | None:
    from dateutil import parser

    # dateutil fills what is missing from a default, and swaps a day and month that do not fit.
    if re.match(r"\d{4}-(1[3-9]|[2-9]\d)|\d{1,7}$", text):
        return None
    try:
        with warnings.catch_warnings(action="error"):
            one, other = (parser.parse(text, default=datetime(n, n, n)) for n in (1, 3))  # noqa: DTZ001
    except (ValueError, OverflowError, Warning):
        return None
    if one != other or one.tzinfo:
        return None
    is_two_digit_year = str(one.year) not in text
    return one.replace(year=one.year - 100) if is_two_digit_year and one.year > clock.now().year + _YEARS_AHEAD else one
