"""Daily highs and lows at weather stations."""
