"""Rungs, buckets, quotes, fees and orders."""
