"""`ladder fetch`"""

from typing import Annotated

from typer import Option

from ladder.cli.ending import finish
from ladder.cli.options import Feeds, First, Last, Models, TaskName
from ladder.support.errors import InputError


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
    subject: Annotated[
        list[str] | None,
        Option(metavar="S", help="Only this underlying's ladders, and its hourly ones too. Repeatable."),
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

    if subject and task != "prices":
        raise InputError(f"--subject is for prices. For {task}, everything comes in the same downloads: leave it out.")
    start, end = clock.parse_period(first, last)
    with open_workspace() as workspace:
        chosen = make_task(task, workspace.catalog, Selection.of(subject, models=model, feeds=feed))
        finish(fetch_period(workspace.store, chosen, start, end, read, [each.lower() for each in source or ()]))
