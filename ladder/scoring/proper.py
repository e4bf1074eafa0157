"""Proper scores for forecasts over ordered buckets."""

import numpy as np

from ladder.support.arrays import Floats, Ints

FLOOR = 1e-4


def log_score(probability: Floats) -> Floats:
    """ln P(outcome), floored (Good 1952). Higher is better."""
    return np.log(np.maximum(probability, FLOOR))


def bucket_scores(cumulative: Floats, winner: Ints, draw: Floats) -> dict[str, Floats]:
    """Scores from the CDF at the inner edges, shaped (cases, buckets - 1), and the bucket that won.

    `rps` is the sum over edges of (F - [outcome below the edge])² (Epstein 1969). Lower is better.
    `pit` is F(lower edge) + draw x P(winner), which is uniform if the forecasts are calibrated (Czado et al. 2009).
    """
    cases, last = np.arange(len(winner)), cumulative.shape[1]
    below = np.where(winner > 0, cumulative[cases, winner - 1], 0.0)
    probability = np.where(winner < last, cumulative[cases, np.minimum(winner, last - 1)], 1.0) - below
    misses = cumulative - (np.arange(last) >= winner[:, None])
    return {
        "log_score": log_score(probability),
        "rps": np.einsum("ij,ij->i", misses, misses),
        "pit": below + draw * probability,
    }


def seeded_draws(seeds: Ints) -> Floats:
    """A uniform number for each seed (SplitMix64), so that a case's PIT does not depend on the others shown."""
    mixed = seeds.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
