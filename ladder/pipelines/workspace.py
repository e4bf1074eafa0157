"""The store and the catalogue of one LADDER_HOME."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ladder.catalog import Catalog, Settings
from ladder.store.database import Store, open_store
from ladder.store.journal import imported_settings
from ladder.store.units import keep_units
from ladder.support.files import default_home


@dataclass(frozen=True)
class Workspace:
    store: Store
    catalog: Catalog


@contextmanager
def open_workspace(home: str | Path | None = None) -> Iterator[Workspace]:
    with open_store(Path(home).expanduser() if home else default_home()) as store:
        settings = Settings.of(store.home, imported_settings(store))
        catalog = settings.catalog()
        keep_units(store, catalog, settings)
        yield Workspace(store, catalog)
