"""The yard's own route, which ranks the slots for a container from a snapshot of the yard."""

from collections.abc import Callable, Iterable, Mapping

from fastapi import FastAPI

from stowline import problems
from stowline.api.inputs import policy_of
from stowline.core.errors import InputError
from stowline.io.files import files_in_memory
from stowline.policy.file import Policy
from stowline.problems.yard.layout import Layout, Slot, layout_of
from stowline.problems.yard.live.advice import Advice, Container
from stowline.problems.yard.live.yard import LiveYard
from stowline.service.messages import MAX_SLOTS, REFUSALS, Box, Ranked, SlotAnswer, SlotRequest


def choose_policy(policies: Mapping[str, Policy]) -> Policy:
    """Return the yard's policy among those that the service was given, or else the shipped one."""
    return policy_of(problems.get("yard"), policies.get("yard"))


def add_route(app: FastAPI, policy: Policy, require_ready: Callable[[], None]) -> None:
    """Add the route to the application. `require_ready` refuses a request that comes too early."""

    @app.post("/yard/slots", responses=REFUSALS)
    async def rank_slots(request: SlotRequest) -> SlotAnswer:
        """Return the legal slots for a container, best first, with reasons."""
        require_ready()
        return answer(request, policy)


def answer(request: SlotRequest, policy: Policy) -> SlotAnswer:
    """Return the best slots for the request's container. No input file can be read meanwhile."""
    with files_in_memory({}):
        advice = _advise(request, policy)
    return SlotAnswer(slots=ranked(advice))


def ranked(advice: Iterable[Advice]) -> list[Ranked]:
    """Return the library's advice as it is sent."""
    return [
        Ranked(*each.slot, float(each.preference), each.chance_of_blocking, each.reasons)
        for each in advice
    ]


def warm(policy: Policy) -> None:
    """Answer a small request, so that the kernels are loaded before a real one comes."""
    layout = {"block": [{"name": "A", "bays": 1, "rows": 2, "tiers": 2}]}
    stock = [{"id": "a", "block": "A", "bay": 1, "row": 1, "tier": 1}]
    request = {"layout": layout, "time": "2026-01-01", "stock": stock, "container": {"id": "b"}}
    answer(SlotRequest.model_validate(request), policy)


def _advise(request: SlotRequest, policy: Policy) -> list[Advice]:
    layout = layout_of(request.layout)
    if _slots_in_memory(layout) > MAX_SLOTS:
        raise InputError(f"a layout is limited to {MAX_SLOTS:,} slots here")
    yard = LiveYard(layout, policy, timezone=request.timezone)
    yard.restore(
        (_container(box), Slot(box.block, box.bay, box.row, box.tier), box.arrival or request.time)
        for box in request.stock
    )
    stacks = None
    if request.candidates is not None:
        stacks = [(stack.block, stack.bay, stack.row) for stack in request.candidates]
    in_hand = request.container
    container = in_hand if isinstance(in_hand, str) else _container(in_hand)
    return yard.advise(container, request.time, stacks, request.top)


def _slots_in_memory(layout: Layout) -> int:
    """Return how many slots a live yard allocates: every stack is as high as the highest."""
    stacks = 0
    for block in layout.block:
        # Each pair of 20 ft positions has a third stack, for the longer containers.
        pairs = block.bays // 2 if block.paired_bays else 0
        stacks += (block.bays + pairs) * block.rows
    return stacks * max(block.tiers for block in layout.block)


def _container(box: Box) -> Container:
    return Container(**box.model_dump(include=set(Box.model_fields)))
