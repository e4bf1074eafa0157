"""Proper scores, intervals and the leaderboard."""
