"""The yard checker, which verifies and costs a list of moves. It shares no code with kernels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stowline.core.errors import Infeasible
from stowline.io.dates import stamp
from stowline.problems.yard.ground import Box, Ground, Stack
from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import OVERFLOW_COST, Layout, Slot
from stowline.problems.yard.occupancy import OccupancyMeters

__all__ = ["Box", "Ground", "Stack", "Step", "audit", "boxes_of", "stocked", "walk"]

TRUCK_LANE = 0  # It lies beside the row that is nearest to the aisle.
NO_SLOT: tuple[Any, ...] = (None, None, None, None)  # A move to it goes to the overflow area.


class Step(NamedTuple):
    """One verified move. A stack of None is the outside world or the overflow area."""

    time: float
    visit: int  # This visit's container is the one that moves.
    kind: str
    origin: Stack | None
    target: Stack | None
    crane_seconds: float

    @property
    def overflows(self) -> bool:
        """Whether the container goes to the overflow area."""
        return self.target is None and self.kind != "retrieve"

    @property
    def origin_block(self) -> str | None:
        """The block that the container is lifted from."""
        return self.origin[0] if self.origin else None

    @property
    def target_block(self) -> str | None:
        """The block that the container is put in."""
        return self.target[0] if self.target else None


def audit(log: Log, moves: Iterable[Mapping[str, Any]]) -> tuple[float, dict[str, float]]:
    """Return the cost of the moves and its parts, or raise `Infeasible`.

    The cost is the relocations, plus two for each overflow, plus any weighted crane minutes.
    """
    times = [time for time, _, _ in _timeline(log)] or [log.start]
    meters = OccupancyMeters(log, start=times[0])
    counts = Counter[str]()
    seconds = 0.0
    for step in walk(log, moves):
        counts[step.kind] += 1
        counts["overflow"] += step.overflows
        seconds += step.crane_seconds
        meters.move(step.time, step.visit, step.target_block)
    meters.stop(times[-1])
    details = {
        "relocations": counts["relocate"],
        "overflows": counts["overflow"],
        "retrievals": counts["retrieve"],
        "relocations_per_retrieval": round(counts["relocate"] / max(counts["retrieve"], 1), 4),
        "crane_seconds": round(seconds, 1),
        "mean_occupancy": round(meters.yard.mean, 4),
        "peak_occupancy": round(meters.yard.peak, 4),
    }
    cost = counts["relocate"] + OVERFLOW_COST * counts["overflow"]
    weight = log.layout.crane.weight
    return (cost + weight * seconds / 60 if weight else cost), details


def walk(log: Log, moves: Iterable[Mapping[str, Any]]) -> Iterator[Step]:
    """Verify the moves against the log and the layout, and yield them one by one."""
    remaining = iter(moves)
    checker = _Checker(log, remaining)
    for time, kind, visits in _timeline(log):
        if kind == "place":
            yield checker.place(time, *visits)
        else:
            yield from checker.retrieve(time, visits)
    if next(remaining, None) is not None:
        raise Infeasible("there are moves after the log's end")


def boxes_of(log: Log) -> list[Box]:
    """Return the container of each visit."""
    visits = log.visits
    columns = (visits.container, visits.length_ft, visits.cargo, visits.weight_kg, visits.imo_class)
    return list(map(Box, *(column.tolist() for column in columns)))


def stocked(log: Log, boxes: list[Box]) -> Ground:
    """Return the yard as it stands before the log's first move."""
    ground = Ground(log.layout)
    stacks = log.layout.stacks()
    stack_numbers = log.visits.stack.tolist()
    for visit in log.visits.tier.argsort(kind="stable").tolist():
        if stack_numbers[visit] >= 0:
            ground.put(boxes[visit], stacks[stack_numbers[visit]])
    return ground


class _Cranes:
    """The position of each block's crane, and the time that its moves take."""

    def __init__(self, layout: Layout):
        self._crane = layout.crane
        self._blocks = {block.name: block for block in layout.block}
        self._positions = dict.fromkeys(self._blocks, (1.0, TRUCK_LANE))

    def move(self, origin: Stack | None, target: Stack | None) -> float:
        """Return the seconds that a move takes. Outside a block, a truck carries the container."""
        if origin and target and origin[0] == target[0]:
            return self._crane.lift_seconds + self._drive(origin) + self._drive(target)
        seconds = 0.0
        if origin:
            seconds += self._crane.lift_seconds
            seconds += self._drive(origin) + self._drive(origin, to_lane=True)
        if target:
            seconds += self._crane.lift_seconds
            seconds += self._drive(target, to_lane=True) + self._drive(target)
        return seconds

    def _drive(self, stack: Stack, to_lane: bool = False) -> float:
        """Send the crane to a stack, or to the truck lane in its bay, and return the seconds."""
        name, bay, row = stack
        along = self._blocks[name].bay_position(bay)
        across = TRUCK_LANE if to_lane else self._blocks[name].row_position(row)
        last_along, last_across = self._positions[name]
        self._positions[name] = (along, across)
        seconds = self._crane.row_seconds * abs(across - last_across)
        if along != last_along:
            seconds += self._crane.gantry_seconds
            seconds += self._crane.bay_seconds * abs(along - last_along)
        return seconds


class _Checker:
    """Takes the moves that answer each event of a log, and raises `Infeasible` at a wrong one."""

    def __init__(self, log: Log, moves: Iterator[Mapping[str, Any]]):
        self._zone = log.zone
        self._moves = moves
        self._boxes = boxes_of(log)
        self._ground = stocked(log, self._boxes)
        self._cranes = _Cranes(log.layout)
        stock = (log.visits.stack >= 0).nonzero()[0].tolist()
        self._visits = {self._boxes[visit].container: visit for visit in stock}

    def place(self, time: float, visit: int) -> Step:
        """Verify the move that answers an arrival."""
        container = self._boxes[visit].container
        when = stamp(time, self._zone)
        move = next(self._moves, {})
        if _action(move, when) != ("place", container):
            raise Infeasible(f"the next move should place {container} at {when}")
        self._visits[container] = visit
        return self._stack(time, visit, move)

    def retrieve(self, time: float, visits: list[int]) -> Iterator[Step]:
        """Verify the moves that dig out and retrieve these containers, in any order."""
        when = stamp(time, self._zone)
        wanted = {self._boxes[visit].container: visit for visit in visits}
        while wanted:
            move = next(self._moves, {})
            kind, container = _action(move, when)
            if kind == "retrieve" and container in wanted:
                yield self._take(time, wanted.pop(container), when)
            elif kind == "relocate" and self._ground.blocks_any(container, wanted):
                self._require_liftable(container, when)
                yield self._stack(time, self._visits[container], move)
            else:
                raise Infeasible(f"the next move should {self._next_move(wanted)} at {when}")

    def _in_the_way(self, container: str) -> list[str]:
        """Return what must move first, which in the overflow area is nothing."""
        return self._ground.in_the_way(container) if container in self._ground.places else []

    def _next_move(self, wanted: Mapping[str, int]) -> str:
        """Describe one move that would be right."""
        container = min(wanted, key=lambda name: len(self._in_the_way(name)))
        blockers = self._in_the_way(container)
        return f"relocate {blockers[0]}" if blockers else f"retrieve {container}"

    def _require_liftable(self, container: str, when: str) -> None:
        if blockers := self._in_the_way(container):
            raise Infeasible(
                f"{container} cannot be lifted at {when}: "
                f"the next move should relocate {blockers[0]}, which is in its way"
            )

    def _take(self, time: float, visit: int, when: str) -> Step:
        container = self._boxes[visit].container
        self._require_liftable(container, when)
        origin = self._ground.places.get(container)
        self._ground.take(container)
        return Step(time, visit, "retrieve", origin, None, self._cranes.move(origin, None))

    def _stack(self, time: float, visit: int, move: Mapping[str, Any]) -> Step:
        """Verify where a placement or a relocation puts its container, and put it there."""
        box = self._boxes[visit]
        origin = self._ground.places.get(box.container)
        is_relocation = move["kind"] == "relocate"
        slot = Slot._make(map(move.get, Slot._fields))
        target: Stack | None = None
        if slot == NO_SLOT:
            if free := self._ground.legal_stack(box, is_relocation):
                raise Infeasible(
                    f"{box.container} cannot go to the overflow area at {move['time']}: "
                    f"stack {'-'.join(map(str, free))} can take it"
                )
            self._ground.take(box.container)
        else:
            target = self._legal_target(box, slot, is_relocation, move["time"])
            self._ground.put(box, target)
        return Step(time, visit, move["kind"], origin, target, self._cranes.move(origin, target))

    def _legal_target(self, box: Box, slot: Slot, is_relocation: bool, when: str) -> Stack:
        stack = (slot.block, slot.bay, slot.row)
        if None in slot:
            faults = ["a slot needs a block, a bay, a row and a tier"]
        else:
            faults = self._ground.breaches(box, stack, is_relocation)
        if slot.tier != len(self._ground.stacks[stack]) + 1:
            faults.append("that tier is not the next one")
        if faults:
            raise Infeasible(f"{box.container} cannot go to {slot} at {when}: {faults[0]}")
        return stack


def _action(move: Mapping[str, Any], when: str) -> tuple[str, str]:
    """Return a move's kind and container, or blanks if it is not a move of this instant."""
    if move.get("time") != when:
        return "", ""
    return move.get("kind", ""), move.get("container", "")


def _timeline(log: Log) -> Iterator[tuple[float, str, list[int]]]:
    """Yield the time, kind and visits of each arrival and of each instant's retrievals.

    At equal times the retrievals come first, and then the arrivals in file order. A visit that
    ends as it begins is retrieved straight after its own arrival.
    """
    arrivals = log.visits.arrival.tolist()
    departures = log.visits.departure.tolist()
    arriving = defaultdict(list)
    leaving = defaultdict(list)
    for visit, is_stock in enumerate((log.visits.stack >= 0).tolist()):
        if not is_stock:
            arriving[arrivals[visit]].append(visit)
        if departures[visit] < math.inf and (is_stock or departures[visit] != arrivals[visit]):
            leaving[departures[visit]].append(visit)
    for time in sorted(arriving.keys() | leaving.keys()):
        if time in leaving:
            yield time, "retrieve", leaving[time]
        for visit in arriving.get(time, ()):
            yield time, "place", [visit]
            if departures[visit] == time:
                yield time, "retrieve", [visit]
