"""`ladder status`"""

import json
from typing import Annotated, Literal

from typer import Option

from ladder.cli.ending import finish

Form = Annotated[Literal["table", "json"], Option("--format", help="How to print it.")]


def status(
    form: Form = "table",
    probe: Annotated[
        bool, Option("--probe", help="Ask each service once, and say whether ladder can read it.")
    ] = False,
) -> None:
    """Each source's freshness and gaps. Exits 3 if anything needs attention, and 1 if the store is empty."""
    if probe:
        _probe(form)
        return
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


def _probe(form: str) -> None:
    import platform
    from importlib.metadata import version

    from ladder.pipelines.probe import probe_services
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.grid import printable

    with open_workspace() as workspace:
        findings = probe_services(workspace.store)
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    about = f"ladder {version('kalshi-ladder')}, {system}"
    if form == "json":
        print(json.dumps({"about": about, "probes": [each._asdict() for each in findings]}))
    else:  # unwrapped, to be pasted
        print(about)
        for each in findings:
            print(f"{each.source:16} {'works' if each.works else 'FAILS'}: {printable(each.detail)}")
    failed = [each.source for each in findings if not each.works]
    finish([f"{len(failed)} of {len(findings)} probes failed"] if failed else [])
