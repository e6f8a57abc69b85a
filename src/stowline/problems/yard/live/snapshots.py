"""Listing the stock, and making it agree with a snapshot of the real yard."""

from collections import Counter
from datetime import tzinfo
from typing import Any

from msgspec.structs import replace

from stowline.io.dates import stamp
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.instance import MODES
from stowline.problems.yard.layout import Slot
from stowline.problems.yard.live.actions import Action, Listed
from stowline.problems.yard.live.conflicts import from_the_ground_up
from stowline.problems.yard.live.journal import MoveRow
from stowline.problems.yard.live.messages import Unit
from stowline.problems.yard.live.reading import Reader
from stowline.problems.yard.live.reports import Receipt
from stowline.problems.yard.live.state import YardState
from stowline.problems.yard.live.stays import Plan, Stay
from stowline.problems.yard.live.tracker import Tracker
from stowline.problems.yard.live.visits import arrive, depart

_PLAN_FIELDS = {"outbound_visit", "planned_departure", "appointment"}


def entries(tracker: Tracker) -> list[dict[str, Any]]:
    """Return each container as a flat `StockEntry`, in the order of arrival."""
    listed = []
    for stay in sorted(tracker.stays.values(), key=lambda stay: stay.visit):
        slot = tracker.slot_of(stay.container)
        place = slot._asdict() if slot else dict.fromkeys(Slot._fields)
        arrival = stamp(stay.arrival, tracker.zone)
        listed.append(
            {"id": stay.container, **place, "arrival": arrival, **_unit(stay, tracker.zone)}
        )
    return listed


def reconcile(state: YardState, action: Action) -> Receipt:
    """Replace the stock by a snapshot's, and keep what is known of the containers that remain."""
    tracker = state.tracker
    is_start = tracker.origin is None
    slots = _slots(action)
    removed = sorted(tracker.stays.keys() - slots.keys())
    for container in removed:
        stay = tracker.stays[container]
        depart(state, container, stay, action.time)
        state.journal.add_move(MoveRow(action.time, "removed", container, stay.visit))

    reader = Reader(tracker.layout, tracker.zone)
    stays = {each.container: _stay_of(state, reader, each, action.time) for each in action.stock}
    added = [container for container in stays if container not in tracker.stays]
    moved = [
        container
        for container in stays
        if container in tracker.stays and tracker.slot_of(container) != slots[container]
    ]
    kinds = dict.fromkeys(added, "stock" if is_start else "added") | dict.fromkeys(moved, "moved")
    for container in filter(kinds.__contains__, slots):
        stay = stays[container]
        # A replay does not judge its starting stock either.
        stay.blocking_chance = 0.0 if is_start else None
        move = MoveRow(action.time, kinds[container], container, stay.visit, slots[container])
        state.journal.add_move(move)
    for container in (*removed, *kinds):
        state.reservations.remove(container)

    stock = [(stays[container], slot[:3] if slot else None) for container, slot in slots.items()]
    tracker.replace_stock(stock, action.time)
    for container, slot in slots.items():
        state.journal.put_stay(stays[container], slot)
    breaches = [_breach(tracker, stays[container], slots[container]) for container in kinds]
    return Receipt(action.event_id, "applied", list(filter(None, breaches)), added, moved, removed)


def _slots(action: Action) -> dict[str, Slot | None]:
    """Return the slot of each listed container, from the ground up."""
    heights = Counter[Stack | None]()
    slots = {}
    for listed in from_the_ground_up(action.stock):
        stack = listed.target.stack
        heights[stack] += 1
        slots[listed.container] = Slot(*stack, heights[stack]) if stack else None
    return slots


def _stay_of(state: YardState, reader: Reader, listed: Listed, time: float) -> Stay:
    """Return a new stay, or else the known one with whatever the snapshot says of it."""
    stay = state.tracker.stays.get(listed.container)
    if stay is None:
        arrival = min(listed.arrival or time, time)
        return arrive(state, listed.container, listed.facts, arrival, is_stock=True)
    if not listed.given:
        return stay
    known = _unit(stay, reader.zone)
    merged = known | listed.given
    merged["features"] = known["features"] | merged["features"]
    if merged == known:
        return stay
    facts = reader.facts(Unit(id=stay.container, **merged))
    first = stay.facts
    stay.facts = replace(
        facts, call=first.call, planned=first.planned, appointment=first.appointment
    )
    stay.weight_kg = facts.weight_kg
    plan = stay.plan
    if listed.given.keys() & _PLAN_FIELDS:
        is_booked = facts.appointment is not None
        plan = Plan(facts.appointment if is_booked else facts.planned, facts.call, is_booked)
    is_revised = plan != stay.plan
    state.tracker.calls.book(stay, plan)
    if is_revised:
        state.journal.add_revision(stay, time)
    return stay


def _unit(stay: Stay, zone: tzinfo | None) -> dict[str, Any]:
    """Return the fields of a `Unit` for a stay as it is now, apart from its id."""
    facts = stay.facts
    plan = stay.plan
    planned = None if plan.planned is None else stamp(plan.planned, zone)
    return {
        "length_ft": facts.length_ft,
        "cargo": facts.cargo,
        "weight_kg": stay.weight_kg,
        "outbound_mode": MODES[facts.mode],
        "outbound_visit": plan.call,
        "discharge_port": facts.port,
        "planned_departure": None if plan.is_appointment else planned,
        "appointment": planned if plan.is_appointment else None,
        "imo_class": facts.imo_class,
        "line": facts.line,
        "inbound_visit": facts.inbound_call,
        "features": dict(facts.features),
    }


def _breach(tracker: Tracker, stay: Stay, slot: Slot | None) -> str | None:
    """Return what is wrong with where a container stands, whichever way it got there."""
    if slot is None:
        return None
    block = tracker.ground.blocks[slot.block]
    facts = stay.facts
    if not block.fits_slot(slot, facts.length_ft):
        return f"{stay.container}: {slot} is no slot for a {facts.length_ft} ft container"
    if not block.takes(facts.length_ft, facts.cargo):
        kind = f"{facts.length_ft} ft {facts.cargo}"
        return f"{stay.container}: block {block.name} takes no {kind} container"
    if tracker.ground.stacks[slot[:3]][0].is_short != stay.box.is_short:
        return f"{stay.container}: 20 ft and longer containers share a stack"
    return None
