"""How often a service is asked: its stated rate, or less once it has said that this is too often."""

import threading
import time

from ladder.sources.services import Service

FIRST_SLOWING, SLOWING = 1.05, 1.5  # a lone refusal may be no more than two requests delayed unequally
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1.0, 30.0
LONGEST_INTERVAL_SECONDS = 10.0


class Pace:
    """Shared by the threads that ask one queue of one service."""

    def __init__(self, service: Service, stopped: threading.Event) -> None:
        self.service, self.slots = service, threading.Semaphore(service.parallel)
        self._stopped, self._lock = stopped, threading.Lock()
        self._interval, self._next_turn, self._paused_until = 1 / service.per_second, 0.0, 0.0

    def take_turn(self, cost: float) -> bool:
        """Waits for it. False if the download was stopped meanwhile."""
        with self._lock:
            turn = max(now(), self._next_turn)
            self._next_turn = turn + cost * self._interval
        return wait(turn - now(), self._stopped)

    def slow_down(self, cost: float, waited: float, asked_for: float | None) -> float:
        """After a refusal of a request that has `waited` already. Returns the seconds until the next turn."""
        with self._lock:
            if now() >= self._paused_until:  # threads that were refused together slow the pace once
                slower = max(
                    self._interval * (SLOWING if waited else FIRST_SLOWING), min(waited, FIRST_WAIT_SECONDS) / cost
                )
                self._interval = max(self._interval, min(slower, LONGEST_INTERVAL_SECONDS / cost))
            pause = max(
                asked_for or 0, FIRST_WAIT_SECONDS, cost * self._interval, min(waited / 2, LONGEST_WAIT_SECONDS)
            )
            self._paused_until = now() + pause
            self._next_turn = max(self._next_turn, self._paused_until)
        return pause


def now() -> float:
    return time.monotonic()


def wait(seconds: float, stopped: threading.Event) -> bool:
    return not stopped.wait(seconds)
