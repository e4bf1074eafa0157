"""Daily closes of indices, currencies and commodities."""
