"""`ladder import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ladder.support.errors import InputError


def import_files(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="CSV or Parquet files, or folders of them.")],
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table, where the file's name does not give it.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of times that state none, such as UTC.")
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="How to read a date like 01/02/2026.", show_default=False),
    ] = None,
    symbol: Annotated[str | None, Option(metavar="S", help="The symbol of bars whose file has none.")] = None,
) -> None:
    """Add forecasts, observations, readings, rungs, quotes, bars, questions or documents: all of them, or none."""
    from ladder.catalog import load_catalog
    from ladder.importing import importer
    from ladder.importing.cells import Conventions
    from ladder.pipelines.audit import disagreements
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.terminal import say
    from ladder.store.view import whole_store
    from ladder.support.specs import zone_name

    if symbol and table not in (None, "bars"):
        raise InputError(f"--symbol is for bars, not {table}. Leave it out.")
    try:
        conventions = Conventions(timezone and zone_name(timezone), day_first, symbol)
    except ValueError as error:
        raise InputError(f"--timezone: {error}.") from None
    with open_workspace() as workspace:
        files = importer.import_files(workspace.store, paths, table or ("bars" if symbol else None), conventions)
        catalog = load_catalog(workspace.store.home)
        for file in files:
            say(f"{file.path}: {file.rows.height:,} {file.table}, {file.added.new:,} new")
            counts = (
                disagreements(whole_store(workspace.store), catalog, file.table, file.rows) if file.added.new else {}
            )
            if file.added.changed:
                counts["rows that change a stored value, and so are known only from now"] = file.added.changed
            for kind, count in counts.items():
                say(f"  Warning: {kind}: {count:,}")
