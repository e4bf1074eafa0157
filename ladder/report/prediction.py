"""A prediction as grids: its orders, and then a line for each case or each ladder in full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from ladder.pipelines.outlook import Outlook
from ladder.pipelines.predict import Prediction
from ladder.report.figures import Row, age, cents, chance, number
from ladder.report.grid import Columns, Grid
from ladder.support.clock import stamp

BAR_WIDTH = 30
LONGEST_QUESTION = 200
LEAST_SHOWN_CHANCE = 0.001
MOST_DRIVERS, LEAST_SHIFT, LEAST_WIDENING = 4, 0.05, 0.02


@dataclass(frozen=True)
class Case:
    outlook: Outlook
    facts: Row  # its row of `Outlook.cases`
    rungs: pl.DataFrame
    notes: list[str]

    @property
    def orders(self) -> pl.DataFrame:
        return self.rungs.filter("is_order")

    def written(self, name: str) -> str:
        return "" if self.facts[name] is None else self.outlook.display.written(self.facts[name])


def cases_of(prediction: Prediction) -> list[Case]:
    cases = [case for outlook in prediction.outlooks for case in _cases(outlook)]
    return sorted(cases, key=lambda case: (case.facts["date"], case.facts["subject"]))


def _cases(outlook: Outlook) -> Iterator[Case]:
    by_place = outlook.rungs.partition_by("place", as_dict=True)
    for facts in outlook.cases.iter_rows(named=True):
        place = facts["place"]
        rungs = by_place.get((place,), outlook.rungs.clear())
        reasons = dict.fromkeys(reason for rung in rungs["rung"] for reason in outlook.reasons(place, rung))
        yield Case(outlook, facts, rungs, [*outlook.notes[place], *(f"no order: {reason}" for reason in reasons)])


def _footnotes(cases: Sequence[Case]) -> tuple[list[str], list[str]]:
    """Each case's marks, and the lines that they refer to. However many cases share a note, it is written once."""
    notes = list(dict.fromkeys(note for case in cases for note in case.notes))
    shared = [note for note in notes if all(note in case.notes for case in cases)]
    numbers = {note: count for count, note in enumerate((each for each in notes if each not in shared), start=1)}
    marks = [",".join(map(str, sorted(numbers[note] for note in case.notes if note in numbers))) for case in cases]
    to_all = "All" if len(cases) > 1 else "Note"
    return marks, [*(f"{to_all}: {note}" for note in shared), *(f"{count}: {note}" for note, count in numbers.items())]


def _with_footnotes(cases: Sequence[Case]) -> tuple[list[tuple[Case, str]], list[str]]:
    """For cases that each have a caption of their own."""
    marks, lines = _footnotes(cases)
    captions = [f"See note {mark}." if mark else "" for mark in marks]
    return list(zip(cases, captions, strict=True)), ["\n".join(lines)] if lines else []


def _bar(probability: float | None) -> str:
    whole, eighths = divmod(round((probability or 0) * BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def _edge(rung: Row) -> str:
    return "" if rung["edge"] is None else f"{rung['edge'] * 100:+.1f}¢"


def _order(rung: Row) -> str:
    if not rung["is_order"]:
        return ""
    count = "" if rung["contracts"] is None else f"{rung['contracts']:,} "
    return f"{count}{rung['side'].upper()} at {cents(rung['limit_price'])}"


def orders(cases: Sequence[Case]) -> Grid:
    columns: Columns = {
        "ticker": lambda row: row["ticker"],
        "subject": lambda row: f"{row['subject']} {row['quantity']}",
        "rung": lambda row: row["label"],
        "buy": _order,
        ">chance of yes": lambda row: chance(row["probability"]),
        ">edge": _edge,
    }
    loss = sum(case.rungs["worst_case_loss"].first() or 0 for case in cases)  # type: ignore[misc]
    caption = f"Worst-case loss of all orders and holdings: ${loss:,.2f}." if loss else ""
    return Grid.of("Orders", columns, (row for case in cases for row in case.orders.rows(named=True)), caption)


def _likeliest(case: Case) -> str:
    if case.rungs["probability"].count() == 0:
        return "no forecast"
    best = case.rungs.sort("probability", descending=True, nulls_last=True).row(0, named=True)
    return f"{best['label']} {best['probability']:.0%}"


def _trades(case: Case) -> str:
    if count := case.orders.height:
        return f"{count} orders" if count > 1 else "1 order"
    if case.rungs["quote_time"].count():
        return "no trade"
    return "no quotes" if case.rungs["ticker"].count() else ""


def _questions(cases: Sequence[Case]) -> Grid:
    columns: Columns = {
        "subject": lambda row: row["subject"],
        "question": lambda row: row["question"][:LONGEST_QUESTION],
        ">yes": lambda row: chance(row["yes"]),
        ">market": lambda row: chance(row["market_probability"]),
        "priced on": lambda row: f"{row['freeze_time']:%Y-%m-%d}",
        "notes": lambda row: row["marks"],
    }
    marks, lines = _footnotes(cases)
    rows = [
        {**case.facts, "yes": case.rungs["probability"].last(), "marks": mark}
        for case, mark in zip(cases, marks, strict=True)
    ]
    return Grid.of(f"Questions, by {rows[0]['entry']}", columns, rows, "\n".join(lines))


def summary(prediction: Prediction) -> list[Grid]:
    """The orders, and a grid for each date and read."""
    cases = cases_of(prediction)
    if not cases:
        return []
    if prediction.task.display.is_yes_no:
        return [_questions(cases)]
    columns: Columns = {
        "subject": lambda row: row["subject"],
        "of": lambda row: row["quantity"],
        "entry": lambda row: row["entry"],
        ">median": lambda row: row["case"].written("median"),
        ">80% range": lambda row: " to ".join(filter(None, map(row["case"].written, ("low", "high")))),
        ">likeliest rung": lambda row: _likeliest(row["case"]),
        "trade": lambda row: _trades(row["case"]),
        "notes": lambda row: row["marks"],
    }
    marks, lines = _footnotes(cases)
    groups: dict[str, list[Row]] = {}
    for case, mark in zip(cases, marks, strict=True):
        title = f"{case.facts['date']}, as of {stamp(case.facts['as_of'])}"
        groups.setdefault(title, []).append({**case.facts, "case": case, "marks": mark})
    captions = {list(groups)[-1]: "\n".join(lines)}
    return [orders(cases), *(Grid.of(title, columns, rows, captions.get(title, "")) for title, rows in groups.items())]


def _title(case: Case) -> str:
    facts = case.facts
    title = "{subject} {quantity} for {date}, as of {read}, by {entry}".format(**facts, read=stamp(facts["as_of"]))
    if facts["median"] is None:
        return title
    return f"{title}\nMedian {case.written('median')}, 80% from {case.written('low')} to {case.written('high')}"


def quotes_line(case: Case) -> str:
    if not len(quoted := case.rungs["quote_time"].drop_nulls()):
        return ""
    return f"Age of the quotes: {age(case.facts['as_of'] - min(quoted))}. {_trades(case).capitalize()}."


def _ladder(case: Case, see_notes: str) -> Grid:
    columns: Columns = {
        "rung": lambda row: row["label"],
        ">chance": lambda row: chance(row["probability"]),
        "": lambda row: _bar(row["probability"]),
        ">model": lambda row: chance(row["model_probability"]) if case.facts["is_pooled"] else "",
        ">bid": lambda row: cents(row["yes_bid"]),
        ">ask": lambda row: cents(row["yes_ask"]),
        ">edge": _edge,
        "order": _order,
    }
    remarks = [quotes_line(case), see_notes]
    if loss := case.rungs["worst_case_loss"].first():
        remarks.append(f"Worst-case loss on this ladder: ${loss:,.2f}.")  # type: ignore[str-bytes-safe]
    return Grid.of(_title(case), columns, case.rungs.iter_rows(named=True), " ".join(filter(None, remarks)))


def _inputs(case: Case) -> Grid:
    columns: Columns = {
        "input": lambda row: row["name"],
        ">value": lambda row: case.outlook.display.written_input(row["value"]),
        ">age": lambda row: age(case.facts["as_of"] - row["available_at"]),
        ">correction": lambda row: number(row.get("correction"), "+.1f"),
        ">weight": lambda row: number(row.get("weight"), ".0%"),
    }
    return Grid.of("Inputs", columns, case.outlook.evidence.filter(place=case.facts["place"]).iter_rows(named=True))


def _drivers(case: Case) -> Grid | None:
    """The largest few of each kind."""
    if case.outlook.drivers is None or case.facts["median"] is None:
        return None
    own = case.outlook.drivers.filter(place=case.facts["place"])
    rows = [
        row
        for name, least in (("shift", LEAST_SHIFT), ("widening", LEAST_WIDENING))
        for row in own.filter(pl.col(name).abs() >= least)
        .sort(pl.col(name).abs(), descending=True)
        .head(MOST_DRIVERS)
        .rows(named=True)
    ]
    columns: Columns = {
        "because of": lambda row: row["name"],
        ">moved by": lambda row: "" if row["shift"] is None else f"{row['shift']:+.1f}°",
        ">wider by": lambda row: number(row["widening"], "+.0%"),
    }
    return Grid.of("What moved the model's forecast", columns, rows)


def ladders(prediction: Prediction) -> list[Grid | str]:
    if prediction.task.display.is_yes_no:
        return [*summary(prediction)]
    cases = cases_of(prediction)
    captioned, notes = _with_footnotes(cases)
    in_full = [
        grid
        for case, see_notes in captioned
        for grid in (_ladder(case, see_notes), _inputs(case), _drivers(case))
        if grid
    ]
    return [orders(cases), *in_full, *notes]


def degrees(prediction: Prediction) -> list[Grid | str]:
    columns: Columns = {
        ">degree": lambda row: f"{row['degree']}°",
        ">chance": lambda row: chance(row["probability"]),
        "": lambda row: _bar(row["probability"]),
    }
    likely = {
        id(each): each.degrees([]).filter(pl.col("probability") >= LEAST_SHOWN_CHANCE) for each in prediction.outlooks
    }
    captioned, notes = _with_footnotes(cases_of(prediction))
    grids = [
        Grid.of(
            _title(case),
            columns,
            likely[id(case.outlook)].filter(place=case.facts["place"]).rows(named=True),
            see_notes,
        )
        for case, see_notes in captioned
    ]
    return [*grids, *notes]
