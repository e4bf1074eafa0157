"""A forecast scored against the outcome itself, on its panel's own buckets."""

import numpy as np

from ladder.calibration.distributions import Distribution
from ladder.entries.panel import Panel
from ladder.scoring.continuous import MEASURES, mean_sd_and_crps
from ladder.scoring.proper import bucket_scores
from ladder.scoring.reliability import Rungs
from ladder.support.arrays import Floats, Ints

CASES_AT_ONCE = 1024
IN_PLAY = 0.005  # a threshold that is surer than this would not be listed
ONE_SD = 0.1587


def score_outcomes(
    panel: Panel, rows: Ints, forecast: Distribution, outcomes: Floats, draws: Floats
) -> tuple[dict[str, Floats], Rungs]:
    """A case whose outcome is NaN gets no score. The rungs are thresholds, one at each edge that is in play."""
    columns = {name: np.full(len(rows), np.nan) for name in ("log_score", "rps", "pit", *MEASURES)}
    thresholds = [Rungs(np.empty(0, int), np.empty(0), np.empty(0, bool))]
    scored = np.flatnonzero(np.isfinite(outcomes) & panel.scorable(rows))
    # Cases of like width go together, since each batch is as wide as its widest.
    scored = scored[np.argsort(np.diff(forecast.support()[scored])[:, 0])]
    for start in range(0, len(scored), CASES_AT_ONCE):
        places = scored[start : start + CASES_AT_ONCE]
        part, outcome = forecast.take(places), outcomes[places]
        edges = panel.scoring_edges(rows[places], part, outcome)
        cumulative, winner = part.cdf(edges), (edges <= outcome[:, None]).sum(axis=1)
        found = bucket_scores(cumulative, winner, draws[places])
        if is_yes_no := edges.shape[1] == 1:
            chance = 1 - cumulative[:, 0]
            measures = np.stack([chance, np.sqrt(chance * (1 - chance)), found["rps"]])
        else:
            measures = mean_sd_and_crps(part, outcome, *_roughly(edges, cumulative))
        for name, values in (*found.items(), *zip(MEASURES, measures, strict=True)):
            columns[name][places] = values
        case, edge = np.nonzero((np.abs(cumulative - 0.5) <= 0.5 - IN_PLAY) | is_yes_no)
        thresholds.append(Rungs(places[case], 1 - cumulative[case, edge], winner[case] > edge))
    extra = panel.extra_scores(rows, forecast, outcomes)
    return columns | extra, Rungs(*map(np.concatenate, zip(*thresholds, strict=True)))


def _roughly(edges: Floats, cumulative: Floats) -> tuple[Floats, Floats]:
    """The centre and scale of the buckets that hold the middle two thirds."""
    cases, last = np.arange(len(edges)), edges.shape[1] - 1
    first = ((cumulative < ONE_SD).sum(axis=1) - 1).clip(0, last - 1)
    low, high = edges[cases, first], edges[cases, (cumulative < 1 - ONE_SD).sum(axis=1).clip(first + 1, last)]
    return (low + high) / 2, (high - low) / 2
