"""The one owner of whether to trade, on which probability, and how much. ladder never places an order."""
