"""`ladder backtest`: every entry on every past case, each fitted only on what its read knew."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import polars as pl

from ladder.entries.panel import Panel
from ladder.market.benchmark import FAIR_RULE, EmptyBids
from ladder.pipelines.scoring import LADDERS, Scorecard
from ladder.scoring import leaderboard
from ladder.scoring.leaderboard import SPLITS, Lineup
from ladder.scoring.table import ScoreTable
from ladder.store.database import Store
from ladder.store.view import View
from ladder.support import clock
from ladder.support.arrays import Ints
from ladder.support.errors import LadderError, unknown
from ladder.tasks.task import Task, entry_name


@dataclass(frozen=True)
class Backtest:
    task: Task
    read: str
    lineup: Lineup
    card: Scorecard
    simulated: bool
    marks: Sequence[str] = ()  # what every output must say first

    @cached_property
    def _all_scores(self) -> pl.DataFrame:
        return self.card.scores(self._orders)

    @cached_property
    def _orders(self) -> pl.DataFrame:
        return self.card.orders()

    @cached_property
    def orders(self) -> pl.DataFrame:
        """The orders of `predict --bankroll 1000` at each read, with their profit: orders.csv."""
        return self._labelled(self._orders.drop("variance"))

    @cached_property
    def table(self) -> ScoreTable:
        return ScoreTable(self._all_scores, self.task.resample)

    def _labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        notes = [mark.split(":")[0].lower() for mark in self.marks]
        if self.simulated:
            notes.insert(0, "simulated")
        return frame.with_columns(note=pl.lit("; ".join(notes))) if notes and frame.height else frame

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every entry's every case: scores.csv."""
        return self._labelled(self._all_scores.filter(pl.col("entry").is_in(self.lineup.entries)))

    @cached_property
    def leaderboard(self) -> pl.DataFrame:
        """A row per entry: leaderboard.csv."""
        return self._labelled(leaderboard.leaderboard(self.table, self.lineup))

    @cached_property
    def left_out(self) -> pl.DataFrame:
        return self._counts(self.card.left_out, "reason")

    @cached_property
    def notes(self) -> pl.DataFrame:
        return self._counts(self.card.notes, "note")

    def _counts(self, counts: Counter[tuple[str, str]], name: str) -> pl.DataFrame:
        hidden = set(self.task.references) - set(self.lineup.entries)
        rows = [(entry, text, count) for (entry, text), count in counts.most_common() if count and entry not in hidden]
        return pl.DataFrame(rows, {"entry": pl.String, name: pl.String, "cases": pl.Int64}, orient="row")

    @property
    def headliner(self) -> str:
        ranked = sorted(self.leaderboard["entry"], key=lambda name: name != self.lineup.leader)
        return next((name for name in ranked if name not in self.lineup.references), ranked[0])

    def compare(self, *pairs: tuple[str, str]) -> pl.DataFrame:
        """Paired differences in log score, with intervals. Either of a pair may be `market`."""
        return self._labelled(leaderboard.comparisons(self.table, self._known(pairs)))

    def _known(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        pairs = [(entry_name(entry), entry_name(other)) for entry, other in pairs]
        for name in (name for pair in pairs for name in pair):
            if name not in (choices := [*self.lineup.entries, *self.lineup.references, "market"]):
                raise unknown("entry to compare", name, dict.fromkeys(choices))
        return pairs

    def split(self, by: str, *pairs: tuple[str, str]) -> pl.DataFrame:
        """Comparisons by station or month. By default the best entry against the baseline and the market."""
        by = "subject" if by == "station" else by
        if by not in SPLITS:
            raise unknown("split", by, ("station", *SPLITS))
        others = dict.fromkeys([self.lineup.references[0], "market"])
        return self._labelled(
            leaderboard.split(self.table, by, self._known(pairs) or [(self.headliner, other) for other in others])
        )


def run_backtest(
    store: Store,
    task: Task,
    first: date | None,
    last: date | None,
    read: str | None,
    named: Sequence[str],
    empty_bids: EmptyBids = FAIR_RULE,
) -> Backtest:
    now = clock.now()
    view, read = View(store, now), read or task.standard_read
    entries = [task.entry(view, name) for name in dict.fromkeys(map(entry_name, named))] or task.entries(view)
    shown, controls = [each.name for each in entries], [each.name for each in entries if each.ladders_only]
    entries += [task.entry(view, name) for name in task.references if name not in shown]
    card = Scorecard(task, empty_bids)
    for panel in task.panels(view, read, min(last or date.max, now.date() + timedelta(days=1))):
        card.add(
            panel,
            _wanted(task, panel, first or panel.first_input, last or date.max, now),
            entries,
            open_ended=last is None,
        )
    card.left_out.update(
        {(LADDERS, why): count for why, count in task.unmatched_ladders(view, read, first, last).items()}
    )
    lineup = Lineup(shown, shown if named else [task.leader, *task.references], task.leader, task.references, controls)
    result = Backtest(task, read, lineup, card, view.simulated)
    if not card.parts or not lineup.main_cases(result.table).any():
        raise LadderError(_nothing_scored(result, first, last))
    return result


def _wanted(task: Task, panel: Panel, first: date, last: date, now: datetime) -> Ints:
    narrowed = task.selection.models or task.selection.feeds
    followed = pl.col("subject").is_in(list(panel.followed)) | (not narrowed)
    return panel.rows_where(
        task.shows(), followed, pl.col("date").is_between(first, last), pl.col("read_at") <= now, panel.is_due
    )


def _nothing_scored(result: Backtest, first: date | None, last: date | None) -> str:
    reasons = result.left_out.filter(pl.col("entry").is_in([*result.lineup.case_setters, LADDERS])).head(4)
    why = "".join(f"\n  {entry}: {reason} ({count:,} cases)" for entry, reason, count in reasons.iter_rows())
    fetch = f"ladder fetch {result.task.name} --from {first or 'DATE'} --to {last or 'DATE'}"
    cause = f"the entries share none.{why}" if why else "no outcome is stored for these dates."
    return f"No case could be scored: {cause}\nBring more with `{fetch}` or `ladder import`."
