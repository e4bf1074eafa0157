"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

TaskName = Annotated[str, Argument(metavar="[TASK]", help="weather, prices or questions.")]
Subjects = Annotated[
    list[str] | None,
    Option("--subject", metavar="S", help="A city (chicago), station (KNYC), underlying (spx) or ticker. Repeatable."),
]
Quantity = Annotated[str | None, Option(metavar="Q", help="high or low. By default both.")]
Models = Annotated[list[str] | None, Option("--model", metavar="M", help="Use only this model. Repeatable.")]
Feeds = Annotated[list[str] | None, Option("--feed", metavar="F", help="Use only this feed. Repeatable.")]
First = Annotated[str | None, Option("--from", metavar="DATE", help="The first date.")]
Last = Annotated[str | None, Option("--to", metavar="DATE", help="The last date.")]
Offline = Annotated[bool, Option("--offline", help="Never open a network connection.")]
AsOf = Annotated[
    str | None,
    Option(metavar="TIME", help="The read, in UTC. By default now, or the standard read of a day that has ended."),
]
Form = Annotated[
    Literal["table", "csv", "json"] | None, Option("--format", help="How to print it. By default a table.")
]
Bankroll = Annotated[float | None, Option(metavar="DOLLARS", help="Size the orders for this bankroll.")]
Positions = Annotated[Path | None, Option(metavar="FILE", help="What you hold: your own table, or Kalshi's file.")]
