"""The HTTP server: routes, byte ranges, a log of requests, and faults on demand."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import yaml

from ladder.sources.services import load_services
from loopback import chat, exchange, grids, guidance, open_data, prices, stations

ROUTES = {
    "ecmwf": grids.ecmwf,
    "gfs": grids.gfs,
    "dwd": grids.dwd,
    "hrrr": grids.hrrr,
    "open-data": open_data.bucket,
    "nbm": guidance.nbm,
    "nws": guidance.nws,
    "aviationweather": stations.aviationweather,
    "iem": stations.iem,
    "acis": stations.acis,
    "kalshi": exchange.kalshi,
    "yahoo": prices.yahoo,
    "llm": chat.inquisitive,
    "open-meteo": stations.open_meteo,
    "open-meteo-single": stations.open_meteo,
    "open-meteo-previous": stations.open_meteo,
}
MIRRORED = ("ecmwf", "gfs")
# The requests that are throttled: how many a second, and how many may come together.
THROTTLES = {"/iem/cgi-bin/": (1 / 5, 1.02), "/kalshi/": (4, 4)}
JITTER_SECONDS = 0.05  # of real time, which a fast clock would magnify


@dataclass
class Fault:
    """`effect` is a status, a reply to give instead, a function that edits the reply, or a name in `_send`."""

    pattern: str
    effect: object
    times: float


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        mock, url = self.server.mock, urlsplit(self.path)
        posted = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, service, path = url.path.split("/", 2)
        effect = mock.receive(self.path)
        mock.authorizations.add(self.headers.get("Authorization"))
        if mock.is_too_soon(self.path):
            return self._send(429, b"Too many requests from your IP address, slow down.")
        time.sleep(mock.latency)
        if isinstance(effect, int):
            return self._send(effect, b"<Error><Code>SlowDown</Code></Error>")
        if isinstance(effect, bytes | tuple):
            reply = effect
        else:
            reply = mock.build(
                service.removesuffix("-mirror"), path, json.loads(posted) if posted else parse_qs(url.query)
            )
            reply = effect(reply) if callable(effect) else reply
        status, body = reply if isinstance(reply, tuple) else (404, b"Not Found") if reply is None else (200, reply)
        if not isinstance(body, bytes | open_data.Redated):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        return self._send(status, body, effect)

    do_POST = do_HEAD = do_GET

    def _send(self, status, body, effect=None):
        headers = dict(self.server.mock.headers)
        if (
            status == 200
            and effect != "ignore range"
            and (span := re.match(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")))
        ):
            start, last = (
                (int(span[1]), int(span[2] or len(body))) if span[1] else (len(body) - int(span[2]), len(body))
            )
            headers |= {
                "Content-Range": f"bytes {max(start, 0)}-{min(last, len(body) - 1)}/{len(body)}",
                "ETag": f'"{len(body)}"',
            }
            status, body = 206, body[max(start, 0) : last + 1]
            if self.headers.get("If-Match", headers["ETag"]) != headers["ETag"]:
                status, body = 412, b""
        if effect == "moved":
            status, body, headers = 301, b"", {"Location": self.path}
        if effect == "redirect":
            status, body, headers = 302, b"<html>Over the limit</html>", {"Location": "/blocked/page.html"}
        if effect == "stall":
            self.server.mock.stopped.wait(20)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": 2**31 if effect == "huge" else len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if effect == "cut" else body)
            self.server.mock.bytes_sent += len(body)
        self.close_connection = effect in ("cut", "huge")


class Mock:
    def __init__(self, latency=0.0, speed=2000):
        """Its throttles run on a clock that is `speed` times as fast as the real one, and so do the paces it serves."""
        self.latency, self.speed, self.headers = latency, speed, {}
        self.refused, self._buckets = 0, {}
        self.requests, self.faults, self.bytes_sent = [], [], 0
        self.routes, self.authorizations = dict(ROUTES), set()
        self.stopped, self._lock = threading.Event(), threading.Lock()
        ThreadingHTTPServer.request_queue_size = 128
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def serve(self, home, **settings):
        """Points a LADDER_HOME at this mock."""
        shipped = load_services(home / "nowhere")
        services = {
            name: {
                "urls": [f"{self.url}/{name}"] + [f"{self.url}/{name}-mirror"] * (name in MIRRORED),
                "per_second": shipped[name].per_second * self.speed,
            }
            | settings
            for name in ROUTES
        }
        home.mkdir(parents=True, exist_ok=True)
        (home / "services.yaml").write_text(yaml.safe_dump(services))

    def fail(self, pattern, effect, times=float("inf")):
        self.faults.append(Fault(pattern, effect, times))

    def receive(self, path):
        with self._lock:
            self.requests.append(path)
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, path):
                    fault.times -= 1
                    return fault.effect
        return None

    def is_too_soon(self, path):
        for prefix, (rate, burst) in THROTTLES.items():
            if path.startswith(prefix):
                with self._lock:
                    moment, most = time.monotonic(), burst + JITTER_SECONDS * rate * (self.speed - 1)
                    tokens, then = self._buckets.get(prefix, (most, moment))
                    tokens = min(tokens + (moment - then) * self.speed * rate, most)
                    self._buckets[prefix] = tokens - (tokens >= 1), moment
                    self.refused += tokens < 1
                    return tokens < 1
        return False

    def build(self, service, path, query):
        return self.routes[service](path, query)

    def asked(self, pattern):
        return [path for path in self.requests if re.search(pattern, path)]
