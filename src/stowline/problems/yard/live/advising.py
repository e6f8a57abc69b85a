"""A persistent yard's advice, which heeds its reservations and the plans that it has been told."""

from collections.abc import Iterable
from typing import Any

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.layout import Block, Housekeeping, Layout, PoolRule, Slot
from stowline.problems.yard.live.actions import id_of, target_of
from stowline.problems.yard.live.advice import Advice, Restacking
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.messages import Location, Name, Unit, converted
from stowline.problems.yard.live.reading import Reader
from stowline.problems.yard.live.reservations import Reservation
from stowline.problems.yard.live.state import YardState
from stowline.problems.yard.live.stays import Facts, Stay
from stowline.problems.yard.live.tracker import Tracker
from stowline.problems.yard.live.visits import expected

_CONTAINER: Any = Unit | Name


def stay_of(state: YardState, reader: Reader, container: Any, time: float) -> Stay:
    """Return the stay of a container in the yard, or the one that an arrival would have."""
    unit = container if type(container) is Unit else converted(container, _CONTAINER)
    name = id_of(unit)
    if name in state.tracker.stays or not isinstance(unit, Unit):
        return state.tracker.stay_of(name)
    facts = reader.facts(unit)
    if doubt := state.tracker.describer.doubt(facts):
        raise InputError(doubt)
    return expected(state, name, facts, time)


def stacks_of(candidates: Iterable[Any]) -> list[Stack]:
    """Return the stacks among which a caller wants advice."""
    targets = map(target_of, converted(list(candidates), list[Location]))
    return [target.stack for target in targets if target.stack]


def advise(
    state: YardState, stay: Stay, time: float, stacks: list[Stack] | None, top: int
) -> list[Advice]:
    """Return legal slots, best first. The container's own reservation comes before them all."""
    state.refits.prepare_advice(time)
    barred = state.reservations.barred(stay, time)
    reserved = state.reservations.stack_for(stay.container, time)
    if reserved is None:
        return state.tracker.advise(stay, time, stacks, barred, top)
    advice = state.tracker.advise(stay, time, stacks, barred)
    listed = [each.slot[:3] for each in advice]
    if stacks is None and reserved not in listed:
        advice = state.tracker.advise(stay, time, [reserved, *listed], barred) or advice
    return sorted(advice, key=lambda each: each.slot[:3] != reserved)[:top]


def restackings(state: YardState, time: float, block: str | None) -> list[Restacking]:
    """Return the cranes' housekeeping moves, without any that a reservation speaks against."""
    state.refits.prepare_advice(time)
    tracker = state.tracker
    reservations = state.reservations
    moves = []
    for container, advice in tracker.restackings(time, block, reservations.barred(None, time)):
        barred = reservations.barred(tracker.stays[container], time)
        if barred is not None:
            is_held = barred[tracker.number_of(tracker.ground.places[container])]
            if is_held or reservations.stack_for(container, time):
                continue
            advice = [each for each in advice if not barred[tracker.number_of(each.slot[:3])]]
        if advice:
            moves.append(Restacking(container, advice))
    return moves


def reservation(state: YardState, stay: Stay, slot: Slot, until: float) -> Reservation:
    """Return the reservation of a slot for a container."""
    origin = state.tracker.ground.places.get(stay.container)
    facts = stay.facts
    return Reservation(stay.container, slot[:3], origin, until, facts.imo_class, facts.cargo)


def warm_up(agent: Agent) -> None:
    """Run every kernel that a live yard uses, on a small yard of its own."""
    pool = PoolRule(same=(), cargo=("dry",))
    layout = Layout((Block("A", 1, 2, 2),), pool=(pool,), housekeeping=Housekeeping(1))
    tracker = Tracker(layout, agent, None, Calls(layout, {}, {}))
    first, second = (tracker.calls.new_stay(name, Facts(40, "dry"), 0.0) for name in "ab")
    tracker.replace_stock([(first, ("A", 1, 1))])
    tracker.advise(second, 0.0)
    tracker.restackings(0.0, None)
    tracker.move(second, ("A", 1, 1), 0.0, is_housekeeping=False)
    tracker.retrieve(tracker.member_to_take("a"), 0.0, "a")
