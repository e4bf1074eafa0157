"""The pictures on the HTML pages. Each is small enough to read on a phone."""

import base64
import io
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ladder.support.files import default_home

os.environ.setdefault("MPLCONFIGDIR", str(default_home() / "cache" / "matplotlib"))

import matplotlib
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

FEW_POINTS = 15
WIDTH = 4.9  # inches
BLUE, GREY = "#1f5fa8", "#8a94a3"
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ladder",
    "text.parse_math": False,  # names come from users' files
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    address: str  # the picture itself, as a data URL


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


def _axes(height: float = 3.0) -> Axes:
    return Figure(figsize=(WIDTH, height), layout="constrained").add_subplot()


def _chart(axes: Axes, title: str, caption: str = "") -> Chart:
    picture = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(picture, format="svg", metadata={"Date": None})
    return Chart(title, caption, "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode())


def _short(names: pl.Series) -> list[str]:
    return [name if len(name) <= 28 else "…" + name[-27:] for name in names]


def intervals(board: pl.DataFrame, column: str, title: str, axis: str) -> Chart:
    axes, places = _axes(0.9 + 0.22 * board.height), np.arange(board.height)
    value, low, high = (board[column + end].to_numpy() for end in ("", "_low", "_high"))
    axes.barh(places, value, color=np.where(value > 0, BLUE, GREY).tolist(), height=0.62)
    axes.hlines(places, low, high, color="black", linewidth=1.3)
    axes.axvline(0, color="black", linewidth=0.7)
    axes.set(yticks=places, yticklabels=_short(board["entry"]), xlabel=axis, ylim=(board.height - 0.4, -0.6))
    return _chart(axes, title, "The lines are 95% intervals.")


def pit_histogram(pit: pl.Series, entry: str) -> Chart:
    axes = _axes()
    axes.hist(pit.to_numpy(), bins=10, range=(0, 1), density=True, color=BLUE, edgecolor="white")
    axes.axhline(1, color="black", linewidth=1, linestyle="--")
    axes.set(xlabel="where the outcome fell in the forecast (PIT)", ylabel="density")
    return _chart(
        axes, f"PIT of {entry}", "Flat is calibrated. A U is overconfident, a hump too wide, and a slope biased."
    )


def reliability(curves: dict[str, pl.DataFrame]) -> Chart:
    axes = _axes()
    axes.plot([0, 1], [0, 1], color="black", linewidth=1, linestyle="--")
    for place, (name, curve) in enumerate(curves.items()):
        axes.plot(
            curve["forecast"],
            curve["observed"],
            marker="o",
            markersize=4,
            zorder=9 - place,
            label=_short(pl.Series([name]))[0],
        )
    axes.set(xlabel="forecast chance that the outcome is below a value", ylabel="how often it was")
    axes.legend()
    return _chart(axes, "Reliability", "On the diagonal, a stated chance comes true that often.")


def cumulative(lines: dict[str, pl.DataFrame], title: str, axis: str, caption: str = "") -> Chart:
    axes = _axes()
    for place, (name, daily) in enumerate(lines.items()):
        axes.plot(
            daily["date"].to_numpy(),
            daily["total"].cum_sum(),
            label=name[-28:],
            zorder=9 - place,
            marker="." if daily.height < FEW_POINTS else "",
        )
    axes.axhline(0, color="black", linewidth=0.7)
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    axes.set(ylabel=axis)
    axes.legend()
    return _chart(axes, title, caption)


def heat_map(cells: pl.DataFrame, title: str, axis: str) -> Chart:
    """From `subject`, `month` and `gain`."""
    table = cells.sort("month").pivot("month", index="subject", values="gain").sort("subject")
    values, months = table.drop("subject").to_numpy(), table.columns[1:]
    axes, reach = _axes(1.7 + 0.19 * table.height), np.nanquantile(np.abs(values), 0.95) or 1
    picture = axes.pcolormesh(values, cmap="RdBu", vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.3)
    axes.set_facecolor("#d5d9df")
    shown = np.arange(0, len(months), -(-len(months) // 5))
    axes.set(yticks=np.arange(table.height) + 0.5, yticklabels=_short(table["subject"]), ylim=(table.height, 0))
    axes.set(xticks=shown + 0.5, xticklabels=[months[index] for index in shown])
    axes.figure.colorbar(picture, location="bottom", label=axis, aspect=35)
    return _chart(axes, title, "Blue is a gain, and red a loss. Grey has no cases.")
