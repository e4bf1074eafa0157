"""The blend of weather models, in four stages. `fit` runs them in turn.

    skill       each input's recent bias and error variance
    consensus   a weighted mean of the corrected inputs
    mean        a regression on what the consensus misses
    spread      the day's own scale and skew

Temperatures are in °F. A constant marked "tuned" was chosen for log score on data up to `fit.TUNED_UNTIL`, as
docs/weather-results.md describes. One marked "limit" is a guard against bad data or a division by 0, set by judgement.
"""
