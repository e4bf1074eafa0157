"""A prediction as grids: its orders, and then a line for each case or each ladder in full."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import polars as pl

from ladder.pipelines.predict import Prediction
from ladder.report import changes, sentences
from ladder.report.figures import Row, age, cents, chance, clock_time, day_name, number, whole_percent
from ladder.report.grid import Columns, Grid
from ladder.report.ladder_case import Case, around_the_money, at_the_money, cases_of, order_text

BAR_WIDTH = 16
EXCHANGE_ZONE = ZoneInfo("America/New_York")
RESTING_ORDERS = "A bid or offer left in the book tends to fill just when it is wrong: no profit is claimed for one."
LONGEST_QUESTION = 200
LEAST_SHOWN_CHANCE = 0.001
MOST_DRIVERS, LEAST_SHIFT, LEAST_WIDENING = 4, 0.05, 0.02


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


def orders(cases: Sequence[Case]) -> Grid:
    columns: Columns = {
        "ladder": lambda row: row["case"].name,
        "rung": lambda row: row["label"],
        "buy": order_text,
        ">chance of yes": lambda row: chance(row["probability"]),
        ">edge": _edge,
        "ticker": lambda row: row["ticker"],
    }
    loss = sum(case.rungs["worst_case_loss"].first() or 0 for case in cases)  # type: ignore[misc]
    caption = f"Worst-case loss of all orders and holdings: ${loss:,.2f}." if loss else ""
    rows = ({**row, "case": case, "link": case.anchor} for case in cases for row in case.where("is_order"))
    return Grid.of("Orders", columns, rows, caption)


def _likeliest(case: Case) -> Row:
    rungs, *_ = case.ladders
    if not any(row["probability"] for row in rungs):
        return {"label": "no forecast", "probability": None}
    return rungs[at_the_money(rungs)]


def _range(case: Case) -> str:
    span = case.span("low", "high")
    return span and span + case.outlook.display.unit(case.facts["subject"])


def _price(rung: Row) -> str:
    return (
        "/".join(cents(rung.get(side)) or "-" for side in ("bid", "ask")) if rung.get("bid") or rung.get("ask") else ""
    )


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
        "ladder": lambda row: row["case"].name,
        ">so far": lambda row: row["case"].span("so_far", "so_far_or").replace("° to ", "-"),
        ">now": lambda row: row["case"].span("latest_from", "latest_or").replace("° to ", "-"),
        ">80% range": lambda row: "" if row["has_begun"] else _range(row["case"]),
        ">likeliest rung": lambda row: row["label"],
        ">chance": lambda row: whole_percent(row["probability"]),
        ">model": lambda row: whole_percent(row["model_probability"]) if row["case"].facts["is_pooled"] else "",
        ">market": _price,
        "trade": lambda row: sentences.trades(row["case"]),
        "notes": lambda row: row["marks"],
    }
    marks, lines = _footnotes(cases)
    zone = cases[0].zone if len({case.zone for case in cases}) == 1 else EXCHANGE_ZONE
    groups: dict[str, list[Row]] = {}
    for case, mark in zip(cases, marks, strict=True):
        read = case.facts["as_of"]
        day = day_name(case.facts["date"], read.astimezone(zone).date())
        title = f"{day[0].upper()}{day[1:]}, as of {clock_time(read, zone, with_zone=True)}"
        groups.setdefault(title, []).append({**_likeliest(case), "case": case, "marks": mark, "link": case.anchor})
    for rows in groups.values():  # the line has room for the readings or the range
        has_begun = any(row["case"].facts["so_far"] is not None for row in rows)
        rows[:] = [{**row, "has_begun": has_begun} for row in rows]
    captions = {list(groups)[-1]: "\n".join(lines)}
    by_date = (Grid.of(title, columns, rows, captions.get(title, "")) for title, rows in groups.items())
    return [orders(cases), *by_date, *([changes.largest(cases, prediction.since, zone)] if prediction.since else [])]


def _title(case: Case) -> str:
    entry = "" if case.facts["entry"] == "pool" else f", by {case.facts['entry']}"
    return "\n".join(filter(None, [case.title + entry, sentences.day_so_far(case), sentences.expectation(case)]))


def remarks(case: Case) -> str:
    said = [sentences.quotes_line(case), sentences.why_outside(case), sentences.track_record(case)]
    if case.rungs["bid_up_to"].count() or case.rungs["offer_from"].count():
        said.append(RESTING_ORDERS)
    for others in case.ladders[1:]:
        said.append(
            f"{others[0]['event_ticker']} has {len(others)} more rungs: give it as --subject, or see --format csv."
        )
    if loss := case.rungs["worst_case_loss"].first():
        said.append(f"Worst-case loss on this ladder: ${loss:,.2f}.")  # type: ignore[str-bytes-safe]
    return " ".join(filter(None, said))


def rung_grid(case: Case, caption: str, *, with_bars: bool) -> Grid:
    columns: Columns = {
        "rung": lambda row: row["label"],
        ">chance": lambda row: chance(row["probability"]),
        "": lambda row: "out" if row["is_out"] else _bar(row["probability"]) if with_bars else "",
        ">model": lambda row: chance(row["model_probability"]) if case.facts["is_pooled"] else "",
        ">bid": lambda row: cents(row["yes_bid"]),
        ">ask": lambda row: cents(row["yes_ask"]),
        ">edge": _edge,
        "order": order_text,
        ">bid up to": lambda row: cents(row["bid_up_to"]),
        ">offer from": lambda row: cents(row["offer_from"]),
    }
    rungs, *_ = case.ladders
    shown = around_the_money(rungs)
    if len(shown) < len(rungs):
        caption = f"{len(shown)} of {len(rungs)} rungs are shown: --format csv has all. {caption}".strip()
    return Grid.of(_title(case), columns, shown, caption)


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


def ladders(prediction: Prediction, *, brief: bool = False) -> list[Grid | str]:
    if prediction.task.display.is_yes_no:
        return [*summary(prediction)]
    cases = cases_of(prediction)
    captioned, notes = _with_footnotes(cases)
    grids: list[Grid | None] = [orders(cases)]
    for case, see_notes in captioned:
        grids.append(rung_grid(case, " ".join(filter(None, [remarks(case), see_notes])), with_bars=True))
        if prediction.since:
            grids.append(changes.of_a_ladder(case, prediction.since))
        if not brief:
            grids += [_inputs(case), _drivers(case)]
    return [*filter(None, grids), *notes]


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
