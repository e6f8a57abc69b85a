"""The stacks that advice keeps off, because a crane has been sent there."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from stowline.problems.yard import imo
from stowline.problems.yard.ground import Stack, positions
from stowline.problems.yard.live.stays import Stay
from stowline.problems.yard.live.store import Store, encode
from stowline.problems.yard.live.tracker import Tracker


class Reservation(msgspec.Struct, frozen=True):
    """A slot that is kept for a container."""

    container: str
    stack: Stack
    origin: Stack | None  # Nothing may bury a container that is about to move.
    expires: float
    imo_class: str
    cargo: str


class Reservations:
    """The reservations in memory and in the database. Writes belong to the caller's transaction."""

    def __init__(self, store: Store, tracker: Tracker):
        self._store = store
        self._layout = tracker.layout
        self._blocks = {block.name: block for block in tracker.layout.block}
        self._numbers = tracker.ground.numbers
        self._held: dict[str, Reservation] = {}
        self._holders: dict[int, dict[str, float]] = defaultdict(dict)  # These are their expiries.
        self._held_until = np.full(len(self._numbers), -np.inf)
        self._first_expiry = math.inf
        for (blob,) in store.execute("SELECT reservation FROM reservations"):
            reservation = msgspec.json.decode(blob, type=Reservation)
            if reservation.stack in self._numbers:
                self._hold(reservation)

    def __contains__(self, container: str) -> bool:
        return container in self._held

    def __iter__(self) -> Iterator[Reservation]:
        return iter(self._held.values())

    def stack_for(self, container: str, time: float) -> Stack | None:
        """Return the stack that is reserved for a container at this time, if any."""
        own = self._held.get(container)
        return own.stack if own and own.expires > time else None

    def barred(self, stay: Stay | None, time: float) -> np.ndarray | None:
        """Return the stacks that the others' reservations bar a container from, if any."""
        if not self._held:
            return None
        barred = self._held_until > time
        if stay is None:
            return barred
        if own := self._held.get(stay.container):
            for number in self._footprint(own):
                holders = self._holders[number].items()
                barred[number] = any(
                    until > time for name, until in holders if name != own.container
                )
        if self._layout.separation and (divisions := stay.box.divisions):
            for other in self._held.values():
                if other.container != stay.container and other.expires > time:
                    barred[list(self._too_close(divisions, other))] = True
        return barred

    def add(self, reservation: Reservation) -> None:
        """Make a reservation, in place of any that its container has."""
        self.remove(reservation.container)
        row = (reservation.container, encode(reservation))
        self._store.execute("INSERT OR REPLACE INTO reservations VALUES (?, ?)", row)
        self._hold(reservation)

    def remove(self, container: str) -> None:
        """End a container's reservation, if it has one."""
        reservation = self._held.pop(container, None)
        if reservation is None:
            return
        self._store.execute("DELETE FROM reservations WHERE container = ?", (container,))
        for number in self._footprint(reservation):
            del self._holders[number][container]
            self._held_until[number] = max(self._holders[number].values(), default=-math.inf)

    def expire(self, time: float) -> None:
        """End the reservations that have run out by this time."""
        if time < self._first_expiry:
            return
        for reservation in [each for each in self if each.expires <= time]:
            self.remove(reservation.container)
        self._first_expiry = min((each.expires for each in self), default=math.inf)

    def _hold(self, reservation: Reservation) -> None:
        self._held[reservation.container] = reservation
        self._first_expiry = min(self._first_expiry, reservation.expires)
        for number in self._footprint(reservation):
            self._holders[number][reservation.container] = reservation.expires
            self._held_until[number] = max(self._held_until[number], reservation.expires)

    def _footprint(self, reservation: Reservation) -> set[int]:
        """Return the stacks where another move could spoil this one, or be spoilt by it."""
        numbers = set(self._in_contact(reservation.stack))
        if reservation.origin in self._numbers:
            numbers.update(self._in_contact(reservation.origin))
        return numbers

    def _in_contact(self, stack: Stack) -> Iterator[int]:
        name, bay, row = stack
        block = self._blocks[name]
        bays = (bay, *block.overlapping_bays(bay))
        # A reach stacker needs the rows in front free, and its container closes off those behind.
        rows = range(1, block.rows + 1) if block.reach_stacker else (row,)
        return self._existing(name, bays, rows)

    def _too_close(self, divisions: frozenset[str], other: Reservation) -> Iterator[int]:
        """Yield the stacks where goods of these divisions would be too close to reserved ones."""
        theirs = imo.divisions(other.imo_class, other.cargo)
        if not theirs:
            return
        name, other_bay, row = other.stack
        block = self._blocks[name]
        for rule in self._layout.separation:
            ours, away_from = rule.divisions
            applies = divisions & ours and theirs & away_from
            applies_in_reverse = divisions & away_from and theirs & ours
            if applies or applies_in_reverse:
                covered = positions(block, other_bay)
                zone = set(range(covered.start - rule.bays, covered.stop + rule.bays))
                bays = [bay for bay in block.bay_numbers if zone & set(positions(block, bay))]
                yield from self._existing(name, bays, range(row - rule.rows, row + rule.rows + 1))

    def _existing(self, block: str, bays: Iterable[int], rows: Iterable[int]) -> Iterator[int]:
        stacks = ((block, bay, row) for bay in bays for row in rows)
        return (self._numbers[stack] for stack in stacks if stack in self._numbers)
