"""Which closes `--date` and `--as-of` ask for."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from ladder.catalog import Catalog
from ladder.catalog.underlyings import CLOSE_TOLERANCE, Underlying
from ladder.market.rungs import listed_closes
from ladder.store.view import View
from ladder.support.clock import stamp
from ladder.support.errors import InputError
from ladder.tasks.prices.listings import hourly_closes_listed
from ladder.tasks.task import Target

DAY = timedelta(days=1)
STANDARD_LEAD = DAY
LONGEST_LEAD = 8 * DAY


def _date_asked(underlying: Underlying, when: str | date, moment: datetime) -> date:
    """`tomorrow` is the next day that has a ladder."""
    if not isinstance(when, str):
        return when
    today = moment.astimezone(ZoneInfo(underlying.timezone)).date()
    if when == "today":
        return today
    return next(filter(underlying.has_ladder, (today + n * DAY for n in range(1, LONGEST_LEAD.days))), today + DAY)


def _open_dates(view: View, catalog: Catalog, subject: str, moment: datetime) -> list[date]:
    """Those whose daily close has a ladder trading."""
    listed = listed_closes(view.at(moment), catalog, [subject], moment.date() - DAY).filter(
        pl.col("close_time") > moment
    )
    close_on = catalog.underlyings[subject].close_on
    return sorted(
        {day for day, close in listed["date", "close_time"].rows() if abs(close - close_on(day)) <= CLOSE_TOLERANCE}
    )


def daily_targets(
    view: View, catalog: Catalog, subjects: Sequence[str], when: str | date, as_of: datetime | None, now: datetime
) -> list[Target]:
    """A close that is past is read at the standard lead."""
    moment = as_of or now
    groups: dict[tuple[date, timedelta, bool], dict[str, datetime]] = defaultdict(dict)
    for subject in subjects:
        underlying = catalog.underlyings[subject]
        days = (
            _open_dates(view, catalog, subject, moment) if when == "open" else [_date_asked(underlying, when, moment)]
        )
        for day in filter(underlying.has_ladder, days):
            close = underlying.close_on(day)
            ended = as_of is None and now >= close
            read_at = close - STANDARD_LEAD if ended else moment
            if timedelta() < close - read_at <= LONGEST_LEAD and not (ended and when == "open"):
                groups[day, close - read_at, as_of is None and not ended][subject] = read_at
            elif close > read_at and when != "open":
                raise InputError(f"{day} is over 8 days after {stamp(read_at)}. Change --date or --as-of.")
    return [Target(day, list(reads), lead, max(reads.values()), live) for (day, lead, live), reads in groups.items()]


def hourly_targets(
    view: View, catalog: Catalog, subjects: Sequence[str], when: str | date, as_of: datetime | None, now: datetime
) -> list[Target]:
    """Only those whose ladders are open at the read."""
    moment = as_of or now
    listed = hourly_closes_listed(view.at(moment), catalog, subjects, moment.date() - DAY, None)
    ahead = listed.filter(pl.col("close_at").is_between(moment, moment + LONGEST_LEAD, "right")).sort("subject")
    return [
        Target(day, [subject], close - moment, moment, as_of is None, hourly_close=close)
        for subject, day, close in ahead.iter_rows()
        if when == "open" or day == _date_asked(catalog.underlyings[subject], when, moment)
    ]
