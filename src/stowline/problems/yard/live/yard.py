"""A yard that is kept up to date move by move, and advises on each container as it comes."""

import functools
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from os import PathLike
from typing import Any

import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.io.dates import HOUR, find_zone, to_seconds
from stowline.policy.file import Part, Policy
from stowline.problems.yard import imo
from stowline.problems.yard.check import Box, Ground
from stowline.problems.yard.dwell.live import Describer
from stowline.problems.yard.encoding import Arrival
from stowline.problems.yard.housekeeping import CraneLog
from stowline.problems.yard.instance import MODES, Visits
from stowline.problems.yard.io import files
from stowline.problems.yard.io.codes import (
    USUAL_LENGTH_FT,
    cargo_of,
    mode_number,
    size_type,
    slot_number,
)
from stowline.problems.yard.io.options import YardOptions
from stowline.problems.yard.io.weights import kilograms
from stowline.problems.yard.kernels.records import CONTAINER, NONE
from stowline.problems.yard.layout import Layout, Slot, layout_of
from stowline.problems.yard.live.advice import Advice, Container, Entry, Place, Restacking, Time
from stowline.problems.yard.live.advisor import Advisor, Candidate
from stowline.problems.yard.pools import NO_POOL, Booking, PoolNumbers, Traits
from stowline.problems.yard.problem import SHIPPED_POLICY, YardProblem
from stowline.problems.yard.trucks import hour_of_week

Stack = tuple[str, int, int]  # block, bay, row


class LiveYard:
    """Ask `advise`, then tell it what was really done: anything is accepted, and recorded.

    It starts empty. `layout` is a TOML file or a dict, and `policy` is by default the shipped one.
    `timezone` is that of times without an offset. Do not share one between threads.
    """

    def __init__(
        self,
        layout: Any,
        policy: Policy | str | PathLike | None = None,
        *,
        timezone: str | None = None,
    ):
        problem = YardProblem()
        self._layout = layout_of(layout)
        if not isinstance(policy, Policy):
            policy = Policy.load(policy or SHIPPED_POLICY)
        agent = policy.for_problem(problem).agent(problem)
        assert isinstance(agent.scores, Part)

        self.record: list[Entry] = []
        self._zone = find_zone(timezone)
        self._advisor = Advisor(self._layout, agent.scores, agent.settings)
        self._describer = Describer(agent.settings, self._zone)
        self._ground = Ground(self._layout)
        self._stacks = self._layout.stacks()
        self._numbers: dict[Stack | None, int] = {
            stack: number for number, stack in enumerate(self._stacks)
        }
        self._containers: dict[str, np.ndarray] = {}  # Each is (1,) of CONTAINER.
        self._advised: dict[str, Slot] = {}
        self._pools = PoolNumbers(self._layout.pool)
        self._bookings: dict[str, Booking] = {}  # It is empty unless the layout has pools.
        self._cranes = CraneLog(self._layout.housekeeping, self._zone)
        self._first_seconds: float | None = None  # Hours count from the first time that it hears.
        self._kind_of = functools.lru_cache(1024)(functools.partial(_kind_of, self._layout))

    def __len__(self) -> int:
        return len(self._containers)

    def load(self, inventory: Any, time: Time, *, mapping: Any = None) -> None:
        """Stack a starting stock from a file or a data frame, as `--inventory` would."""
        timezone = str(self._zone) if self._zone else None
        names = self._describer.features
        options = YardOptions(timezone=timezone, mapping=mapping, features=names)
        stock = files.inventory(inventory, self._layout, options)
        triples = []
        for row in zip(*(column.tolist() for column in stock), strict=True):
            visit: Any = Visits._make(row)
            block, bay, row_number = self._stacks[visit.stack]
            slot = Slot(block, bay, row_number, visit.tier)
            triples.append((_container_of(visit, names), slot, _moment(visit.arrival) or time))
        self.restore(triples)

    def restore(self, stock: Iterable[tuple[Container, Slot, Time]]) -> None:
        """Fill an empty yard at once, from containers with their slots and their arrivals."""
        if self._containers:
            raise InputError("a starting stock needs an empty yard")
        ground = Ground(self._layout)
        stacks = []
        encoded: dict[str, tuple] = {}
        for container, slot, arrival in sorted(stock, key=lambda triple: triple[1].tier):
            stack = _stack_of(slot)
            name = container.id
            if stack not in self._numbers or slot.tier > ground.blocks[slot.block].tiers:
                raise InputError(f"{name} stands at {slot}, which is no slot of the layout")
            if name in encoded or slot.tier != len(ground.stacks[stack]) + 1:
                raise InputError(f"{name} at {slot} is listed twice, shares its slot, or floats")
            box, encoded[name] = self._encode(container, self._hours(arrival))
            ground.put(box, stack)
            stacks.append(self._numbers[stack])
        containers = np.array(list(encoded.values()), CONTAINER)
        self._advisor.stack_all(containers, stacks)
        ground.blocks.update(self._ground.blocks)
        self._ground = ground
        self._containers = dict(zip(encoded, containers[:, None], strict=True))

    def advise(
        self,
        container: Container | str,
        time: Time,
        candidates: Iterable[Place] | None = None,
        top: int = 5,
    ) -> list[Advice]:
        """Return legal slots, best first, for an arrival or for the id of a container in the way.

        With `candidates`, only those stacks are ranked. The list is empty if none is legal.
        """
        now = self._hours(time)
        box, encoded = self._find_or_encode(container, now)
        origin = self._numbers.get(self._ground.places.get(box.container), NONE)
        wanted = None if candidates is None else [self._number(place) for place in candidates]
        return self._advice(box.container, self._advisor.rank(encoded, origin, now, wanted), top)

    def member_to_take(self, container: str) -> str:
        """Return the most accessible member of a wanted container's pool, which may be itself.

        Ask again after each relocation, since digging may uncover a better one.
        """
        slot = self.slot_of(container)
        if slot[:3] not in self._numbers:
            return container
        stack, tier = self._advisor.member_to_take(self._numbers[slot[:3]], slot.tier - 1)
        member = self._ground.stacks[self._stacks[stack]][tier].container
        # The advisor cannot see the containers that stand above the layout's last tier.
        is_deeper = len(self.in_the_way(member)) > len(self.in_the_way(container))
        return container if is_deeper else member

    def housekeeping(self, time: Time, block: str | None = None, top: int = 5) -> list[Restacking]:
        """Return the best move of each crane, or of one block's, that may restack now.

        A crane for which no move is worthwhile is left out. Record a move with `place`.
        """
        now = self._hours(time)
        if self._layout.housekeeping is None:
            raise InputError("the layout allows no housekeeping; add a [housekeeping] table")
        if block is not None and block not in self._ground.blocks:
            raise InputError(f"the layout has no block {block}")
        moves = []
        for number, name in enumerate(each.name for each in self._layout.block):
            if block not in (None, name) or self._cranes.objection(name, self._seconds(now)):
                continue
            origin, candidates = self._advisor.restacking(number, now)
            if candidates and not self._is_overfull(self._stacks[origin]):
                container = self._ground.stacks[self._stacks[origin]][-1].container
                moves.append(Restacking(container, self._advice(container, candidates, top)))
        return moves

    def place(
        self, container: Container | str, slot: Place, time: Time, *, housekeeping: bool = False
    ) -> Entry:
        """Record that an arrival was stacked or, given its id, that a container was moved.

        With `housekeeping`, that move counts against the crane's budget, and not as a relocation.
        """
        now = self._hours(time)
        box, encoded = self._find_or_encode(container, now)
        stack = _stack_of(slot)
        reported_tier = slot_number(str(slot[-1])) if len(slot) > 3 else None
        is_relocation = box.container in self._containers
        origin = self._ground.places.get(box.container)
        breaches = self._ground.breaches(box, stack, is_relocation and not housekeeping)
        breaches += self._buried(box.container)
        if housekeeping:
            breaches += self._note_housekeeping(box.container, stack, now)
        else:
            self._note_work(now, origin, stack)

        self._ground.take(box.container)
        self._refresh(origin)
        if stack in self._numbers:
            source = self._numbers.get(origin, NONE)
            self._advisor.commit(encoded, source, self._numbers[stack], now)
        self._containers[box.container] = encoded
        self._ground.put(box, stack)
        self._refresh(stack)

        done = Slot(*stack, len(self._ground.stacks[stack]))
        if reported_tier not in (None, done.tier):
            breaches.append(f"tier {reported_tier} was reported, but the next one is {done.tier}")
        kind = "relocate" if is_relocation else "place"
        return self._log(
            time, box.container, "housekeeping" if housekeeping else kind, done, breaches
        )

    def retrieve(self, container: str, time: Time, *, instead_of: str | None = None) -> Entry:
        """Record that a container left. If others still stood on it, they sink: a breach.

        If it left `instead_of` a wanted one, that one stays with this one's booking.
        """
        now = self._hours(time)
        if container not in self._containers:
            return self._log(time, container, "retrieve", None, ["it was not known to be here"])
        slot = self.slot_of(container)
        breaches = self._buried(container)
        if instead_of is not None and instead_of != container:
            breaches += self._hand_over_booking(container, instead_of)
        self._note_work(now, slot[:3])
        self._bookings.pop(container, None)
        encoded = self._containers.pop(container)
        self._ground.take(container)
        self._refresh(slot[:3])
        self._advisor.commit(encoded, self._numbers.get(slot[:3], NONE), NONE, now)
        return self._log(time, container, "retrieve", slot, breaches)

    def revise(
        self,
        container: str,
        *,
        planned_departure: Time | None = None,
        outbound_visit: str | None = None,
        appointment: Time | None = None,
    ) -> None:
        """Replace a container's plan by a new one or an appointment. With neither, withdraw it."""
        slot = self.slot_of(container)
        encoded = self._containers[container]
        plan = appointment or planned_departure
        planned_hour = self._hours(plan) if plan else math.nan
        planned, delay_distribution, call, _ = self._advisor.encoder.plan(
            planned_hour,
            outbound_visit or "",
            int(encoded["mode"][0]),
            bool(appointment),
        )
        encoded["planned"] = planned
        encoded["delay_distribution"] = delay_distribution
        if outbound_visit is not None:
            encoded["call"] = call
        if booking := self._bookings.get(container):
            if outbound_visit is not None:
                booking = booking._replace(call=outbound_visit)
            encoded["pool"] = self._book(container, booking, planned_hour)
        self._refresh(slot[:3])

    def close(self, stack: Place, closed: bool = True) -> None:
        """Offer a stack no more or, with `closed=False`, open it again."""
        name, bay, row = self._stacks[self._number(stack)]
        block = self._ground.blocks[name]
        stacks = {*block.closed, (bay, row)} if closed else set(block.closed) - {(bay, row)}
        block = msgspec.structs.replace(block, closed=tuple(stacks))
        self._ground.blocks[name] = block
        # In a paired block, the neighbouring bays share the stack's ground.
        for other in (bay - 1, bay, bay + 1):
            if block.has(other, row):
                number = self._numbers[name, other, row]
                self._advisor.set_closed(number, block.is_closed(other, row))

    def slot_of(self, container: str) -> Slot:
        """Return where a container stands."""
        if container not in self._containers:
            raise InputError(f"{container} is not in the yard")
        stack = self._ground.places[container]
        names = [box.container for box in self._ground.stacks[stack]]
        return Slot(*stack, names.index(container) + 1)

    def in_the_way(self, container: str) -> list[str]:
        """Return the containers that must move before this one can, in the order of lifting."""
        self.slot_of(container)
        return self._ground.in_the_way(container)

    def _advice(self, container: str, candidates: Sequence[Candidate], top: int) -> list[Advice]:
        """Return the first candidates as advice, and remember the best for the record."""
        advice = []
        for candidate in candidates[: max(top, 1)]:
            stack = self._stacks[candidate.stack]
            slot = Slot(*stack, len(self._ground.stacks[stack]) + 1)
            advice.append(Advice(slot, candidate.probability, candidate.features))
        if advice:
            self._advised[container] = advice[0].slot
        return advice

    def _is_overfull(self, stack: Stack) -> bool:
        name, _, _ = stack
        return len(self._ground.stacks[stack]) > self._ground.blocks[name].tiers

    def _note_work(self, now: float, *stacks: Stack | None) -> None:
        for name, _, _ in filter(None, stacks):
            self._cranes.note_work(name, self._seconds(now))

    def _note_housekeeping(self, container: str, target: Stack, now: float) -> list[str]:
        """Count a housekeeping move against its crane's budget, and return its breaches."""
        origin = self.slot_of(container)
        target_block, _, _ = target
        breaches = [
            self._cranes.objection(origin.block, self._seconds(now)),
            self._ground.too_near(origin[:3], target),
        ]
        if target_block != origin.block:
            breaches.append("housekeeping must stay in the container's block")
        self._cranes.note_housekeeping(origin.block, self._seconds(now))
        return list(filter(None, breaches))

    def _book(self, container: str, booking: Booking, planned_hour: float) -> int:
        """Remember a container's booking, and return its pool."""
        self._bookings[container] = booking
        pool = self._pools.number(booking.traits, booking.call, planned_hour)
        self._advisor.reserve_pools(len(self._pools))
        return pool

    def _hand_over_booking(self, taken: str, staying: str) -> list[str]:
        """Give the container that stays the other's booking, or return why that cannot be."""
        if staying not in self._containers:
            return [f"{staying} was not known to be here"]
        encoded = self._containers[staying]
        pool = encoded["pool"][0]
        if pool == NO_POOL or pool != self._containers[taken]["pool"][0]:
            return [f"it is not of the pool of {staying}, which keeps its own booking"]
        inherited = self._containers[taken].copy()
        for field in ("weight_kg", "blocking_chance"):
            inherited[field] = encoded[field]
        self._containers[staying] = inherited
        self._bookings[staying] = self._bookings[taken]
        self._refresh(self.slot_of(staying)[:3])
        return []

    def _buried(self, container: str) -> list[str]:
        """Return the breach of moving a container that others are in the way of, if any."""
        others = self.in_the_way(container) if container in self._containers else []
        return [f"it was under {', '.join(others)}"] if others else []

    def _log(
        self, time: Time, container: str, kind: str, done: Slot | None, breaches: Sequence[str]
    ) -> Entry:
        advised = self._advised.pop(container, None)
        self.record.append(Entry(time, container, kind, advised, done, tuple(breaches)))
        return self.record[-1]

    def _number(self, place: Place) -> int:
        stack = _stack_of(place)
        if stack not in self._numbers:
            raise InputError(f"the layout has no stack {'-'.join(map(str, stack))}")
        return self._numbers[stack]

    def _hours(self, time: Any) -> float:
        try:
            moment = datetime.fromisoformat(time) if isinstance(time, str) else time
            seconds = to_seconds(moment, self._zone)
        except (ValueError, AttributeError, OverflowError):
            seconds = math.nan
        if math.isnan(seconds):
            raise InputError(f"{time!r} is neither a datetime nor a time in ISO 8601")
        if self._first_seconds is None:
            self._first_seconds = seconds
            self._advisor.start_clock(hour_of_week(seconds, self._zone))
        return (seconds - self._first_seconds) / HOUR

    def _seconds(self, hours: float) -> float:
        """Return the seconds since 1970 that `_hours` turned into these hours."""
        return round((self._first_seconds or 0) + HOUR * hours, 3)

    def _find_or_encode(self, container: Container | str, now: float) -> tuple[Box, np.ndarray]:
        name = container if isinstance(container, str) else container.id
        if isinstance(container, str) or name in self._containers:
            slot = self.slot_of(name)
            return self._ground.stacks[slot[:3]][slot.tier - 1], self._containers[name]
        box, fields = self._encode(container, now)
        return box, np.array([fields], CONTAINER)

    def _encode(self, container: Container, now: float) -> tuple[Box, tuple]:
        """Return an arrival as the checker sees it, and the fields of its CONTAINER."""
        imo_class = imo.imo_class(str(container.imo_class))
        length_ft, cargo, mode = self._kind_of(
            str(container.length_ft), container.cargo, imo_class, container.outbound_mode
        )
        weight_kg = kilograms(container.weight_kg or 0)
        planned = container.appointment or container.planned_departure
        planned_hour = self._hours(planned) if planned else math.nan
        call = container.outbound_visit
        port = container.discharge_port
        pool = NO_POOL
        if self._layout.pool:
            traits = Traits(length_ft, cargo, imo_class, weight_kg, mode, port, container.line)
            pool = self._book(container.id, Booking(traits, call), planned_hour)
        plan = self._advisor.encoder.plan(
            planned_hour, call, mode, bool(container.appointment), pool
        )
        arrival = Arrival(now, length_ft, cargo, weight_kg, mode, port, imo_class)
        arrival = arrival._replace(inbound_call=container.inbound_visit)
        seconds = self._seconds(now)
        arrival = arrival._replace(dwell=self._describer.number(container, arrival, seconds))
        box = Box(container.id, length_ft, cargo, weight_kg, imo_class)
        return box, self._advisor.encode(plan, arrival)

    def _refresh(self, stack: Stack | None) -> None:
        """Copy a stack into the advisor's arrays, if the layout has it."""
        if stack and stack in self._numbers:
            containers = [self._containers[box.container] for box in self._ground.stacks[stack]]
            self._advisor.set_stack(self._numbers[stack], containers)


def _stack_of(place: Place) -> Stack:
    """Return a place's block, bay and row. Letters count from A, which is 1."""
    if not isinstance(place, Sequence | np.ndarray) or isinstance(place, str) or len(place) < 3:
        raise InputError(f"{place!r} is not a block, a bay and a row")
    block, bay, row = place[:3]
    return str(block), _slot_number(bay), _slot_number(row)


def _slot_number(value: object) -> int:
    return value if isinstance(value, int) else slot_number(str(value))


def _kind_of(
    layout: Layout, size: str, cargo: str, imo_class: str, mode: str
) -> tuple[int, str, int]:
    """Return a container's length in feet, its cargo and the number of its outbound mode."""
    length_ft, is_reefer = size_type(size)
    return length_ft, cargo_of(cargo, is_reefer, imo_class, layout), mode_number(mode)


def _moment(seconds: float) -> datetime | None:
    return None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC)


def _container_of(visit: Any, feature_names: Sequence[str]) -> Container:
    """Return one row of `Visits` as a container."""
    return Container(
        visit.container,
        visit.length_ft or USUAL_LENGTH_FT,
        visit.cargo,
        visit.weight_kg,
        MODES[visit.mode],
        visit.call,
        visit.port,
        _moment(visit.planned),
        imo_class=visit.imo_class,
        line=visit.line,
        inbound_visit=visit.inbound_call,
        features=dict(zip(feature_names, visit.features, strict=True)),
    )
