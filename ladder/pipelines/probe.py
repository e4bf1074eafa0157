"""`ladder status --probe`: one small real request to each service, through the real parser. Nothing is stored."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from ladder.catalog import Catalog, load_catalog
from ladder.sources.http import CHANGED_SHAPE, Http, SourceError, fault_of
from ladder.sources.jobs import Context, Coverage
from ladder.sources.services import load_services
from ladder.store.database import Store
from ladder.store.view import EPOCH, View
from ladder.support import clock, progress
from ladder.tasks import tasks_with_ladders

PROBED_STATION = "KNYC"
PROBES_AT_ONCE = 24


class Finding(NamedTuple):
    source: str
    works: bool
    detail: str


def probe_services(store: Store) -> list[Finding]:
    """With the shipped settings of one station, so that every user's report says the same."""
    shipped = load_catalog()
    catalog: Catalog = shipped.model_copy(update={"stations": {PROBED_STATION: shipped.stations[PROBED_STATION]}})
    nothing = View(store, EPOCH)
    with closing(Http(load_services(store.home))) as http, ThreadPoolExecutor(PROBES_AT_ONCE) as pool:
        context = Context(http, nothing, Coverage(nothing), catalog, store.home / "cache", clock.now())
        probes = [each for task in tasks_with_ladders(shipped) for each in task.downloads(context).probes()]
        return list(progress.track(pool.map(lambda each: _finding(*each), probes), "Asking", len(probes)))


def _finding(source: str, probe: Callable[[], str]) -> Finding:
    try:
        return Finding(source, True, probe())
    except SourceError as error:
        return Finding(source, False, str(error))
    except CHANGED_SHAPE as error:
        return Finding(source, False, f"its reply cannot be used: {fault_of(error)}")
