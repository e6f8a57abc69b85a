"""A yard that is kept up to date move by move, and advises on each container as it comes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from os import PathLike
from typing import Any

from stowline.core.errors import InputError
from stowline.io.dates import find_zone
from stowline.policy.file import Policy
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.instance import MODES, Visits
from stowline.problems.yard.io import files
from stowline.problems.yard.io.codes import USUAL_LENGTH_FT, slot_number
from stowline.problems.yard.io.options import YardOptions
from stowline.problems.yard.layout import Slot, layout_of
from stowline.problems.yard.live.advice import Advice, Container, Entry, Place, Restacking, Time
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.reading import Reader, stack_of, text_of
from stowline.problems.yard.live.stays import Plan, Stay
from stowline.problems.yard.live.tracker import Tracker, agent_of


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
        self._layout = layout_of(layout)
        self.record: list[Entry] = []
        self._zone = find_zone(timezone)
        self._reader = Reader(self._layout, self._zone)
        calls = Calls(self._layout, {}, {})
        self._tracker = Tracker(self._layout, agent_of(policy), self._zone, calls)
        self._advised: dict[str, Slot] = {}

    def __len__(self) -> int:
        return len(self._tracker.stays)

    def load(self, inventory: Any, time: Time, *, mapping: Any = None) -> None:
        """Stack a starting stock from a file or a data frame, as `--inventory` would."""
        timezone = str(self._zone) if self._zone else None
        names = self._tracker.describer.features
        options = YardOptions(timezone=timezone, mapping=mapping, features=names)
        stock = files.inventory(inventory, self._layout, options)
        stacks = self._layout.stacks()
        triples = []
        for row in zip(*(column.tolist() for column in stock), strict=True):
            visit: Any = Visits._make(row)
            block, bay, row_number = stacks[visit.stack]
            slot = Slot(block, bay, row_number, visit.tier)
            triples.append((_container_of(visit, names), slot, _moment(visit.arrival) or time))
        self.restore(triples)

    def restore(self, stock: Iterable[tuple[Container, Slot, Time]]) -> None:
        """Fill an empty yard at once, from containers with their slots and their arrivals."""
        if len(self):
            raise InputError("a starting stock needs an empty yard")
        ground = self._tracker.ground
        heights = Counter[Stack]()
        stacked: dict[str, tuple[Stay, Stack]] = {}
        for container, slot, arrival in sorted(stock, key=lambda triple: triple[1].tier):
            stack = stack_of(slot)
            name = container.id
            if stack not in ground.numbers or slot.tier > ground.blocks[slot.block].tiers:
                raise InputError(f"{name} stands at {slot}, which is no slot of the layout")
            heights[stack] += 1
            if name in stacked or slot.tier != heights[stack]:
                raise InputError(f"{name} at {slot} is listed twice, shares its slot, or floats")
            stacked[name] = (self._stay_of(container, self._reader.seconds(arrival)), stack)
        self._tracker.replace_stock(list(stacked.values()))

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
        seconds = self._reader.seconds(time)
        stay = self._stay_of(container, seconds, keep=False)
        stacks = None if candidates is None else map(stack_of, candidates)
        advice = self._tracker.advise(stay, seconds, stacks, top=max(top, 1))
        return self._noted(stay.container, advice, top)

    def member_to_take(self, container: str) -> str:
        """Return the most accessible member of a wanted container's pool, which may be itself.

        Ask again after each relocation, since digging may uncover a better one.
        """
        return self._tracker.member_to_take(container)

    def housekeeping(self, time: Time, block: str | None = None, top: int = 5) -> list[Restacking]:
        """Return the best move of each crane, or of one block's, that may restack now.

        A crane for which no move is worthwhile is left out. Record a move with `place`.
        """
        return [
            Restacking(container, self._noted(container, advice, top))
            for container, advice in self._tracker.restackings(self._reader.seconds(time), block)
        ]

    def place(
        self, container: Container | str, slot: Place, time: Time, *, housekeeping: bool = False
    ) -> Entry:
        """Record that an arrival was stacked or, given its id, that a container was moved.

        With `housekeeping`, that move counts against the crane's budget, and not as a relocation.
        """
        seconds = self._reader.seconds(time)
        stay = self._stay_of(container, seconds)
        stack = stack_of(slot)
        reported_tier = slot_number(str(slot[-1])) if len(slot) > 3 else None
        kind = "relocate" if stay.container in self._tracker.stays else "place"
        if housekeeping:
            self._tracker.stay_of(stay.container)
            kind = "housekeeping"
        self._tracker.advance(seconds)
        _, done, breaches = self._tracker.move(stay, stack, seconds, housekeeping)
        if done and reported_tier not in (None, done.tier):
            breaches.append(f"tier {reported_tier} was reported, but the next one is {done.tier}")
        return self._log(time, stay.container, kind, done, breaches)

    def retrieve(self, container: str, time: Time, *, instead_of: str | None = None) -> Entry:
        """Record that a container left. If others still stood on it, they sink: a breach.

        If it left `instead_of` a wanted one, that one stays with this one's booking.
        """
        seconds = self._reader.seconds(time)
        if container not in self._tracker.stays:
            return self._log(time, container, "retrieve", None, ["it was not known to be here"])
        slot = self.slot_of(container)
        self._tracker.advance(seconds)
        _, breaches = self._tracker.retrieve(container, seconds, instead_of)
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
        stay = self._tracker.stay_of(container)
        planned = self._reader.optional(appointment or planned_departure)
        call = stay.plan.call if outbound_visit is None else text_of(outbound_visit)
        self._tracker.revise(stay, Plan(planned, call, bool(appointment)))

    def close(self, stack: Place, closed: bool = True) -> None:
        """Offer a stack no more or, with `closed=False`, open it again."""
        self._tracker.set_closed(stack_of(stack), closed)

    def slot_of(self, container: str) -> Slot:
        """Return where a container stands."""
        slot = self._tracker.slot_of(container)
        if slot is None:
            raise InputError(f"{container} is not in the yard")
        return slot

    def in_the_way(self, container: str) -> list[str]:
        """Return the containers that must move before this one can, in the order of lifting."""
        self.slot_of(container)
        return self._tracker.in_the_way(container)

    def _stay_of(self, container: Container | str, seconds: float, keep: bool = True) -> Stay:
        """Return the stay of a container in the yard, or else a new one for an arrival."""
        if isinstance(container, str):
            return self._tracker.stay_of(container)
        if container.id in self._tracker.stays:
            return self._tracker.stays[container.id]
        facts = self._reader.facts(container)
        if doubt := self._tracker.describer.doubt(facts):
            raise InputError(doubt)
        return self._tracker.calls.new_stay(container.id, facts, seconds, keep)

    def _noted(self, container: str, advice: list[Advice], top: int) -> list[Advice]:
        """Return the first of the advice, and remember the best for the record."""
        if advice:
            self._advised[container] = advice[0].slot
        return advice[: max(top, 1)]

    def _log(
        self, time: Time, container: str, kind: str, done: Slot | None, breaches: Sequence[str]
    ) -> Entry:
        advised = self._advised.pop(container, None)
        self.record.append(Entry(time, container, kind, advised, done, tuple(breaches)))
        return self.record[-1]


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
