"""Predict, backtest and fetch, the same for every task."""
