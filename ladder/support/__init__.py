"""Errors, the clock, files and progress: what every layer needs."""
