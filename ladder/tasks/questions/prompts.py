"""What a language model is asked, and how its answer is read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ladder.store.search import Document

Case = Mapping[str, Any]

# Each is another angle on the same question. `+prompts` takes the trimmed mean over all of them.
WORDINGS = (
    "Will this question resolve yes?",
    "Think of how often such things happen. Will this question resolve yes?",
    "Most things stay as they are. Is the answer to this question going to be yes?",
    "You are a careful forecaster. Does this question resolve yes?",
    "Weigh the reasons for and against. Will it happen?",
)
AS_DIGIT = "Answer 1 for yes or 0 for no, and nothing else."
AS_PROBABILITY = "End your answer with the probability of yes, from 0 to 1, like this: Probability: 0.25"


def _cut(text: str | None, length: int) -> str:
    return " ".join((text or "").split())[:length]


def question_prompt(case: Case, documents: Sequence[Document], wording: str, length: int) -> str:
    """The market's price is withheld, so that the mix shows what the model adds. `length` caps each part."""
    about = _cut(f"{case['background'] or ''} {case['resolution_criteria'] or ''}", length)
    news = [f"News of {each.published:%Y-%m-%d}: {_cut(each.text, length)}" for each in documents]
    lines = [
        f"Today is {case['read_at']:%Y-%m-%d}.",
        *news,
        f"Question: {_cut(case['question'], 2000)}",
        about and f"Details: {about}",
    ]
    return "\n".join([*filter(None, lines), wording])


def judge_prompt(case: Case, document: Document, length: int) -> str:
    return (
        f"Question: {_cut(case['question'], 2000)}\nDocument: {_cut(document.text, length)}\n"
        "Does the document state or give away how the question was resolved?"
    )


def probability_in(text: str) -> float | None:
    """The last number that is labelled as the probability, or else a reply that is only a number."""
    number = r"(\d*\.?\d+)\s*(%?)"
    found = re.findall(rf"probability[\s:=*]*{number}", text, re.IGNORECASE) or re.findall(
        rf"^\s*{number}\.?\s*$", text
    )
    value = float(found[-1][0]) / (100 if found[-1][1] else 1) if found else None
    return value if value is not None and 0 <= value <= 1 else None
