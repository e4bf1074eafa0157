"""Rewards for reinforcement learning. Each is a proper score that cannot fall below that of an unreadable answer."""

import re

import numpy as np

from ladder.calibration.distributions import Normal, bucket_probabilities, whole_number_edges
from ladder.tasks.questions.prompts import probability_in

UNREADABLE = -1.0
AS_PARAMETERS = "End your answer with a normal distribution, like this: mean=71.5 sd=2.5"


def question_reward(answer: str, outcome: float) -> float:
    """Minus the Brier score."""
    chance = probability_in(answer)
    return UNREADABLE if chance is None else -((chance - outcome) ** 2)


def temperature_reward(answer: str, outcome: float) -> float:
    """The quadratic score over whole degrees, 2 P(outcome) - sum of P². The answer is parsed, never run."""
    found = re.findall(r"mean\s*[=:]\s*(-?\d{1,3}(?:\.\d+)?)\W+sd\s*[=:]\s*(\d{1,2}(?:\.\d+)?)", answer, re.IGNORECASE)
    if not found or not 0 < float(found[-1][1]) <= 40:
        return UNREADABLE
    forecast = Normal(*np.array([found[-1]], float).T)
    chances = bucket_probabilities(forecast, whole_number_edges(forecast.support()))
    return float(2 * forecast.between(np.array([outcome - 0.5]), np.array([outcome + 0.5]))[0] - (chances**2).sum())


REWARDS = {"question": question_reward, "temperature": temperature_reward}
