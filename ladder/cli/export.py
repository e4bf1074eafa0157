"""`ladder export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument


def export(
    table: Annotated[
        str, Argument(help="forecasts, observations, readings, rungs, quotes, bars, questions or documents.")
    ],
    path: Annotated[Path, Argument(help="A .csv, .parquet or .json file; for forecasts also .nc.")],
) -> None:
    """Write a table of the store, with every version of every row."""
    from ladder.importing.exporter import export_table
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.terminal import say
    from ladder.store.view import whole_store

    with open_workspace() as workspace:
        count = export_table(whole_store(workspace.store), workspace.catalog, table.lower(), path)
    say(f"Wrote {count:,} {table} to {path}")
