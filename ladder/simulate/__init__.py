"""Seeded weather, prices and markets for the demo, tests and benchmarks."""
