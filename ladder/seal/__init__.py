"""Sealed forward rounds: freeze, capture and score."""
