"""Who may call, and what slow or broken senders can cost the others."""

import asyncio
import base64

import prometheus_client as prometheus
import pytest
from fastapi.testclient import TestClient
from starlette.responses import Response

from stowline.service import app, guard

TOKEN = "a-token:of-some-length"
LINK = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}


def guarded(token=None):
    paths = ["/", "/yard/slots"]
    return guard.Guard(Response("ok"), paths, token, 1, prometheus.CollectorRegistry())


def status(method, path, headers, token=None):
    client = TestClient(guarded(token), "http://127.0.0.1")
    return client.request(method, path, headers=headers).status_code


def basic(password):
    return {"authorization": "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()}


@pytest.mark.parametrize("scheme", ["Bearer", "bearer", "BEARER", "Bearer "])
def test_the_scheme_may_have_any_case_but_the_token_may_not(scheme):
    assert status("GET", "/yard/stock", {"authorization": f"{scheme} {TOKEN}"}, TOKEN) == 200
    wrong = {"authorization": f"{scheme} {TOKEN.upper()}"}
    assert status("GET", "/yard/stock", wrong, TOKEN) == 401


def test_the_token_as_a_password_opens_only_the_page():
    assert TestClient(guarded(TOKEN)).get("/").headers["www-authenticate"].startswith("Basic ")
    assert status("GET", "/", basic(TOKEN), TOKEN) == 200
    assert status("GET", "/", {"authorization": f"Bearer {TOKEN}"}, TOKEN) == 200
    for headers in (basic("wrong"), {"authorization": "Basic abcde"}):
        assert status("GET", "/", headers, TOKEN) == 401
    for method, path in (("POST", "/"), ("GET", "/yard/stock"), ("POST", "/yard/events")):
        assert status(method, path, basic(TOKEN), TOKEN) == 401


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        ("/", {"sec-fetch-site": "none", "sec-fetch-dest": "document"}, 200),
        ("/", LINK | {"sec-fetch-site": "same-origin"}, 200),
        ("/", LINK, 200),
        ("/", LINK | {"sec-fetch-dest": "iframe"}, 403),
        ("/", {"origin": "http://site.example"}, 403),
        ("/", {"host": "site.example"}, 403),
        ("/yard/stock", LINK, 403),
        ("/yard/stock", {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"}, 403),
    ],
)
def test_a_browser_opens_the_page_but_a_web_page_cannot_call(path, headers, expected):
    assert status("GET", path, headers) == expected


@pytest.mark.parametrize("path", ["/yard/slots", "/solve/tsp"])
def test_a_body_that_is_no_json_gets_400(path):
    client = TestClient(app.create(app.ServiceSettings()), "http://127.0.0.1")
    as_json = {"content-type": "application/json"}
    for body in (b'{"text": ', b"x,y", b"", b"\xff\xfe\xfa", b"[" * 100_000):
        assert client.post(path, content=body, headers=as_json).status_code == 400
    assert "Content-Type" in client.post(path, data={"text": "x"}).json()["detail"]
    for body in (b"null", b"{}", b"[]"):
        assert client.post(path, content=body, headers=as_json).status_code == 422


class Upload:
    """A request whose body the test sends piece by piece."""

    def __init__(self, service):
        self.status = None
        self.messages = asyncio.Queue()
        scope = {"type": "http", "method": "POST", "path": "/yard/slots", "headers": []}
        self.task = asyncio.create_task(service(scope, self.messages.get, self.note))

    async def note(self, message):
        self.status = message.get("status", self.status)

    async def send(self, size, more_body=True, kind="http.request"):
        self.messages.put_nowait({"type": kind, "body": b" " * size, "more_body": more_body})
        for _ in range(10):
            await asyncio.sleep(0)
        return self


def test_slow_bodies_keep_nobody_out_and_the_stalest_give_way(monkeypatch):
    monkeypatch.setattr(guard, "MAX_UNFINISHED_BYTES", 1000)

    async def scenario():
        service = guarded()
        slow = [await Upload(service).send(10) for _ in range(100)]
        assert (await Upload(service).send(10, more_body=False)).status == 200
        assert {upload.status for upload in slow} == {None}
        await slow[0].send(0)
        large = await Upload(service).send(30)
        assert [upload.status for upload in slow[:5]] == [None, 408, 408, 408, None]
        assert (await large.send(30, more_body=False)).status == 200

    asyncio.run(scenario())


def test_half_a_request_is_not_passed_on():
    async def scenario():
        upload = await Upload(guarded()).send(10)
        await upload.send(0, more_body=False, kind="http.disconnect")
        return upload.status

    assert asyncio.run(scenario()) == 499
