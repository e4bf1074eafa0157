"""What a watch reports. An event's id says what it is about, so that it is reported once however often it is seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ladder.report.figures import Row, chance
from ladder.report.ladder_case import Case, order_text
from ladder.report.sentences import extreme_so_far, what_is_out
from ladder.support.clock import stamp

LARGE_MOVE = 0.2
DANGER_SHARE, ASSUMED_PRICE = 0.5, 0.5  # a holding is in danger below this share of its price

Event = dict[str, Any]


@dataclass
class News:
    events: list[Event] = field(default_factory=list)
    memos: dict[str, Any] = field(default_factory=dict)  # what the next look must know; None forgets


def news_of(
    cases: Sequence[Case] | None,
    failures: Mapping[str, str],
    held: Sequence[Row],
    memos: Mapping[str, Any],
    now: datetime,
) -> News:
    """`cases` is None if no forecast could be made. `failures` are by source."""
    news = News()
    for case in cases or ():
        news.events += [*_orders(case), *_killed(case), *_dangers(case, held)]
        _add_move(news, case, memos)
    for source, text in failures.items():
        since = news.memos[f"failing {source}"] = memos.get(f"failing {source}", now.isoformat())
        said = f"{stamp(now)}: {text}"
        news.events.append({"id": f"failure:{source}:{since}", "kind": "failure", "as_of": since, "text": said})
    gone = ("failing", "chances") if cases is not None else ()
    news.memos |= {
        name: None for name in memos if name not in news.memos and name.split()[0] in gone and _is_over(name, now)
    }
    return news


def _is_over(memo: str, now: datetime) -> bool:
    """Another watch may follow other subjects, so a ladder is forgotten only by its date."""
    kind, about, *_ = memo.split()
    return kind == "failing" or (now.date() - datetime.fromisoformat(about).date()).days > 1


def _event(case: Case, kind: str, about: str, text: str, **more: object) -> Event:
    facts = {name: str(case.facts[name]) for name in ("date", "subject", "quantity")}
    return {"id": f"{kind}:{about}", "kind": kind, "as_of": case.facts["as_of"].isoformat(), **facts, **more} | {
        "text": f"{case.title}: {text}"
    }


def _orders(case: Case) -> Iterator[Event]:
    for rung in case.where("is_order"):
        text = (
            f"buy {order_text(rung)} on {rung['label']} ({rung['ticker']}), for an edge of {rung['edge'] * 100:.1f}¢."
        )
        terms = {name: rung[name] for name in ("ticker", "side", "limit_price", "contracts", "edge", "probability")}
        yield _event(case, "order", f"{rung['ticker']}:{rung['side']}", text, **terms)


def _killed(case: Case) -> Iterator[Event]:
    if dead := [row["ticker"] for row in case.where("is_out") if row["ticker"]]:
        text = f"{extreme_so_far(case)} {what_is_out(case)}"
        yield _event(case, "extreme", f"{dead[0]}:{dead[-1]}", text, so_far=case.facts["so_far"], tickers=dead)


def _dangers(case: Case, held: Sequence[Row]) -> Iterator[Event]:
    rungs = {row["ticker"]: row for row in case.rows if row["probability"] is not None}
    for row in ({**rungs[each["ticker"]], **each} for each in held if each["ticker"] in rungs):
        value = row["probability"] if row["side"] == "yes" else 1 - row["probability"]
        if value < DANGER_SHARE * (row["price"] or ASSUMED_PRICE):
            holding = f"{row['contracts']:g} {row['side'].upper()} on {row['label']}"
            text = f"your {holding} now have a chance of {chance(value)}."
            terms = {name: row[name] for name in ("ticker", "side", "probability")}
            yield _event(case, "danger", f"{row['ticker']}:{row['side']}", text, **terms)


def _add_move(news: News, case: Case, memos: Mapping[str, Any]) -> None:
    """From the chances at the ladder's last such event, so that a slow drift is reported too."""
    rungs = [row for row in case.rows if row["ticker"] and row["probability"] is not None]
    memo = f"chances {case.key}"
    chances = {row["ticker"]: row["probability"] for row in rungs}
    read = case.facts["as_of"].isoformat()
    anchor = memos.get(memo)
    if anchor is None or anchor["as_of"] > read:  # a look further into the past starts afresh
        anchor = {"as_of": read, "chances": chances}
    before = chances | anchor["chances"]
    moves = [(abs(row["probability"] - before[row["ticker"]]), row["ticker"], row["label"]) for row in rungs]
    size, ticker, label = max(moves, default=(0, None, None))
    news.memos[memo] = {"as_of": read, "chances": chances} if size >= LARGE_MOVE else anchor | {"chances": before}
    if size >= LARGE_MOVE:
        text = f"{label} has gone from {before[ticker]:.0%} to {chances[ticker]:.0%}."
        terms = {"ticker": ticker, "probability_before": before[ticker], "probability": chances[ticker]}
        news.events.append(_event(case, "move", f"{ticker}:{read}", text, **terms))
