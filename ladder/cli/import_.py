"""`ladder import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ladder.support.errors import InputError


def import_files(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="CSV, Excel, Parquet or JSON files, or folders of them.")
    ],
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
    insist: Annotated[bool, Option("--insist", help="Store even the values that other evidence contradicts.")] = False,
) -> None:
    """Add forecasts, observations, readings, rungs, quotes, bars, questions or documents: all of them, or none."""
    from ladder.importing import importer
    from ladder.importing.cells import Conventions
    from ladder.pipelines.disagreements import disagreements
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.imports import table_lines
    from ladder.report.terminal import say
    from ladder.store.view import whole_store
    from ladder.support.specs import zone_name

    table = table and table.lower()
    if symbol and table not in (None, "bars"):
        raise InputError(f"--symbol is for bars, not {table}. Leave it out.")
    try:
        conventions = Conventions(timezone and zone_name(timezone), day_first, symbol)
    except ValueError as error:
        raise InputError(f"--timezone: {error}.") from None
    with open_workspace() as workspace:
        table = table or ("bars" if symbol else None)
        result = importer.import_files(workspace.store, paths, table, conventions, insist=insist)
        for message in (*result.settings, *(f"Warning: skipped {each}." for each in result.skipped)):
            say(message)
        for each in result.tables:
            counts = (
                disagreements(whole_store(workspace.store), result.catalog, each.name, each.rows)
                if each.added.new
                else {}
            )
            for line in table_lines(each, counts):
                say(line)
    say(f"This was import {result.number}. `ladder undo {result.number}` takes it back.")
