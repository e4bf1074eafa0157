"""`ladder status`"""

from typing import Annotated, Literal

from typer import Option

from ladder.cli.ending import finish


def status(form: Annotated[Literal["table", "json"], Option("--format", help="How to print it.")] = "table") -> None:
    """Each source's freshness and gaps. Exits 3 if anything needs attention, and 1 if the store is empty."""
    import json

    from ladder.pipelines.status import check_store
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.status import status_grids
    from ladder.report.terminal import show

    with open_workspace() as workspace:
        result = check_store(workspace.store, workspace.catalog)
    if form == "json":
        print(
            json.dumps(
                {"sources": result.sources.to_dicts(), "record": result.record.to_dicts(), "problems": result.problems},
                default=str,
            )
        )
    else:
        show(*status_grids(result))
    finish(result.problems)
