"""A simulation put into a store, which is marked so that every output says that it is simulated."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import polars as pl

from ladder.catalog import Catalog
from ladder.pipelines.workspace import open_workspace
from ladder.store.append import append_named, mark_simulated


class Simulation(Protocol):
    def tables(self, catalog: Catalog) -> Iterator[tuple[str, pl.DataFrame]]: ...


def fill(home: Path, *simulations: Simulation) -> None:
    with open_workspace(home) as workspace, workspace.store.transaction():
        mark_simulated(workspace.store)
        for simulation in simulations:
            for table, rows in simulation.tables(workspace.catalog):
                append_named(workspace.store, table, rows)
