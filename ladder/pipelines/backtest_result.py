"""A backtest's result: its tables, and the comparisons that can be asked of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ladder.entries.entry import entry_name
from ladder.pipelines.scoring import ORDERS, Findings
from ladder.scoring import leaderboard, reliability, splits
from ladder.scoring.leaderboard import Lineup
from ladder.scoring.table import CASE, MARKET, ScoreTable
from ladder.support.errors import InputError, some_of, unknown
from ladder.tasks.task import Task

Pair = tuple[str, str]
FIRST_COLUMNS = [*CASE, "read", "entry", "outcome"]
LATER_COLUMNS = ["close_time", "mean", "sd", "crps", "old_quotes"]


@dataclass(frozen=True, repr=False)
class Backtest:
    task: Task
    reads: Sequence[str]  # earliest first
    lineup: Lineup
    found: Findings
    simulated: bool
    marks: Sequence[str] = ()  # what every output must say first
    problems: Sequence[str] = ()  # why it is degraded
    hints: Sequence[str] = ()  # how to get more cases

    def __repr__(self) -> str:
        dates, entries = self.table.cases["date"], some_of(self.leaderboard["entry"].to_list(), 3)
        task = f"simulated {self.task.name}" if self.simulated else self.task.name
        return f"<Backtest of {task}, {dates[0]} to {dates[-1]}, {len(dates):,} cases: {entries}>"

    @cached_property
    def table(self) -> ScoreTable:
        return ScoreTable(
            [each for each in self.found.scores if each.entry not in self.found.failures], self.task.resample
        )

    def labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        notes = [mark.split(":")[0].lower() for mark in self.marks]
        if self.simulated:
            notes.insert(0, "simulated")
        return frame.with_columns(note=pl.lit("; ".join(notes))) if notes and frame.height else frame

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Every entry's every case: scores.csv."""
        return pl.concat(self.score_parts(self.lineup.entries))

    def score_parts(self, entries: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Of `scores`, a panel and an entry at a time."""
        sheets = [each for each in self.found.scores if each.entry in entries]
        schemas = {(*each.scores.columns, *each.on_ladders.columns): each for each in sheets}.values()
        none = pl.concat(
            (each._replace(covered=each.covered[:0], scores=each.scores.clear()).frame() for each in schemas),
            how="diagonal",
        )
        later = [name for name in LATER_COLUMNS if name in none.columns]
        none = none.select(*FIRST_COLUMNS, pl.exclude(*FIRST_COLUMNS, *later), *later)
        for sheet in sheets:
            yield self.labelled(pl.concat([none, sheet.frame()], how="diagonal"))

    @cached_property
    def orders(self) -> pl.DataFrame:
        """The orders of `predict --bankroll 1000` at each read, with their profit: orders.csv."""
        orders = pl.concat([pl.DataFrame(schema=ORDERS), *self.found.orders], how="diagonal")
        return self.labelled(orders.sort(*CASE, "as_of", maintain_order=True).drop("variance"))

    @cached_property
    def leaderboard(self) -> pl.DataFrame:
        """A row per entry: leaderboard.csv."""
        return self.labelled(leaderboard.leaderboard(self.table, self.lineup))

    @cached_property
    def reliability(self) -> pl.DataFrame:
        """How often the rungs in each tenth of chance came true: reliability.csv."""
        tallies = pl.concat(self.found.tallies).filter(pl.col("entry").is_in(self.lineup.entries))
        return self.labelled(reliability.reliability(tallies))

    @cached_property
    def left_out(self) -> pl.DataFrame:
        return self._counts(self.found.left_out, "reason")

    @cached_property
    def notes(self) -> pl.DataFrame:
        return self._counts(self.found.notes, "note")

    def _counts(self, counts: Counter[tuple[str, str]], name: str) -> pl.DataFrame:
        hidden = set(self.task.references) - set(self.lineup.entries)
        rows = [(entry, text, count) for (entry, text), count in counts.most_common() if count and entry not in hidden]
        return pl.DataFrame(rows, {"entry": pl.String, name: pl.String, "cases": pl.Int64}, orient="row")

    @property
    def headliner(self) -> str:
        """Our own entry, or else the best of those that are no baseline."""
        ranked = [name for name in self.leaderboard["entry"] if name not in self.lineup.needless]
        ranked.sort(key=lambda name: (name in self.lineup.references, name != self.lineup.leader))
        return ranked[0]

    def compare(self, *pairs: object) -> pl.DataFrame:
        """Paired differences in log score, with intervals: `compare("a", "b")`, or several such pairs as tuples."""
        return self.labelled(splits.comparisons(self.table, self._pairs(pairs)))

    def split(self, by: str | Sequence[str] = (), *pairs: object) -> pl.DataFrame:
        """Comparisons by station, quantity, month, season or read, or by several of those at once."""
        return self.labelled(splits.split(self.table, splits.parse_split(by), self._pairs(pairs), self.reads))

    def _pairs(self, given: Sequence[object]) -> list[Pair]:
        """By default the best entry against the baseline and the market."""
        if not given:
            others = [self.lineup.references[0], *([MARKET] if self.found.has_quotes else [])]
            return [(self.headliner, other) for other in dict.fromkeys(others)]
        if (
            len(given) == 1
            and isinstance(given[0], list | tuple)
            and all(isinstance(each, list | tuple) for each in given[0])
        ):
            given = given[0]
        if len(given) == 2 and all(isinstance(each, str | type) and "," not in str(each) for each in given):
            given = [given]
        return [(self._known(entry), self._known(other)) for entry, other in map(parse_pair, given)]

    def _known(self, given: str | type) -> str:
        choices = [*self.lineup.entries, *self.lineup.references, *self.found.failures, MARKET]
        name = given if isinstance(given, str) else given.__name__
        found = name if name in choices else {entry_name(each): each for each in choices}.get(entry_name(name))
        if found is None:
            raise unknown("entry to compare", name, dict.fromkeys(choices))
        return found


def parse_pair(given: object) -> tuple[str | type, str | type]:
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    if not (
        isinstance(names, list | tuple) and len(names) == 2 and all(isinstance(each, str | type) for each in names)
    ):
        raise InputError(f"--compare {given}: give two entries, such as --compare raw-aifs,raw-ifs.")
    return names[0], names[1]
