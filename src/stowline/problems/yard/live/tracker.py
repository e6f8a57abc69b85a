"""Following a yard's containers move by move, which both kinds of live yard do through this.

It accepts any move, and says which of the layout's rules that breaks. Times are seconds since 1970.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from os import PathLike
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.io.dates import HOUR
from stowline.policy.file import Policy
from stowline.problems.yard.encoding import Arrival, plan_fields
from stowline.problems.yard.ground import Ground, Stack
from stowline.problems.yard.housekeeping import CraneLog, turns_between
from stowline.problems.yard.kernels.live import UNJUDGED
from stowline.problems.yard.kernels.records import CONTAINER, NONE
from stowline.problems.yard.layout import Layout, Slot, lifted_weight_kg
from stowline.problems.yard.live.advice import Advice, Restacking
from stowline.problems.yard.live.advisor import Advisor, Request, period_of
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.describer import Describer
from stowline.problems.yard.live.pool_numbers import PoolNumbers
from stowline.problems.yard.live.ranking import Candidate
from stowline.problems.yard.live.reading import stack_name
from stowline.problems.yard.live.stays import Plan, Stay, nan_if_none
from stowline.problems.yard.problem import SHIPPED_POLICY, YardProblem
from stowline.problems.yard.trucks import hour_of_week


class Moved(NamedTuple):
    """What a move came to. A slot of None is the overflow area."""

    chosen: Slot | None  # The policy would have put the container here.
    done: Slot | None
    breaches: list[str]


def agent_of(policy: Policy | str | PathLike | None) -> Agent:
    """Return the agent of a policy, or else of the shipped one."""
    problem = YardProblem()
    if isinstance(policy, Policy):
        return policy.for_problem(problem).agent(problem)
    return Policy.load(policy or SHIPPED_POLICY).for_problem(problem, policy).agent(problem)


class Tracker:
    """The stock, as the checker's `ground` and as the advisor's arrays, kept in step."""

    def __init__(self, layout: Layout, agent: Agent, zone: tzinfo | None, calls: Calls):
        self.layout = layout
        self.zone = zone
        self.advisor = Advisor(layout, agent)
        self.describer = Describer(agent.settings, zone)
        self.calls = calls
        self.ground = Ground(layout)
        self.stays: dict[str, Stay] = {}  # Those that `ground` lacks are in the overflow area.
        self.cranes = CraneLog()
        self.origin: float | None = None  # Hours count from the first arrival.
        self.latest: float | None = None  # It is the time of the last change.
        self._stacks = layout.stacks()
        self._records: dict[str, np.ndarray] = {}  # Each is (1,) of CONTAINER.
        self._pools = PoolNumbers()

    def start_clock(self, time: float) -> None:
        """Count the hours from this time, unless they have an origin already."""
        if self.origin is None:
            self.origin = time
            self.advisor.start_clock(hour_of_week(time, self.zone))

    def stay_of(self, container: str) -> Stay:
        """Return the stay of a container that is in the yard."""
        if container not in self.stays:
            raise InputError(f"{container} is not in the yard")
        return self.stays[container]

    def slot_of(self, container: str) -> Slot | None:
        """Return where a container stands, or None if that is in no stack."""
        stack = self.ground.places.get(container)
        if stack is None:
            return None
        names = [box.container for box in self.ground.stacks[stack]]
        return Slot(*stack, names.index(container) + 1)

    def in_the_way(self, container: str) -> list[str]:
        """Return the containers that must move before this one can, in the order of lifting."""
        return self.ground.in_the_way(container) if container in self.ground.places else []

    def number_of(self, stack: Stack) -> int:
        """Return the number of a stack of the layout."""
        if stack not in self.ground.numbers:
            raise InputError(f"the layout has no stack {stack_name(stack)}")
        return self.ground.numbers[stack]

    def advise(
        self,
        stay: Stay,
        time: float,
        stacks: Iterable[Stack] | None = None,
        barred: np.ndarray | None = None,
        top: int | None = None,
    ) -> list[Advice]:
        """Return the legal ones of `stacks`, or else of the rules', best first. Nothing changes."""
        wanted = None if stacks is None else [self.number_of(stack) for stack in stacks]
        record = self._records.get(stay.container)
        if record is None:
            record = np.array([self._encode(stay)], CONTAINER)
        origin = self._number(self.ground.places.get(stay.container))
        candidates = self.advisor.rank(record, origin, self._request(time, barred), wanted)
        return self._advice(candidates[:top])

    def restackings(
        self, time: float, block: str | None, barred: np.ndarray | None = None
    ) -> list[Restacking]:
        """Return the best move of each crane, or of one block's, that may restack now."""
        if self.layout.housekeeping is None:
            raise InputError("the layout allows no housekeeping; add a [housekeeping] table")
        if block is not None and block not in self.ground.blocks:
            raise InputError(f"the layout has no block {block}")
        moves = []
        for number, each in enumerate(self.layout.block):
            if block not in (None, each.name) or self._objection(each.name, time):
                continue
            origin, candidates = self.advisor.restacking(number, self._request(time, barred))
            boxes = self.ground.stacks[self._stacks[origin]]
            if candidates and len(boxes) <= each.tiers:
                moves.append(Restacking(boxes[-1].container, self._advice(candidates)))
        return moves

    def member_to_take(self, container: str) -> str:
        """Return the most accessible member of a wanted container's pool, which may be itself."""
        self.stay_of(container)
        slot = self.slot_of(container)
        if slot is None or self._number(slot[:3]) == NONE:
            return container
        stack, tier = self.advisor.member_to_take(self._number(slot[:3]), slot.tier - 1)
        member = self.ground.stacks[self._stacks[stack]][tier].container
        # The advisor cannot see the containers that stand above the layout's last tier.
        is_deeper = len(self.in_the_way(member)) > len(self.in_the_way(container))
        return container if is_deeper else member

    def advance(self, time: float) -> None:
        """Let the time pass up to a change of the stock or of its plans."""
        self.advisor.stand_idle(self._idle_turns(time))
        self.latest = time

    def move(self, stay: Stay, stack: Stack | None, time: float, is_housekeeping: bool) -> Moved:
        """Put an arrival or a container of the stock on a stack, or in the overflow area."""
        container = stay.container
        origin = self.ground.places.get(container)
        box = stay.box
        breaches = self.ground.breaches(box, stack, not is_housekeeping) if stack else []
        breaches += self._buried(container)
        if is_housekeeping:
            breaches += self._note_housekeeping(origin, stack, time)
        else:
            self._note_work(time, origin, stack)
        if container not in self.stays:
            self.start_clock(time)
            self._admit(stay)

        record = self._records[container]
        numbers = (self._number(origin), self._number(stack))
        choice = self.advisor.move(record, *numbers, self._hours(time), is_housekeeping)
        chosen = None if choice == NONE else self._next_slot(choice)
        stay.blocking_chance = float(record["blocking_chance"][0])
        self.ground.take(container)
        if stack:
            self.ground.put(box, stack)
        elif chosen:
            breaches.append(f"it went to the overflow area, although {chosen} was free")
        self._refresh(origin, stack)
        done = Slot(*stack, len(self.ground.stacks[stack])) if stack else None
        return Moved(chosen, done, breaches)

    def retrieve(
        self, container: str, time: float, instead_of: str | None
    ) -> tuple[Stay, list[str]]:
        """Take a container out, and return the stay that ends and the breaches.

        If it leaves `instead_of` another of its pool, that one stays with this one's booking.
        """
        ending = self.stays[container]
        breaches = self._buried(container)
        if instead_of is not None and instead_of != container:
            if refusal := self._refusal_to_trade(ending, instead_of):
                breaches.append(refusal)
            else:
                ending = self._hand_over(ending, instead_of)
        origin = self.ground.places.get(container)
        self._note_work(time, origin)
        if self._number(origin) != NONE:
            self.advisor.lift_out(self._number(origin))
        self._pools.leave(self.stays.pop(container).pool)
        del self._records[container]
        self.ground.take(container)
        self._refresh(origin)
        return ending, breaches

    def revise(self, stay: Stay, plan: Plan) -> None:
        """Give a container of the stock another plan."""
        self._pools.leave(stay.pool)
        self.calls.book(stay, plan)
        self._admit(stay)
        self._refresh(self.ground.places.get(stay.container))

    def replace_stock(
        self, stock: Sequence[tuple[Stay, Stack | None]], time: float = -math.inf
    ) -> None:
        """Replace the stock by containers that are listed from the ground up.

        One without a chance of blocking is judged at `time`, or on its arrival if that is later.
        """
        if stock:
            self.start_clock(min(stay.arrival for stay, _ in stock))
        ground = Ground(self.layout)
        ground.blocks.update(self.ground.blocks)
        self._pools = PoolNumbers()
        for stay, stack in stock:
            self._join_pool(stay)
            if stack:
                ground.put(stay.box, stack)
        stays = [stay for stay, _ in stock]
        records = np.array([self._encode(stay) for stay in stays], CONTAINER)
        numbers = np.array([self._number(stack) for _, stack in stock], int)
        stacked = records[numbers != NONE]
        self.advisor.stack_all(stacked, numbers[numbers != NONE].tolist(), self._hours(time))
        records[numbers != NONE] = stacked
        for stay, chance in zip(stays, records["blocking_chance"].tolist(), strict=True):
            stay.blocking_chance = max(chance, 0.0)
        self.ground = ground
        self.stays = {stay.container: stay for stay in stays}
        self._records = dict(zip(self.stays, records[:, None], strict=True))

    def set_closed(self, stack: Stack, is_closed: bool) -> None:
        """Offer a stack no more, or open it again."""
        self.number_of(stack)
        name, bay, row = stack
        block = self.ground.blocks[name]
        closed = {*block.closed, (bay, row)} if is_closed else set(block.closed) - {(bay, row)}
        block = replace(block, closed=tuple(closed))
        self.ground.blocks[name] = block
        # In a paired block, the neighbouring bays share the stack's ground.
        for other in (bay - 1, bay, bay + 1):
            if block.has(other, row):
                number = self.number_of((name, other, row))
                self.advisor.set_closed(number, block.is_closed(other, row))

    def _admit(self, stay: Stay) -> None:
        self._join_pool(stay)
        self.stays[stay.container] = stay
        self._records[stay.container] = np.array([self._encode(stay)], CONTAINER)

    def _join_pool(self, stay: Stay) -> None:
        if stay.pool is not None:
            self._pools.join(stay.pool)
            self.advisor.reserve_pools(len(self._pools))

    def _encode(self, stay: Stay) -> tuple:
        """Return the fields of a stay's CONTAINER."""
        facts = stay.facts
        origin = stay.arrival if self.origin is None else self.origin
        plan = plan_fields(
            (nan_if_none(stay.plan.planned) - origin) / HOUR,
            stay.call_number,
            facts.mode,
            stay.plan.is_appointment,
            self._pools.number(stay.pool),
        )
        arrival = Arrival(
            (stay.arrival - origin) / HOUR,
            facts.length_ft,
            facts.cargo,
            nan_if_none(facts.weight_kg),
            facts.mode,
            facts.port,
            facts.imo_class,
            self.describer.number(facts, stay.arrival),
        )
        fields = list(self.advisor.encode(plan, arrival))
        fields[_INBOUND] = stay.inbound_number
        fields[_WEIGHT] = lifted_weight_kg(nan_if_none(stay.weight_kg))
        fields[_CHANCE] = UNJUDGED if stay.blocking_chance is None else stay.blocking_chance
        return tuple(fields)

    def _refresh(self, *stacks: Stack | None) -> None:
        """Copy stacks into the advisor's arrays, if the layout has them."""
        numbers = [number for number in map(self._number, stacks) if number != NONE]
        for number in numbers:
            boxes = self.ground.stacks[self._stacks[number]]
            self.advisor.set_stack(number, [self._records[box.container] for box in boxes])
        for number in numbers:
            self.advisor.relist(number)

    def _refusal_to_trade(self, taken: Stay, wanted: str) -> str | None:
        if wanted not in self.stays:
            return f"{wanted} was not known to be here"
        if taken.pool is None or taken.pool != self.stays[wanted].pool:
            return f"it is not of the pool of {wanted}, which keeps its own booking"
        return None

    def _hand_over(self, taken: Stay, wanted: str) -> Stay:
        """Give the wanted container the stay of the one that is taken, and return its old one."""
        own = self.stays[wanted]
        self._pools.leave(own.pool)
        inherited = replace(taken, container=wanted, weight_kg=own.weight_kg)
        inherited.blocking_chance = own.blocking_chance
        self._admit(inherited)
        self._refresh(self.ground.places.get(wanted))
        return own

    def _note_work(self, time: float, *stacks: Stack | None) -> None:
        for name, _, _ in filter(None, stacks):
            self.cranes.note_work(name, time)

    def _note_housekeeping(
        self, origin: Stack | None, target: Stack | None, time: float
    ) -> list[str]:
        """Count a housekeeping move against its crane's budget, and return its breaches."""
        strays = "housekeeping must stay in the container's block"
        if origin is None or target is None:
            return [strays]
        block, _, _ = origin
        target_block, _, _ = target
        breaches = [self._objection(block, time), self.ground.too_near(origin, target)]
        if target_block != block:
            breaches.append(strays)
        self.cranes.note_housekeeping(block, time)
        return list(filter(None, breaches))

    def _objection(self, block: str, time: float) -> str | None:
        return self.cranes.objection(block, time, self.layout.housekeeping, self.zone)

    def _buried(self, container: str) -> list[str]:
        """Return the breach of moving a container that others are in the way of, if any."""
        if not self.ground.is_buried(container):
            return []
        return [f"it was under {', '.join(self.in_the_way(container))}"]

    def _request(self, time: float, barred: np.ndarray | None) -> Request:
        if self.origin is None:
            self.advisor.start_clock(hour_of_week(time, self.zone))
        return Request(self._hours(time), self._idle_turns(time), barred)

    def _idle_turns(self, time: float) -> list[float]:
        """Return the hour of the cranes' first turn in each new period since the last change."""
        rule = self.layout.housekeeping
        if rule is None or self.latest is None or self.advisor.period is None:
            return []
        if period_of(self._hours(time)) <= self.advisor.period:
            return []
        turns: dict[float, float] = {}
        for turn in turns_between(self.latest, time, rule, self.zone).tolist():
            turns.setdefault(period_of(self._hours(turn)), self._hours(turn))
        return [hour for period, hour in turns.items() if period > self.advisor.period]

    def _advice(self, candidates: Sequence[Candidate]) -> list[Advice]:
        return [
            Advice(self._next_slot(stack), probability, features)
            for stack, probability, features in candidates
        ]

    def _next_slot(self, number: int) -> Slot:
        stack = self._stacks[number]
        return Slot(*stack, len(self.ground.stacks[stack]) + 1)

    def _number(self, stack: Stack | None) -> int:
        return self.ground.numbers.get(stack, NONE) if stack else NONE

    def _hours(self, time: float) -> float:
        return 0.0 if self.origin is None else (time - self.origin) / HOUR


_FIELDS = list(CONTAINER.names or ())
_INBOUND = _FIELDS.index("inbound_call")
_WEIGHT = _FIELDS.index("weight_kg")
_CHANCE = _FIELDS.index("blocking_chance")
