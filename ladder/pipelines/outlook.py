"""The tables of a prediction, for the cases of one panel."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ladder.arrays import Ints, join_texts, repeated, text_where
from ladder.calibration.distributions import bucket_probabilities, whole_number_edges
from ladder.entries.panel import Forecast, Panel
from ladder.entries.pool import POOL
from ladder.errors import InputError
from ladder.market.edge import with_offers
from ladder.market.labels import shown_bounds
from ladder.market.ladders import Ladders
from ladder.market.orders import Sizing, suggest
from ladder.market.rungs import INFINITY
from ladder.scoring.ladders import chances

KEY = ["date", "subject", "quantity", "as_of", "entry"]
RUNG_COLUMNS = [
    "ticker", "label", "lower", "upper", "probability", "model_probability", "yes_bid", "yes_ask", "quote_time",
    "close_time", "side", "limit_price", "fee", "edge", "contracts",
]  # fmt: skip
BUCKET_COLUMNS = [*KEY, *RUNG_COLUMNS, "note", "worst_case_loss"]


@dataclass(frozen=True)
class Outlook:
    """In each table, `case` is the place in `rows`."""

    panel: Panel
    rows: Ints
    forecasts: dict[str, Forecast]  # the entry shown, and after `pool` the model that it pools
    cases: pl.DataFrame  # with each one's median and 80% range
    rungs: pl.DataFrame  # made-up buckets where no ladder is listed
    evidence: pl.DataFrame

    @property
    def forecast(self) -> Forecast:
        return next(iter(self.forecasts.values()))

    def problems(self) -> list[str]:
        missing = self.cases.with_columns(why=pl.Series(self.forecast.missing.tolist())).filter(pl.col("why") != "")
        groups = missing.group_by("date", "quantity", "why", maintain_order=True).agg("subject")
        return [f"no {day} {quantity} for {', '.join(names)}: {why}" for day, quantity, why, names in groups.rows()]

    def buckets(self) -> pl.DataFrame:
        whole = self.panel.whole_numbers
        shown = [
            shown_bounds(lower, upper, whole) for lower, upper in self.rungs.select("lower", "shown_upper").iter_rows()
        ]
        rungs = self.rungs.with_columns(
            *pl.DataFrame(shown, {"lower": pl.Float64, "upper": pl.Float64}, orient="row"),
            label=pl.Series([self.panel.label(*each) for each in shown], dtype=pl.String),
        ).select("case", *RUNG_COLUMNS, "worst_case_loss", "barred")
        note = pl.concat_str(
            pl.col("note").replace("", None), "no order: " + pl.col("barred"), separator="; ", ignore_nulls=True
        )
        table = self.cases.join(rungs, on="case", how="left", maintain_order="left_right")
        return table.with_columns(note=note).select("case", *BUCKET_COLUMNS, "barred")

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
        return joined.select("case", *KEY, "degree", "probability", "note")


def build_outlook(
    panel: Panel, rows: Ints, forecasts: dict[str, Forecast], ladders: Ladders, sizing: Sizing, remarks: str
) -> Outlook:
    names = list(forecasts)
    forecast, model = forecasts[names[0]], forecasts[names[-1]]
    evidence, places = panel.evidence(rows), np.arange(len(rows))
    notes = join_texts(join_texts(forecast.missing, forecast.notes), repeated(remarks, len(rows)))
    notes = join_texts(notes, text_where(~np.isin(places, ladders.events["case"]), panel.unlisted_notes(rows)))
    for case, source, note in evidence.drop_nulls("note").select("case", "name", "note").iter_rows():
        notes[[case]] = join_texts(notes[[case]], repeated(f"{source}: {note}", 1))
    is_pooled = np.isin(places, ladders.events.filter(pl.col("fault").is_null())["case"])
    quantiles = forecast.on_ladders.quantiles(0.1, 0.5, 0.9)
    cases = panel.cases[rows].with_columns(
        *pl.DataFrame(
            np.floor(quantiles + 0.5) if panel.whole_numbers else quantiles, ["low", "median", "high"], orient="row"
        ).fill_nan(None),
        case=places,
        as_of="read_at",
        entry=np.where(is_pooled, names[0], names[-1]),
        note=pl.Series(join_texts(notes, forecast.cautions).tolist(), dtype=pl.String),
    )

    rungs = pl.concat(
        [ladders.rungs, _unlisted_buckets(panel, cases.join(ladders.rungs, on="case", how="anti"))], how="diagonal"
    )
    probability = chances(forecast.on_ladders, rungs)
    cautions = forecast.cautions if names[0] == POOL else repeated("only `pool` gives edges", len(rows))
    offers = with_offers(rungs.with_columns(pl.col("multiplier").fill_null(1.0)), panel.catalog.fees)
    rungs = suggest(offers, probability, forecast.on_ladders, cautions, sizing, panel.catalog).with_columns(
        probability=pl.Series(probability, nan_to_null=True),
        model_probability=pl.Series(chances(model.on_ladders, rungs), nan_to_null=True),
        shown_upper=pl.coalesce(pl.when(not panel.whole_numbers).then("cap_strike"), "upper"),
    )
    return Outlook(panel, rows, forecasts, cases, rungs, evidence)


def _unlisted_buckets(panel: Panel, cases: pl.DataFrame) -> pl.DataFrame:
    rows = [
        (case, day, *pair)
        for case, day, *quantiles in cases.drop_nulls("median")
        .select("case", "date", "low", "median", "high")
        .iter_rows()
        for pair in pairwise([-INFINITY, *panel.stand_in_edges(*quantiles), INFINITY])
    ]
    return pl.DataFrame(
        rows, {"case": pl.Int64, "date": pl.Date, "lower": pl.Float64, "upper": pl.Float64}, orient="row"
    )
