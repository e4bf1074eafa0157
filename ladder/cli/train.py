"""`ladder train`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ladder.cli.options import Offline
from ladder.support.errors import InputError

EPOCHS, STEPS, TOKENS = 3, 100, 512


def train(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the adapter.")],
    train_until: Annotated[str, Option(metavar="TIME", help="Train on what was answered by then.")],
    method: Annotated[Literal["lora", "grpo"], Argument(help="lora, or grpo with tools.")] = "lora",
    validate_until: Annotated[
        str | None, Option(metavar="TIME", help="lora: choose the epoch on later questions answered by then.")
    ] = None,
    model: Annotated[str, Option(metavar="M", help="smollm2, or hf:NAME.")] = "smollm2",
    limit: Annotated[
        int | None, Option(min=1, help="Sample this many questions, and a third as many to validate.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    search: Annotated[bool, Option("--search", help="Put dated documents in the prompts.")] = False,
    epochs: Annotated[int | None, Option(min=1, help="lora: by default 3.")] = None,
    teacher: Annotated[str | None, Option(metavar="ENTRY", help="lora: learn its forecasts, not the outcomes.")] = None,
    control: Annotated[Literal["shuffled", "format"] | None, Option(help="lora: train a control.")] = None,
    inspect: Annotated[bool, Option("--inspect", help="lora: also vary its strength, and remove each layer.")] = False,
    steps: Annotated[int | None, Option(min=1, help="grpo: by default 100.")] = None,
    tokens: Annotated[
        int | None, Option(min=1, help="grpo: the longest answer, with its tool calls. By default 512.")
    ] = None,
    highs: Annotated[bool, Option("--highs", help="grpo: also train on the stations' daily highs.")] = False,
    offline: Offline = False,
) -> None:
    """Train a language model on answered questions. A lora result is the entry adapter:DIR."""
    from ladder.importing.tabular import write_table
    from ladder.pipelines.workspace import open_workspace
    from ladder.report.figures import number
    from ladder.report.grid import Grid
    from ladder.report.terminal import show
    from ladder.store.view import View
    from ladder.support import clock
    from ladder.tasks.questions.grpo import train_grpo
    from ladder.tasks.questions.lora import Plan, train_lora
    from ladder.tasks.questions.panel import QuestionPanel

    of_lora = {
        "validate-until": validate_until,
        "epochs": epochs,
        "teacher": teacher,
        "control": control,
        "inspect": inspect,
    }
    of_grpo = {"steps": steps, "tokens": tokens, "highs": highs}
    for option, value in (of_grpo if method == "lora" else of_lora).items():
        if value:
            raise InputError(f"--{option} is not an option of {method}. Leave it out.")
    until = clock.parse_time(train_until, "--train-until")
    later = clock.parse_time(validate_until, "--validate-until") if validate_until else until
    if method == "lora" and later <= until:
        raise InputError("lora needs a --validate-until that is after --train-until.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Choose a new folder, so that no adapter is lost.")
    plan = Plan(model, out, until, later, limit, seed, epochs or EPOCHS, teacher, control, search, inspect, offline)
    with open_workspace() as workspace:
        panel = QuestionPanel(View(workspace.store, later), workspace.catalog, "freeze")
        trials = (
            train_lora(panel, plan)
            if method == "lora"
            else train_grpo(panel, plan, steps or STEPS, tokens or TOKENS, highs)
        )
    write_table(trials, out / "trials.csv")
    rows = [[name, *map(number, values)] for name, *values in trials.iter_rows()]
    title = "On the validation questions" if method == "lora" else "Rewards"
    show(Grid(title, trials.columns, rows, [False] + [True] * (trials.width - 1), f"The adapter is in {out}."))
