"""The live yard's routes."""

import asyncio
import io
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response

from stowline.core.errors import InputError, StorageError
from stowline.problems.yard.live.messages import Event
from stowline.problems.yard.live.reports import Occupancy, ShadowReport
from stowline.service.live import messages, page
from stowline.service.live.keeper import YardKeeper
from stowline.service.live.operations import (
    Operation,
    add_operations,
    decode,
    json_response,
    require_json,
)
from stowline.service.slots import ranked

LOG_NAME = "moves.csv"
RECENT_ADVICE = 200


def add_routes(app: FastAPI, keeper: YardKeeper) -> list[str]:
    """Add the routes and the page of the keeper's yard, and return the paths that cranes call."""
    decisions = _Decisions(keeper).operations()
    add_operations(app, [*decisions, *_Reports(keeper).operations()])
    return [operation.path for operation in decisions]


class _Decisions:
    """These routes tell the yard something, or ask it what to do."""

    def __init__(self, keeper: YardKeeper):
        self._keeper = keeper
        self._yard = keeper.yard

    def operations(self) -> list[Operation]:
        def post(path: str, handler: Any, body: Any, answer: Any) -> Operation:
            return Operation("POST", path, handler, answer, body, may_conflict=body == list[Event])

        one_container = messages.ContainerRequest
        return [
            post("/yard/advice", self.advice, messages.AdviceRequest, messages.AdviceAnswer),
            post("/yard/events", self.events, list[Event], messages.EventsAnswer),
            post("/yard/retrieval", self.retrieval, one_container, messages.RetrievalAnswer),
            post(
                "/yard/housekeeping",
                self.housekeeping,
                messages.HousekeepingRequest,
                messages.HousekeepingAnswer,
            ),
            post("/yard/release", self.release, one_container, messages.ReleaseAnswer),
            post("/yard/policy", self.reload_policy, messages.Nothing, messages.PolicyAnswer),
        ]

    async def events(self, request: Request) -> Response:
        """Record a batch of events durably, whole or not at all. A repeated event counts once."""
        return await self._keeper.run(self._apply, await request.body())

    async def advice(self, request: Request) -> Response:
        """Return the legal slots for a container, best first, and reserve the best if asked."""
        question = decode(await request.body(), messages.AdviceRequest)
        # A reservation waits for the disk.
        run = self._keeper.run if question.reserve_seconds else self._keeper.run_brief
        return await run(self._advise, question)

    async def retrieval(self, request: Request) -> Response:
        """Return which member of a wanted container's pool to take, and what is in its way."""
        question = decode(await request.body(), messages.ContainerRequest)
        return await self._keeper.run_brief(self._choose_member, question.container_id)

    async def housekeeping(self, request: Request) -> Response:
        """Return the housekeeping moves that are worth making now, at most one for each crane."""
        question = decode(await request.body(), messages.HousekeepingRequest)
        block = None if question.block is None else str(question.block)
        found = await self._keeper.run(self._yard.housekeeping, question.time, block, question.top)
        moves = [
            messages.HousekeepingMove(container=container, slots=ranked(advice))
            for container, advice in found
        ]
        return json_response(messages.HousekeepingAnswer(moves=moves))

    async def release(self, request: Request) -> Response:
        """Give up a container's reservation."""
        question = decode(await request.body(), messages.ContainerRequest)
        released = await self._keeper.run(self._yard.release, question.container_id)
        return json_response(messages.ReleaseAnswer(released=released))

    async def reload_policy(self, request: Request) -> Response:
        """Read the path of `--policy` again, and advise with that policy. The state stays."""
        decode(await request.body() or b"{}", messages.Nothing)
        await self._keeper.run(self._keeper.reload_policy)
        return json_response(messages.PolicyAnswer(reloaded=True))

    def _apply(self, body: bytes) -> Response:
        try:
            receipts = self._yard.apply(body)
        except InputError:
            require_json(body)
            raise
        return json_response(messages.EventsAnswer(events=receipts))

    def _advise(self, question: messages.AdviceRequest) -> Response:
        seconds = question.reserve_seconds
        advice = self._yard.advise(
            question.container,
            question.time,
            question.candidates,
            question.top,
            reserve_seconds=seconds,
        )
        slots = ranked(advice)
        answer = messages.AdviceAnswer(slots=slots, reserved_seconds=seconds if slots else None)
        return json_response(answer)

    def _choose_member(self, wanted: str) -> Response:
        member = self._yard.member_to_take(wanted)
        answer = messages.RetrievalAnswer(
            container=member, in_the_way=self._yard.in_the_way(member)
        )
        return json_response(answer)


class _Reports:
    """These routes only read the yard."""

    def __init__(self, keeper: YardKeeper):
        self._keeper = keeper
        self._yard = keeper.yard
        self._exporting = asyncio.Lock()  # Each export holds the whole journal in memory.

    def operations(self) -> list[Operation]:
        return [
            Operation("GET", "/yard/stock", self.stock, messages.StockAnswer),
            Operation("GET", "/yard/occupancy", self.occupancy, Occupancy),
            Operation("GET", "/yard/advice", self.recent_advice, messages.RecentAdviceAnswer),
            Operation("GET", "/yard/report", self.report, ShadowReport),
            Operation("GET", "/yard/journal", self.journal, "text/csv"),
            Operation("GET", "/yard/journal.zip", self.journal_archive, "application/zip"),
            Operation("GET", "/", self.page, "text/html"),
        ]

    async def stock(self, request: Request) -> Response:
        """Return every container with its slot and its present plan."""
        return await self._keeper.run(lambda: json_response({"stock": self._yard.stock()}))

    async def occupancy(self, request: Request) -> Response:
        """Return how full each block and each stack is."""
        return json_response(await self._keeper.run(self._yard.occupancy))

    async def recent_advice(self, request: Request) -> Response:
        """Return the latest advice beside what was then done."""
        advice = await self._keeper.run(self._yard.recent_advice, RECENT_ADVICE)
        return json_response(messages.RecentAdviceAnswer(advice=advice))

    async def report(self, request: Request) -> Response:
        """Return the agreement with the policy and the relocations, in all and by day."""
        return json_response(await self._keeper.run(self._yard.shadow_report))

    async def journal(self, request: Request) -> Response:
        """Return the journal as a move log, which `stowline train yard` reads."""
        return await self._download(Path.read_bytes, LOG_NAME, "text/csv")

    async def journal_archive(self, request: Request) -> Response:
        """Return the move log together with its layout, starting stock and revised plans."""
        return await self._download(_zip_with_side_files, "journal.zip", "application/zip")

    async def page(self, request: Request) -> Response:
        """Return a read-only page that shows the yard. `?block=NAME` shows only that block."""
        view = await self._keeper.run(page.View.of, self._yard)
        text = await asyncio.to_thread(page.render, view, request.query_params.get("block"))
        return Response(text, headers=page.HEADERS, media_type="text/html")

    async def _download(self, read: Callable[[Path], bytes], name: str, kind: str) -> Response:
        """Export outside the yard's thread, so that events and advice need not wait."""
        await self._keeper.wait_until_warm()
        async with self._exporting:
            content = await asyncio.to_thread(self._export, read)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(content, headers=headers, media_type=kind)

    def _export(self, read: Callable[[Path], bytes]) -> bytes:
        try:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, LOG_NAME)
                self._yard.export(path)
                return read(path)
        except OSError as error:
            raise StorageError(f"the journal could not be exported: {error.strerror}") from None


def _zip_with_side_files(log: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(log.parent.iterdir()):
            archive.write(path, path.name)
    return content.getvalue()
