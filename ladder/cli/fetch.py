"""`ladder fetch`"""

from typing import Annotated

from typer import Option

from ladder.cli.ending import finish
from ladder.cli.options import Feeds, First, Last, Models, TaskName


def fetch(
    task: TaskName = "weather",
    first: First = None,
    last: Last = None,
    read: Annotated[
        str | None, Option(metavar="R", help="The read whose runs to fetch. By default the standard one.")
    ] = None,
    source: Annotated[
        list[str] | None, Option(metavar="S", help="Only this source, such as nbm or kalshi. Repeatable.")
    ] = None,
    model: Models = None,
    feed: Feeds = None,
) -> None:
    """Download history, by default the last week. It can be stopped and resumed, and asks for nothing twice."""
    from ladder.pipelines.fetch import fetch_period
    from ladder.pipelines.workspace import open_workspace
    from ladder.support import clock
    from ladder.tasks import make_task
    from ladder.tasks.task import Selection

    start, end = clock.parse_period(first, last)
    with open_workspace() as workspace:
        chosen = make_task(task, workspace.catalog, Selection.of(models=model, feeds=feed))
        finish(fetch_period(workspace.store, chosen, start, end, read, [each.lower() for each in source or ()]))
