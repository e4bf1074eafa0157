"""One case of a prediction, with its names and times as a trader says them."""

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
        return f"{self.outlook.display.name(self.facts['subject'])} {self.facts['quantity']}"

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
        return re.sub(r"\W+", "-", "{subject} {quantity} {date}".format(**self.facts))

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
    return sorted(cases, key=lambda case: (case.facts["date"], case.name))


def _cases(outlook: Outlook) -> Iterator[Case]:
    by_place = outlook.shown_rungs.partition_by("place", as_dict=True)
    for facts in outlook.cases.iter_rows(named=True):
        place = facts["place"]
        rungs = by_place.get((place,), outlook.shown_rungs.clear())
        reasons = dict.fromkeys(reason for rung in rungs["rung"] for reason in outlook.reasons(place, rung))
        yield Case(outlook, facts, rungs, [*outlook.notes[place], *(f"no order: {reason}" for reason in reasons)])


def order_text(rung: Row) -> str:
    if not rung["is_order"]:
        return ""
    count = "" if rung["contracts"] is None else f"{rung['contracts']:,} "
    return f"{count}{rung['side'].upper()} at {cents(rung['limit_price'])}"
