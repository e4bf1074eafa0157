"""What is said of one ladder in words."""

import polars as pl

from ladder.report.figures import age, whole_percent
from ladder.report.ladder_case import Case

NOTABLY_OUTSIDE = 0.02
FEWEST_PAST_DAYS = 5


def extreme_so_far(case: Case) -> str:
    when = f"{'by' if case.facts['is_from_a_group'] else 'at'} {case.time(case.facts['so_far_time'])}"
    return f"{case.facts['quantity'].capitalize()} so far {case.span('so_far', 'so_far_or')} {when}."


def what_is_out(case: Case) -> str:
    if not (dead := case.where("is_out")):
        return ""
    return f"{case.outlook.display.label(dead[0]['lower'], dead[-1]['upper'])} is out."


def day_so_far(case: Case) -> str:
    facts = case.facts
    if facts["so_far"] is None:
        return ""
    latest = f"{case.span('latest_from', 'latest_or')}" + (f" and {facts['trend']}" if facts["trend"] else "")
    if facts["next_report"] is not None and facts["next_report"] > facts["as_of"]:
        now = f"Now {latest}; next report {case.time(facts['next_report'])}."
    else:
        now = f"At {case.time(facts['latest_reading_time'])} it was {latest}."
    return " ".join(filter(None, [extreme_so_far(case), now, what_is_out(case), _chance_of_going_on(case)]))


def _chance_of_going_on(case: Case) -> str:
    """Of the rungs that the day has not reached."""
    beyond = case.where("is_beyond")
    if not beyond or beyond[0]["probability"] is None:
        return ""
    label = case.outlook.display.label(beyond[0]["lower"], beyond[-1]["upper"])
    return f"{whole_percent(sum(row['probability'] for row in beyond))} chance of {label}."


def expectation(case: Case) -> str:
    if case.facts["median"] is None:
        return ""
    unit = case.outlook.display.unit(case.facts["subject"])
    return f"Expect {case.written('median')}{unit}; 80% from {case.written('low')} to {case.written('high')}."


def why_outside(case: Case) -> str:
    """For the rung whose chance lies furthest outside both the model's and its book."""
    if not case.facts["is_pooled"]:
        return ""
    model, chance = pl.col("model_probability"), pl.col("probability")
    bounds = pl.min_horizontal(model, pl.col("bid").fill_null(0)), pl.max_horizontal(model, pl.col("ask").fill_null(1))
    rungs = case.rungs.with_columns(outside=chance - chance.clip(*bounds)).filter(
        pl.col("outside").abs() >= NOTABLY_OUTSIDE
    )
    if rungs.is_empty():
        return ""
    rung = rungs.sort(pl.col("outside").abs()).row(-1, named=True)
    if rung["outside"] > 0:
        return f"{rung['label']} is above both the model and its price, since two views that both favour it add up."
    return f"{rung['label']} is below both the model and its price, since two views that both favour others add up."


def track_record(case: Case) -> str:
    days, held, miss = (case.facts.get(name) for name in ("past_days", "past_held", "past_miss"))
    if days is None or miss is None:
        return ""
    if days < FEWEST_PAST_DAYS:
        return "The model has no record here at this hour yet."
    size = case.outlook.display.written_miss(miss)
    return (
        f"Here at this hour, the model missed by {size} on average over {days} days, and its 80% range held on {held}."
    )


def trades(case: Case) -> str:
    if count := len(case.where("is_order")):
        return f"{count} orders" if count > 1 else "1 order"
    if case.rungs["quote_time"].count():
        return "no trade"
    return "no quotes" if case.rungs["ticker"].count() else ""


def quotes_line(case: Case) -> str:
    if not len(quoted := case.rungs["quote_time"].drop_nulls()):
        return ""
    return f"Quotes are {age(case.facts['as_of'] - min(quoted))} old. {trades(case).capitalize()}."
