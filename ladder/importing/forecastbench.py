"""ForecastBench's own JSON files: question sets and resolution sets."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from ladder.importing.sheet import LINE, Sheet
from ladder.support.errors import InputError
from ladder.support.files import read_text

# Its other sources are data series, whose value at the freeze is no probability.
MARKETS = ("infer", "kalshi", "manifold", "metaculus", "polymarket")


def read_forecastbench(path: Path) -> tuple[str, Sheet]:
    """The table that a file fills, and its single market questions."""
    try:
        content = json.loads(read_text(path))
        name, kind = ("answers", "resolutions") if "resolutions" in content else ("questions", "questions")
        numbered = [
            (n, each)
            for n, each in enumerate(content[kind], 1)
            if each["source"] in MARKETS and not isinstance(each["id"], list)
        ]
        rows = [
            {LINE: n, "id": str(each["id"]), "source": each["source"]}
            | (_answer(each) if name == "answers" else _question(each, content))
            for n, each in numbered
            if name == "questions" or (each["resolved"] and each["resolved_to"] in (0, 1))
        ]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a ForecastBench question set or resolution set: {error!r}.") from None
    sheet, others = Sheet(path, pl.DataFrame(rows, infer_schema_length=None)), len(content[kind]) - len(rows)
    return name, sheet.noting(
        f"left out {others:,} that are not of a single, binary market, or are unresolved"
    ) if others else sheet


def _answer(resolution: dict[str, Any]) -> dict[str, Any]:
    return {"outcome": float(resolution["resolved_to"]), "resolved_at": resolution["resolution_date"]}


def _question(question: dict[str, Any], content: dict[str, Any]) -> dict[str, Any]:
    own_rules = question.get("market_info_resolution_criteria")
    return {name: question.get(name) for name in ("question", "background", "url")} | {
        "resolution_criteria": question.get("resolution_criteria") if own_rules in (None, "N/A") else own_rules,
        "due_date": content["forecast_due_date"],
        "freeze_time": question["freeze_datetime"],
        "market_probability": str(question["freeze_datetime_value"]),
    }
