"""One look of `ladder watch`: predict, note what is new, and tell of it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from ladder.pipelines.predict import Prediction, Request, run_predict
from ladder.pipelines.workspace import open_workspace
from ladder.report.events import Event, news_of
from ladder.report.ladder_case import cases_of
from ladder.sources.alerts import Send
from ladder.sources.http import SourceError
from ladder.store import desk
from ladder.store.database import Store
from ladder.support import clock
from ladder.support.errors import InputError, LadderError
from ladder.tasks import make_task
from ladder.tasks.task import Selection


@dataclass(frozen=True)
class Look:
    prediction: Prediction | None
    problems: list[str]
    undelivered: str | None = None  # why some events are still waiting


@dataclass(frozen=True)
class Watch:
    task: str
    selection: Selection
    request: Request
    offline: bool
    audience: str  # each is told of every event, whatever the others were told
    send: Send | None = None

    @property
    def scope(self) -> str:
        audience = hashlib.sha256(self.audience.encode()).hexdigest()[:16]  # a webhook's address is a secret
        return f"watch {self.task} {'replay' if self.request.as_of else 'live'} {audience}"

    def look(self, show: Callable[[Event], None]) -> Look:
        with open_workspace() as workspace:
            store, task = workspace.store, make_task(self.task, workspace.catalog, self.selection, offline=self.offline)
            if not task.has_ladders:
                raise InputError(f"{self.task} have no ladders to watch. Choose weather or prices.")
            try:
                prediction = run_predict(store, task, self.request)
            except InputError:
                raise
            except LadderError as error:
                look, failures = Look(None, [str(error).rstrip(".")]), {"forecast": str(error)}
            else:
                look = Look(prediction, prediction.problems)
                failures = {each.split(":")[0]: f"{each}." for each in prediction.failures}
            self._note(store, look, failures, self.request.as_of or clock.now())
            for event in desk.waiting_events(store, self.scope, "is_shown"):
                show(event)
                desk.mark_event(store, self.scope, event, "is_shown")
            return replace(look, undelivered=self._deliver(store))

    def _note(self, store: Store, look: Look, failures: dict[str, str], moment: datetime) -> None:
        cases, held = cases_of(look.prediction) if look.prediction else None, self.request.sizing.positions.to_dicts()
        with store.transaction():
            news = news_of(cases, failures, held, desk.recall(store, self.scope), moment)
            if look.prediction and look.prediction.simulated:
                news.events = [each | {"text": f"SIMULATED: {each['text']}"} for each in news.events]
            desk.add_events(store, self.scope, news.events, clock.now())
            desk.memorise(store, self.scope, news.memos)

    def _deliver(self, store: Store) -> str | None:
        """In order, so the first that fails holds up the rest until the next look."""
        for event in desk.waiting_events(store, self.scope, "is_delivered"):
            try:
                if self.send:
                    self.send(event)
            except SourceError as error:
                return f"an alert will be sent again, since {error}"
            desk.mark_event(store, self.scope, event, "is_delivered")
        return None
