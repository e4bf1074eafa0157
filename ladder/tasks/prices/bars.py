"""One symbol's hourly bars, as any read knew them."""

from datetime import timedelta

import numpy as np
import polars as pl

from ladder.calibration.hourly_moves import SLOTS, Signals, Window, read_window, slot_of
from ladder.entries.series_panel import CONTEXT
from ladder.store.bar_starts import SHORTEST_HOURLY_BAR
from ladder.support.arrays import Floats, Ints

HOUR = 3_600_000_000  # times are microseconds since 1970
MINUTE = HOUR // 60
NEVER = np.iinfo(np.int64).max
FEWEST_BARS = 35
WINDOWS_AT_ONCE = 128  # so that their arrays stay in the processor's cache
ON_THE_CLOCK = timedelta(seconds=1)  # some brokers end a bar at 15:59:59
WHOLE_HOUR = timedelta(minutes=45)


def hours_on_the_clock(times: pl.Series, zone: str) -> Floats:
    return times.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_physical().to_numpy() / HOUR


def _hourly(bars: pl.DataFrame) -> pl.DataFrame:
    """Finer bars that end on the hour stand in for hourly ones, until one of those is seen to end at another minute."""
    end, known = pl.col("end_time"), pl.col("available_at")
    is_long = pl.col("length") >= SHORTEST_HOURLY_BAR - ON_THE_CLOCK
    is_hourly = is_long & ((end - end.dt.round("5m")).abs() <= ON_THE_CLOCK)
    is_on_the_hour = (end - end.dt.round("1h")).abs() <= ON_THE_CLOCK
    other_minutes_known = known.filter(is_hourly & ~is_on_the_hour).min()
    stands_in = is_on_the_hour & (known < other_minutes_known).fill_null(True)
    return (
        bars.with_columns(length=end - pl.col("start_time"))
        .with_columns(open=pl.when(is_long).then("open"))
        .filter(is_hourly | stands_in)
        .sort(end, known, "length")
    )


class HourlyBars:
    """Every version of every bar, by end time. A version is current from `known` until `replaced`."""

    def __init__(self, bars: pl.DataFrame, zone: str, never_shuts: bool) -> None:
        bars = _hourly(bars)
        self.end, self.known = (bars[name].to_physical().to_numpy() for name in ("end_time", "available_at"))
        self.replaced = np.append(np.where(self.end[1:] == self.end[:-1], self.known[1:], NEVER), NEVER)[: bars.height]
        self.close = bars["close"].to_numpy()
        self._never_shuts = never_shuts
        # Each has one more element, for the place -1.
        self._end = np.append(self.end, np.nan)
        self._log_close = np.append(np.log(self.close), np.nan)
        self._body = np.append(np.log(self.close / bars["open"].to_numpy()), np.nan)
        self._slot = np.append(slot_of(hours_on_the_clock(bars["end_time"], zone)), 0)
        is_a_half = bars["length"].is_between(SHORTEST_HOURLY_BAR - ON_THE_CLOCK, WHOLE_HOUR)
        self._is_whole_hour = np.append(~is_a_half, False)
        # What is known changes only when a bar arrives, so each window is worked out once, for all reads and leads.
        self._arrivals = np.unique(self.known)
        self._signals = np.full((len(Signals._fields), len(self._arrivals) + 1), np.nan)
        self._variance = np.zeros((len(self._arrivals) + 1, SLOTS))  # it takes memory only where it is written
        self._is_worked_out = np.arange(len(self._arrivals) + 1) == 0

    def last(self, reads: Ints, count: int) -> Ints:
        """The places of the last `count` bars that each read knew, shaped (reads, count), padded in front with -1."""
        places = np.full((len(reads), count), -1)
        for row, (read, stop) in enumerate(zip(reads, np.searchsorted(self.end, reads, side="right"), strict=True)):
            for start in (max(0, stop - 2 * count), 0):
                found = np.flatnonzero((self.known[start:stop] <= read) & (read < self.replaced[start:stop]))[-count:]
                if len(found) == count or start == 0:
                    break
            places[row, count - len(found) :] = found + start
        return places

    def newest(self, reads: Ints) -> tuple[Floats, Floats]:
        """The close and the end of the last bar that each read knew, or NaN."""
        by_arrival = np.argsort(self.known, kind="stable")
        newest_so_far = np.append(-1, np.maximum.accumulate(by_arrival))
        places = newest_so_far[np.searchsorted(self.known[by_arrival], reads, side="right")]
        return np.append(self.close, np.nan)[places], self._end[places]

    def signals(self, reads: Ints) -> tuple[Signals, Floats]:
        """As `read_window`, and NaN with too few bars."""
        arrived = np.searchsorted(self._arrivals, reads, side="right")
        wanted = np.unique(arrived[~self._is_worked_out[arrived]])
        for start in range(0, len(wanted), WINDOWS_AT_ONCE):
            part = wanted[start : start + WINDOWS_AT_ONCE]
            places = self.last(self._arrivals[part - 1], CONTEXT)
            enough = places[:, -FEWEST_BARS] >= 0
            self._signals[:, part[enough]], self._variance[part[enough]] = read_window(self._window(places[enough]))
            self._is_worked_out[part] = True
        signals = Signals(*self._signals[:, arrived])
        return signals, np.where(np.isnan(signals.median_move)[:, None], np.nan, self._variance[arrived])

    def _window(self, places: Ints) -> Window:
        move, later = np.diff(self._log_close[places]), places[:, 1:]
        if self._never_shuts:  # a hole in the bars is then several hours' moves
            move = move / np.sqrt(np.maximum(np.diff(self._end[places]) / HOUR, 1))
        body = self._body[later]
        return Window(move, np.where(np.isnan(body), move, body), self._slot[later], self._is_whole_hour[later])
