"""`ladder import`"""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ladder.support import clock
from ladder.support.errors import InputError

if TYPE_CHECKING:
    from ladder.importing.listing import GridOptions

LONGEST_DELAY = timedelta(days=30)


def import_files(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="CSV, Excel, Parquet, JSON, GRIB or NetCDF files, or folders.")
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
    model: Annotated[str | None, Option(metavar="NAME", help="For GRIB and NetCDF: what to call the model.")] = None,
    available_at: Annotated[str | None, Option(metavar="TIME", help="When a grid's run was published, in UTC.")] = None,
    delay: Annotated[
        str | None, Option(metavar="5h", help="Or how long after its run time each was, in m or h.")
    ] = None,
    variable: Annotated[
        str | None, Option(metavar="NAME", help="A grid's temperature, where its name does not tell.")
    ] = None,
    insist: Annotated[bool, Option("--insist", help="Store even the values that other evidence contradicts.")] = False,
) -> None:
    """Add your own forecasts, grids, observations, ladders, prices or questions: all of them, or none."""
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
    grids = _grid_options(model, available_at, delay, variable)
    for option, value in (("--table", table), ("--timezone", timezone), ("--symbol", symbol)):
        if grids and value:
            raise InputError(f"{option} is for tables, and --model for grids. Import them apart.")
    with open_workspace() as workspace:
        table = table or ("bars" if symbol else None)
        result = importer.import_files(workspace.store, paths, table, conventions, insist=insist, grids=grids)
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


def _grid_options(
    model: str | None, available_at: str | None, delay: str | None, variable: str | None
) -> "GridOptions | None":
    from ladder.importing.listing import NEEDED_FOR_GRIDS, GridOptions

    if not (model or available_at or delay or variable):
        return None
    if not (model and model.strip()) or bool(available_at) == bool(delay):
        raise InputError(f"{NEEDED_FOR_GRIDS}, and not both.")
    wait = clock.parse_duration(delay) if delay else timedelta()
    if wait is None or (delay and not timedelta() < wait <= LONGEST_DELAY):
        raise InputError(f"--delay {delay}: give the time from a run's start to its publication, such as 5h or 90m.")
    known = clock.parse_time(available_at, "--available-at") if available_at else None
    return GridOptions(model.strip().lower(), known, wait, variable)
