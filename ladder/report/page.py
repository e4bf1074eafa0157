"""One self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ladder.files import write_text
from ladder.report.grid import Grid


def write_page(path: Path, title: str, warnings: Sequence[str], parts: Sequence[Grid]) -> None:
    template = Environment(loader=PackageLoader("ladder.report"), autoescape=True).get_template("page.html")
    write_text(path, template.render(title=title, warnings=warnings, parts=parts))
