"""One case of a prediction, with its names and times as a trader says them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import polars as pl

from ladder.pipelines.outlook import Outlook
from ladder.pipelines.predict import Prediction
from ladder.report.figures import Row, cents, clock_time, day_name

MOST_RUNGS, FEWEST_EACH_SIDE = 17, 3
IN_PLAY = 0.005


@dataclass(frozen=True)
class Case:
    outlook: Outlook
    facts: Row  # its row of `Outlook.cases`
    rungs: pl.DataFrame
    notes: list[str]

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.rungs.iter_rows(named=True))

    def where(self, flag: str) -> list[Row]:
        """The rungs that are orders, say, or that are out."""
        return [row for row in self.rows if row[flag]]

    @property
    def name(self) -> str:
        close = self.outlook.hourly_close
        what = f"at {self.time(close)}" if close else self.facts["quantity"]
        return f"{self.outlook.display.name(self.facts['subject'])} {what}"

    @property
    def key(self) -> str:
        close = self.outlook.hourly_close
        return "{date} {subject} {quantity}".format(**self.facts) + (f" {close:%H%M}" if close else "")

    @property
    def zone(self) -> ZoneInfo:
        return self.outlook.display.zone(self.facts["subject"])

    @property
    def day(self) -> str:
        return day_name(self.facts["date"], self.facts["as_of"].astimezone(self.zone).date())

    @property
    def title(self) -> str:
        return f"{self.name}, {self.day}, as of {clock_time(self.facts['as_of'], self.zone, with_zone=True)}"

    @property
    def anchor(self) -> str:
        return re.sub(r"\W+", "-", f"at {self.key}")

    @cached_property
    def ladders(self) -> list[list[Row]]:
        """The rungs of each event, those of the one that was pooled first."""
        events: dict[str | None, list[Row]] = {}
        for row in sorted(self.rows, key=lambda row: not row["is_main"]):
            events.setdefault(row["event_ticker"], []).append(row)
        return list(events.values()) or [[]]

    def time(self, moment: datetime) -> str:
        return clock_time(moment, self.zone)

    def written(self, name: str) -> str:
        return "" if self.facts[name] is None else self.outlook.display.written(self.facts[name])

    def span(self, first: str, second: str) -> str:
        """One value, or two where a reading was in whole °C."""
        ends = sorted({self.facts[first], self.facts[second]} - {None})
        return " to ".join(map(self.outlook.display.written, ends))


def cases_of(prediction: Prediction) -> list[Case]:
    return cases_of_outlooks(prediction.outlooks)


def cases_of_outlooks(outlooks: Sequence[Outlook]) -> list[Case]:
    cases = [case for outlook in outlooks for case in _cases(outlook)]
    return sorted(cases, key=_in_order)


def _in_order(case: Case) -> tuple[object, ...]:
    facts = case.facts
    return facts["date"], case.outlook.display.name(facts["subject"]), facts["quantity"], facts.get("close_at")


def _cases(outlook: Outlook) -> Iterator[Case]:
    by_place = outlook.shown_rungs.partition_by("place", as_dict=True)
    for facts in outlook.cases.iter_rows(named=True):
        place = facts["place"]
        rungs = by_place.get((place,), outlook.shown_rungs.clear())
        reasons = dict.fromkeys(
            reason for rung in rungs.filter("is_main")["rung"] for reason in outlook.reasons(place, rung)
        )
        yield Case(outlook, facts, rungs, [*outlook.notes[place], *(f"no order: {reason}" for reason in reasons)])


def order_text(rung: Row) -> str:
    if not rung["is_order"]:
        return ""
    count = "" if rung["contracts"] is None else f"{rung['contracts']:,} "
    return f"{count}{rung['side'].upper()} at {cents(rung['limit_price'])}"


def are_thresholds(rungs: Sequence[Row]) -> bool:
    return len(rungs) > 1 and all(row["upper"] is None for row in rungs)


def at_the_money(rungs: Sequence[Row]) -> int:
    """The place of a ladder's likeliest range, or of its threshold that is nearest to an even chance."""
    chances = [row["probability"] for row in rungs]
    if None in chances:
        return len(rungs) // 2
    ranks = [-abs(each - 0.5) for each in chances] if are_thresholds(rungs) else chances
    return ranks.index(max(ranks))


def around_the_money(rungs: Sequence[Row]) -> list[Row]:
    """Of a long ladder: the rungs that are in play, thinned to fit if need be, and any with an order or a holding."""
    if len(rungs) <= MOST_RUNGS:
        return list(rungs)
    middle = at_the_money(rungs)
    in_play = [place for place, row in enumerate(rungs) if IN_PLAY <= (row["probability"] or 0) <= 1 - IN_PLAY]
    first, last = min([*in_play, middle - FEWEST_EACH_SIDE]), max([*in_play, middle + FEWEST_EACH_SIDE])
    # Every third threshold still shows the whole shape. Ranges must add up, so they are cut at the ends instead.
    step = math.ceil((last - first + 1) / MOST_RUNGS) if are_thresholds(rungs) else 1
    near = range(middle - MOST_RUNGS // 2 * step, middle + MOST_RUNGS // 2 * step + 1, step)
    return [
        row
        for place, row in enumerate(rungs)
        if (first <= place <= last and place in near) or row["is_order"] or row["held_cost"]
    ]
