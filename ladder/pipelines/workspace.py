"""The store and the catalogue of one LADDER_HOME."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ladder.catalog import Catalog, load_catalog
from ladder.store.database import Store, open_store
from ladder.support.files import default_home


@dataclass(frozen=True)
class Workspace:
    store: Store
    catalog: Catalog


@contextmanager
def open_workspace(home: str | Path | None = None) -> Iterator[Workspace]:
    folder = Path(home) if home else default_home()
    with open_store(folder) as store:
        yield Workspace(store, load_catalog(folder))
