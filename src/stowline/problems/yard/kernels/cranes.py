"""The time that the cranes take. Each block has one, and a truck lane at row position 0."""

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.records import NONE, Record, Site, Stock


@subroutine
def crane_seconds(site: Site, stock: Stock, origin: int, target: int, is_done: bool) -> float:
    """Return the seconds for a move, and leave the cranes at its end if it `is_done`.

    NONE stands for a truck, which also carries a container from one block to another.
    """
    if origin != NONE and target != NONE and site.stacks[origin].block == site.stacks[target].block:
        return _lift_seconds(site, stock, origin, target, is_done)
    seconds = 0.0
    if origin != NONE:
        seconds += _lift_seconds(site, stock, origin, NONE, is_done)
    if target != NONE:
        seconds += _lift_seconds(site, stock, NONE, target, is_done)
    return seconds


@inline
def _lift_seconds(site: Site, stock: Stock, origin: int, target: int, is_done: bool) -> float:
    """Return the seconds for one crane to go to `origin` and carry a container to `target`."""
    operation = site.operation[0]
    start = site.stacks[target if origin == NONE else origin]
    end = site.stacks[origin if target == NONE else target]
    start_row = 0 if origin == NONE else start.row_position
    end_row = 0 if target == NONE else end.row_position
    crane = stock.cranes[start.block]

    bays_empty = start.bay_position - crane.bay_position
    empty = _travel_seconds(operation, bays_empty, start_row - crane.row_position)
    loaded = _travel_seconds(operation, end.bay_position - start.bay_position, end_row - start_row)
    if is_done:
        crane.bay_position = end.bay_position
        crane.row_position = end_row
    return empty + operation.lift_seconds + loaded


@inline
def _travel_seconds(operation: Record, bays: float, rows: float) -> float:
    gantry = 0.0
    if bays != 0:
        gantry = operation.gantry_seconds + operation.bay_seconds * abs(bays)
    return gantry + operation.row_seconds * abs(rows)
