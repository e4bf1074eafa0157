"""The question entries. A name is a forecaster and its additions, as in `smollm2+search+calibrated+mix`."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ladder.calibration.logistic import fit_temperature, log_odds, probability, trimmed_mean
from ladder.entries.entry import Entry, Method, model_entry
from ladder.entries.forecast import Forecast
from ladder.store.search import Document
from ladder.support.arrays import Floats, Ints, ratio, text_where
from ladder.support.errors import InputError, unknown
from ladder.tasks.questions.endpoint import EndpointModel
from ladder.tasks.questions.local import SHORT_NAMES, LocalModel
from ladder.tasks.questions.panel import QuestionPanel, chance_of_yes, yes_no
from ladder.tasks.questions.prompts import WORDINGS, judge_prompt, question_prompt

ADDITIONS = ("search", "judge", "tools", "prompts", "calibrated", "mix")
DOCUMENTS = 3
CALIBRATION_QUESTIONS, FEWEST_QUESTIONS = 150, 20
MARKET_SHARE = 0.8

Model = LocalModel | EndpointModel


def market(panel: QuestionPanel, rows: Ints) -> Forecast:
    return yes_no(panel.cases["market_probability"].gather(rows).to_numpy(), "it has no market price")


def base_rate(panel: QuestionPanel, rows: Ints) -> Forecast:
    """The share of yes among the questions answered by the start of the month, by Laplace's rule."""
    chance = np.empty(len(rows))
    for moment, places in panel.refits(rows):
        answers = panel.truth(moment)[panel.settled(moment)]
        chance[places] = (answers.sum() + 1) / (len(answers) + 2)
    return yes_no(chance, "")


BASELINES: dict[str, Method] = {"market": market, "base-rate": base_rate}


def _model(name: str, offline: bool, uses_tools: bool = False) -> Model:
    if name.startswith("api:"):
        return EndpointModel(name.removeprefix("api:"), offline, uses_tools)
    if uses_tools:
        raise InputError("+tools is for endpoint models, named api:MODEL. A local one can take +search.")
    if name.startswith("adapter:"):
        return LocalModel.adapted(name.removeprefix("adapter:"), offline)
    if name in SHORT_NAMES or name.startswith("hf:"):
        return LocalModel.named(name, offline)
    raise unknown("entry", name, [*BASELINES, *SHORT_NAMES, "hf:NAME", "adapter:FOLDER", "api:MODEL", "FILE.py:NAME"])


def question_entry(name: str, offline: bool) -> Entry:
    base, *additions = name.split("+")
    return model_entry(
        name, question_method(name, offline), uses_market=BASELINES.get(base) is market or "mix" in additions
    )


def question_method(name: str, offline: bool) -> Method:
    base, *parts = name.split("+")
    additions = {key: value for key, _, value in (part.partition("=") for part in parts)}
    for stray in additions.keys() - set(ADDITIONS):
        raise unknown("addition", stray, ADDITIONS)
    if any(value for key, value in additions.items() if key != "judge"):
        raise InputError(f"{name}: only +judge takes a value.")
    method: Method
    if base in BASELINES:
        if additions.keys() - {"calibrated", "mix"}:
            raise InputError(f"{base} reads nothing, so it can take only +calibrated and +mix.")
        method = BASELINES[base]
    else:
        judge = _model(additions["judge"] or base, offline) if "judge" in additions else None
        wordings = WORDINGS if "prompts" in additions else WORDINGS[:1]
        method = Asking(
            _model(base, offline, "tools" in additions), wordings, "search" in additions or bool(judge), judge
        )
    if "calibrated" in additions:
        method = partial(calibrated, method)
    return partial(mixed, method) if "mix" in additions else method


@dataclass(frozen=True)
class Asking:
    model: Model
    wordings: tuple[str, ...] = WORDINGS[:1]
    searches: bool = False
    judge: Model | None = None

    def prompts(self, panel: QuestionPanel, rows: Ints) -> tuple[list[str], Floats]:
        """A prompt for each case and wording, and the share of each case's documents that the judge dropped."""
        cases = panel.cases[rows].rows(named=True)
        found: list[list[Document]] = [
            panel.archive.search(case["question"], case["read_at"], DOCUMENTS) if self.searches else []
            for case in cases
        ]
        leaks = np.full(len(rows), np.nan)
        if self.judge:
            pairs = [(case, each) for case, documents in zip(cases, found, strict=True) for each in documents]
            questions = [judge_prompt(*pair, self.judge.length) for pair in pairs]
            verdicts = iter(self.judge.chances(panel, questions, [case["read_at"] for case, _ in pairs])[0])
            kept = [[each for each in documents if next(verdicts) < 0.5] for documents in found]
            counts = np.array([[len(each) for each in lists] for lists in (kept, found)], float)
            leaks, found = 1 - ratio(counts[0], counts[1]), kept
        pairs_of = zip(cases, found, strict=True)
        return [
            question_prompt(case, documents, each, self.model.length)
            for case, documents in pairs_of
            for each in self.wordings
        ], leaks

    def __call__(self, panel: QuestionPanel, rows: Ints) -> Forecast:
        reads = panel.cases["read_at"].gather(rows)
        learned_until = self.model.learned_until
        is_later = (reads >= learned_until).to_numpy() if learned_until else np.ones(len(rows), bool)
        prompts, leaks = self.prompts(panel, rows[is_later])
        chances, mass = self.model.chances(
            panel, prompts, [read for read in reads.filter(is_later) for _ in self.wordings]
        )

        def by_case(values: Floats) -> Floats:
            result = np.full(len(rows), np.nan)
            result[is_later] = values
            return result

        reasons = np.where(
            is_later, "its reply gave no probability", "it was trained on outcomes from after the read"
        ).astype(object)
        measures = {"leak_rate": by_case(leaks)} if self.judge else {}
        if mass is not None:
            measures["answer_mass"] = by_case(mass.reshape(-1, len(self.wordings)).mean(axis=1))
        forecast = replace(
            yes_no(by_case(trimmed_mean(chances.reshape(-1, len(self.wordings)))), reasons), measures=measures
        )
        return forecast.flagging_release(reads.dt.date(), self.model.released)


def calibrated(method: Method, panel: QuestionPanel, rows: Ints) -> Forecast:
    """A temperature and a bias, fitted each month on the entry's forecasts of the latest answered questions."""
    forecast, chance = method(panel, rows), np.full(len(rows), np.nan)
    for moment, places in panel.refits(rows):
        earlier = np.sort(panel.settled(moment)[-CALIBRATION_QUESTIONS:])
        said = chance_of_yes(method(panel, earlier)) if len(earlier) >= FEWEST_QUESTIONS else np.empty(0)
        if (known := np.isfinite(said)).sum() >= FEWEST_QUESTIONS:
            slope, bias = fit_temperature(log_odds(said[known]), panel.truth(moment)[earlier[known]])
            chance[places] = probability(slope * log_odds(chance_of_yes(forecast)[places]) + bias)
    return _with_chance(forecast, chance, f"under {FEWEST_QUESTIONS} earlier questions to calibrate on")


def mixed(method: Method, panel: QuestionPanel, rows: Ints) -> Forecast:
    forecast = method(panel, rows)
    chance = MARKET_SHARE * chance_of_yes(market(panel, rows)) + (1 - MARKET_SHARE) * chance_of_yes(forecast)
    return _with_chance(forecast, chance, "it has no market price")


def _with_chance(forecast: Forecast, chance: Floats, reason: str) -> Forecast:
    changed = yes_no(chance, forecast.missing + text_where(forecast.covered, reason))
    return replace(forecast, distribution=changed.distribution, missing=changed.missing)
