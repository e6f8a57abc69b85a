"""A yard that is kept up to date move by move, and advises on each container as it comes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from os import PathLike
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.core.kernels import kernel
from stowline.core.times import HOUR, find_zone, to_seconds
from stowline.policy.file import Part, Policy
from stowline.policy.ops import NUMPY
from stowline.problems.yard import candidates as seen
from stowline.problems.yard import files
from stowline.problems.yard.beliefs import Tables, tabulate
from stowline.problems.yard.check import Box, Ground
from stowline.problems.yard.columns import USUAL_LENGTH_FT, kilograms, mode_number, size_type
from stowline.problems.yard.instance import MODES, Beliefs
from stowline.problems.yard.layout import Slot, cargo_name, layout_of
from stowline.problems.yard.problem import YardProblem
from stowline.problems.yard.stock import (
    FACTS,
    KIND,
    MODE,
    NONE,
    PLAN_FACTS,
    RISK,
    Codes,
    Site,
    Stock,
    crane_seconds,
)  # fmt: skip
from stowline.problems.yard.survey import (
    CHANCE,
    Survey,
    blank_survey,
    judge_stack,
    single,
    spare_digging_room,
    take_survey,
)

Time = datetime | str
Place = Slot | tuple[str, int, int]  # containers go on top, whatever the tier


@dataclass(frozen=True)
class Container:
    """What is known of a container on its arrival. `length_ft` may be an ISO 6346 code."""

    id: str
    length_ft: int | str = 40
    cargo: str = "dry"
    weight_kg: float | None = None
    outbound_mode: str = "unknown"
    outbound_visit: str = ""
    discharge_port: str = ""
    planned_departure: Time | None = None

    def __post_init__(self) -> None:
        # A row of a data frame or a database says "unknown" with None, NaN or NaT.
        for it in fields(self)[1:]:
            if (value := getattr(self, it.name)) is None or value != value:
                object.__setattr__(self, it.name, it.default)


@dataclass(frozen=True)
class Advice:
    slot: Slot
    preference: float  # the policy's probability; all candidates' add up to 1
    features: np.ndarray = field(repr=False, compare=False)

    @property
    def chance_of_blocking(self) -> float:
        return float(self.features[seen.BLOCKS])

    @property
    def reasons(self) -> list[str]:
        """Facts that the policy saw. They describe the slot, and are not its reasoning."""
        features, beneath = self.features, self.slot.tier - 1
        if not beneath:
            return ["an empty stack: it blocks nothing", self._room()]
        ratio = math.exp(2 * float(features[seen.FIT]))
        fit = (
            "about when it does"
            if 0.8 < ratio < 1.25
            else f"after {ratio:.1f} times its own time left"
        )
        reasons = [
            f"{self.chance_of_blocking:.0%} chance that it blocks one of the {beneath} beneath",
            f"the first of them should leave {fit}",
        ]
        if own := round(float(features[seen.OWN_CALL]) * beneath):
            reasons.append(f"{own} of them leave on the same call")
        if features[seen.TOP_BLOCKS] > 0.5:
            reasons.append("the top container probably needs a relocation anyway")
        return [*reasons, self._room()]

    def _room(self) -> str:
        if self.features[seen.REFUGE] < seen.SAFE_CHANCE:
            return "its bay has another safe stack for it"
        return "its bay has no other safe stack for it"


class Entry(NamedTuple):
    """What was advised, and what was done."""

    time: Time
    container: str
    kind: str  # place, relocate or retrieve
    advised: Slot | None
    done: Slot | None  # None for the retrieval of a container that was not known to be there
    breaches: tuple[str, ...]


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
            policy if isinstance(policy, Policy) else Policy.load(policy or problem.shipped_policy)
        )
        policy.check(problem)
        _, part, settings = policy.agent(problem)
        assert isinstance(part, Part)
        part.check(seen.SPACE)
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
        self._site, self._tables = self._codes.site(layout), tabulate(self._beliefs, [""])
        self._facts: dict[str, np.ndarray] = {}
        self._advised: dict[str, Slot] = {}
        self._origin: float | None = None

    def __len__(self) -> int:
        return len(self._facts)

    def load(self, inventory: Any, time: Time) -> None:
        """Stack a starting stock: a CSV file or a data frame, as for `--inventory`."""
        stock = files.inventory(inventory, self._layout, str(self._zone) if self._zone else None)
        rows, recorded = stock.where(np.argsort(stock.tier, kind="stable")), len(self.record)

        def moment(seconds: float) -> datetime | None:
            return None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC)

        for name, arrival, _, feet, cargo, kg, mode, call, port, plan, stack, _ in zip(
            *(column.tolist() for column in rows), strict=True
        ):
            facts = (feet or USUAL_LENGTH_FT, cargo, kg, MODES[mode], call, port, moment(plan))
            self.place(Container(name, *facts), self._stacks[stack], moment(arrival) or time)
        del self.record[recorded:]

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
        picks = np.full(len(seen.ACTIONS) if candidates is None else len(wanted), NONE)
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
        if not len(picks) or not _consider(
            *arguments, self._streams, wanted, picks, np.empty(len(picks)), obs[0]
        ):
            return []
        legal = picks != NONE
        logits = self._part.record.network.forward(
            NUMPY, self._part.weights, obs, legal[None], False
        ).logits[0]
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
            facts[RISK] = _commit(*arguments, now, self._survey)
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
            _commit(*arguments, now, self._survey)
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
        except (ValueError, AttributeError):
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
        length_ft, is_reefer = size_type(str(container.length_ft))
        cargo = cargo_name(container.cargo)
        cargo = "reefer" if is_reefer and cargo == "dry" else cargo
        mode, codes = mode_number(container.outbound_mode), self._codes
        planned = (
            self._hours(container.planned_departure) if container.planned_departure else math.nan
        )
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
        facts = (*codes.plan(planned, container.outbound_visit, mode, False), *fixed, 0, 0)
        return Box(name, length_ft, cargo), np.array(facts, np.float32)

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


@kernel
def _consider(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    hours: float,
    weights: np.ndarray,
    survey: Survey,
    streams: np.ndarray,
    wanted: np.ndarray,
    picks: np.ndarray,
    scores: np.ndarray,
    obs: np.ndarray,
) -> bool:
    """Pick the legal ones among the `wanted` stacks, which are sorted, or else the rules' own."""
    now = single(hours)
    count = take_survey(site, stock, tables, box, int(box[KIND]), origin, now, survey)
    if len(wanted):
        found = cursor = 0
        for stack in wanted:
            while cursor < count and survey.stacks[cursor] < stack:
                cursor += 1
            if cursor < count and survey.stacks[cursor] == stack:
                picks[found] = cursor
                found += 1
    elif count:
        count = spare_digging_room(site, stock, survey, count) if origin == NONE else count
        seen.shortlist(site, stock, box, origin, weights, survey, count, streams, 0, picks, scores)
    if picks[0] != NONE:
        seen.describe(site, stock, tables, box, origin, now, weights, survey, count, picks, obs)
    return picks[0] != NONE


@kernel
def _commit(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    target: int,
    hours: float,
    survey: Survey,
) -> float:
    """Move the crane, and return the chance that the container blocks on `target`."""
    crane_seconds(site, stock, origin, target, True)
    if target == NONE:
        return 0.0
    judge_stack(stock, tables, box, target, single(hours), survey)
    return survey.findings[0, CHANCE]
