"""`ladder predict`"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ladder.cli.ending import finish
from ladder.cli.options import AsOf, Bankroll, Feeds, Form, Models, Offline, Positions, Quantity, Subjects, TaskName
from ladder.support.errors import InputError

if TYPE_CHECKING:
    from ladder.pipelines.predict import Prediction


def predict(
    task: TaskName = "weather",
    date: Annotated[
        str | None, Option(metavar="D", help="A date, today, tomorrow (the default), or open for all now trading.")
    ] = None,
    as_of: AsOf = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Show what changed since a time, or your last look: last.")
    ] = None,
    subject: Subjects = None,
    quantity: Quantity = None,
    entry: Annotated[str | None, Option(metavar="E", help="An entry's name, or FILE.py:NAME.")] = None,
    by: Annotated[Literal["bucket", "degree"], Option(help="A row per rung, or per whole degree.")] = "bucket",
    model: Models = None,
    feed: Feeds = None,
    form: Form = None,
    out: Annotated[
        str | None,
        Option(metavar="PATH", help="Write a .csv, .json, .parquet or .html file. May hold {date}, {task}, {as_of}."),
    ] = None,
    bankroll: Bankroll = None,
    positions: Positions = None,
    kelly: Annotated[
        float | None, Option(metavar="SHARE", help="The fraction of Kelly's stake. By default 0.25.")
    ] = None,
    max_stake: Annotated[
        float | None, Option(metavar="SHARE", help="The most of the bankroll to stake on one date. By default 0.1.")
    ] = None,
    min_edge: Annotated[
        float | None, Option(metavar="DOLLARS", help="The least edge, after fees, worth an order. By default 0.03.")
    ] = None,
    no_quotes: Annotated[
        bool, Option("--no-quotes", help="Leave out Kalshi's prices and all that is made from them.")
    ] = False,
    offline: Offline = False,
) -> None:
    """Probabilities for every rung, beside the market's quotes."""
    from ladder import api
    from ladder.importing import tabular

    if out and tabular.check_suffix(Path(out), ".html") == ".html" and by == "degree":
        raise InputError("A page shows rungs. For --by degree, give --out a .csv, .json or .parquet path.")
    is_watched = sys.stdout.isatty() and form in (None, "table")
    result = api.prediction(
        task,
        date=date,
        as_of=as_of,
        subject=subject,
        quantity=quantity,
        entry=entry,
        by=by,
        explains=bool(subject) and form in (None, "table"),
        show_provisional=partial(_show_provisional, in_full=bool(subject)) if is_watched else None,
        since=since,
        draws=bool(out and out.lower().endswith(".html")),
        is_a_look=form == "table" or not (form or out),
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
        _write(result, out)
    if form in ("csv", "json"):
        sys.stdout.write((tabular.as_csv if form == "csv" else tabular.as_json)(result.table()))
        sys.stdout.flush()
    elif form or not out:
        show_prediction(result, in_full=bool(subject))
    finish(result.problems)


def _show_provisional(result: "Prediction", *, in_full: bool) -> None:
    from ladder.report.terminal import show

    show("Provisional, and with no orders: the models are not calibrated until their history has come.")
    show_prediction(result, in_full=in_full)


def show_prediction(result: "Prediction", *, in_full: bool) -> None:
    from ladder.report import prediction as grids
    from ladder.report.figures import SIMULATED
    from ladder.report.terminal import show

    if result.simulated:
        show(SIMULATED)
    if result.by == "degree":
        show(*grids.degrees(result))
    elif in_full:
        show(*grids.ladders(result))
    else:
        show(*grids.summary(result))


def _write(result: "Prediction", template: str) -> None:
    from ladder.importing.tabular import write_table
    from ladder.report.terminal import say

    days = sorted({each.cases["date"][0] for each in result.outlooks})
    if not days:
        return
    for chosen in [[day] for day in days] if "{date}" in template else [days]:
        part = replace(result, outlooks=[each for each in result.outlooks if each.cases["date"][0] in chosen])
        as_of = max(each.cases["as_of"][0] for each in part.outlooks)
        name = template.replace("{date}", str(chosen[0])).replace("{task}", result.task.name)
        path = Path(name.replace("{as_of}", f"{as_of:%Y%m%dT%H%M%SZ}")).expanduser()
        if path.suffix.lower() == ".html":
            from ladder.report.page import write_ladders

            write_ladders(path, part)
        else:
            write_table(part.table(), path)
        say(f"Wrote {path}")
