"""Imported values that would poison forecasts and scores, since other measurements or the climate contradict them.

Each screen is given the rows with their `index`, and returns the `index` and `why` of those to set aside. Its limits
are wide: a real bust or crash must stay.
"""

from ladder.importing.screening.bars import screen_bars
from ladder.importing.screening.temperatures import screen_observations, screen_readings

SCREENS = {"observations": screen_observations, "readings": screen_readings, "bars": screen_bars}
# The order of the tables within one import, so that each is screened against all that came with it.
WITNESSES_FIRST = [
    "forecasts",
    "traces",
    "rungs",
    "quotes",
    "readings",
    "observations",
    "bars",
    "questions",
    "answers",
    "documents",
]
