"""What a model may look up. Everything is cut at the case's read."""

import inspect
import json
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from ladder.catalog import Catalog
from ladder.store.search import Archive
from ladder.store.tables import BARS, FORECASTS, OBSERVATIONS
from ladder.store.view import View

LONGEST_TEXT = 6000


class Tools:
    """Each public method is a tool, and its docstring is what the model is told. `reset` is for trl."""

    def __init__(self, archive: Archive, view: View, catalog: Catalog) -> None:
        self._archive, self._whole, self._catalog = archive, view, catalog

    def reset(self, read_at: str, **_: Any) -> None:
        self._view = self._whole.at(datetime.fromisoformat(read_at))

    def search(self, query: str) -> str:
        """Search the news.

        Args:
            query: Keywords.
        """
        found = self._archive.search(query, self._view.as_of, 5)
        return (
            "\n".join(f"[{each.id}] {each.published:%Y-%m-%d} {each.text[:300]}" for each in found) or "Nothing found."
        )

    def read(self, document: str) -> str:
        """Read a whole document.

        Args:
            document: Its id, from a search.
        """
        found = self._archive.document(document.strip("[]"), self._view.as_of)
        return f"{found.title}\n{found.text}"[:LONGEST_TEXT] if found else "There is no such document."

    def weather(self, station: str, day: str) -> str:
        """A station's last observed highs and lows, and the models' forecasts for a day.

        Args:
            station: Such as KNYC.
            day: Such as 2026-08-18.
        """
        try:
            wanted = date.fromisoformat(day)
        except ValueError:
            return "Write the day like 2026-08-18."
        own, since = pl.col("station") == station.upper(), self._view.as_of.date() - timedelta(days=5)
        observed = self._view.current(OBSERVATIONS, first=since).filter(own).sort("date", "quantity", "source")
        forecast = (
            self._view.current(FORECASTS, first=wanted, last=wanted).filter(own).sort("quantity", "model", "feed")
        )
        lines = [
            f"{when} observed {quantity}: {value:g}"
            for when, quantity, value in observed["date", "quantity", "value"].rows()
        ]
        lines += [
            f"{wanted} {model} {quantity}: {value:g}"
            for model, quantity, value in forecast["model", "quantity", "value"].rows()
        ]
        return "\n".join(lines) or "Nothing is known of that station."

    def prices(self, underlying: str) -> str:
        """The last hourly prices of an index, currency or commodity.

        Args:
            underlying: Such as spx, eurusd, wti or gold.
        """
        if underlying.lower() not in self._catalog.underlyings:
            return f"Choose from: {', '.join(self._catalog.underlyings)}."
        symbol = pl.DataFrame({"symbol": [self._catalog.underlyings[underlying.lower()].symbol]})
        bars = self._view.current(BARS, symbol, first=self._view.as_of - timedelta(days=7)).tail(24)
        return (
            "\n".join(f"{end:%Y-%m-%d %H:%M} UTC: {close:g}" for end, close in bars["end_time", "close"].rows())
            or "No prices."
        )


NAMES = ("search", "read", "weather", "prices")


def schemas() -> list[dict[str, Any]]:
    """The tools as an OpenAI-compatible endpoint wants them described."""
    described = []
    for name in NAMES:
        summary, arguments = (inspect.getdoc(getattr(Tools, name)) or "").split("Args:")
        pairs = (line.strip().split(": ", 1) for line in arguments.strip().splitlines())
        properties = {key: {"type": "string", "description": text} for key, text in pairs}
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        described.append(
            {"type": "function", "function": {"name": name, "description": summary.strip(), "parameters": parameters}}
        )
    return described


def call(tools: Tools, name: str, arguments: str) -> str:
    """A model's mistake is answered, not raised."""
    if name not in NAMES:
        return f"The tools are: {', '.join(NAMES)}."
    try:
        given = {key: str(value) for key, value in json.loads(arguments).items()}
        inspect.signature(getattr(tools, name)).bind(**given)
    except (ValueError, TypeError, AttributeError) as error:
        return f"Bad arguments: {error}"
    return getattr(tools, name)(**given)
