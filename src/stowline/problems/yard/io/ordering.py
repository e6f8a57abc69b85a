"""The order of one container's moves, where their recorded times leave it open."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

UNKNOWN_KIND = ""
_REPEATED_HOUR = -1.0


class Step(NamedTuple):
    """One move of a container."""

    time: float
    rank: float  # It is the move's place in the files, from old to new.
    kind: str
    row: int | None  # It is None for a move whose row was skipped.


def in_order(
    steps: list[Step], is_stocked: bool, later_readings: Mapping[float, float]
) -> list[Step]:
    """Return a container's moves in an order in which they can have happened, if there is one.

    Moves at one recorded instant may stand in any order, and so may those in the hour that the
    clocks repeat in autumn, whose times are the keys of `later_readings`. They take the places in
    the log that they had among themselves.
    """

    def instant(step: Step) -> float:
        return _REPEATED_HOUR if step.time in later_readings else step.time

    by_time = sorted(steps, key=lambda step: (step.time, step.rank))
    groups = [list(group) for _, group in itertools.groupby(by_time, instant)]
    ordered: list[Step] = []
    for group in groups:
        if len(group) == 1:
            ordered += group
            continue
        is_inside = (
            ordered[-1].kind != "retrieve" if ordered else _begins_inside(groups, is_stocked)
        )
        group.sort(key=lambda step: step.rank)
        time = min(step.time for step in group)
        for step, place in zip(_by_state(group, is_inside), group, strict=True):
            reading = step.time if step.time >= time else later_readings[step.time]
            time = max(time, reading)
            ordered.append(step._replace(time=time, rank=place.rank))
    return ordered


def _begins_inside(groups: list[list[Step]], is_stocked: bool) -> bool:
    """Return whether a container was in the yard before its first moves."""
    for group in groups:
        kinds = [step.kind for step in group]
        if "place" not in kinds:
            return True
        # As many arrivals as departures leave the container where it was, and so tell nothing.
        if kinds.count("place") != kinds.count("retrieve"):
            return kinds.count("retrieve") > kinds.count("place")
    return is_stocked


def _by_state(group: list[Step], is_inside: bool) -> list[Step]:
    """Take the first move that is possible, again and again, but never strand a shift."""
    waiting = list(group)
    ordered = []
    while waiting:
        kinds = [step.kind for step in waiting]
        if not is_inside:
            wanted = [kind == "place" for kind in kinds]
        elif "place" in kinds:
            wanted = [kind != "place" for kind in kinds]
        else:
            wanted = [kind != "retrieve" for kind in kinds]
        step = waiting.pop(wanted.index(True) if any(wanted) else 0)
        ordered.append(step)
        is_inside = step.kind != "retrieve"
    return ordered
