"""Finding the events that cannot have happened, before anything is changed."""

from collections import defaultdict
from collections.abc import Sequence

from stowline.core.errors import Conflict
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.live.actions import MOVES, Action, Listed, Target
from stowline.problems.yard.live.reading import stack_name
from stowline.problems.yard.live.tracker import Tracker


class _Impossible(Exception):
    """The argument says why."""


class Overlay:
    """The names in a yard's stacks as a batch would change them. It copies only what changes."""

    def __init__(self, tracker: Tracker):
        self._tracker = tracker
        self._stacks: dict[Stack, list[str]] = {}
        self._places: dict[str, Target | None] = {}  # None means that the container has left.
        self._is_whole = False  # After a snapshot, nothing beneath the overlay counts.

    def play(self, action: Action) -> None:
        """Take the next event of the batch, or raise `Conflict`."""
        try:
            if action.kind == "place":
                self._check_absent(action.container)
            elif action.kind in (*MOVES, "retrieve"):
                self._lift(action.container)
            if action.kind in MOVES:
                self._put(action.container, action.target)
            elif action.kind == "stock":
                self._replace(action.stock)
            elif action.target.stack:
                self._names_in(action.target.stack)
        except _Impossible as error:
            raise Conflict(action.event_id, str(error)) from None

    def _place_of(self, container: str) -> Target | None:
        if container in self._places or self._is_whole:
            return self._places.get(container)
        if container not in self._tracker.stays:
            return None
        return Target(self._tracker.ground.places.get(container))

    def _names_in(self, stack: Stack) -> list[str]:
        if stack not in self._stacks:
            ground = self._tracker.ground
            if stack not in ground.numbers:
                raise _Impossible(f"the layout has no stack {stack_name(stack)}")
            boxes = () if self._is_whole else ground.stacks[stack]
            self._stacks[stack] = [box.container for box in boxes]
        return self._stacks[stack]

    def _check_absent(self, container: str) -> None:
        if place := self._place_of(container):
            where = stack_name(place.stack) if place.stack else "the overflow area"
            raise _Impossible(f"{container} is already in the yard, in {where}")

    def _lift(self, container: str) -> None:
        place = self._place_of(container)
        if place is None:
            raise _Impossible(f"{container} is not in the yard")
        if place.stack:
            names = self._names_in(place.stack)
            if above := names[names.index(container) + 1 :]:
                where = stack_name(place.stack)
                raise _Impossible(f"{container} is buried under {', '.join(above)} in {where}")
            names.pop()
        self._places[container] = None

    def _put(self, container: str, target: Target) -> None:
        if target.stack:
            names = self._names_in(target.stack)
            if target.tier not in (None, len(names) + 1):
                raise _Impossible(_wrong_tier(container, target.stack, target.tier or 0, names))
            names.append(container)
        self._places[container] = target

    def _replace(self, stock: Sequence[Listed]) -> None:
        self._stacks.clear()
        self._places.clear()
        self._is_whole = True
        for listed in from_the_ground_up(stock):
            if listed.container in self._places:
                raise _Impossible(f"{listed.container} is listed twice")
            self._put(listed.container, listed.target)


def from_the_ground_up(stock: Sequence[Listed]) -> list[Listed]:
    """Return a snapshot by tier. Those without one take their stack's free tiers as listed."""
    taken = {listed.target for listed in stock}
    last_free: dict[Stack | None, int] = defaultdict(int)

    def tier_of(listed: Listed) -> int:
        stack = listed.target.stack
        if listed.target.tier is not None:
            return listed.target.tier
        last_free[stack] += 1
        while Target(stack, last_free[stack]) in taken:
            last_free[stack] += 1
        return last_free[stack]

    return sorted(stock, key=tier_of)


def _wrong_tier(container: str, stack: Stack, tier: int, names: list[str]) -> str:
    where = f"{container} cannot stand in tier {tier} of {stack_name(stack)}"
    if 1 <= tier <= len(names):
        return f"{where}, which is taken by {names[tier - 1]}"
    return f"{where}, where it would float; the next free tier is {len(names) + 1}"
