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
from stowline.core.own import Desk, find
from stowline.core.settings import parse
from stowline.io.dates import HOUR, find_zone, to_seconds
from stowline.policy import own
from stowline.policy.file import Part, Policy
from stowline.problems.yard import candidates as seen
from stowline.problems.yard.advice import Advice, Container, Entry, Place, Time
from stowline.problems.yard.beliefs import Tables, tabulate
from stowline.problems.yard.check import Box, Ground
from stowline.problems.yard.instance import MODES, Beliefs, YardSettings
from stowline.problems.yard.io import files
from stowline.problems.yard.io.codes import USUAL_LENGTH_FT, mode_number, size_type
from stowline.problems.yard.io.weights import kilograms
from stowline.problems.yard.layout import Slot, cargo_name, layout_of
from stowline.problems.yard.live_kernels import commit, consider, stack_all
from stowline.problems.yard.problem import YardProblem
from stowline.problems.yard.rules import FIELDS
from stowline.problems.yard.stock import (
    FACTS,
    MODE,
    NONE,
    PLAN_FACTS,
    RISK,
    Codes,
    Stock,
)  # fmt: skip
from stowline.problems.yard.survey import (
    blank_survey,
)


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
        problem, layout = YardProblem(), layout_of(layout)
        policy = (
            policy
            if isinstance(policy, Policy)
            else Policy.load(policy or YardProblem.shipped_policy)
        )
        policy.check(problem)
        _, part, settings = policy.agent(problem)
        assert isinstance(part, Part)
        space = seen.SPACE.with_own(settings.own)
        part.check(own.extended(space, seen.FEATURES, settings) if settings.own else space)
        self._settings, self._actions = settings, len(space.actions)
        self.record: list[Entry] = []
        self._layout, self._part, self._zone = layout, part, find_zone(timezone)
        self._beliefs, self._codes = (
            settings.beliefs or Beliefs(),
            Codes(settings.weight_classes_kg),
        )
        self._weights = np.array(msgspec.structs.astuple(settings.risk), float)
        self._ground, self._stacks = Ground(layout), layout.stacks()
        self._numbers = {stack: at for at, stack in enumerate(self._stacks)}
        count, tiers = len(self._stacks), max(block.tiers for block in layout.block)
        cranes = np.zeros((len(layout.block), 2), np.int64)
        self._stock = Stock(
            np.zeros((count, tiers, FACTS), np.float32), np.zeros(count, np.int64), cranes
        )
        self._survey, self._streams = blank_survey(count), np.zeros(1, np.uint64)
        self._site, self._tables = self._codes.site(layout), _tables(part)
        self._desks = [Desk(find("yard", name), FIELDS, count) for name in settings.own]
        self._addresses = np.array([desk.address for desk in self._desks], np.int64)
        self._facts: dict[str, np.ndarray] = {}
        self._advised: dict[str, Slot] = {}
        self._origin: float | None = None

    def __len__(self) -> int:
        return len(self._facts)

    def load(self, inventory: Any, time: Time) -> None:
        """Stack a starting stock: a CSV file or a data frame, as for `--inventory`."""
        stock = files.inventory(inventory, self._layout, str(self._zone) if self._zone else None)

        def moment(seconds: float) -> datetime | None:
            return None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC)

        rows = []
        for name, arrival, _, feet, cargo, kg, mode, call, port, plan, stack, tier, _ in zip(
            *(column.tolist() for column in stock), strict=True
        ):
            facts = (feet or USUAL_LENGTH_FT, cargo, kg, MODES[mode], call, port, moment(plan))
            rows.append(
                (
                    Container(name, *facts),
                    Slot._make((*self._stacks[stack], tier)),
                    moment(arrival) or time,
                )
            )
        self.restore(rows)

    def restore(self, stock: Iterable[tuple[Container, Slot, Time]]) -> None:
        """Fill an empty yard at once, from containers with their slots and their arrivals."""
        if self._facts:
            raise InputError("a starting stock needs an empty yard")
        ground, places, described = Ground(self._layout), [], dict[str, tuple[float, ...]]()
        ground.blocks = self._ground.blocks
        for container, slot, arrival in sorted(stock, key=lambda it: it[1].tier):
            stack, name = slot[:3], container.id
            if stack not in self._numbers or slot.tier > ground.blocks[slot.block].tiers:
                raise InputError(f"{name} stands at {slot}, which is no slot of the layout")
            if name in described or slot.tier != len(ground.stacks[stack]) + 1:
                raise InputError(f"{name} at {slot} is listed twice, shares its slot, or floats")
            box, described[name] = self._encode(container, self._hours(arrival))
            ground.put(box, stack)
            places.append(self._numbers[stack])
        facts = np.array(list(described.values()), np.float32).reshape(-1, FACTS)
        stack_all(self._stock, self._tables, facts, np.array(places, np.int64), self._survey)
        self._ground, self._facts = ground, dict(zip(described, facts, strict=True))

    def advise(
        self,
        container: Container | str,
        time: Time,
        candidates: Iterable[Place] | None = None,
        top: int = 5,
    ) -> list[Advice]:
        """Legal slots, best first, for an arrival or for the id of a container in the way.

        With `candidates`, only those stacks are ranked. The list is empty if none is legal.
        """
        now = self._hours(time)
        box, facts = self._describe(container, now)
        origin = self._numbers.get(self._ground.places.get(box.container, ("", 0, 0)), NONE)
        wanted = np.array(sorted({self._number(it) for it in candidates or ()}), np.int64)
        picks = np.full(self._actions if candidates is None else len(wanted), NONE)
        offers = np.full(self._actions, NONE)
        obs = np.empty((1, len(picks), len(seen.FEATURES)), np.float32)
        arguments = (
            self._site,
            self._stock,
            self._tables,
            facts,
            origin,
            now,
            self._weights,
            self._survey,
        )
        if not len(picks) or not consider(
            *arguments,
            self._streams,
            wanted,
            picks,
            np.empty(len(picks)),
            self._addresses,
            offers,
            obs[0],
        ):
            return []
        legal, shown = picks != NONE, obs
        if self._desks:
            for desk in self._desks:
                desk.check()
            proposed = self._survey.stacks[picks, None] == offers[-len(self._desks) :]
            shown = own.flagged(obs, proposed[None], self._settings)
        logits = self._part.logits(shown, legal[None])[0]
        ranked = sorted(
            zip(logits[legal].tolist(), legal.nonzero()[0].tolist(), strict=True),
            key=lambda it: -it[0],
        )
        odds = [math.exp(logit - ranked[0][0]) for logit, _ in ranked]
        total, advice = sum(odds), []
        for odd, (_, at) in zip(odds[: max(top, 1)], ranked, strict=False):
            block, bay, row = self._stacks[int(self._survey.stacks[picks[at]])]
            slot = Slot(block, bay, row, len(self._ground.stacks[block, bay, row]) + 1)
            advice.append(Advice(slot, odd / total, obs[0, at]))
        self._advised[box.container] = advice[0].slot
        return advice

    def place(self, container: Container | str, slot: Place, time: Time) -> Entry:
        """An arrival was stacked; or, given its id, a container in the yard was moved."""
        now = self._hours(time)
        box, facts = self._describe(container, now)
        stack, moved = (str(slot[0]), int(slot[1]), int(slot[2])), box.container in self._facts
        breaches = self._ground.breaches(box, stack, moved) + self._under(box.container)
        origin = self._ground.places.get(box.container)
        self._ground.take(box.container)
        self._refresh(origin)
        if stack in self._numbers:
            source = (
                self._numbers.get(origin or ("", 0, 0), NONE)
                if origin and origin[0] == stack[0]
                else NONE
            )
            arguments = (self._site, self._stock, self._tables, facts, source, self._numbers[stack])
            facts[RISK] = commit(*arguments, now, self._survey)
        self._facts[box.container] = facts
        self._ground.put(box, stack)
        self._refresh(stack)
        done = Slot(*stack, len(self._ground.stacks[stack]))
        if len(slot) > 3 and int(slot[-1]) != done.tier:
            breaches.append(f"tier {slot[-1]} was reported, but the next one is {done.tier}")
        return self._log(time, box.container, "relocate" if moved else "place", done, breaches)

    def retrieve(self, container: str, time: Time) -> Entry:
        """A container left. If others still stood on it, they sink, and that is a breach."""
        now = self._hours(time)
        if container not in self._facts:
            return self._log(time, container, "retrieve", None, ["it was not known to be here"])
        slot, breaches = self.slot_of(container), self._under(container)
        facts = self._facts.pop(container)
        self._ground.take(container)
        self._refresh(slot[:3])
        if slot[:3] in self._numbers:
            arguments = (
                self._site,
                self._stock,
                self._tables,
                facts,
                self._numbers[slot[:3]],
                NONE,
            )
            commit(*arguments, now, self._survey)
        return self._log(time, container, "retrieve", slot, breaches)

    def revise(
        self,
        container: str,
        *,
        planned_departure: Time | None = None,
        outbound_visit: str | None = None,
        appointment: Time | None = None,
    ) -> None:
        """A new plan or a truck appointment replaces the old one. With neither, it is withdrawn."""
        slot, plan = self.slot_of(container), appointment or planned_departure
        facts, planned = self._facts[container], self._hours(plan) if plan else math.nan
        revised = self._codes.plan(
            planned, outbound_visit or "", int(facts[MODE]), bool(appointment)
        )
        kept = PLAN_FACTS - (outbound_visit is None)
        facts[:kept] = revised[:kept]
        self._refresh(slot[:3])

    def close(self, stack: Place, closed: bool = True) -> None:
        """A closed stack is offered no more; `closed=False` opens it again."""
        self._site.closed[self._number(stack)] = closed
        block, bay, row = self._stacks[self._number(stack)]
        old = self._ground.blocks[block]
        stacks = {*old.closed, (bay, row)} if closed else set(old.closed) - {(bay, row)}
        self._ground.blocks[block] = msgspec.structs.replace(old, closed=tuple(stacks))

    def slot_of(self, container: str) -> Slot:
        if container not in self._facts:
            raise InputError(f"{container} is not in the yard")
        stack = self._ground.places[container]
        return Slot(
            *stack, 1 + [box.container for box in self._ground.stacks[stack]].index(container)
        )

    def in_the_way(self, container: str) -> list[str]:
        """The containers that stand on it, top first."""
        slot = self.slot_of(container)
        return [box.container for box in self._ground.stacks[slot[:3]][slot.tier :]][::-1]

    def _under(self, container: str) -> list[str]:
        above = self.in_the_way(container) if container in self._facts else []
        return [f"it was under {', '.join(above)}"] if above else []

    def _log(
        self, time: Time, container: str, kind: str, done: Slot | None, breaches: Sequence[str]
    ) -> Entry:
        self.record.append(
            Entry(time, container, kind, self._advised.pop(container, None), done, tuple(breaches))
        )
        return self.record[-1]

    def _number(self, place: Place) -> int:
        if (stack := tuple(place[:3])) not in self._numbers:
            raise InputError(f"the layout has no stack {'-'.join(map(str, stack))}")
        return self._numbers[stack]

    def _hours(self, time: Any) -> float:
        try:
            seconds = to_seconds(
                datetime.fromisoformat(time) if isinstance(time, str) else time, self._zone
            )
        except (ValueError, AttributeError, OverflowError):
            seconds = math.nan
        if math.isnan(seconds):
            raise InputError(f"{time!r} is neither a datetime nor a time in ISO 8601")
        self._origin = seconds if self._origin is None else self._origin
        return (seconds - self._origin) / HOUR

    def _describe(self, container: Container | str, now: float) -> tuple[Box, np.ndarray]:
        name = container if isinstance(container, str) else container.id
        if isinstance(container, str) or name in self._facts:
            slot = self.slot_of(name)
            return self._ground.stacks[slot[:3]][slot.tier - 1], self._facts[name]
        box, facts = self._encode(container, now)
        return box, np.array(facts, np.float32)

    def _encode(self, container: Container, now: float) -> tuple[Box, tuple[float, ...]]:
        length_ft, cargo, mode = _kind(
            str(container.length_ft), container.cargo, container.outbound_mode
        )
        codes, plan = self._codes, container.appointment or container.planned_departure
        planned = self._hours(plan) if plan else math.nan
        fixed = codes.facts(
            now,
            length_ft,
            cargo,
            kilograms(container.weight_kg or 0),
            mode,
            container.discharge_port,
        )
        if len(codes.kinds) > len(self._site.accepts):
            self._site = codes.site(self._layout)._replace(closed=self._site.closed)
        if len(codes.ports) > len(self._tables.port_rank):
            ranks = [self._beliefs.ports.get(port, -1.0) for port in codes.ports]
            self._tables = self._tables._replace(port_rank=np.array(ranks, np.float32))
        facts = (
            *codes.plan(planned, container.outbound_visit, mode, bool(container.appointment)),
            *fixed,
            0,
            0,
        )
        return Box(container.id, length_ft, cargo), facts

    def _refresh(self, stack: tuple[str, int, int] | None) -> None:
        """Copy a stack into the kernels' arrays. One that is too high is simply full there."""
        if stack and stack in self._numbers:
            number, boxes = (
                self._numbers[stack],
                self._ground.stacks[stack][: self._stock.facts.shape[1]],
            )
            self._stock.height[number] = len(boxes)
            for tier, box in enumerate(boxes):
                self._stock.facts[number, tier] = self._facts[box.container]


@functools.lru_cache(1024)
def _kind(size: str, cargo: str, mode: str) -> tuple[int, str, int]:
    (length_ft, is_reefer), cargo = size_type(size), cargo_name(cargo)
    return length_ft, "reefer" if is_reefer and cargo == "dry" else cargo, mode_number(mode)


@functools.lru_cache(8)
def _tables(part: Part) -> Tables:
    settings = parse(YardSettings, part.record.config["problem"])
    return tabulate(settings.beliefs or Beliefs(), [""])
