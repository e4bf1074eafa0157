"""The question panel. A case is one question as it stood for one due date."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property

import numpy as np
import polars as pl

from ladder.calibration.distributions import Distribution, Tabulated
from ladder.catalog import Catalog
from ladder.entries.forecast import Forecast
from ladder.entries.panel import Panel
from ladder.store.search import Archive
from ladder.store.tables import ANSWERS, QUESTIONS, TIME
from ladder.store.view import View
from ladder.support.arrays import Bools, Floats, Ints, Texts

SUBJECT = pl.format("{}/{}", "source", "id")
INPUTS = ("question", "background", "resolution_criteria", "market_probability")


def yes_no(chance: Floats, reason: str | Texts) -> Forecast:
    points = np.array([-0.5, 0.5, 1.5]) + 0 * chance[:, None]
    return Forecast.of(Tabulated(points, np.stack([0 * chance, 1 - chance, 0 * chance + 1], axis=1)), reason)


def chance_of_yes(forecast: Forecast) -> Floats:
    return np.where(
        forecast.covered, 1 - forecast.distribution.cdf(np.full((len(forecast.missing), 1), 0.5))[:, 0], np.nan
    )


class QuestionPanel(Panel):
    def __init__(
        self,
        view: View,
        catalog: Catalog,
        read: str,
        asked_again: tuple[date, Sequence[str], datetime] | None = None,
        learning_ends: datetime | None = None,
    ) -> None:
        """`asked_again` reads some subjects of one date at another time, as they stood then."""
        versions = view.versions(QUESTIONS).with_columns(subject=SUBJECT, date="due_date", quantity=pl.lit("yes"))
        due = pl.col("date").cast(TIME) if read == "due" else pl.col("available_at")
        cases = versions.unique(["subject", "date"], keep="first").with_columns(
            read_at=pl.max_horizontal("available_at", due)
        )
        if asked_again:
            day, subjects, moment = asked_again
            newest = versions.filter(pl.col("subject").is_in(subjects), date=day).unique("subject", keep="last")
            cases = pl.concat([cases, newest.with_columns(read_at=pl.lit(moment, TIME))]).unique(
                ["subject", "date"], keep="last"
            )
        cases = cases.sort("date", "subject")
        answers = view.versions(ANSWERS).select(subject=SUBJECT, value="outcome", known_at="available_at")
        super().__init__(
            view,
            catalog,
            read,
            cases,
            cases.select("subject", row=pl.int_range(pl.len())).join(answers, on="subject").drop("subject"),
            learning_ends,
        )
        self.followed, self.first_input = set(cases["subject"]), date.min

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.view)

    @property
    def is_due(self) -> Bools:
        """Not a question whose answer was out by its read."""
        answered = self.truth_versions.join(self.cases, on="row").filter(pl.col("known_at") <= pl.col("read_at"))
        return ~np.isin(np.arange(self.cases.height), answered["row"])

    def settled(self, moment: datetime, since: datetime | None = None) -> Ints:
        """Each question answered by a moment, once: as first read (from `since`), and oldest first."""
        cases = self.cases.filter(self.is_due & np.isfinite(self.truth(moment)))
        cases = cases.filter(pl.col("read_at") >= since) if since else cases
        return cases.sort("read_at", "subject").unique("subject", keep="first", maintain_order=True)["row"].to_numpy()

    def inputs(self, rows: Ints) -> pl.DataFrame:
        return self.cases[rows].select(INPUTS)

    def scoring_edges(self, rows: Ints, forecast: Distribution, outcomes: Floats) -> Floats:
        return np.full((len(rows), 1), 0.5)
