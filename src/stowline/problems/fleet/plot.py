"""Pictures of a floor: where the robots wait, and which way the edge costs send them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.problems.fleet.check import replay
from stowline.problems.fleet.instance import (
    ARROWS,
    SHELF,
    STATION,
    WALL,
    FleetInstance,
    Floor,
)

COLOURS = {WALL: (74, 84, 98), STATION: (134, 207, 160), SHELF: (214, 224, 240)}
ROBOT_COLOUR = "#1f5fa8"
MAX_ARROW_CELLS = 64  # Arrows could not be told apart on a picture with more rows or columns.
MIN_ARROW_LENGTH = 0.05


def plot(axes: Any, instance: FleetInstance, solution: Sequence[str] | None) -> None:
    """Draw the floor on Matplotlib axes, with a heat map of waiting and the robots' last cells."""
    cells = instance.starts
    _draw_floor(axes, instance.floor)
    if solution is not None:
        shares, cells = waiting_shares(instance, solution)
        _draw_heat(axes, shares)
    _draw_robots(axes, instance.floor, cells)


def draw_waiting(axes: Any, instance: FleetInstance, solution: Sequence[str]) -> None:
    """Draw the floor with a heat map of waiting, whose scale is the same for every run."""
    shares, _ = waiting_shares(instance, solution)
    _draw_floor(axes, instance.floor)
    _draw_heat(axes, shares)


def draw_directions(axes: Any, floor: Floor, costs: np.ndarray) -> None:
    """Draw an arrow in each cell that points the cheaper way. Of a large floor, draw the middle."""
    _draw_floor(axes, floor)
    top = max(0, (floor.height - MAX_ARROW_CELLS) // 2)
    left = max(0, (floor.width - MAX_ARROW_CELLS) // 2)
    window = np.s_[top : top + MAX_ARROW_CELLS, left : left + MAX_ARROW_CELLS]
    east, south = preferred_directions(costs)
    lengths = np.hypot(east[window], south[window])
    rows, columns = np.nonzero(lengths > MIN_ARROW_LENGTH)
    rows += top
    columns += left
    height, width = lengths.shape
    if len(rows):
        _draw_arrows(axes, rows, columns, east[rows, columns], south[rows, columns])
    axes.set(xlim=(left - 0.5, left + width - 0.5), ylim=(top + height - 0.5, top - 0.5))
    if lengths.size < floor.letters.size:
        part = f"rows {top} to {top + height - 1} and columns {left} to {left + width - 1}"
        axes.set_xlabel(f"Only {part} are shown.")


def waiting_shares(
    instance: FleetInstance, solution: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of the steps in which a robot stays in each cell, and the last cells.

    A turn counts too, since jammed robots often turn on the spot.
    """
    floor = instance.floor
    waits = np.zeros(floor.letters.size)
    cells = instance.starts
    for frame in replay(instance, solution):
        waits[cells[frame.cells == cells]] += 1
        cells = frame.cells
    return waits.reshape(floor.height, floor.width) / instance.horizon, cells


def preferred_directions(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how strongly each cell's edges favour going east, and going south, from -1 to 1.

    Args:
        costs: The cost of each move, as (height, width, 4), with infinity where there is none.
    """
    east, south, west, north = np.moveaxis(1 / costs, -1, 0)
    return _preference(east, west), _preference(south.T, north.T).T


def _preference(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Return each cell's mean preference for the next column, given the inverses of the costs."""
    total = forward[:, :-1] + backward[:, 1:]
    is_edge = total > 0
    of_edges = (forward[:, :-1] - backward[:, 1:]) / np.where(is_edge, total, 1)
    return _sum_of_both_sides(of_edges) / _sum_of_both_sides(is_edge.astype(int)).clip(1)


def _sum_of_both_sides(of_edges: np.ndarray) -> np.ndarray:
    padded = np.pad(of_edges, ((0, 0), (1, 1)))
    return padded[:, :-1] + padded[:, 1:]


def _draw_floor(axes: Any, floor: Floor) -> None:
    letters = floor.letters.reshape(floor.height, floor.width)
    image = np.full((*letters.shape, 3), 255, np.uint8)
    for letter, colour in COLOURS.items():
        image[letters == letter] = colour
    axes.imshow(image, interpolation="nearest")
    axes.set(xticks=[], yticks=[])
    if max(letters.shape) <= MAX_ARROW_CELLS:
        for arrow in ARROWS:
            rows, columns = np.nonzero(letters == arrow)
            axes.scatter(columns, rows, marker=arrow, s=12, color="#b5bdc9", linewidths=0)


def _draw_heat(axes: Any, shares: np.ndarray) -> None:
    from matplotlib.colors import LinearSegmentedColormap, PowerNorm
    from matplotlib.ticker import PercentFormatter

    # The scale begins clear, so that stations and shelves show where nobody waits.
    colours = LinearSegmentedColormap.from_list(
        "waiting", ["#ffe08a00", "#fdb04ce0", "#e3401c", "#7a0026"]
    )
    image = axes.imshow(shares, cmap=colours, norm=PowerNorm(0.5, 0, 1), interpolation="nearest")
    axes.figure.colorbar(
        image,
        ax=axes,
        location="bottom",
        fraction=0.04,
        pad=0.03,
        ticks=[0, 0.05, 0.25, 0.5, 1],
        format=PercentFormatter(1, decimals=0),
        label="steps in which a robot stays in the cell",
    )


def _draw_robots(axes: Any, floor: Floor, cells: np.ndarray) -> None:
    from matplotlib.collections import EllipseCollection

    rows, columns = np.divmod(cells, floor.width)
    robots = EllipseCollection(
        widths=0.45,
        heights=0.45,
        angles=0,
        units="xy",
        offsets=np.column_stack([columns, rows]),
        offset_transform=axes.transData,
        facecolors=ROBOT_COLOUR,
    )
    axes.add_collection(robots, autolim=False)


def _draw_arrows(
    axes: Any, rows: np.ndarray, columns: np.ndarray, east: np.ndarray, south: np.ndarray
) -> None:
    # The root lengthens the arrows of mild preferences, which would otherwise be mere dots.
    lengths = np.hypot(east, south)
    factors = 0.95 * np.sqrt(lengths.clip(0, 1)) / lengths
    in_cells = {"units": "xy", "angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.1}
    vectors = (east * factors, south * factors)
    axes.quiver(columns, rows, *vectors, pivot="middle", color=ROBOT_COLOUR, **in_cells)
