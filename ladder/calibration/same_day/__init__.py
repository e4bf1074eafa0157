"""A day's high, given its readings so far. Lows come here negated, and temperatures are in °F.

traces      what the models' hours say is still to come, and how they have erred today
predictors  the day so far, by name
model       the distribution, from coefficients that were fitted on real forecasts
learning    how the store's own recent days move those coefficients
"""
