"""The yard checker. It shares no code with the kernels."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stowline.core.errors import Infeasible
from stowline.io.dates import stamp
from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import SHORT_FT, Layout, Slot

Stack = tuple[str, int, int]  # block, bay, row


class Box(NamedTuple):
    container: str
    length_ft: int
    cargo: str


class Ground:
    """The containers in a yard, and the layout's rules about where one may go."""

    def __init__(self, layout: Layout):
        self.layout, self.blocks = layout, {block.name: block for block in layout.block}
        self.stacks: dict[Stack, list[Box]] = defaultdict(list)
        self.places: dict[str, Stack] = {}
        self.cranes = dict.fromkeys(self.blocks, (1, 0))
        self._refusals: dict[tuple[str, int, str], list[str]] = {}

    def breaches(self, box: Box, stack: Stack, is_relocation: bool) -> list[str]:
        """The rules that putting `box` on `stack` would break."""
        found = self._refuses(box, stack)
        if is_relocation and (origin := self.places.get(box.container)):
            if stack == origin or stack[0] != origin[0]:
                found.append("a container in the way moves to another stack of its block")
            elif (
                self.layout.relocate_within_bay
                and stack[1] != origin[1]
                and self._has_room(box, origin)
            ):
                found.append("its own bay still has room")
        return found

    def has_slot(self, box: Box, is_relocation: bool) -> bool:
        return any(not self.breaches(box, stack, is_relocation) for stack in self.layout.stacks())

    def put(self, box: Box, stack: Stack) -> None:
        self.take(box.container)
        self.stacks[stack].append(box)
        self.places[box.container] = stack

    def take(self, container: str) -> None:
        if stack := self.places.pop(container, None):
            boxes = self.stacks[stack]
            boxes[:] = (
                boxes[:-1]
                if boxes[-1].container == container
                else [it for it in boxes if it.container != container]
            )

    def drive(self, block: str, *stops: tuple[int, int]) -> float:
        """Seconds for the block's crane to visit (bay, row) stops, lifting at the first."""
        crane, (bay, row) = self.layout.crane, self.cranes[block]
        seconds = crane.lift_seconds
        for to_bay, to_row in stops:
            seconds += crane.row_seconds * abs(to_row - row)
            if to_bay != bay:
                seconds += crane.gantry_seconds + crane.bay_seconds * abs(to_bay - bay)
            bay, row = self.cranes[block] = to_bay, to_row
        return seconds

    def _refuses(self, box: Box, stack: Stack) -> list[str]:
        name, bay, row = stack
        block = self.blocks.get(name)
        if block is None or not block.has(bay, row):
            return ["the layout has no such stack"]
        key = (name, box.length_ft, box.cargo)
        if key not in self._refusals:
            tests = (
                (block.takes_length(box.length_ft), f"{box.length_ft} ft"),
                (block.takes_cargo(box.cargo), box.cargo),
            )
            self._refusals[key] = [
                f"block {name} takes no {what} container" for ok, what in tests if not ok
            ]
        found, boxes = list(self._refusals[key]), self.stacks[stack]
        if (bay, row) in block.closed:
            found.append("the stack is closed")
        if len(boxes) >= block.tiers:
            found.append("the stack is full")
        if any((other.length_ft <= SHORT_FT) != (box.length_ft <= SHORT_FT) for other in boxes):
            found.append("20 ft and longer containers would share a stack")
        return found

    def _has_room(self, box: Box, origin: Stack) -> bool:
        name, bay, row = origin
        rows = range(1, self.blocks[name].rows + 1) if name in self.blocks else ()
        return any(other != row and not self._refuses(box, (name, bay, other)) for other in rows)


class Step(NamedTuple):
    """One verified move."""

    time: float
    visit: int  # the one that arrives or is wanted
    kind: str
    block: str
    crane_seconds: float


def boxes_of(log: Log) -> list[Box]:
    visits, cargo = log.visits, dict[str, str]()
    names = (cargo.setdefault(name, name) for name in visits.cargo.tolist())
    return list(map(Box, visits.container.tolist(), visits.length_ft.tolist(), names))


def stocked(log: Log, boxes: list[Box]) -> Ground:
    ground, stacks = Ground(log.layout), log.layout.stacks()
    starts = zip(log.visits.tier.tolist(), log.visits.stack.tolist(), strict=True)
    for _, stack, visit in sorted((*start, at) for at, start in enumerate(starts) if start[1] >= 0):
        ground.put(boxes[visit], stacks[stack])
    return ground


def walk(
    log: Log, moves: Iterable[Mapping[str, Any]], ground: Ground | None = None
) -> Iterator[Step]:
    """Verify the moves against the log and the layout, one by one."""
    boxes, moves = boxes_of(log), iter(moves)
    ground = ground or stocked(log, boxes)

    def expect(box: Box, kind: str, when: str) -> Mapping[str, Any]:
        move = next(moves, None)
        if move is None and kind != "retrieve" and not ground.has_slot(box, kind == "relocate"):
            raise Infeasible(
                f"no legal slot for {box.container} ({box.length_ft} ft, {box.cargo}) at {when}"
            )
        if move is None or (move["container"], move["kind"], move["time"]) != (
            box.container,
            kind,
            when,
        ):
            raise Infeasible(f"the next move should {kind} {box.container} at {when}")
        return move

    def stack_up(box: Box, kind: str, when: str) -> tuple[str, float]:
        move = expect(box, kind, when)
        stack = block, bay, row = move["block"], move["bay"], move["row"]
        faults = ground.breaches(box, stack, kind == "relocate")
        if faults or move["tier"] != len(ground.stacks[stack]) + 1:
            fault = faults[0] if faults else "that tier is not the next one"
            raise Infeasible(
                f"{box.container} cannot go to {Slot(*stack, move['tier'])} at {when}: {fault}"
            )
        origin = ground.places.get(box.container, (block, bay, 0))
        ground.put(box, stack)
        return block, ground.drive(block, origin[1:], (bay, row))

    for time, visit, arrives in _timeline(log):
        box, when = boxes[visit], stamp(time, log.zone)
        if arrives:
            yield Step(time, visit, "place", *stack_up(box, "place", when))
            continue
        block, bay, row = home = ground.places[box.container]
        while (top := ground.stacks[home][-1]) is not box and top.container != box.container:
            yield Step(time, visit, "relocate", *stack_up(top, "relocate", when))
        expect(box, "retrieve", when)
        ground.take(box.container)
        yield Step(time, visit, "retrieve", block, ground.drive(block, (bay, row), (bay, 0)))
    if next(moves, None) is not None:
        raise Infeasible("there are moves after the log's end")


def audit(log: Log, moves: Iterable[Mapping[str, Any]]) -> tuple[float, dict[str, float]]:
    """The cost, which is relocations plus any weighted crane minutes; and its parts."""
    counts, seconds = {"place": 0, "relocate": 0, "retrieve": 0}, 0.0
    for step in walk(log, moves):
        counts[step.kind] += 1
        seconds += step.crane_seconds
    relocations, retrievals, weight = (
        counts["relocate"],
        counts["retrieve"],
        log.layout.crane.weight,
    )
    details = {
        "relocations": relocations,
        "retrievals": retrievals,
        "relocations_per_retrieval": round(relocations / max(retrievals, 1), 4),
        "crane_seconds": round(seconds, 1),
    }
    return relocations + weight * seconds / 60 if weight else relocations, details


def _timeline(log: Log) -> Iterator[tuple[float, int, bool]]:
    """(time, visit, whether it arrives). At equal times retrievals come first, then file order."""
    arrival, departure = log.visits.arrival.tolist(), log.visits.departure.tolist()
    new = [stack < 0 for stack in log.visits.stack.tolist()]
    at_once = [is_new and a == d for is_new, a, d in zip(new, arrival, departure, strict=True)]
    coming = sorted((visit for visit in range(log.size) if new[visit]), key=arrival.__getitem__)
    going = (
        visit for visit in range(log.size) if departure[visit] < math.inf and not at_once[visit]
    )
    leaving = sorted(going, key=departure.__getitem__)[::-1]
    for visit in coming:
        while leaving and departure[leaving[-1]] <= arrival[visit]:
            yield departure[leaving[-1]], leaving.pop(), False
        yield arrival[visit], visit, True
        if at_once[visit]:
            yield arrival[visit], visit, False
    for visit in reversed(leaving):
        yield departure[visit], visit, False
