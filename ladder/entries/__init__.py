"""Panels, forecasts and entries, and the entries that serve several tasks."""
