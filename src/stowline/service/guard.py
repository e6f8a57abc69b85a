"""What every request passes first: the token, the caps on bodies and queues, and the metrics."""

import asyncio
import base64
import functools
import ipaddress
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

import prometheus_client as prometheus
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stowline.service.messages import CLIENT_GONE, MAX_BODY, MAX_WAITING, RETRY_SOON

OPEN_ROUTES = ("health", "ready")  # Probes call these, and have no token.
PAGE_PATH = "/"  # A browser may open this path, and no other.
BODY_SECONDS = 20
MAX_UNFINISHED_BYTES = 16 * MAX_BODY  # The bodies that are still being read may hold this much.
QUICK_QUEUE = "/quick"  # No route can have this name.
MAX_QUICK_WAITING = 1000  # All the cranes and gates of a terminal may call at once.
MAX_QUICK_BODY = 2**16
BUCKET_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2, 10, 60)
BODY_TOO_LARGE = f"a body is limited to {MAX_BODY // 2**20} MB"

Headers = dict[bytes, bytes]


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
        quick_paths: Small requests to these paths share a longer queue of their own.
    """

    def __init__(
        self,
        app: ASGIApp,
        paths: Iterable[str],
        token: str | None,
        workers: int,
        registry: prometheus.CollectorRegistry,
        quick_paths: Iterable[str] = (),
    ):
        self._app = app
        self._routes = {_first_segment(path) for path in paths}
        self._token = token.encode() if token else None
        self._workers = workers
        self._quick_paths = frozenset(quick_paths)
        self._in_progress = Counter[str]()
        self._bodies = _BodyReader()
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
        status = None

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            headers = dict(scope["headers"])
            self._check_caller(scope, route, headers)
            body = await self._bodies.read(headers, receive)
            is_quick = scope["path"] in self._quick_paths and len(body) <= MAX_QUICK_BODY
            queue = QUICK_QUEUE if is_quick else route
            await self._pass_on(queue, scope, _replaying(body, receive), send_and_note_status)
        except Refused as refusal:
            await refusal.response(scope, receive, send_and_note_status)
        except asyncio.CancelledError:
            # A stopping server cancels the requests that are left, and would answer them with 500.
            if status is not None:
                raise
            stopping = Refused(503, "the service is stopping", RETRY_SOON)
            await stopping.response(scope, receive, send_and_note_status)
        finally:
            # Without a status, the application failed before it answered.
            self._seconds.labels(route, status or 500).observe(time.perf_counter() - started)

    async def _pass_on(self, queue: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Queue a request. Only whole ones count, so that slow senders keep nobody out."""
        limit = MAX_QUICK_WAITING if queue == QUICK_QUEUE else self._workers + MAX_WAITING
        if self._in_progress[queue] >= limit:
            raise Refused(503, "too many requests are waiting", {"Retry-After": "1"})
        self._in_progress[queue] += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_progress[queue] -= 1

    def _check_caller(self, scope: Scope, route: str, headers: Headers) -> None:
        is_page = scope["path"] == PAGE_PATH and scope["method"] in ("GET", "HEAD")
        if not self._token:
            if _is_from_web_page(headers, is_page) or not _is_local_host(headers.get(b"host")):
                raise Refused(403, "without a token, only local programs may call")
            return
        if route in OPEN_ROUTES or secrets.compare_digest(_token(headers, is_page), self._token):
            return
        if is_page:
            challenge = 'Basic realm="Stowline", charset="UTF-8"'
            raise Refused(401, "give the token as the password", {"WWW-Authenticate": challenge})
        detail = "this needs the header Authorization: Bearer TOKEN"
        raise Refused(401, detail, {"WWW-Authenticate": "Bearer"})


class _BodyReader:
    """Reads bodies. When the unfinished ones hold too much, it drops those silent for longest."""

    def __init__(self) -> None:
        self._sizes: dict[asyncio.Timeout, int] = {}  # The body that grew last comes last.
        self._total = 0

    async def read(self, headers: Headers, receive: Receive) -> bytes:
        """Return the whole body of a request."""
        length = headers.get(b"content-length", b"")
        if length.isdigit() and int(length) > MAX_BODY:
            raise Refused(413, BODY_TOO_LARGE)
        deadline = asyncio.timeout(BODY_SECONDS)
        try:
            async with deadline:
                return await self._collect(receive, deadline)
        except TimeoutError:
            raise Refused(408, "the body took too long") from None
        finally:
            self._forget(deadline)

    async def _collect(self, receive: Receive, deadline: asyncio.Timeout) -> bytes:
        body = bytearray()
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise Refused(CLIENT_GONE, "the client has gone")
            body += message.get("body", b"")
            if len(body) > MAX_BODY:  # A chunked body declares no length.
                raise Refused(413, BODY_TOO_LARGE)
            if not message.get("more_body"):
                return bytes(body)
            self._note_size(deadline, len(body))

    def _note_size(self, deadline: asyncio.Timeout, size: int) -> None:
        self._forget(deadline)
        self._sizes[deadline] = size
        self._total += size
        while self._total > MAX_UNFINISHED_BYTES:
            stalled = next(iter(self._sizes))
            self._forget(stalled)
            if not stalled.expired():
                stalled.reschedule(0)

    def _forget(self, deadline: asyncio.Timeout) -> None:
        self._total -= self._sizes.pop(deadline, 0)


def _first_segment(path: str) -> str:
    return path.strip("/").partition("/")[0] or "page"


def _is_from_web_page(headers: Headers, is_page: bool) -> bool:
    """Return whether a browser sends this for a web page. A link to our page does not count."""
    if b"origin" in headers:
        return True
    # The requests for images, scripts and frames carry no origin.
    is_from_other_site = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    opens_page = is_page and headers.get(b"sec-fetch-dest") == b"document"
    return is_from_other_site and not opens_page


@functools.lru_cache(maxsize=16)
def _is_local_host(header: bytes | None) -> bool:
    try:
        return header is None or is_loopback(urlsplit(f"//{header.decode('latin-1')}").hostname)
    except ValueError:
        return False


def _token(headers: Headers, is_page: bool) -> bytes:
    """Return the token that a request presents.

    A browser adds a password that it has been given to every later request, whichever web page
    makes it. So a password opens only the read-only page.
    """
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.lstrip(b" ")
    if scheme.lower() == b"basic" and is_page:
        with suppress(ValueError):
            _user, _, password = base64.b64decode(credentials).partition(b":")
            return password
    return b""


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return a channel that gives the body that was already read, and then what `receive` gives."""
    pending = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return pending.pop() if pending else await receive()

    return receive_again
