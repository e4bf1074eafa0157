"""The tables of a prediction, for the cases of one panel."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from ladder.calibration.distributions import bucket_probabilities, whole_number_edges
from ladder.catalog import Fees
from ladder.entries.entry import Entry, Forecaster
from ladder.entries.forecast import Caution, Forecast, flags_at
from ladder.market.books import FRESH_QUOTE
from ladder.market.rungs import INFINITY
from ladder.support.arrays import Ints
from ladder.tasks.display import Display
from ladder.trading.orders import IS_ORDER, Decision
from ladder.trading.positions import worst_case_loss
from ladder.trading.resting import resting_prices
from ladder.trading.sizing import Sizing

KEY = ["date", "subject", "quantity", "as_of", "entry"]
RUNG_COLUMNS = [
    "ticker", "label", "lower", "upper", "probability", "model_probability", "yes_bid", "yes_ask", "quote_time",
    "close_time", "side", "limit_price", "fee", "edge", "contracts",
]  # fmt: skip
BUCKET_COLUMNS = [*KEY, *RUNG_COLUMNS, "note", "worst_case_loss", "so_far", "latest_reading", "latest_reading_time"]
BUCKET_COLUMNS += ["bid_up_to", "offer_from"]
CHANGE_COLUMNS = ["probability_before", "moved_by_readings", "moved_by_runs", "moved_by_quotes"]
DEGREE_COLUMNS = [*KEY, "degree", "probability", "note"]
LEAST_DEGREE_CHANCE = 1e-6
LARGE_DISAGREEMENT = 0.3  # between the model and an old quote


@dataclass(frozen=True)
class Outlook:
    """In each table, `place` is the case's place in `cases`."""

    display: Display
    entry: Entry
    forecast: Forecast
    model_forecast: Forecast
    cases: pl.DataFrame  # with each one's median and 80% range
    evidence: pl.DataFrame
    decision: Decision
    sizing: Sizing
    fees: Fees
    hourly_close: datetime | None = None
    hours: pl.DataFrame | None = None  # what there is to draw
    changes: pl.DataFrame | None = None  # of each of the `rungs`, since some moment
    drivers: pl.DataFrame | None = None  # what moved the model's forecasts, where it can say

    @classmethod
    def of(
        cls, forecaster: Forecaster, rows: Ints, entry: Entry, decision: Decision, display: Display, sizing: Sizing
    ) -> Self:
        forecast, model = forecaster.forecast(entry, rows), entry.pools or entry
        quantiles = display.rounded(forecast.on_ladders.quantiles(0.1, 0.5, 0.9))
        cases = forecaster.panel.cases[rows].with_columns(
            *pl.DataFrame(quantiles, ["low", "median", "high"], orient="row").fill_nan(None),
            place=np.arange(len(rows)),
            as_of="read_at",
            entry=np.where(forecast.pooled, entry.name, model.name),
            is_pooled=forecast.pooled,
        )
        cases = cases.join(display.progress(forecaster, rows), on="place", how="left", maintain_order="left")
        is_unlisted = ~cases["place"].is_in(decision.rungs["place"].implode())
        notes = [
            display.unlisted_note(forecaster.panel.view, case) if unlisted else None
            for case, unlisted in zip(cases.iter_rows(named=True), is_unlisted, strict=True)
        ]
        cases = cases.with_columns(unlisted_note=pl.Series(notes, dtype=pl.String))
        evidence = display.evidence(forecaster, rows)
        return cls(
            display,
            entry,
            forecast,
            forecaster.forecast(model, rows),
            cases,
            evidence,
            decision,
            sizing,
            forecaster.panel.catalog.fees,
        )

    @property
    def forecasts(self) -> dict[str, Forecast]:
        """Of the entry shown, and of any model in it."""
        return {self.entry.name: self.forecast, (self.entry.pools or self.entry).name: self.model_forecast}

    @cached_property
    def intervals(self) -> pl.DataFrame:
        """Of the `rungs`, as the forecast is cut."""
        return self.rungs.select("place", lower="starts", upper="ends")

    @cached_property
    def shown_rungs(self) -> pl.DataFrame:
        return self.rungs if self.changes is None else self.rungs.hstack(self.changes)

    @cached_property
    def rungs(self) -> pl.DataFrame:
        """As they are shown, with stand-in buckets where no ladder is listed. `rung` numbers the listed ones."""
        listed = self.decision.rungs.with_row_index("rung").with_columns(is_order=IS_ORDER)
        is_pooled = self.forecast.pooled[listed["place"].to_numpy()]
        may_trade = ~pl.col("is_barred") & pl.col("quote_time").is_not_null() & is_pooled
        listed = listed.hstack(
            resting_prices(listed.with_columns(may_trade=may_trade), self.fees, self.sizing.min_edge)
        )
        losses = (
            {place: worst_case_loss(own) for (place,), own in listed.group_by("place")} if self.sizing.bankroll else {}
        )
        rungs = pl.concat([listed, self._stand_in_buckets()], how="diagonal")
        rungs = rungs.with_columns(pl.col("is_main").fill_null(True))
        chances = {
            "probability": self.forecast.chances(rungs),
            "model_probability": self.model_forecast.chances(rungs),
        }
        bounds = rungs.select(self.display.shown_bounds())
        rungs = rungs.with_columns(
            *bounds,
            pl.col("lower").alias("starts"),
            pl.col("upper").alias("ends"),
            *pl.DataFrame(chances, nan_to_null=True),
            label=pl.Series([self.display.label(*each) for each in bounds.iter_rows()], dtype=pl.String),
            worst_case_loss=pl.col("place").replace_strict(losses, default=None, return_dtype=pl.Float64),
        )
        is_out, is_beyond = self.display.out_and_beyond()
        rungs = rungs.drop("quantity").join(
            self.cases["place", "quantity", "so_far"], on="place", maintain_order="left"
        )
        # The pool leaves a dead rung some chance while the market bids for it. That is no reason to join the bid.
        return rungs.with_columns(is_out=is_out.fill_null(False), is_beyond=is_beyond.fill_null(False)).with_columns(
            pl.when(~pl.col("is_out")).then("bid_up_to")
        )

    def _stand_in_buckets(self) -> pl.DataFrame:
        unlisted = self.cases.join(self.decision.rungs, on="place", how="anti").drop_nulls("median")
        buckets = [
            (place, *pair)
            for place, *quantiles in unlisted.select("place", "low", "median", "high").iter_rows()
            for pair in pairwise([-INFINITY, *self.display.stand_in_edges(*quantiles), INFINITY])
        ]
        return pl.DataFrame(buckets, {"place": pl.Int64, "lower": pl.Float64, "upper": pl.Float64}, orient="row")

    @cached_property
    def notes(self) -> list[list[str]]:
        """What there is to say of each case, but for why it has no forecast or no order."""
        notes = [flags_at(self.forecast.notes, place) for place in range(self.cases.height)]
        for place, note in self.cases.drop_nulls("unlisted_note").select("place", "unlisted_note").iter_rows():
            notes[place].append(note)
        for place, name, note in self.evidence.drop_nulls("note").select("place", "name", "note").iter_rows():
            notes[place].append(f"{name}: {note}")
        for place, label, model, price in self._disagreements().iter_rows():
            notes[place].append(f"the model gives {label} {model:.0%}, far from its old quote of {price * 100:.0f}¢")
        return notes

    def _disagreements(self) -> pl.DataFrame:
        """Each case's old quote that lies furthest from the model, if that is far. Either may be the one in error."""
        model = pl.col("model_probability")
        return (
            self.rungs.filter(pl.col("read_at") - pl.col("quote_time") > FRESH_QUOTE)
            .with_columns(price=model.clip(pl.col("bid").fill_null(0), pl.col("ask").fill_null(1)))
            .with_columns(distance=(model - pl.col("price")).abs())
            .filter(pl.col("distance") >= LARGE_DISAGREEMENT)
            .sort("distance")
            .unique("place", keep="last")
            .select("place", "label", model, "price")
        )

    def reasons(self, place: int, rung: int | None) -> list[Caution]:
        """Why a rung gets no order, or with no rung why the case would get none."""
        return flags_at(self.forecast.cautions, place) if rung is None else flags_at(self.decision.reasons, rung)

    def problems(self) -> list[str]:
        missing = self.cases.with_columns(why=pl.Series(self.forecast.missing.tolist())).filter(pl.col("why") != "")
        groups = missing.group_by("date", "quantity", "why", maintain_order=True).agg("subject")
        return [f"no {day} {quantity} for {', '.join(names)}: {why}" for day, quantity, why, names in groups.rows()]

    def _note(self, remarks: Sequence[str], place: int, rung: int | None = None) -> str:
        reasons = [f"no order: {reason}" for reason in self.reasons(place, rung)]
        return "; ".join(filter(None, [self.forecast.missing[place], *remarks, *self.notes[place], *reasons]))

    def buckets(self, remarks: Sequence[str]) -> pl.DataFrame:
        """`remarks` are notes on every row."""
        later = ["worst_case_loss", "bid_up_to", "offer_from", *([] if self.changes is None else CHANGE_COLUMNS)]
        rungs = self.shown_rungs.select("place", "rung", *RUNG_COLUMNS, *later)
        table = self.cases.join(rungs, on="place", how="left", maintain_order="left_right")
        notes = [self._note(remarks, place, rung) for place, rung in table.select("place", "rung").iter_rows()]
        return table.with_columns(pl.col("so_far").cast(pl.Int64), note=pl.Series(notes, dtype=pl.String))

    def degrees(self, remarks: Sequence[str]) -> pl.DataFrame:
        """A row per whole degree, as far out as there is any chance worth a row."""
        covered = np.flatnonzero(self.forecast.covered)
        distribution = self.forecast.distribution.take(covered)
        edges = whole_number_edges(distribution.support())
        probabilities = bucket_probabilities(distribution, edges)[:, 1:-1]
        case, step = np.nonzero(probabilities >= LEAST_DEGREE_CHANCE)
        degree = (edges[case, step] + 0.5).astype(int)
        table = pl.DataFrame({"place": covered[case], "degree": degree, "probability": probabilities[case, step]})
        notes = pl.Series([self._note(remarks, place) for place in range(self.cases.height)], dtype=pl.String)
        return self.cases.with_columns(note=notes).join(table, on="place", how="left", maintain_order="left_right")
