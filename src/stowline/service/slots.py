"""Ranked slots for a container, from a snapshot of a yard."""

from stowline.core.errors import InputError
from stowline.policy.file import Policy
from stowline.problems.yard.advice import Container
from stowline.problems.yard.layout import Slot, layout_of
from stowline.problems.yard.live import LiveYard
from stowline.service.messages import MAX_SLOTS, Box, Ranked, SlotAnswer, SlotRequest


def answer(request: SlotRequest, policy: Policy) -> SlotAnswer:
    layout = layout_of(request.layout)
    if (
        sum(block.bays * block.rows for block in layout.block)
        * max(it.tiers for it in layout.block)
        > MAX_SLOTS
    ):
        raise InputError(f"a layout is limited to {MAX_SLOTS:,} slots here")
    yard, box = LiveYard(layout, policy, timezone=request.timezone), request.container
    yard.restore(
        (_container(it), Slot(it.block, it.bay, it.row, it.tier), it.arrival or request.time)
        for it in request.stock
    )
    stacks = (
        None
        if request.candidates is None
        else [(it.block, it.bay, it.row) for it in request.candidates]
    )
    advice = yard.advise(
        box if isinstance(box, str) else _container(box), request.time, stacks, request.top
    )
    return SlotAnswer(
        slots=[
            Ranked(
                **it.slot._asdict(),
                preference=it.preference,
                chance_of_blocking=it.chance_of_blocking,
                reasons=it.reasons,
            )
            for it in advice
        ]
    )


def warm(policy: Policy) -> None:
    layout = {"block": [{"name": "A", "bays": 1, "rows": 2, "tiers": 2}]}
    stock = [{"id": "a", "block": "A", "bay": 1, "row": 1, "tier": 1}]
    request = {"layout": layout, "time": "2026-01-01", "stock": stock, "container": {"id": "b"}}
    answer(SlotRequest.model_validate(request), policy)


def _container(it: Box) -> Container:
    return Container(
        it.id,
        it.length_ft,
        it.cargo,
        it.weight_kg,
        it.outbound_mode,
        it.outbound_visit,
        it.discharge_port,
        it.planned_departure,
        it.appointment,
    )
