"""`ladder predict`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ladder.cli.ending import finish
from ladder.cli.options import Feeds, Models, Offline, Quantity, Subjects, TaskName

if TYPE_CHECKING:
    from ladder.pipelines.predict import Prediction


def predict(
    task: TaskName = "weather",
    date: Annotated[
        str, Option(metavar="D", help="A date, today, tomorrow, or open for all now trading.")
    ] = "tomorrow",
    as_of: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="The read, in UTC. By default now, or the standard read of a day that has ended.",
        ),
    ] = None,
    subject: Subjects = None,
    quantity: Quantity = None,
    entry: Annotated[str | None, Option(metavar="E", help="An entry's name, or FILE.py:NAME.")] = None,
    by: Annotated[Literal["bucket", "degree"], Option(help="A row per rung, or per whole degree.")] = "bucket",
    model: Models = None,
    feed: Feeds = None,
    form: Annotated[Literal["table", "csv", "json"], Option("--format", help="How to print it.")] = "table",
    out: Annotated[
        str | None,
        Option(metavar="PATH", help="Write a .csv, .json, .parquet or .html file. May hold {date}, {task}, {as_of}."),
    ] = None,
    bankroll: Annotated[float | None, Option(metavar="DOLLARS", help="Size the orders for this bankroll.")] = None,
    positions: Annotated[
        Path | None, Option(metavar="FILE", help="What you hold: ticker, side, contracts, price.")
    ] = None,
    kelly: Annotated[float, Option(metavar="SHARE", help="The fraction of Kelly's stake.")] = 0.25,
    max_stake: Annotated[float, Option(metavar="SHARE", help="The most of the bankroll to stake on one date.")] = 0.1,
    min_edge: Annotated[float, Option(metavar="DOLLARS", help="The least edge, after fees, worth an order.")] = 0.03,
    no_quotes: Annotated[
        bool, Option("--no-quotes", help="Leave out Kalshi's prices and all that is made from them.")
    ] = False,
    offline: Offline = False,
) -> None:
    """Probabilities for every rung, beside the market's quotes."""
    from ladder import api, tabular

    if out:
        tabular.check_suffix(Path(out), ".html")
    result = api.prediction(
        task,
        date=date,
        as_of=as_of,
        subject=subject,
        quantity=quantity,
        entry=entry,
        model=model,
        feed=feed,
        offline=offline,
        quotes=not no_quotes,
        bankroll=bankroll,
        positions=positions,
        kelly=kelly,
        max_stake=max_stake,
        min_edge=min_edge,
    )
    if out:
        _write(result, by, out)
    if form != "table":
        sys.stdout.write((tabular.as_csv if form == "csv" else tabular.as_json)(result.table(by)))
        sys.stdout.flush()
    elif not out:
        show_prediction(result, by, in_full=bool(subject) and task != "questions")
    finish(result.problems)


def show_prediction(result: "Prediction", by: str = "bucket", *, in_full: bool) -> None:
    from ladder.report import prediction as grids
    from ladder.report.figures import SIMULATED
    from ladder.report.terminal import show

    draw = grids.degrees if by == "degree" else grids.ladders if in_full else grids.summary
    show(*[SIMULATED] * result.simulated, *draw(result))


def _write(result: "Prediction", by: str, template: str) -> None:
    from ladder.report.terminal import say
    from ladder.tabular import write_table

    days = sorted({each.cases["date"][0] for each in result.outlooks})
    for chosen in [[day] for day in days] if "{date}" in template else [days] * bool(days):
        part = replace(result, outlooks=[each for each in result.outlooks if each.cases["date"][0] in chosen])
        as_of = max(each.cases["as_of"][0] for each in part.outlooks)
        name = template.replace("{date}", str(chosen[0])).replace("{task}", result.task)
        path = Path(name.replace("{as_of}", f"{as_of:%Y%m%dT%H%M%SZ}")).expanduser()
        if path.suffix.lower() == ".html":
            from ladder.report.page import write_ladders

            write_ladders(path, part)
        else:
            write_table(part.table(by), path)
        say(f"Wrote {path}")
