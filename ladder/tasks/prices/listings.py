"""The stored ladders matched to the closes of markets.yaml, and why one side lacks the other."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from ladder.catalog import Catalog
from ladder.market.rungs import listed_closes, with_close_at
from ladder.store.tables import DATE, TEXT, TIME
from ladder.store.view import View
from ladder.support.errors import some_of
from ladder.tasks.prices.closes import daily_schedule, hourly_schedules


def _matched(view: View, catalog: Catalog, subject: str, first: date | None, last: date | None) -> pl.DataFrame:
    """The subject's stored ladders, with the `close_at` of markets.yaml that each has, or null."""
    underlying, listed = catalog.underlyings[subject], listed_closes(view, catalog, [subject], first, last)
    dates = listed["date"].unique().to_list()
    schedule = pl.concat([daily_schedule(underlying, dates), *hourly_schedules(underlying, dates)])
    return with_close_at(listed, schedule.filter("has_ladder").with_columns(subject=pl.lit(subject)))


def hourly_closes_listed(
    view: View, catalog: Catalog, subjects: Sequence[str], first: date | None, last: date | None
) -> pl.DataFrame:
    """Each `subject`, `date` and `close_at`, other than a daily one, that has a ladder."""
    parts = [pl.DataFrame(schema={"subject": TEXT, "date": DATE, "close_at": TIME})]
    listed = listed_closes(
        view, catalog, [key for key in subjects if catalog.underlyings[key].hourly_closes], first, last
    )
    for (subject,), own in listed.group_by("subject"):
        schedule = pl.concat(hourly_schedules(catalog.underlyings[str(subject)], own["date"].unique().to_list()))
        matched = with_close_at(own, schedule.filter("has_ladder").with_columns(subject=pl.lit(subject)))
        parts.append(matched.select("subject", "date", "close_at").drop_nulls().unique())
    return pl.concat(parts)


def unmatched_ladders(
    view: View, catalog: Catalog, subjects: Sequence[str], lead: timedelta, first: date | None, last: date | None
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for subject in listed_closes(view, catalog, subjects, first, last)["subject"].unique().sort():
        ladders = _matched(view, catalog, subject, first, last)
        stray = ladders.filter(pl.col("close_at").is_null())
        counts[f"{subject}'s close at times or on days that markets.yaml does not give it"] += stray.height
        ahead = (ladders["close_at"] - ladders["listed_at"]).drop_nulls()
        if len(late := ahead.filter(ahead < lead)):
            hours = late.median() / timedelta(hours=1)  # type: ignore[operator]
            counts[f"{subject}'s were not listed by the read: they open about {hours:.3g} h before the close"] += len(
                late
            )
    return +counts


def why_no_ladder(view: View, catalog: Catalog, subject: str, close_at: datetime) -> str:
    """As far as the view knows."""
    underlying = catalog.underlyings[subject]
    zone = ZoneInfo(underlying.timezone)
    if not underlying.series:
        return f"markets.yaml gives {subject} no series, so it has no ladder"
    day = close_at.astimezone(zone).date()
    stray = _matched(view, catalog, subject, day, day).filter(pl.col("close_at").is_null())
    if stray.is_empty():
        return "no ladder was listed by the read"
    times = [f"{each.astimezone(zone):%H:%M}" for each in stray["close_time"].unique().sort()]
    wanted = f"{close_at.astimezone(zone):%H:%M}"
    return f"markets.yaml has the close at {wanted}, but that day's ladders close at {some_of(times)}"
