"""What temperature a place and season make plausible."""

import math

import polars as pl

# In °F, and degrees of latitude. Set by judgement, and checked on real stations.
TROPICAL_MEAN, TROPIC, COOLING_PER_DEGREE, SWING_PER_DEGREE, HALF_RANGE, WARMEST_DAY = 80, 22, 1.25, 0.5, 9, 200


def rough_normal(latitude: pl.Expr, day: pl.Expr, quantity: pl.Expr) -> pl.Expr:
    """In °F, from the place and season alone. It is often 15 off."""
    summer = ((day.dt.ordinal_day() - WARMEST_DAY) * (2 * math.pi / 365)).cos()
    part_of_day = pl.when(quantity == "high").then(HALF_RANGE).when(quantity == "low").then(-HALF_RANGE).otherwise(0)
    cooling = COOLING_PER_DEGREE * (latitude.abs() - TROPIC).clip(0)
    return TROPICAL_MEAN - cooling + SWING_PER_DEGREE * latitude * summer + part_of_day
