"""`ladder positions`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from ladder.cli.ending import finish
from ladder.cli.options import AsOf, Form, Offline


def positions(
    file: Annotated[Path, Argument(metavar="FILE", help="Your own table, or Kalshi's positions or fills.")],
    as_of: AsOf = None,
    form: Form = None,
    offline: Offline = False,
) -> None:
    """What each holding is worth, and whether to hold or sell it."""
    from ladder.importing import tabular
    from ladder.importing.positions import read_positions
    from ladder.pipelines.holdings import value_holdings
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.holdings import holdings_grids
    from ladder.report.terminal import show
    from ladder.support.clock import parse_time

    held, moment = read_positions(file), parse_time(as_of, "--as-of") if as_of else None
    with open_workspace() as workspace:
        holdings = value_holdings(workspace.store, workspace.catalog, held, moment, offline)
    if form in ("csv", "json"):
        sys.stdout.write((tabular.as_csv if form == "csv" else tabular.as_json)(holdings.table()))
    else:
        show(*holdings_grids(holdings))
    finish(holdings.problems)
