"""Each task says what its cases, entries, truth and downloads are."""

from importlib import import_module

from ladder.catalog import Catalog
from ladder.support.errors import unknown
from ladder.tasks.task import Selection, Task

TASKS = {"weather": "WeatherTask", "prices": "PriceTask", "questions": "QuestionTask"}


def make_task(name: str, catalog: Catalog, selection: Selection, *, offline: bool = False) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    # Imported by name, so that one task's libraries cost the others nothing.
    return getattr(import_module(f"ladder.tasks.{name}.task"), TASKS[name])(catalog, selection, offline)


def tasks_with_ladders(catalog: Catalog, *, offline: bool = False) -> list[Task]:
    tasks = (make_task(name, catalog, Selection(), offline=offline) for name in TASKS)
    return [task for task in tasks if task.has_ladders]
