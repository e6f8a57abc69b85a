"""Plans as CSV and as text drawings."""

from collections.abc import Iterator, Sequence
from typing import Any

from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.relocation import check
from stowline.problems.relocation.instance import Bay

CSV_HEADER = ("instance", "step", "kind", "order", "from", "to")


def export(suffix: str, solved: Sequence[tuple[Bay, Result]]) -> str:
    """Return the feasible plans as CSV with every lift, or as a drawing of each relocation."""
    plans = [(bay, result.solution or ()) for bay, result in solved if result.feasible]
    if suffix == ".csv":
        return csv_text(CSV_HEADER, [row for bay, moves in plans for row in _rows(bay, moves)])
    drawings: list[str] = []
    for bay, moves in plans:
        names = _stack_names(bay)
        for origin, target, stacks in check.lifts(bay, moves):
            if target is not None:
                move = f"{stacks[origin][-1]:g} from {names[origin]} to {names[target]}"
                drawing = _drawing(bay, stacks, origin, target)
                drawings.append(f"Move {len(drawings) + 1}: {move}\n{drawing}")
    return "\n".join(drawings)


def _stack_names(bay: Bay) -> Sequence[str | int]:
    return bay.stack_names or range(1, len(bay.stacks) + 1)


def _rows(bay: Bay, moves: Sequence[Sequence[int]]) -> Iterator[tuple[Any, ...]]:
    names = _stack_names(bay)
    for step, (origin, target, stacks) in enumerate(check.lifts(bay, moves), 1):
        label = stacks[origin][-1]
        order = int(label) if label.is_integer() else label
        if target is None:
            yield bay.name, step, "retrieve", order, names[origin], ""
        else:
            yield bay.name, step, "relocate", order, names[origin], names[target]


def _drawing(bay: Bay, stacks: list[list[float]], origin: int, target: int) -> str:
    """Draw the bay with the container to move in brackets, and a star where it goes."""
    columns = []
    for stack in check.stacks_in_same_bays(bay, origin, target):
        cells = [f"{label:g}" for label in stacks[stack]]
        if stack == origin:
            cells[-1] = f"[{cells[-1]}]"
        if stack == target:
            cells.append("*")
        free_slots = ["."] * (bay.limit - len(cells))
        columns.append([f"({stack + 1})", *cells, *free_slots])
    width = 1 + max(len(cell) for column in columns for cell in column)
    tiers = zip(*columns, strict=True)
    lines = ["".join(cell.center(width) for cell in tier).rstrip() for tier in tiers]
    return "\n".join(reversed(lines)) + "\n"
