"""Stage 4: how wide and how lopsided the day's error is likely to be, as in EMOS (Gneiting et al. 2005).

    log scale = log(the usual size of the station's errors) + Σ coefficient x predictor

To add a predictor, give it a prior, and a line in `SpreadModel.predictors`.
"""

import numpy as np

from ladder.calibration.blend.consensus import Consensus
from ladder.calibration.blend.mean import RecentWeather, change
from ladder.calibration.blend.skill import Skill
from ladder.calibration.outcomes import Outcomes, Subgrid
from ladder.calibration.regression import Predictor, Prior
from ladder.calibration.shape import fit_scale, fit_skew
from ladder.support.arrays import Floats, ratio, zero_filled

# Tuned. Half-lives are in days.
USUAL_ERROR, USUAL_ERROR_STATIONS = 2.0, 0.5
LONG_HALF_LIFE, LONG_PRIOR_DAYS = 150.0, 10.0
RECENT_HALF_LIFE, RECENT_PRIOR_DAYS = 10.0, 8.0
SEASON_HALF_LIFE, SEASON_PRIOR_DAYS = 730.0, 20.0
MISSING_HALF_LIFE, MISSING_PRIOR_DAYS = 5.0, 0.1
SIGNAL_PRIOR_DAYS = 3.0
DISAGREEMENT_CUSHION, USUAL_DISAGREEMENT = 0.3, 0.9  # in usual errors
USUAL_ANOMALY, USUAL_WARMTH_SIZE = 3.0, 0.7  # in usual errors, and in usual anomalies
RECENT_ERRORS = Prior(guess=0.35, common_sd=0.15, own_sd=0.06)
SEASONS_ERRORS = Prior(guess=0.4, common_sd=0.15, own_sd=0.06)
STATIONS_ERRORS = Prior(guess=-0.2, common_sd=0.15, own_sd=0.06)
SHORT_HISTORY = Prior(guess=0.6, common_sd=0.1, own_sd=0.06)
CONSTANT = Prior(guess=0.0, common_sd=0.1, own_sd=0.06)
DISAGREEMENT = Prior(guess=1.0, common_sd=0.2, own_sd=0.06)
YESTERDAYS_DISAGREEMENT = Prior(guess=0.1, common_sd=0.15, own_sd=0.05)
CHANGE = Prior(guess=0.1, common_sd=0.15, own_sd=0.06)
MISSING_INPUTS = Prior(guess=0.25, common_sd=0.05, own_sd=0.02)
WARMTH = Prior(guess=-0.03, common_sd=0.15, own_sd=0.06)
EXTREME = Prior(guess=0.03, common_sd=0.15, own_sd=0.06)
USUAL_SKEW = Prior(guess=0, common_sd=0.08, own_sd=0.1)
WARMTH_SKEW = Prior(guess=0, common_sd=0.06, own_sd=0.1)
# By judgement: the data that the others were tuned on had no spreads.
STATED_SPREAD = Prior(guess=0.35, common_sd=0.3, own_sd=0.06)
# Limits.
LARGEST_ERROR_SDS = 5.0
LEAST_USUAL_ERROR = 0.2
LEAST_SEASON_RATIO = 0.1
LEAST_STATED_SPREAD = 0.3
LARGEST_LOG_RATIO = 1.5
ONE_INPUT = 1.001


class SpreadModel:
    def __init__(
        self,
        errors: Floats,
        training: Consensus,
        skill: Skill,
        recent: RecentWeather,
        outcomes: Outcomes,
    ) -> None:
        """`errors` are the mean's, for each outcome."""
        self._errors, self._training, self._recent, self._outcomes = errors, training, recent, outcomes
        sizes = np.minimum(np.abs(errors), LARGEST_ERROR_SDS * outcomes.cells_of(skill.typical_sd))
        self._usual, self._from_past_errors = _usual_errors(sizes, outcomes)
        self._recent_weights = _recent_weights(training, outcomes)
        self._training_predictors = self.predictors(training)
        self.scale_fit = fit_scale(errors, self._usual, self._training_predictors, outcomes)

    def predictors(self, agreed: Consensus) -> dict[str, Predictor]:
        """Each is a grid, and may use only `agreed` and running sums over the outcomes."""
        inputs, warmth, training = agreed.inputs, self._warmth(agreed), self._training
        count = _effective_inputs(agreed)
        disagreement = self._against_its_past(
            self._apart(agreed), self._apart(training), USUAL_DISAGREEMENT * self._usual
        )
        disagreement *= (count - 1) / (count + 1)  # of two near twins, neither says much about the other's error
        stated, daily_change = _stated_spread(agreed), self._change(agreed)
        weight_of_any, weight_of_each = self._recent_weights
        return self._from_past_errors | {
            "the models' disagreement": Predictor(disagreement, DISAGREEMENT),
            "their disagreement yesterday": Predictor(
                zero_filled(self._outcomes.days_before(disagreement, 1)), YESTERDAYS_DISAGREEMENT
            ),
            "the models' own spread": Predictor(
                self._against_its_past(stated, _stated_spread(training), stated), STATED_SPREAD
            ),
            "change since yesterday": Predictor(
                self._against_its_past(daily_change, self._change(training), daily_change), CHANGE
            ),
            "missing models": Predictor(
                weight_of_any - inputs.total(weight_of_each * inputs.one_of_each_model(agreed.weights > 0)),
                MISSING_INPUTS,
            ),
            "warmer than lately": Predictor(warmth, WARMTH),
            "far from lately": Predictor(np.abs(warmth) - USUAL_WARMTH_SIZE, EXTREME),
        }

    def scale(self, agreed: Consensus) -> Floats:
        """Where the inputs are split, it is at least their SD, so that it reaches over both camps."""
        predictors = self._training_predictors if agreed is self._training else self.predictors(agreed)
        return np.maximum(self.scale_fit.scale(predictors), agreed.split * agreed.disagreement)

    def skew(self, forecast: Consensus) -> Floats:
        def predictors(agreed: Consensus) -> dict[str, Predictor]:
            constant = np.ones(self._outcomes.shape)
            return {
                "usual": Predictor(constant, USUAL_SKEW),
                "warmer than lately": Predictor(self._warmth(agreed), WARMTH_SKEW),
            }

        scaled_errors = self._errors / self._outcomes.cells_of(self.scale(self._training))
        return fit_skew(scaled_errors, predictors(self._training), self._outcomes).skew(predictors(forecast))

    def _warmth(self, agreed: Consensus) -> Floats:
        return self._recent.anomaly(agreed) / self._usual / USUAL_ANOMALY

    def _apart(self, agreed: Consensus) -> Floats:
        cushioned = agreed.disagreement + DISAGREEMENT_CUSHION * self._usual
        return np.where(_effective_inputs(agreed) > ONE_INPUT, cushioned, np.nan)

    def _change(self, agreed: Consensus) -> Floats:
        return 1 + np.abs(change(agreed, self._outcomes, days=1)) / self._usual

    def _against_its_past(self, signal: Floats, in_training: Floats, first_guess: Floats) -> Floats:
        """The log of a positive signal's ratio to its own running mean, or 0 where it is NaN."""
        past = self._outcomes.cells_of(in_training)
        days, total = self._outcomes.running_sums(np.isfinite(past), zero_filled(past), half_life=LONG_HALF_LIFE)
        usual = (total + SIGNAL_PRIOR_DAYS * first_guess) / (days + SIGNAL_PRIOR_DAYS)
        return zero_filled(np.log(signal / usual)).clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)


def _effective_inputs(agreed: Consensus) -> Floats:
    return ratio(np.ones_like(agreed.mean), agreed.inputs.total(agreed.weights**2), 1.0)


def _stated_spread(agreed: Consensus) -> Floats:
    """The weighted mean over the inputs that state one."""
    inputs = agreed.inputs
    weights = agreed.weights * np.isfinite(inputs.spread)
    return ratio(inputs.total(weights * zero_filled(inputs.spread)), inputs.total(weights)).clip(LEAST_STATED_SPREAD)


def _recent_weights(training: Consensus, outcomes: Outcomes) -> tuple[Floats, Floats]:
    """The running mean of the weight of all inputs together, as a grid, and of each number's own model."""
    inputs, totals = training.inputs, np.empty(len(training.weights))
    (days,) = outcomes.running_sums(np.ones(len(outcomes.cell)), half_life=MISSING_HALF_LIFE)
    for feeds in inputs.slices_by_model:
        numbers = np.concatenate([np.arange(each.start, each.stop) for each in feeds])
        cells = np.flatnonzero(np.bincount(inputs.cell[numbers]))
        place = np.searchsorted(cells, inputs.cell[numbers])
        subgrid = Subgrid(outcomes, cells)
        past = np.bincount(place, training.weights[numbers])[subgrid.cell_of_outcome]
        totals[numbers] = subgrid.cells_of(*subgrid.outcomes.running_sums(past, half_life=MISSING_HALF_LIFE))[place]
    return days / (days + MISSING_PRIOR_DAYS), totals / (inputs.cells_of(days) + MISSING_PRIOR_DAYS)


def _usual_errors(sizes: Floats, outcomes: Outcomes) -> tuple[Floats, dict[str, Predictor]]:
    """The grid of the mean absolute error, shrunk to that of all stations, and what past errors say of today's."""
    one = np.ones(len(sizes))
    days, total = outcomes.running_sums(one, sizes, half_life=LONG_HALF_LIFE)
    say = 1 / (days + LONG_PRIOR_DAYS)
    of_all, stations = ((each * say).sum(axis=1, keepdims=True) for each in (total, days))
    everywhere = ((of_all + USUAL_ERROR_STATIONS * USUAL_ERROR) / (stations + USUAL_ERROR_STATIONS)).clip(
        LEAST_USUAL_ERROR
    )
    usual = ((total + LONG_PRIOR_DAYS * everywhere) * say).clip(LEAST_USUAL_ERROR)

    recent = outcomes.running_mean(sizes, half_life=RECENT_HALF_LIFE, prior_days=RECENT_PRIOR_DAYS, prior=usual)
    season_days, season_total = outcomes.seasonal_sums(one, sizes, half_life=SEASON_HALF_LIFE)
    this_season = (season_total + SEASON_PRIOR_DAYS * usual) / (season_days + SEASON_PRIOR_DAYS)
    all_year = outcomes.running_mean(sizes, half_life=SEASON_HALF_LIFE, prior_days=SEASON_PRIOR_DAYS, prior=usual)
    return usual, {
        "recent errors": Predictor(np.log(recent / usual), RECENT_ERRORS),
        "this season's errors": Predictor(np.log((this_season / all_year).clip(LEAST_SEASON_RATIO)), SEASONS_ERRORS),
        "this station's errors against others'": Predictor(np.log(usual / everywhere), STATIONS_ERRORS),
        "a short history": Predictor(1 / (days + SIGNAL_PRIOR_DAYS), SHORT_HISTORY),
        "the station's usual spread": Predictor(np.ones_like(usual), CONSTANT),
    }
