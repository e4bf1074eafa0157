"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

TaskName = Annotated[str, Argument(metavar="[TASK]", help="weather, prices or questions.")]
Subjects = Annotated[
    list[str] | None,
    Option("--subject", metavar="S", help="A station (KNYC) or underlying (spx). Repeatable."),
]
Quantity = Annotated[str | None, Option(metavar="Q", help="high or low. By default both.")]
Models = Annotated[list[str] | None, Option("--model", metavar="M", help="Use only this model. Repeatable.")]
Feeds = Annotated[list[str] | None, Option("--feed", metavar="F", help="Use only this feed. Repeatable.")]
First = Annotated[str | None, Option("--from", metavar="DATE", help="The first date.")]
Last = Annotated[str | None, Option("--to", metavar="DATE", help="The last date.")]
Offline = Annotated[bool, Option("--offline", help="Never open a network connection.")]
