"""What every request passes first: the token, the caps on bodies and queues, and the metrics."""

import asyncio
import ipaddress
import secrets
import time
from collections import Counter
from urllib.parse import urlsplit

import prometheus_client as prometheus
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stowline.service.messages import MAX_BODY, MAX_WAITING

ROUTES = ("solve", "yard", "health", "ready", "metrics", "openapi.json")
OPEN = ("health", "ready")  # for probes, which have no token
BODY_SECONDS = 20


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Refused(Exception):
    """With a status and a message."""


class Guard:
    def __init__(
        self, app: ASGIApp, token: str | None, workers: int, registry: prometheus.CollectorRegistry
    ):
        self.app, self.token, self.workers, self.busy = app, token, workers, Counter[str]()
        self.seconds = prometheus.Histogram(
            "stowline_request_seconds", "Time to answer", ("route", "status"), registry=registry,
            buckets=(0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2, 10, 60),
        )  # fmt: skip

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        route, started, status = (
            scope["path"].strip("/").partition("/")[0],
            time.perf_counter(),
            500,
        )
        route = route if route in ROUTES else "other"

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self.busy[route] += 1
        try:
            self._admit(route, Headers(scope=scope))
            body = [{"type": "http.request", "body": await _body(receive)}]

            async def again() -> Message:
                return body.pop() if body else await receive()

            await self.app(scope, again, noted)
        except Refused as refusal:
            code, detail = refusal.args
            extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(code)
            await JSONResponse({"detail": detail}, code, extra)(scope, receive, noted)
        finally:
            self.busy[route] -= 1
            self.seconds.labels(route, status).observe(time.perf_counter() - started)

    def _admit(self, route: str, headers: Headers) -> None:
        if self.token and route not in OPEN:
            given = headers.get("authorization", "").encode("latin-1")
            if not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
                raise Refused(401, "this needs the header Authorization: Bearer TOKEN")
        # Without a token, a web page must not reach the service through the user's browser.
        elif not self.token and ("origin" in headers or not is_loopback(_host(headers))):
            raise Refused(403, "without a token, only local programs may call")
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > MAX_BODY:
            raise Refused(413, f"a body is limited to {MAX_BODY >> 20} MB")
        if self.busy[route] > self.workers + MAX_WAITING:
            raise Refused(503, "too many requests are waiting")


def _host(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', 'localhost')}").hostname
    except ValueError:
        return None


async def _body(receive: Receive) -> bytes:
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while more:
                message = await receive()
                body += message.get("body", b"")
                if len(body) > MAX_BODY:
                    raise Refused(413, f"a body is limited to {MAX_BODY >> 20} MB")
                more = message.get("more_body", False)
    except TimeoutError:
        raise Refused(408, "the body took too long") from None
    return bytes(body)
