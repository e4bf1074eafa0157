"""Self-contained HTML pages, and those of a prediction's ladders."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ladder.pipelines.predict import Prediction
from ladder.report import day_chart, prediction, sentences
from ladder.report.figures import SIMULATED
from ladder.report.ladder_case import Case, cases_of
from ladder.support import clock
from ladder.support.files import write_text

REFRESH_SECONDS = 30


def write_page(path: Path, template: str, **content: object) -> None:
    environment = Environment(loader=PackageLoader("ladder.report"), autoescape=True)
    write_text(path, environment.get_template(template).render(content))


def write_ladders(path: Path, result: Prediction, **more: object) -> None:
    warnings = [f"Degraded: {problem}." for problem in result.problems]
    content = {
        "title": f"{result.task.name.capitalize()} ladders",
        "warnings": [SIMULATED, *warnings] if result.simulated else warnings,
        "first": prediction.summary(result),
        "ladders": [] if result.task.display.is_yes_no else [_ladder(case) for case in cases_of(result)],
    }
    write_page(path, "ladders.html", frame=day_chart, **content | more)


def write_board(path: Path, result: Prediction | None, problems: Sequence[str], events: Sequence[str]) -> None:
    """With no forecast, the old ladders go: they must not pass for live ones."""
    board = {"refresh": REFRESH_SECONDS, "events": events, "verdict": f"Written at {clock.stamp(clock.now())}."}
    if result:
        write_ladders(path, result, **board)
    else:
        write_page(path, "page.html", title="No forecast", warnings=problems, **board)


def _ladder(case: Case) -> dict[str, object]:
    return {
        "case": case,
        "anchor": case.anchor,
        "story": " ".join([sentences.day_so_far(case), sentences.expectation(case)]),
        "chart": day_chart.day_chart(case),
        "grid": prediction.rung_grid(case, "", with_bars=False),
        "remarks": " ".join([prediction.remarks(case), *(f"{note[0].upper()}{note[1:]}." for note in case.notes)]),
    }
