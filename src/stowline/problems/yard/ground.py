"""The containers in a yard, and the layout's rules about where one may go.

This is part of the checker, so it shares no code with the kernels.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from stowline.problems.yard import imo
from stowline.problems.yard.layout import SHORT_FT, Block, Layout, lifted_weight_kg

Stack = tuple[str, int, int]  # These are its block, bay and row.

BAY_HAS_ROOM = "its own bay still has room"


# A replay makes one for each visit, and a struct is never scanned by the garbage collector.
class Box(msgspec.Struct, frozen=True, gc=False):
    """What the layout's rules need to know about a container."""

    container: str
    length_ft: int
    cargo: str
    weight_kg: float = math.nan
    imo_class: str = ""

    @property
    def is_short(self) -> bool:
        """Whether the container fits into one 20 ft position."""
        return self.length_ft <= SHORT_FT

    @property
    def divisions(self) -> frozenset[str]:
        """The IMO divisions that its goods may belong to."""
        return imo.divisions(self.imo_class, self.cargo)


class _Exclusion(NamedTuple):
    """The positions and rows of a block that are too close to some dangerous goods."""

    container: str
    positions: range
    rows: range


class _Footing(msgspec.Struct, frozen=True):
    """What never changes about putting one kind of container on one stack."""

    refusals: list[str]  # These are the reasons why the block does not take it.
    fits_bay: bool
    is_short: bool
    boxes: list[Box]  # This is the stack's own list, so it stays up to date.
    overlapping: list[list[Box]]  # These are the lists of the stacks that share its ground.


def positions(block: Block, bay: int) -> range:
    """Return the positions along the block that a container in this bay covers, counted from 1."""
    middle = block.bay_position(bay)
    return range(math.floor(middle), math.ceil(middle) + 1)


def _overlapping_bays(block: Block, bay: int) -> tuple[int, ...]:
    """Return the other bays that share ground with this one."""
    if not block.paired_bays:
        return ()
    if bay % 2 == 0:
        return (bay - 1, bay + 1)
    return (bay + 1,) if bay % 4 == 1 else (bay - 1,)


def _section(block: Block, bay: int) -> range:
    """Return the bays 1 to 3, 5 to 7 and so on of a paired block, or else the one bay."""
    if not block.paired_bays:
        return range(bay, bay + 1)
    first = bay - (bay - 1) % 4
    return range(first, first + 3)


def _rows_in_front(block: Block, row: int) -> range:
    """Return the rows between this one and the aisle, starting next to this one."""
    return range(row - 1, 0, -1) if block.aisle == "first" else range(row + 1, block.rows + 1)


class Ground:
    """The stacks of a yard. It accepts any move, and `breaches` says which ones are illegal."""

    def __init__(self, layout: Layout):
        self.layout = layout
        self.blocks = {block.name: block for block in layout.block}
        self.stacks: dict[Stack, list[Box]] = defaultdict(list)
        self.places: dict[str, Stack] = {}
        self.numbers = {stack: number for number, stack in enumerate(layout.stacks())}
        self._bays = {block.name: block.bay_numbers for block in layout.block}
        self._has_reach_stacker = any(block.reach_stacker for block in layout.block)
        self._separations = [(rule, *rule.divisions) for rule in layout.separation]
        self._dangerous: dict[str, dict[str, Box]] = defaultdict(dict)
        self._refusals: dict[tuple[str, int, str], list[str]] = {}
        self._footings: dict[tuple[Stack, int, str], _Footing] = {}
        # A full yard is searched for every overflow, so each bay and each block remembers what it
        # can still take. The keys end in whether the container is short.
        self._bay_allowances: dict[tuple[str, int, bool], float] = {}
        self._block_allowances: dict[tuple[str, bool], float] = {}
        self._changed: set[Stack] = set()  # The allowances do not know of these changes yet.

    def put(self, box: Box, stack: Stack) -> None:
        """Put a container on top of a stack, taking it from wherever it was."""
        container = box.container
        if container in self.places:
            self.take(container)
        self.stacks[stack].append(box)
        self.places[container] = stack
        self._changed.add(stack)
        if self._separations and box.divisions:
            name, _, _ = stack
            self._dangerous[name][container] = box

    def take(self, container: str) -> None:
        """Remove a container if it is here. Any that stand on it sink by one tier."""
        stack = self.places.pop(container, None)
        if stack is None:
            return
        boxes = self.stacks[stack]
        if boxes[-1].container == container:
            boxes.pop()
        else:
            boxes[:] = [box for box in boxes if box.container != container]
        self._changed.add(stack)
        if self._separations:
            name, _, _ = stack
            self._dangerous[name].pop(container, None)

    def is_buried(self, container: str) -> bool:
        """Return whether anything is in a container's way. In the overflow area nothing is."""
        home = self.places.get(container)
        if home is None:
            return False
        if self.stacks[home][-1].container != container:
            return True
        return self._has_reach_stacker and bool(self._stacks_in_front(home))

    def in_the_way(self, container: str) -> list[str]:
        """Return the containers that must move before this one, in an order for lifting them."""
        home = self.places[container]
        names = [box.container for box in self.stacks[home]]
        blockers = names[names.index(container) + 1 :]
        for stack in self._stacks_in_front(home):
            blockers += [box.container for box in self.stacks[stack]]
        return blockers[::-1]

    def blocks_any(self, container: str, is_wanted: Callable[[str], bool]) -> bool:
        """Return whether a container stands in the way of any that is wanted."""
        home = self.places.get(container)
        if home is None:
            return False
        name, bay, _ = home
        block = self.blocks.get(name)
        if block is None or not block.reach_stacker:
            for box in self.stacks[home]:
                if box.container == container:
                    return False
                if is_wanted(box.container):
                    return True
            return False
        return any(
            is_wanted(box.container) and container in self.in_the_way(box.container)
            for other_bay in _section(block, bay)
            for row in range(1, block.rows + 1)
            for box in self.stacks.get((name, other_bay, row), ())
        )

    def breaches(self, box: Box, stack: Stack, is_relocation: bool) -> list[str]:
        """Return the rules that putting `box` on `stack` would break."""
        if stack not in self.numbers:
            return ["the layout has no such stack"]
        name, _, _ = stack
        block = self.blocks[name]
        exclusions = self._exclusions(box, block) if self._separations else ()
        found = self._stack_breaches(box, block, stack, exclusions)
        origin = self.places.get(box.container) if is_relocation else None
        if origin is not None and (breach := self.relocation_breach(box, origin, stack)):
            found.append(breach)
        return found

    def relocation_breach(self, box: Box, origin: Stack, target: Stack) -> str | None:
        """Return why `target` is too near or too far for a container in the way, if it is."""
        if breach := self.too_near(origin, target):
            return breach
        name, bay, _ = origin
        target_name, target_bay, _ = target
        leaves_block = target_name != name
        if (target_bay == bay and not leaves_block) or name not in self.blocks:
            return None
        block = self.blocks[name]
        must_try_bay = self.layout.relocate_within_bay and block.has(bay, 1)
        if must_try_bay and self._legal_stack(box, block, [bay], origin):
            return BAY_HAS_ROOM
        if leaves_block and self._legal_stack(box, block, self._roomy_bays(box, block), origin):
            return "its own block still has room"
        return None

    def legal_stack(self, box: Box, is_relocation: bool) -> Stack | None:
        """Return some stack of the yard that can take the container, or None if none can."""
        origin = self.places.get(box.container) if is_relocation else None
        for block in self.blocks.values():
            if stack := self._legal_stack(box, block, self._roomy_bays(box, block), origin):
                return stack
        return None

    def _legal_stack(
        self, box: Box, block: Block, bays: Sequence[int], origin: Stack | None
    ) -> Stack | None:
        exclusions = self._exclusions(box, block) if bays else ()
        for bay in bays:
            for row in range(1, block.rows + 1):
                stack = (block.name, bay, row)
                if len(self.stacks[stack]) >= block.tiers:
                    continue
                if origin is not None and self.too_near(origin, stack):
                    continue
                if not self._stack_breaches(box, block, stack, exclusions):
                    return stack
        return None

    def _roomy_bays(self, box: Box, block: Block) -> list[int]:
        """Return the bays of a block that have space for a container of this length and weight."""
        if self._block_breaches(box, block):
            return []
        self._forget_allowances()
        weight_kg = lifted_weight_kg(box.weight_kg)
        key = (block.name, box.is_short)
        if self._block_allowances.get(key, math.inf) < weight_kg:
            return []
        allowances = {bay: self._allowance(box, block, bay) for bay in self._bays[block.name]}
        self._block_allowances[key] = max(allowances.values())
        return [bay for bay, allowance in allowances.items() if allowance >= weight_kg]

    def too_near(self, origin: Stack, target: Stack) -> str | None:
        """Return why a container cannot move from one stack to the other, if it cannot."""
        if origin == target:
            return "a container in the way must move to another stack"
        if not self._has_reach_stacker:
            return None
        name, bay, _ = origin
        target_name, target_bay, _ = target
        block = self.blocks.get(name)
        if block is None or not block.reach_stacker or target_name != name:
            return None
        if target_bay in _section(block, bay):
            return "a container in a reach stacker's way must leave its bay"
        return None

    def _block_breaches(self, box: Box, block: Block) -> list[str]:
        key = (block.name, box.length_ft, box.cargo)
        if key not in self._refusals:
            refused = [] if block.takes_length(box.length_ft) else [f"{box.length_ft} ft"]
            refused += [] if block.takes_cargo(box.cargo) else [box.cargo]
            self._refusals[key] = [
                f"block {block.name} takes no {kind} container" for kind in refused
            ]
        return self._refusals[key]

    def _footing(self, box: Box, block: Block, stack: Stack) -> _Footing:
        name, bay, row = stack
        return _Footing(
            self._block_breaches(box, block),
            block.fits_bay(bay, box.length_ft),
            box.is_short,
            self.stacks[stack],
            [self.stacks[name, other_bay, row] for other_bay in _overlapping_bays(block, bay)],
        )

    def _stack_breaches(
        self, box: Box, block: Block, stack: Stack, exclusions: Sequence[_Exclusion]
    ) -> list[str]:
        _, bay, row = stack
        key = (stack, box.length_ft, box.cargo)
        footing = self._footings.get(key)
        if footing is None:
            footing = self._footing(box, block, stack)
            self._footings[key] = footing
        found = footing.refusals.copy()
        if block.closed and block.is_closed(bay, row):
            found.append("the stack is closed")
        found += self._space_breaches(box, block, stack, footing)
        limit = block.max_weight_above_kg
        if limit is not None and self._spare_weight_kg(stack) < lifted_weight_kg(box.weight_kg):
            found.append(f"over {limit:g} kg would stand on the bottom container")
        for zone in exclusions:
            if row in zone.rows and any(spot in zone.positions for spot in positions(block, bay)):
                found.append(f"it would stand too close to the dangerous goods in {zone.container}")
                break
        return found

    def _space_breaches(self, box: Box, block: Block, stack: Stack, footing: _Footing) -> list[str]:
        """Return the breaches that depend only on whether the container is short or long."""
        found = []
        if not footing.fits_bay:
            _, bay, _ = stack
            found.append(f"bay {bay} is not for {box.length_ft} ft containers")
        if len(footing.boxes) >= block.tiers:
            found.append("the stack is full")
        for other in footing.boxes:
            if (other.length_ft <= SHORT_FT) != footing.is_short:
                found.append("20 ft and longer containers would share a stack")
                break
        if footing.overlapping and any(footing.overlapping):
            found.append("a container of another length stands on the same ground")
        if block.reach_stacker and self._stacks_in_front(stack):
            found.append("a stack nearer the aisle is in the reach stacker's way")
        return found

    def _spare_weight_kg(self, stack: Stack) -> float:
        name, _, _ = stack
        limit = self.blocks[name].max_weight_above_kg
        boxes = self.stacks.get(stack)
        if limit is None or not boxes:
            return math.inf
        return limit - sum(lifted_weight_kg(box.weight_kg) for box in boxes[1:])

    def _allowance(self, box: Box, block: Block, bay: int) -> float:
        """Return the largest weight for which a bay has space at this length, or less than 0."""
        key = (block.name, bay, box.is_short)
        if key not in self._bay_allowances:
            stacks = ((block.name, bay, row) for row in range(1, block.rows + 1))
            free = (
                stack
                for stack in stacks
                if len(self.stacks[stack]) < block.tiers
                and not self._space_breaches(box, block, stack, self._footing(box, block, stack))
            )
            self._bay_allowances[key] = max(map(self._spare_weight_kg, free), default=-math.inf)
        return self._bay_allowances[key]

    def _forget_allowances(self) -> None:
        for name, bay, _ in filter(self.numbers.__contains__, self._changed):
            for is_short in (True, False):
                self._block_allowances.pop((name, is_short), None)
                for other in _section(self.blocks[name], bay):
                    self._bay_allowances.pop((name, other, is_short), None)
        self._changed.clear()

    def _stacks_in_front(self, stack: Stack) -> list[Stack]:
        """Return the stacks that a reach stacker must clear to get here, ending at the aisle."""
        name, bay, row = stack
        block = self.blocks.get(name)
        if block is None or not block.reach_stacker:
            return []
        found = []
        bays_to_clear = {bay, *_overlapping_bays(block, bay)}
        for nearer in _rows_in_front(block, row):
            for other in sorted(bays_to_clear):
                if self.stacks.get((name, other, nearer)):
                    found.append((name, other, nearer))
                    bays_to_clear.update(_overlapping_bays(block, other))
        return found

    def _exclusions(self, box: Box, block: Block) -> list[_Exclusion]:
        """Return the parts of a block from which other dangerous goods bar this container."""
        zones = []
        for rule, classes, away_from in self._separations:
            avoided = away_from if box.divisions & classes else frozenset()
            if box.divisions & away_from:
                avoided |= classes
            if not avoided:
                continue
            for other in self._dangerous[block.name].values():
                if other.container != box.container and other.divisions & avoided:
                    _, bay, row = self.places[other.container]
                    covered = positions(block, bay)
                    along = range(covered.start - rule.bays, covered.stop + rule.bays)
                    across = range(row - rule.rows, row + rule.rows + 1)
                    zones.append(_Exclusion(other.container, along, across))
        return zones
