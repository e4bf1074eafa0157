"""`ladder undo`"""

from typing import Annotated

from typer import Argument, Option

from ladder.support.errors import InputError


def undo(
    number: Annotated[int | None, Argument(metavar="[N]", min=1, help="Its number. By default the last.")] = None,
    list_them: Annotated[bool, Option("--list", help="Show the imports, and change nothing.")] = False,
) -> None:
    """Take back an import, with its settings, as if it had never been made."""
    from ladder.importing.undo import undo_import
    from ladder.report.grid import Columns, Grid
    from ladder.report.terminal import say, show
    from ladder.store.database import open_store
    from ladder.store.journal import imports
    from ladder.support.clock import stamp
    from ladder.support.files import default_home

    if list_them and number:
        raise InputError("Give either --list or a number.")
    with open_store(default_home()) as store:  # not the workspace, whose settings may be what is wrong
        if not list_them:
            undone = undo_import(store, number)
            say(f"Undid import {undone.number}: {undone.summary}")
            return
        standing = [vars(each) for each in imports(store) if each.batch is not None]
    columns: Columns = {
        ">import": lambda row: row["number"],
        "made": lambda row: stamp(row["made_at"]),
        "files": lambda row: row["summary"],
    }
    show(Grid.of("Imports", columns, standing) if standing else "There is no import to undo.")
