"""The tables of a prediction, for the cases of one panel."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from ladder.arrays import Ints, join_texts
from ladder.calibration.distributions import bucket_probabilities, whole_number_edges
from ladder.entries.panel import Forecast, Panel
from ladder.errors import InputError
from ladder.market.edge import MIN_EDGE, best_sides, with_offers
from ladder.market.labels import label, shown_bounds
from ladder.market.ladders import Ladders
from ladder.market.rungs import INFINITY
from ladder.scoring.ladders import chances

KEY = ["case", "date", "subject", "quantity", "as_of", "entry"]
BUCKET_COLUMNS = [
    *KEY, "ticker", "label", "lower", "upper", "probability", "model_probability", "yes_bid", "yes_ask",
    "quote_time", "close_time", "side", "limit_price", "fee", "edge", "contracts", "note",
]  # fmt: skip


@dataclass(frozen=True)
class Outlook:
    """In each table, `case` is the place in `rows`."""

    panel: Panel
    rows: Ints
    entry: str
    forecast: Forecast
    model: Forecast  # the forecast without the market
    ladders: Ladders
    evidence: pl.DataFrame

    @cached_property
    def cases(self) -> pl.DataFrame:
        """A row per case, with its median and 80% range."""
        quantiles = self.forecast.distribution.quantiles(0.1, 0.5, 0.9)
        quantiles = np.floor(quantiles + 0.5) if self.panel.whole_numbers else quantiles
        return self.panel.cases[self.rows].with_columns(
            *pl.DataFrame(quantiles, ["low", "median", "high"], orient="row").fill_nan(None),
            case=pl.int_range(pl.len()),
            as_of="read_at",
            entry=pl.lit(self.entry),
            note=pl.Series(join_texts(self.forecast.missing, self.forecast.notes).tolist(), dtype=pl.String),
        )

    def problems(self) -> list[str]:
        missing = self.cases.with_columns(why=pl.Series(self.forecast.missing.tolist())).filter(pl.col("why") != "")
        groups = missing.group_by("date", "quantity", "why", maintain_order=True).agg("subject")
        return [f"no {day} {quantity} for {', '.join(names)}: {why}" for day, quantity, why, names in groups.rows()]

    @cached_property
    def buckets(self) -> pl.DataFrame:
        """A row per rung, or per made-up bucket where no ladder is listed."""
        rungs = pl.concat([self.ladders.rungs, self._unlisted_buckets()], how="diagonal")
        probability = chances(self.forecast.distribution, rungs)
        offers = with_offers(rungs.with_columns(pl.col("multiplier").fill_null(1.0)), self.panel.catalog.fees)
        whole = self.panel.whole_numbers
        shown = [shown_bounds(lower, upper, whole) for lower, upper in rungs.select("lower", "upper").iter_rows()]
        table = (
            rungs.select("case", "ticker", "yes_bid", "yes_ask", "quote_time", "close_time")
            .hstack(pl.DataFrame(shown, {"lower": pl.Float64, "upper": pl.Float64}, orient="row"))
            .hstack(best_sides(offers, probability))
            .with_columns(
                label=pl.Series([label(*each, whole) for each in shown], dtype=pl.String),
                probability=pl.Series(probability, nan_to_null=True),
                model_probability=pl.Series(chances(self.model.distribution, rungs), nan_to_null=True),
                side=pl.when(pl.col("edge") > MIN_EDGE).then(
                    pl.when("buys_yes").then(pl.lit("yes")).otherwise(pl.lit("no"))
                ),
                contracts=pl.lit(None, pl.Int64),
            )
        )
        return self.cases.join(table, on="case", how="left", maintain_order="left_right").select(BUCKET_COLUMNS)

    def _unlisted_buckets(self) -> pl.DataFrame:
        rows = []
        unlisted = self.cases.join(self.ladders.rungs, on="case", how="anti").drop_nulls("median")
        for case, low, median, high in unlisted.select("case", "low", "median", "high").iter_rows():
            reach = max(2, round((high - low) / 3))
            edges = [-INFINITY, *(median - 0.5 + 2 * np.arange(-reach, reach + 1)), INFINITY]
            rows += [(case, *pair) for pair in pairwise(edges)]
        return pl.DataFrame(rows, {"case": pl.Int64, "lower": pl.Float64, "upper": pl.Float64}, orient="row")

    def degrees(self) -> pl.DataFrame:
        """A row per whole degree, as far out as there is any chance worth a row."""
        if not self.panel.whole_numbers:
            raise InputError("--by degree is for temperatures. Use --by bucket.")
        covered = np.flatnonzero(self.forecast.covered)
        distribution = self.forecast.distribution.take(covered)
        edges = whole_number_edges(distribution.support())
        probabilities = bucket_probabilities(distribution, edges)[:, 1:-1]
        place, step = np.nonzero(probabilities >= 1e-6)
        degree = (edges[place, step] + 0.5).astype(int)
        table = pl.DataFrame({"case": covered[place], "degree": degree, "probability": probabilities[place, step]})
        joined = self.cases.join(table, on="case", how="left", maintain_order="left_right")
        return joined.select(*KEY, "degree", "probability", "note")
