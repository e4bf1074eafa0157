"""The one HTTP layer: timeouts, bounded retries, rate limits, mirrors and a limit on size."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, TypeVar

import httpx
import stamina
from polars.exceptions import PolarsError

from ladder.sources.pace import Pace
from ladder.sources.services import Service
from ladder.support.errors import LadderError

T = TypeVar("T")

ATTEMPTS = 3
CONNECT_SECONDS = 4
LONGEST_WAIT_SECONDS = 30
MAX_REPLY_BYTES = 100 * 2**20
TIMEOUTS_PER_REPLY = 10  # a reply that only drips is given up after this many timeouts' worth
FAILURES_BEFORE_GIVING_UP = 3
THROTTLED_SECONDS, THROTTLED_AGAIN_SECONDS = 120, 20  # how long a request waits; and if the one before it failed
MOST_REDIRECTS = 3
KEPT_OF_A_REFUSAL = 20_000  # bytes
NO_SUCH_RUN, REFUSAL_BYTES = re.compile(rb"run is not available|modelRunUnavailable"), 500  # Open-Meteo's words

CHANGED_SHAPE = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, PolarsError)

stamina.instrumentation.set_on_retry_hooks([])


class SourceError(LadderError):
    """A service refused, or answered with something that cannot be used."""

    status: int = 0
    content: bytes = b""  # the start of a refusal. It may quote a key, so it is not in the message


class NotPublished(SourceError):
    """The service works, and does not have it."""


class Unreachable(SourceError):
    pass


class _Passing(SourceError):
    """A failure that another attempt may not meet."""

    wait: float | None = None


class _Throttled(_Passing):
    """Status 429."""


@dataclass(frozen=True)
class Reply:
    content: bytes
    headers: Mapping[str, str]

    @property
    def modified(self) -> datetime | None:
        try:
            moment = parsedate_to_datetime(self.headers.get("Last-Modified", ""))
        except ValueError:
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.content, strict=False)  # Kalshi's rules can hold raw control characters


class Http:
    """Shared by all threads of one fetch."""

    def __init__(self, services: Mapping[str, Service]) -> None:
        self.services = services
        self.answered = False
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._paces: dict[tuple[str, str], Pace] = {}
        self._failures: Counter[str] = Counter()
        self._given_up: dict[str, SourceError] = {}

    @cached_property
    def _client(self) -> httpx.Client:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)  # each service has its own
        return httpx.Client(headers={"User-Agent": "Mozilla/5.0 (compatible; kalshi-ladder)"}, limits=limits)

    def close(self) -> None:
        self._closed.set()
        if "_client" in vars(self):
            self._client.close()

    def get(
        self,
        service: str,
        path: str,
        parse: Callable[[Reply], T],
        *,
        params: Mapping[str, Any] | None = None,
        body: object = None,
        byte_range: tuple[int, int | None] | None = None,
        headers: Mapping[str, str] | None = None,
        cost: float = 1,
        queue: str = "",
        host: Callable[[str], str] = str,
    ) -> T:
        """The first mirror's reply that `parse` can read. With a `body`, it is a POST.

        Each `queue` of a service keeps its own pace, and a request takes `cost` turns of it.
        """
        errors: list[SourceError] = []
        if byte_range:
            headers = {**(headers or {}), "Range": f"bytes={byte_range[0]}-{byte_range[1] or ''}"}
        for base in self.services[service].urls:
            with self._lock:
                pace = self._paces.setdefault((service, queue), Pace(self.services[service], self._closed))
                request = self._client.build_request(
                    "POST" if body else "GET",
                    f"{host(base).rstrip('/')}/{path}",
                    params=params,
                    json=body,
                    headers=headers,
                    timeout=httpx.Timeout(self.services[service].timeout, connect=CONNECT_SECONDS),
                )
            try:
                reply = self._from_mirror(pace, base, request, cost)
                try:
                    return parse(reply)
                except CHANGED_SHAPE as error:
                    raise SourceError(f"the reply to {_shown(request)} cannot be used: {fault_of(error)}") from error
            except SourceError as error:
                errors.append(error)
        # One mirror's 404 may be its lag, so a refusal by another leaves the question open.
        raise next((error for error in errors if not isinstance(error, NotPublished)), errors[0])

    def _from_mirror(self, pace: Pace, base: str, request: httpx.Request, cost: float) -> Reply:
        def again(error: BaseException) -> bool | float:
            is_worth_it = isinstance(error, _Passing) and not isinstance(error, _Throttled)
            return is_worth_it and not self._closed.is_set() and (getattr(error, "wait", None) or True)

        with pace.slots:
            if base in self._given_up:
                raise self._given_up[base]
            patience = THROTTLED_AGAIN_SECONDS if self._failures[base] else THROTTLED_SECONDS
            try:
                reply = stamina.RetryingCaller(attempts=ATTEMPTS, timeout=None, wait_initial=1.0)(
                    again, self._patiently, pace, request, cost, patience
                )
            except (_Passing, Unreachable) as error:
                self._failures[base] += 1
                if isinstance(error, Unreachable) or self._failures[base] >= FAILURES_BEFORE_GIVING_UP:
                    self._given_up[base] = error
                raise
        self._failures[base] = 0
        return reply

    def _patiently(self, pace: Pace, request: httpx.Request, cost: float, patience: float) -> Reply:
        """Slows down for as long as the service asks, up to a limit."""
        waited = 0.0
        while True:
            if not pace.take_turn(cost):
                raise Unreachable("the download was stopped")
            try:
                return self._attempt(request, pace.service.timeout)
            except _Throttled as error:
                waited += pace.slow_down(cost, waited, error.wait)
                if waited > patience:
                    raise

    def _attempt(self, request: httpx.Request, timeout: float) -> Reply:
        try:
            response = self._send(request)
            try:
                return self._read(response, time.monotonic() + TIMEOUTS_PER_REPLY * timeout)
            finally:
                response.close()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            # Until something has answered, the likely cause is no network, and waiting would not help.
            raise (_Passing if self.answered else Unreachable)(f"{request.url.host} cannot be reached") from error
        except httpx.TimeoutException as error:
            raise _Passing(f"{_shown(request)} stalled") from error
        except httpx.HTTPError as error:
            raise _Passing(f"the reply to {_shown(request)} was cut short") from error

    def _send(self, request: httpx.Request) -> httpx.Response:
        """Follows a redirect only to the same file. One to any other is a page that says no."""
        response = self._client.send(request, stream=True)
        self.answered = True
        for _ in range(MOST_REDIRECTS):
            following = response.next_request
            if following is None or _file_name(following) != _file_name(request):
                break
            response.close()
            response = self._client.send(following, stream=True)
        return response

    def _read(self, response: httpx.Response, deadline: float) -> Reply:
        status, shown = response.status_code, _shown(response.request)
        if status == 200 and "Range" in response.request.headers:
            raise SourceError(f"{shown} ignored the byte range")
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if max(len(content), int(response.headers.get("Content-Length", 0))) > MAX_REPLY_BYTES:
                raise SourceError(f"the reply to {shown} is over the limit of {MAX_REPLY_BYTES // 2**20} MB")
            if time.monotonic() > deadline or self._closed.is_set():
                raise _Passing(f"{shown} stalled")
        error: SourceError
        if status == 404 or (status in (200, 400) and NO_SUCH_RUN.search(content[:REFUSAL_BYTES])):
            error = NotPublished(f"{shown} is not published")
        elif status in (200, 204, 206):
            return Reply(bytes(content), response.headers)
        elif status in (408, 429) or status >= 500:
            error = (_Throttled if status == 429 else _Passing)(f"{shown} was refused with status {status}")
            if (wait := response.headers.get("Retry-After", "")).isdigit():
                error.wait = float(min(int(wait), LONGEST_WAIT_SECONDS))
        else:
            error = SourceError(f"{shown} was refused with status {status}")
        error.status, error.content = status, bytes(content[:KEPT_OF_A_REFUSAL])
        raise error


def fault_of(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else (str(error) or repr(error)).splitlines()[0][:200]


def _file_name(request: httpx.Request) -> str:
    return request.url.path.rsplit("/", 1)[-1]


def _shown(request: httpx.Request) -> str:
    """Without the query, which may hold a key."""
    return f"{request.url.host}{request.url.path}"
