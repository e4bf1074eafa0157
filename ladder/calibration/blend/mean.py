"""Stage 3: a regression on what the consensus misses, as in model output statistics (Glahn and Lowry 1972).

    mean = consensus + Σ coefficient x predictor

Every coefficient is guessed at 0. To add a predictor, give it a prior, and a line in `MeanModel.predictors`.
"""

import numpy as np

from ladder.calibration.blend.consensus import Consensus
from ladder.calibration.blend.skill import Skill
from ladder.calibration.outcomes import Outcomes, time_of_year
from ladder.calibration.regression import Predictor, Prior, Sparse, running_fit
from ladder.support.arrays import Floats, ratio, zero_filled

# Tuned. Half-lives are in days.
HALF_LIFE = 600.0
LARGEST_RESIDUAL = 1.25  # in error SDs: a bust teaches no more than a bad day does
RECENT_HALF_LIFE = 15.0
SUDDEN_HALF_LIFE = 4.0
DEPARTURE = Prior(guess=0, common_sd=0.1, own_sd=0.1)
PERSISTENCE = Prior(guess=0, common_sd=0.2, own_sd=0.05)
ANOMALY = Prior(guess=0, common_sd=0.05, own_sd=0.045)
SUDDEN_CHANGE = Prior(guess=0, common_sd=0.03, own_sd=0.04)
DAILY_CHANGE = Prior(guess=0, common_sd=0.08, own_sd=0.08)
SEASONAL_DAILY_CHANGE = Prior(guess=0, common_sd=0.01, own_sd=0.04)
TWO_DAY_CHANGE = Prior(guess=0, common_sd=0.05, own_sd=0.03)
SIZE_OF_CHANGE = Prior(guess=0, common_sd=0.05, own_sd=0.04)
DISAGREEMENT = Prior(guess=0, common_sd=0.2, own_sd=0.1)
SEASON = Prior(guess=0, common_sd=0.01, own_sd=0.3)
CONSTANT = Prior(guess=0, common_sd=0.1, own_sd=0.1)
ANOMALY_PRIOR_DAYS = 2.0
# Limits.
LARGEST_ANOMALY = 30.0
LARGEST_CHANGE = 25.0
FEWEST_RECENT_DAYS = 0.1


class RecentWeather:
    """Grids of the running mean of what was observed, and of how many days that rests on."""

    def __init__(self, days: Floats, total: Floats) -> None:
        self.mean = ratio(total, np.where(days > FEWEST_RECENT_DAYS, days, 0))
        self._trust = days / (days + ANOMALY_PRIOR_DAYS)

    def anomaly(self, agreed: Consensus) -> Floats:
        """How much warmer than lately the consensus is."""
        return zero_filled(agreed.mean - self.mean).clip(-LARGEST_ANOMALY, LARGEST_ANOMALY) * self._trust


def change(agreed: Consensus, outcomes: Outcomes, days: int) -> Floats:
    """Since the consensus for some days before."""
    return zero_filled(agreed.mean - outcomes.days_before(agreed.mean, days)).clip(-LARGEST_CHANGE, LARGEST_CHANGE)


def departure_name(input_name: str) -> str:
    return f"{input_name} against the others"


class MeanModel:
    def __init__(
        self, training: Consensus, skill: Skill, recent: RecentWeather, north: Floats, outcomes: Outcomes
    ) -> None:
        """`north` is 1 for each station north of the equator, and -1 for the others."""
        self._skill, self._recent, self._outcomes = skill, recent, outcomes
        self._winter, self._spring = (north * each[:, None] for each in time_of_year(outcomes.dates))
        sd, past = outcomes.cells_of(skill.typical_sd), outcomes.cells_of(training.mean)
        residual = (outcomes.value - past).clip(-LARGEST_RESIDUAL * sd, LARGEST_RESIDUAL * sd)

        # What the past says at each read. It is learned from `training`, and serves both versions.
        self._last_days_error = outcomes.live.running_mean(residual, half_life=1.5, prior_days=0.5)
        self._last_weeks_error = outcomes.live.running_mean(residual, half_life=12, prior_days=2)
        self._forecast_days, self._forecast_total = outcomes.live.running_sums(
            np.ones(len(past)), past, half_life=SUDDEN_HALF_LIFE
        )
        self._raw_errors = outcomes.cells_of(self._bias(training)) + residual

        self.fit = running_fit(self.predictors(training), residual, sd**-2, outcomes, HALF_LIFE)

    def _bias(self, agreed: Consensus) -> Floats:
        return agreed.inputs.total(agreed.weights * self._skill.bias)

    def predictors(self, agreed: Consensus) -> dict[str, Predictor]:
        """Each is a grid, and may use only `agreed` and running sums over the outcomes."""
        inputs, outcomes, winter, spring = agreed.inputs, self._outcomes, self._winter, self._spring
        bias, anomaly, daily_change = self._bias(agreed), self._recent.anomaly(agreed), change(agreed, outcomes, days=1)
        yearly_bias = outcomes.running_mean(self._raw_errors, half_life=365, prior_days=5, prior=bias)
        sudden_change = zero_filled(agreed.mean * self._forecast_days - self._forecast_total) / (
            self._forecast_days + 1
        )
        departures = {
            departure_name(name): Predictor(Sparse(inputs.cell[numbers], agreed.departures[numbers]), DEPARTURE)
            for name, numbers in zip(inputs.names, inputs.slices, strict=True)
        }
        return departures | {
            "last days' error": Predictor(self._last_days_error, PERSISTENCE),
            "last weeks' error": Predictor(self._last_weeks_error, PERSISTENCE),
            "the year's bias, less the month's": Predictor(yearly_bias - bias, PERSISTENCE),
            # How far a warm or cold spell is overdone depends on the season.
            "warmer than lately": Predictor(anomaly, ANOMALY),
            "warmer than lately, winter against summer": Predictor(anomaly * winter, ANOMALY),
            "warmer than lately, spring against autumn": Predictor(anomaly * spring, ANOMALY),
            "sudden warming": Predictor(sudden_change, SUDDEN_CHANGE),
            "sudden warming, winter against summer": Predictor(sudden_change * winter, SUDDEN_CHANGE),
            "sudden warming, spring against autumn": Predictor(sudden_change * spring, SUDDEN_CHANGE),
            "change since yesterday": Predictor(daily_change, DAILY_CHANGE),
            "change since yesterday, winter against summer": Predictor(daily_change * winter, SEASONAL_DAILY_CHANGE),
            "change since yesterday, spring against autumn": Predictor(daily_change * spring, SEASONAL_DAILY_CHANGE),
            "change over two days": Predictor(change(agreed, outcomes, days=2), TWO_DAY_CHANGE),
            "size of the change since yesterday": Predictor(np.abs(daily_change), SIZE_OF_CHANGE),
            "the models' disagreement": Predictor(agreed.disagreement, DISAGREEMENT),
            "winter against summer": Predictor(winter, SEASON),
            "spring against autumn": Predictor(spring, SEASON),
            "the station's usual error": Predictor(np.ones(outcomes.shape), CONSTANT),
        }

    def mean(self, agreed: Consensus) -> Floats:
        return agreed.mean + self.fit.learned(self.predictors(agreed))

    def weights(self, agreed: Consensus) -> Floats:
        """What each number ends up with: a departure's coefficient moves weight to its input from all of them."""
        inputs = agreed.inputs
        steps = [
            self.fit.step_at(departure_name(name), inputs.cell[numbers])
            for name, numbers in zip(inputs.names, inputs.slices, strict=True)
        ]
        extra = np.where(agreed.weights > 0, np.concatenate(steps), 0)
        return agreed.weights * (1 - inputs.cells_of(inputs.total(extra))) + extra
