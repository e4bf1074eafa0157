"""The charts of a backtest. Each is small enough to read on a phone."""

import base64
import io
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ladder.report.grid import printable
from ladder.support.arrays import Floats
from ladder.support.files import default_home

os.environ.setdefault("MPLCONFIGDIR", str(default_home() / "cache" / "matplotlib"))

import matplotlib
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

FEW_POINTS = 15
WIDTH = 4.9  # inches
# After Okabe and Ito's, which the colour-blind can tell apart.
COLOURS, GREY = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a"), "#8a94a3"
RIVAL_STYLES = (("o", "-"), ("s", "--"), ("^", ":"))
UNORDERED = ("subject", "quantity")
DODGE = 0.12
LONGEST_NAME, MOST_LABELS, CHARACTERS_ACROSS = 28, 24, 48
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
    svg: str
    data: pl.DataFrame  # all that it shows

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


def _axes(height: float = 3.0) -> Axes:
    return Figure(figsize=(WIDTH, height), layout="constrained").add_subplot()


def _short(name: str) -> str:
    name = printable(name).lstrip("_")  # matplotlib hides a label that starts with one
    return name if len(name) <= LONGEST_NAME else "…" + name[1 - LONGEST_NAME :]


def _label_some(axes: Axes, places: Floats, labels: Sequence[str]) -> None:
    step = math.ceil(len(labels) / MOST_LABELS)
    is_crowded = sum(map(len, labels[::step])) > CHARACTERS_ACROSS
    axes.set_xticks(places[::step], labels[::step], rotation=90 if is_crowded else 0)


class Painter:
    """Draws the charts of one report, within a `with`. An entry has the same colour in all of them."""

    def __init__(self, entries: Sequence[str], label: str = "") -> None:
        """The first entries get colours of their own, and the rest are grey. A `label` is written on every chart."""
        self._colours, self._label = dict(zip(entries, COLOURS, strict=False)), label
        self._style = matplotlib.rc_context(STYLE)

    def __enter__(self) -> Self:
        self._style.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._style.__exit__(None, None, None)

    def _colour(self, entry: object) -> str:
        return self._colours.get(str(entry), GREY)

    def _chart(self, axes: Axes, data: pl.DataFrame, title: str, caption: str = "") -> Chart:
        axes.set_title(self._label, loc="right", fontsize="small")
        picture = io.StringIO()
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(picture, format="svg", metadata={"Date": None, "Title": printable(title)})
        return Chart(title, caption, picture.getvalue(), data)

    def intervals(self, gains: pl.DataFrame, title: str, axis: str) -> Chart:
        axes, places = _axes(0.9 + 0.22 * gains.height), np.arange(gains.height)
        names = [_short(name) for name in gains["entry"]]
        if "against" in gains.columns:
            names = [f"{name} − {_short(other)}" for name, other in zip(names, gains["against"], strict=True)]
        axes.barh(places, gains["gain"], color=[self._colour(name) for name in gains["entry"]], height=0.62)
        axes.hlines(places, gains["gain_low"].to_numpy(), gains["gain_high"].to_numpy(), color="black", linewidth=1.3)
        axes.axvline(0, color="black", linewidth=0.7)
        axes.set(yticks=places, yticklabels=names, xlabel=axis, ylim=(gains.height - 0.4, -0.6))
        return self._chart(axes, gains, title, "The lines are 95% intervals.")

    def by_part(self, gains: pl.DataFrame, title: str) -> Chart:
        """The first column names the parts, in order."""
        axes, key = _axes(3.3), gains.columns[0]
        fullest = sorted(gains.partition_by("entry", "against"), key=len, reverse=True)
        parts = pl.concat(fullest)[key].unique(maintain_order=True).to_list()
        pairs, rivals = gains.partition_by("entry", "against"), gains["against"].unique(maintain_order=True).to_list()
        for index, own in enumerate(pairs):
            entry, other = own.select("entry", "against").row(0)
            places = np.array([parts.index(each) for each in own[key]]) + DODGE * (index - (len(pairs) - 1) / 2)
            marker, line = RIVAL_STYLES[rivals.index(other) % len(RIVAL_STYLES)]
            style: dict[str, Any] = {"color": self._colour(entry), "linestyle": "" if key in UNORDERED else line}
            axes.plot(
                places, own["gain"], marker=marker, markersize=4, label=f"{_short(entry)} − {_short(other)}", **style
            )
            axes.vlines(
                places, own["gain_low"].to_numpy(), own["gain_high"].to_numpy(), self._colour(entry), linewidth=1
            )
        axes.axhline(0, color="black", linewidth=0.7)
        _label_some(axes, np.arange(len(parts), dtype=float), [_short(each) for each in parts])
        axes.set(xlabel=key, ylabel="gain in log score")
        axes.legend()
        return self._chart(axes, gains, title, "The upright lines are 95% intervals.")

    def pit_histogram(self, bins: pl.DataFrame) -> Chart:
        axes, entry, width = _axes(), bins["entry"][0], bins["to"] - bins["from"]
        density = bins["cases"] / bins["cases"].sum() / width
        axes.bar(bins["from"], density, width, align="edge", color=self._colour(entry), edgecolor="white")
        axes.axhline(1, color="black", linewidth=1, linestyle="--")
        axes.set(xlabel="where the outcome fell in the forecast (PIT)", ylabel="density")
        caption = "Flat is calibrated. A U is overconfident, a hump too wide, and a slope biased."
        return self._chart(axes, bins, f"PIT of {entry}", caption)

    def reliability(self, bins: pl.DataFrame) -> Chart:
        figure = Figure(figsize=(WIDTH, 4.4), layout="constrained")
        axes, counts = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        axes.plot([0, 1], [0, 1], color="black", linewidth=1, linestyle="--")
        for place, ((entry,), own) in enumerate(bins.group_by("entry", maintain_order=True)):
            style: dict[str, Any] = {
                "color": self._colour(entry),
                "marker": "o",
                "markersize": 3.5,
                "zorder": 9 - place,
            }
            axes.plot(own["forecast"], own["observed"], label=_short(str(entry)), **style)
            band = own["forecast"], own["observed_low"], own["observed_high"]
            axes.fill_between(*band, color=self._colour(entry), alpha=0.13, linewidth=0)
            counts.plot(own["forecast"], own["rungs"], **style)
        axes.set(ylabel="how often it came true", xlim=(0, 1), ylim=(0, 1))
        counts.set(xlabel="the chance that a rung was given", ylabel="rungs", yscale="log")
        counts.yaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
        axes.legend()
        return self._chart(
            axes, bins, "Reliability", "On the diagonal, a chance comes true that often. The bands are 95%."
        )

    def cumulative(self, totals: pl.DataFrame, title: str, axis: str, caption: str = "") -> Chart:
        axes = _axes()
        for place, ((entry,), own) in enumerate(totals.group_by("entry", maintain_order=True)):
            style: dict[str, Any] = {
                "color": self._colour(entry),
                "zorder": 9 - place,
                "marker": "." if own.height < FEW_POINTS else "",
            }
            axes.plot(own["date"].to_numpy(), own["total"], label=_short(str(entry)), **style)
        axes.axhline(0, color="black", linewidth=0.7)
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        axes.set(ylabel=axis)
        axes.legend()
        return self._chart(axes, totals, title, caption)

    def heat_map(self, cells: pl.DataFrame, title: str, axis: str) -> Chart:
        """The first column names the rows, and the second the columns."""
        down, across = cells.columns[:2]
        fullest_first = cells.sort(pl.len().over(down), descending=True, maintain_order=True)
        table = fullest_first.pivot(across, index=down, values="gain").sort(down)
        table = table.select(down, *sorted(table.columns[1:])) if across == "month" else table
        values = table.drop(down).to_numpy()
        axes, reach = _axes(2.1 + 0.19 * table.height), np.nanquantile(np.abs(values), 0.95) or 1
        picture = axes.pcolormesh(values, cmap="RdBu", vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.3)
        axes.set_facecolor("#d5d9df")
        axes.set(
            yticks=np.arange(table.height) + 0.5,
            yticklabels=[_short(each) for each in table[down]],
            ylim=(table.height, 0),
        )
        _label_some(axes, np.arange(table.width - 1) + 0.5, table.columns[1:])
        axes.figure.colorbar(picture, location="bottom", label=axis, aspect=35)
        return self._chart(axes, cells, title, "Blue is a gain, and red a loss. Grey has no cases.")
