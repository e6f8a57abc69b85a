"""What every request passes first: the token, the caps on bodies and queues, and the metrics."""

import asyncio
import ipaddress
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlsplit

import prometheus_client as prometheus
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stowline.service.messages import MAX_BODY, MAX_WAITING

OPEN_ROUTES = ("health", "ready")  # Probes call these, and have no token.
BODY_SECONDS = 20
BUCKET_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2, 10, 60)
BODY_TOO_LARGE = f"a body is limited to {MAX_BODY // 2**20} MB"


def is_loopback(host: str | None) -> bool:
    """Return whether a host name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Refused(Exception):
    """The guard turns a request away with this response."""

    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None):
        super().__init__(detail)
        self.response = JSONResponse({"detail": detail}, status, headers)


class Guard:
    """This ASGI middleware admits or refuses each request, and records how long it took.

    Requests are counted by route, which here means the first segment of the path.

    Args:
        app: The admitted requests go to this application.
        paths: These are the application's paths. All unknown ones count as one route.
        token: Callers must present this. Without one, only local programs may call.
        workers: This many requests of a route are answered at once, and the others wait.
        registry: The request times are recorded here.
    """

    def __init__(
        self,
        app: ASGIApp,
        paths: Iterable[str],
        token: str | None,
        workers: int,
        registry: prometheus.CollectorRegistry,
    ):
        self._app = app
        self._routes = {_first_segment(path) for path in paths}
        self._token = token
        self._workers = workers
        self._in_progress = Counter[str]()
        self._seconds = prometheus.Histogram(
            "stowline_request_seconds",
            "Time to answer",
            ("route", "status"),
            registry=registry,
            buckets=BUCKET_SECONDS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the application, or refuse it."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        route = _first_segment(scope["path"])
        if route not in self._routes:
            route = "other"
        status = 500  # This stands if the application fails before it answers.

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._in_progress[route] += 1
        try:
            headers = Headers(scope=scope)
            self._check_caller(route, headers)
            self._check_load(route, headers)
            body = await _read_body(receive)
            await self._app(scope, _replaying(body, receive), send_and_note_status)
        except Refused as refusal:
            await refusal.response(scope, receive, send_and_note_status)
        finally:
            self._in_progress[route] -= 1
            self._seconds.labels(route, status).observe(time.perf_counter() - started)

    def _check_caller(self, route: str, headers: Headers) -> None:
        if not self._token:
            # A web page must not reach the service through the user's browser.
            if "origin" in headers or not is_loopback(_host(headers)):
                raise Refused(403, "without a token, only local programs may call")
        elif route not in OPEN_ROUTES:
            presented = headers.get("authorization", "").encode("latin-1")
            if not secrets.compare_digest(presented, f"Bearer {self._token}".encode()):
                detail = "this needs the header Authorization: Bearer TOKEN"
                raise Refused(401, detail, {"WWW-Authenticate": "Bearer"})

    def _check_load(self, route: str, headers: Headers) -> None:
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_BODY:
            raise Refused(413, BODY_TOO_LARGE)
        if self._in_progress[route] > self._workers + MAX_WAITING:
            raise Refused(503, "too many requests are waiting", {"Retry-After": "1"})


def _first_segment(path: str) -> str:
    return path.strip("/").partition("/")[0]


def _host(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', 'localhost')}").hostname
    except ValueError:
        return None


async def _read_body(receive: Receive) -> bytes:
    """Return the whole body. Its size is checked again, since a chunked one declares no length."""
    body = bytearray()
    has_more = True
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while has_more:
                message = await receive()
                body += message.get("body", b"")
                if len(body) > MAX_BODY:
                    raise Refused(413, BODY_TOO_LARGE)
                has_more = message.get("more_body", False)
    except TimeoutError:
        raise Refused(408, "the body took too long") from None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return a channel that gives the body that was already read, and then what `receive` gives."""
    pending = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return pending.pop() if pending else await receive()

    return receive_again
