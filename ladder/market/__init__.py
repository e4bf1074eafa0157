"""What Kalshi lists, quotes and pays."""
