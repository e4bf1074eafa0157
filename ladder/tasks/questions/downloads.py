"""What the question task downloads: any Kalshi market, by its ticker."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from ladder.sources.jobs import Context, Job
from ladder.sources.kalshi_questions import SOURCE, question_job
from ladder.store.tables import ANSWERS, QUESTIONS
from ladder.tasks.task import Target


class QuestionDownloads:
    sources: Sequence[str] = (SOURCE,)
    ignores: Sequence[str] = ("--from", "--to", "--read")

    def __init__(self, context: Context, subjects: Sequence[str]) -> None:
        """The subjects that the store does not have from elsewhere, or else every open Kalshi question."""
        stored = context.view.versions(QUESTIONS).select("source", "id").unique()
        unanswered = stored.filter(source=SOURCE).join(context.view.versions(ANSWERS), on=["source", "id"], how="anti")
        elsewhere = {each for source, each in stored.rows() if source != SOURCE}
        named = [each.removeprefix(f"{SOURCE}/") for each in subjects]
        self._tickers = (
            [each for each in named if each not in elsewhere and "/" not in each] if named else sorted(unanswered["id"])
        )
        self._context = context

    def for_period(self, first: date, last: date, read: str) -> Iterator[Job]:
        return (question_job(self._context, ticker) for ticker in self._tickers)

    def for_targets(self, targets: Sequence[Target]) -> Iterator[tuple[float, Job]]:
        return ((0, question_job(self._context, ticker)) for ticker in self._tickers)

    def probes(self) -> Iterator[tuple[str, Callable[[], str]]]:
        return iter(())  # its one service is the ladders'
