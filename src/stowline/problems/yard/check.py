"""The yard checker, which verifies and costs a list of moves. It shares no code with kernels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import Infeasible
from stowline.io.dates import HOUR, stamp, stamps, to_seconds
from stowline.problems.yard.bookings import Bookings
from stowline.problems.yard.ground import Box, Ground, Stack
from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import OVERFLOW_COST, Housekeeping, Slot
from stowline.problems.yard.occupancy import Transfers, measure
from stowline.problems.yard.steps import OUTSIDE, Kind, Steps, block_numbers, crane_seconds, origins

__all__ = ["Box", "Ground", "Stack", "audit", "boxes_of", "stocked", "verify"]

Move = Mapping[str, Any]
# An event has a time, its stamp, a visit, whether that arrives or else leaves, and whether it is
# the last of those that leave together.
Event = tuple[float, str, int, bool, bool]

# Plain numbers are several times faster to look up and to convert than an enum's members.
PLACE = Kind.PLACE.value
RELOCATE = Kind.RELOCATE.value
RETRIEVE = Kind.RETRIEVE.value
HOUSEKEEPING = Kind.HOUSEKEEPING.value

NO_MOVE: Move = {}
NO_SLOT: tuple[Any, ...] = (None, None, None, None)  # A move to it goes to the overflow area.
PRECISION = 1e-5  # A stamp gives a time to within this many seconds.
CHUNK_SIZE = 20_000  # This many events are turned into Python objects at a time.


def audit(log: Log, moves: Iterable[Move]) -> tuple[float, dict[str, float]]:
    """Return the cost of the moves and its parts, or raise `Infeasible`.

    The cost is the relocations, plus two for each overflow, plus any weighted crane minutes.
    Housekeeping is no part of it.
    """
    steps = verify(log, moves)
    start = steps.time[0] if len(steps.time) else log.start
    yard = measure(log, Transfers.of(log, steps), start).yard
    counts = np.bincount(steps.kind, minlength=len(Kind)).tolist()
    relocations = counts[Kind.RELOCATE]
    overflows = int(steps.overflows.sum())
    seconds = crane_seconds(log, steps)
    details = {
        "relocations": relocations,
        "overflows": overflows,
        "retrievals": counts[Kind.RETRIEVE],
        "relocations_per_retrieval": round(relocations / max(counts[Kind.RETRIEVE], 1), 4),
        "crane_seconds": round(float(seconds.sum()), 1),
        "mean_occupancy": round(yard.mean, 4),
        "peak_occupancy": round(yard.peak, 4),
    }
    if log.layout.pool or log.layout.housekeeping:
        details["housekeeping_moves"] = counts[Kind.HOUSEKEEPING]
        details["substitutions"] = int((steps.instead_of >= 0).sum())
    cost: float = relocations + OVERFLOW_COST * overflows
    if weight := log.layout.crane.weight:
        cost += weight * float(seconds[steps.kind != Kind.HOUSEKEEPING].sum()) / 60
    return cost, details


def verify(log: Log, moves: Iterable[Move]) -> Steps:
    """Verify the moves against the log and the layout, and return them as steps."""
    steps = _Checker(log, iter(moves)).run()
    if log.layout.housekeeping:
        _require_idle_cranes(log, log.layout.housekeeping, steps)
    return steps


def boxes_of(log: Log) -> list[Box]:
    """Return the container of each visit."""
    visits = log.visits
    columns = (visits.container, visits.length_ft, visits.cargo, visits.weight_kg, visits.imo_class)
    return list(map(Box, *(column.tolist() for column in columns)))


def stocked(log: Log, boxes: list[Box]) -> Ground:
    """Return the yard as it stands before the log's first move."""
    ground = Ground(log.layout)
    stacks = log.layout.stacks()
    stock = np.flatnonzero(log.visits.stack >= 0)
    for visit in stock[log.visits.tier[stock].argsort(kind="stable")].tolist():
        ground.put(boxes[visit], stacks[log.visits.stack[visit]])
    return ground


class _Checker:
    """Takes the moves that answer each event of a log, and raises `Infeasible` at a wrong one."""

    def __init__(self, log: Log, moves: Iterator[Move]):
        self._log = log
        self._moves = moves
        self._boxes = boxes_of(log)
        self._ground = stocked(log, self._boxes)
        self._bookings = Bookings(log)
        stock = (log.visits.stack >= 0).nonzero()[0].tolist()
        self._visits = {self._boxes[visit].container: visit for visit in stock}  # These are here.
        self._time = -np.inf
        self._when = ""
        self._times: list[float] = []
        self._records: list[int] = []  # Each step adds its kind, visit, booking and target.
        self._instead_of: dict[int, int] = {}  # Its keys are the numbers of steps.

    def run(self) -> Steps:
        """Verify all the moves, and return them as steps."""
        holders = self._bookings.holders
        wanted = {}
        for time, when, visit, is_arrival, is_last in _timeline(self._log):
            self._time = time
            self._when = when
            if is_arrival:
                self._place(visit)
                continue
            wanted[self._boxes[holders[visit]].container] = holders[visit]
            while is_last and wanted:
                self._work_on(wanted)
        self._time = np.inf
        for move in self._moves:
            if not self._keeps_house(move):
                raise Infeasible("there are moves after the log's end")
        return self._steps()

    def _steps(self) -> Steps:
        kind, visit, booking, target = np.array(self._records, np.int32).reshape(-1, 4).T
        instead_of = np.full(len(visit), -1, np.int32)
        instead_of[list(self._instead_of)] = list(self._instead_of.values())
        origin = origins(visit, target, self._log.visits.stack)
        return Steps(np.array(self._times), kind, visit, booking, instead_of, origin, target)

    def _place(self, visit: int) -> None:
        """Verify the move that answers an arrival."""
        container = self._boxes[visit].container
        if container in self._bookings.names:
            container = self._bookings.names[container]
            self._boxes[visit] = replace(self._boxes[visit], container=container)
        move = next(self._moves, NO_MOVE)
        while not (
            move.get("time") == self._when
            and move.get("kind") == "place"
            and move.get("container") == container
        ):
            if not self._keeps_house(move):
                raise Infeasible(f"the next move should place {container} at {self._when}")
            move = next(self._moves, NO_MOVE)
        self._visits[container] = visit
        self._stack(visit, move, PLACE)

    def _work_on(self, wanted: dict[str, int]) -> None:
        """Verify a move that digs out or retrieves any of these containers, given by name."""
        move = next(self._moves, NO_MOVE)
        kind = move.get("kind") if move.get("time") == self._when else ""
        container = move.get("container", "")
        instead_of = move.get("instead_of")
        if kind == "retrieve" and instead_of is None and container in wanted:
            self._retrieve(container, wanted.pop(container))
        elif kind == "retrieve" and instead_of in wanted:
            self._substitute(container, move["instead_of"], wanted)
        elif kind == "relocate" and self._is_in_the_way(container, wanted):
            self._require_liftable(container, self._when)
            self._stack(self._visits[container], move, RELOCATE)
        elif not self._keeps_house(move):
            raise Infeasible(f"the next move should {self._next_move(wanted)} at {self._when}")

    def _retrieve(self, container: str, visit: int) -> None:
        self._require_liftable(container, self._when)
        self._ground.take(container)
        self._visits.pop(container, None)
        self._times.append(self._time)
        self._records += (RETRIEVE, visit, self._bookings.held_by[visit], OUTSIDE)

    def _substitute(self, taken: str, staying: str, wanted: dict[str, int]) -> None:
        """Verify the retrieval of one member of a pool in place of another."""
        refusal = f"{taken} cannot leave instead of {staying} at {self._when}"
        if taken not in self._ground.places:
            raise Infeasible(f"{refusal}: it stands in no stack")
        if (
            taken == staying
            or self._pool(taken) is None
            or self._pool(taken) != self._pool(staying)
        ):
            raise Infeasible(f"{refusal}: it is not another member of that one's pool")
        self._bookings.trade(self._visits[taken], wanted[staying])
        self._instead_of[len(self._times)] = wanted[staying]
        # If the container that is taken was due now too, the other has inherited that departure.
        del wanted[taken if taken in wanted else staying]
        self._retrieve(taken, self._visits[taken])

    def _pool(self, container: str) -> int | None:
        return self._bookings.pool(self._visits[container], self._time)

    def _is_in_the_way(self, container: str, wanted: Mapping[str, int]) -> bool:
        """Return whether a container blocks a wanted one, or another member of its pool."""
        if self._ground.blocks_any(container, wanted.__contains__):
            return True
        pools = set(map(self._pool, wanted)) - {None}
        return self._ground.blocks_any(container, lambda other: self._pool(other) in pools)

    def _keeps_house(self, move: Move) -> bool:
        """Return whether this is a housekeeping move. If it is, verify it and make it."""
        if move.get("kind") != "housekeeping" or not self._log.layout.housekeeping:
            return False
        container = move.get("container", "")
        when = move.get("time", "")
        refusal = f"{container} cannot be restacked at {when}"
        time = _seconds(when, self._log)
        latest = self._times[-1] if self._times else -np.inf
        if not latest - PRECISION <= time < self._time:
            raise Infeasible(f"{refusal}: the time must lie between those of the moves around it")
        if container not in self._ground.places:
            raise Infeasible(f"{refusal}: it stands in no stack")
        self._require_liftable(container, when)
        visit = self._visits[container]
        slot = Slot._make(map(move.get, Slot._fields))
        stack = (slot.block, slot.bay, slot.row)
        if fault := self._restacking_fault(self._boxes[visit], slot):
            raise Infeasible(f"{container} cannot go to {slot} at {when}: {fault}")
        self._ground.put(self._boxes[visit], stack)
        self._times.append(max(time, latest))
        booking = self._bookings.held_by[visit]
        self._records += (HOUSEKEEPING, visit, booking, self._ground.numbers[stack])
        return True

    def _restacking_fault(self, box: Box, slot: Slot) -> str | None:
        origin = self._ground.places[box.container]
        block, _, _ = origin
        if slot.block != block:
            return "housekeeping must stay in the container's block"
        too_near = self._ground.too_near(origin, (slot.block, slot.bay, slot.row))
        return too_near or self._slot_fault(box, slot, is_relocation=False)

    def _slot_fault(self, box: Box, slot: Slot, is_relocation: bool) -> str | None:
        """Return the first reason why a container cannot go to a slot, if there is one."""
        if None in slot:
            return "a slot needs a block, a bay, a row and a tier"
        stack = (slot.block, slot.bay, slot.row)
        if breaches := self._ground.breaches(box, stack, is_relocation):
            return breaches[0]
        if slot.tier != len(self._ground.stacks[stack]) + 1:
            return "that tier is not the next one"
        return None

    def _in_the_way(self, container: str) -> list[str]:
        """Return what must move first, which in the overflow area is nothing."""
        return self._ground.in_the_way(container) if container in self._ground.places else []

    def _next_move(self, wanted: Mapping[str, int]) -> str:
        """Describe one move that would be right."""
        container = min(wanted, key=lambda name: len(self._in_the_way(name)))
        blockers = self._in_the_way(container)
        return f"relocate {blockers[0]}" if blockers else f"retrieve {container}"

    def _require_liftable(self, container: str, when: str) -> None:
        if self._ground.is_buried(container):
            blocker = self._ground.in_the_way(container)[0]
            raise Infeasible(
                f"{container} cannot be lifted at {when}: "
                f"the next move should relocate {blocker}, which is in its way"
            )

    def _stack(self, visit: int, move: Move, kind: int) -> None:
        """Verify where a move puts its container, and put it there."""
        box = self._boxes[visit]
        ground = self._ground
        stack: Any = (move.get("block"), move.get("bay"), move.get("row"))
        breaches = ground.breaches(box, stack, kind == RELOCATE)
        if breaches or move.get("tier") != len(ground.stacks[stack]) + 1:
            self._require_overflow(box, Slot._make(map(move.get, Slot._fields)), kind == RELOCATE)
            ground.take(box.container)
            target = OUTSIDE
        else:
            ground.put(box, stack)
            target = ground.numbers[stack]
        self._times.append(self._time)
        self._records += (kind, visit, self._bookings.held_by[visit], target)

    def _require_overflow(self, box: Box, slot: Slot, is_relocation: bool) -> None:
        """Refuse a move that goes to no legal slot, unless it rightly goes to the overflow area."""
        if slot != NO_SLOT:
            fault = self._slot_fault(box, slot, is_relocation)
            raise Infeasible(f"{box.container} cannot go to {slot} at {self._when}: {fault}")
        if free := self._ground.legal_stack(box, is_relocation):
            raise Infeasible(
                f"{box.container} cannot go to the overflow area at {self._when}: "
                f"stack {'-'.join(map(str, free))} can take it"
            )


def _seconds(when: Any, log: Log) -> float:
    """Return the time that a move's stamp stands for, or NaN if it is not one of the log's."""
    with suppress(TypeError, ValueError, OverflowError):
        time = to_seconds(datetime.fromisoformat(when), log.zone)
        if stamp(time, log.zone) == when:
            return time
    return np.nan


def _require_idle_cranes(log: Log, rule: Housekeeping, steps: Steps) -> None:
    """Refuse housekeeping at a time or of an amount that the layout does not allow."""
    last_work: dict[int, float] = {}
    hourly = Counter[tuple[int, float]]()
    blocks = (block_numbers(log.layout, stacks) for stacks in (steps.origin, steps.target))
    columns = (column.tolist() for column in (steps.time, steps.kind, *blocks))
    for time, kind, origin, target in zip(*columns, strict=True):
        if kind != HOUSEKEEPING:
            last_work[origin] = time
            last_work[target] = time
            continue
        hourly[origin, time // HOUR] += 1
        fault = ""
        if time - last_work.get(origin, -np.inf) < 60 * rule.idle_minutes - PRECISION:
            fault = f"its crane has not been idle for {rule.idle_minutes:g} minutes"
        elif not rule.is_quiet(time, log.zone):
            fault = "that is not one of the quiet hours"
        elif hourly[origin, time // HOUR] > rule.moves_per_hour:
            fault = f"its crane has used up its budget of {rule.moves_per_hour} in that hour"
        if fault:
            name = log.layout.block[origin].name
            when = stamp(time, log.zone)
            raise Infeasible(f"block {name} allows no housekeeping at {when}: {fault}")


def _timeline(log: Log) -> Iterator[Event]:
    """Yield the log's arrivals and retrievals in order.

    At equal times the retrievals come first, and then the arrivals in file order. A visit that
    ends as it begins is retrieved straight after its own arrival.
    """
    is_stock = log.visits.stack >= 0
    arriving = np.flatnonzero(~is_stock)
    leaving = np.flatnonzero(log.visits.departure < np.inf)
    visit = np.concatenate([arriving, leaving])
    time = np.concatenate([log.visits.arrival[arriving], log.visits.departure[leaving]])
    is_arrival = np.arange(len(visit)) < len(arriving)
    is_with_arrivals = ~is_stock[visit] & (time == log.visits.arrival[visit])
    order = np.lexsort((visit, is_with_arrivals, time))
    is_last = np.ones(len(visit), bool)
    is_last[order[:-1]] = (np.diff(time[order]) != 0) | is_with_arrivals[order[1:]]
    for rows in np.array_split(order, len(order) // CHUNK_SIZE + 1):
        columns = (column[rows].tolist() for column in (visit, is_arrival, is_last))
        yield from zip(time[rows].tolist(), stamps(time[rows], log.zone), *columns, strict=True)
