"""A prediction as grids: a line for each case, or each ladder in full."""

from collections.abc import Iterator

import polars as pl

from ladder.clock import stamp
from ladder.pipelines.outlook import Outlook
from ladder.pipelines.predict import Prediction
from ladder.report.figures import Row, age, cents, chance, number
from ladder.report.grid import Columns, Grid

BAR_WIDTH = 30


def _bar(probability: float | None) -> str:
    whole, part = divmod(round((probability or 0) * BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[part].strip()


def _value(row: Row, name: str) -> str:
    return number(row[name], ".0f") + "°" if row["whole"] else number(row[name], ".6g")


def _order(row: Row) -> str:
    count = "" if row["contracts"] is None else f"{row['contracts']} "
    return f"{count}{row['side'].upper()} at {cents(row['limit_price'])}" if row["side"] and count != "0 " else ""


def case_rows(outlook: Outlook) -> Iterator[tuple[Row, pl.DataFrame]]:
    """Each case, and its rungs."""
    rungs = outlook.buckets().partition_by("case", as_dict=True)
    for case in outlook.cases.with_columns(whole=outlook.panel.whole_numbers).iter_rows(named=True):
        own = rungs[case["case"],]
        notes = [
            case["note"],
            *(f"no order: {why}" for why in own["barred"].drop_nulls().unique().sort() if why not in case["note"]),
        ]
        yield case | {"note": "; ".join(filter(None, notes))}, own


def _likeliest(rungs: pl.DataFrame) -> str:
    best = rungs.sort("probability", descending=True, nulls_last=True).row(0, named=True)
    return f"{best['label']} {best['probability']:.0%}" if best["probability"] else ""


def _best_edge(rungs: pl.DataFrame) -> str:
    if (trades := rungs.drop_nulls("side").filter(pl.col("contracts").ne_missing(0))).height:
        best = trades.sort("edge").row(-1, named=True)
        return f"{best['edge'] * 100:+.1f}¢ {best['label']} {_order(best)}"
    return "no trade" if rungs["quote_time"].is_not_null().any() else "no quotes" if rungs["ticker"][0] else ""


def questions(prediction: Prediction) -> list[Grid]:
    columns: Columns = {
        "subject": lambda row: row["subject"],
        "question": lambda row: row["question"][:200],
        ">yes": lambda row: chance(row["yes"]),
        ">market": lambda row: chance(row["market_probability"]),
        "priced on": lambda row: f"{row['freeze_time']:%Y-%m-%d}",
    }
    rows = [
        {**case, "yes": rungs["probability"][-1]} for each in prediction.outlooks for case, rungs in case_rows(each)
    ]
    notes = dict.fromkeys(row["note"] for row in rows if row["note"])
    return [Grid.of(f"Questions, by {rows[0]['entry']}", columns, rows, "\n".join(notes))] if rows else []


def summary(prediction: Prediction) -> list[Grid]:
    """A grid for each date and read. A note that many lines share is written once, below."""
    if prediction.task == "questions":
        return questions(prediction)
    groups: dict[str, list[Row]] = {}
    for outlook in prediction.outlooks:
        for case, rungs in case_rows(outlook):
            line = {
                **case,
                "likeliest": _likeliest(rungs),
                "edge": _best_edge(rungs),
                "loss": rungs["worst_case_loss"][0],
            }
            groups.setdefault(f"{case['date']}, as of {stamp(case['as_of'])}", []).append(line)
    return [_summary(title, sorted(lines, key=lambda line: line["subject"])) for title, lines in groups.items()]


def _summary(title: str, lines: list[Row]) -> Grid:
    notes = list(dict.fromkeys(note for line in lines for note in line["note"].split("; ") if note))
    everywhere = [note for note in notes if all(note in line["note"] for line in lines)]
    marks = {note: index for index, note in enumerate((each for each in notes if each not in everywhere), start=1)}
    columns: Columns = {
        "subject": lambda row: row["subject"],
        "of": lambda row: row["quantity"],
        "entry": lambda row: row["entry"],
        ">median": lambda row: (row["median"] is not None and _value(row, "median")) or "",
        ">80% range": lambda row: (
            (row["median"] is not None and f"{_value(row, 'low')} to {_value(row, 'high')}") or ""
        ),
        ">likeliest rung": lambda row: row["likeliest"],
        "best edge": lambda row: row["edge"],
        "notes": lambda row: ",".join(str(marks[note]) for note in row["note"].split("; ") if note in marks),
    }
    caption = [*(f"All: {note}" for note in everywhere), *(f"{mark}: {note}" for note, mark in marks.items())]
    if loss := sum(line["loss"] or 0 for line in lines):
        caption.append(f"Worst-case loss of all orders and holdings: ${loss:,.2f}.")
    return Grid.of(title, columns, lines, "\n".join(caption))


def case_title(case: Row) -> str:
    title = f"{case['subject']} {case['quantity']} for {case['date']}, as of {stamp(case['as_of'])}, by {case['entry']}"
    if case["median"] is None:
        return title
    return f"{title}\nMedian {_value(case, 'median')}, 80% from {_value(case, 'low')} to {_value(case, 'high')}"


def ladder_grid(case: Row, rungs: pl.DataFrame) -> Grid:
    columns: Columns = {
        "rung": lambda row: row["label"] or "no forecast",
        ">chance": lambda row: chance(row["probability"]),
        "": lambda row: _bar(row["probability"]),
        ">model": lambda row: chance(row["model_probability"]) * (row["entry"] == "pool"),
        ">bid": lambda row: cents(row["yes_bid"]),
        ">ask": lambda row: cents(row["yes_ask"]),
        ">edge": lambda row: "" if row["edge"] is None else f"{row['edge'] * 100:+.1f}¢",
        "order": _order,
    }
    return Grid.of(case_title(case), columns, rungs.iter_rows(named=True), ladder_caption(case, rungs))


def ladder_caption(case: Row, rungs: pl.DataFrame) -> str:
    remarks = [f"Note: {note}." for note in case["note"].split("; ") if note]
    if len(quoted := rungs["quote_time"].drop_nulls()):
        orders = [f"{_order(row)} on {row['label']}" for row in rungs.iter_rows(named=True) if _order(row)]
        advice = f"Buy {'; '.join(orders)}." if orders else "No trade."
        remarks.append(f"Age of the quotes: {age(case['as_of'] - min(quoted))}. {advice}")
    if loss := rungs["worst_case_loss"][0]:
        remarks.append(f"Worst-case loss on this ladder: ${loss:,.2f}.")
    return "\n".join(remarks)


def evidence_grid(case: Row, evidence: pl.DataFrame) -> Grid:
    columns: Columns = {
        "input": lambda row: row["name"],
        ">value": lambda row: number(row["value"], ".1f" if case["whole"] else ".6g"),
        ">age": lambda row: age(case["as_of"] - row["available_at"]),
        ">correction": lambda row: number(row.get("correction"), "+.1f"),
        ">weight": lambda row: number(row.get("weight"), ".0%"),
        "note": lambda row: row.get("note"),
    }
    return Grid.of("Inputs", columns, evidence.filter(case=case["case"]).iter_rows(named=True))


def ladders(prediction: Prediction) -> list[Grid]:
    grids = []
    for outlook in prediction.outlooks:
        for case, rungs in case_rows(outlook):
            grids.append(
                (
                    case["date"],
                    case["subject"],
                    [ladder_grid(case, rungs), evidence_grid(case, outlook.evidence)],
                )
            )
    return [grid for *_, pair in sorted(grids, key=lambda each: each[:2]) for grid in pair]


def degrees(prediction: Prediction) -> list[Grid]:
    columns: Columns = {
        ">degree": lambda row: f"{row['degree']}°",
        ">chance": lambda row: chance(row["probability"]),
        "": lambda row: _bar(row["probability"]),
    }
    grids = []
    for outlook in prediction.outlooks:
        likely = outlook.degrees().filter(pl.col("probability") >= 0.001)
        for case, _ in case_rows(outlook):
            grids.append(
                Grid.of(case_title(case), columns, likely.filter(case=case["case"]).rows(named=True), case["note"])
            )
    return grids
