"""Draw the yard from above: each stack's height, and which stacks will need digging."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from stowline.core.evaluator import Frame
from stowline.io.dates import stamp
from stowline.problems.yard import check
from stowline.problems.yard.ground import positions
from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.steps import OUTSIDE

Moves = Sequence[Mapping[str, Any]]
GAP = 2  # This many cells lie between blocks.
MARGIN = 0.07  # A stack leaves this much of a cell free all round, so that its length shows.
ABOUT_FRAMES = (
    "The blocks are seen from above, and a darker stack is higher. An orange dot marks a stack in "
    "which a container stands on one that will leave before it, so it will need a relocation."
)


class _Map(NamedTuple):
    """Where the blocks are drawn. A cell is one row deep and one position long."""

    corners: dict[str, tuple[int, int]]  # These are each block's left and top edges.
    width: int
    height: int


class _Scene(NamedTuple):
    """The yard at one moment, with an entry in each array for every stack that is in use."""

    time: float
    left: np.ndarray
    top: np.ndarray
    length: np.ndarray
    height: np.ndarray
    needs_digging: np.ndarray
    in_overflow: int


def plot(axes: Any, log: Log, moves: Moves | None) -> None:
    """Draw the moment at which the yard holds the most containers."""
    if moves:
        arrivals = np.sort(log.visits.arrival)
        present = np.arange(log.size) - np.searchsorted(log.departures, arrivals, "right")
        [frame] = _frames(log, moves, [arrivals[present.argmax()]])
        frame.draw(axes)
        legend = "darker: higher stack; dot: will need a relocation"
        axes.set_xlabel(f"{frame.caption}\n{legend}", fontsize="small")
    axes.set(xticks=[], yticks=[])


def frames(log: Log, moves: Moves, count: int) -> list[Frame]:
    """Return `count` evenly spaced moments of the scored period."""
    departures = log.departures
    moments = np.linspace(max(log.scored_from, departures[0]), departures[-1], count).round()
    return _frames(log, moves, moments.tolist())


def _frames(log: Log, moves: Moves, moments: Sequence[float]) -> list[Frame]:
    yard_map = _arrange(log.layout)
    return [
        Frame(_caption(log, scene), partial(_draw, log, yard_map, scene))
        for scene in _scenes(log, moves, moments, yard_map)
    ]


def _caption(log: Log, scene: _Scene) -> str:
    minute = stamp(scene.time, log.zone)[:16].replace("T", " ")
    return f"{minute}; in the overflow area: {scene.in_overflow:,}"


def _scenes(log: Log, moves: Moves, moments: Sequence[float], yard_map: _Map) -> Iterator[_Scene]:
    """Yield the yard as it stands once the moves up to each moment have been made."""
    steps = check.verify(log, moves)
    stock = np.flatnonzero(log.visits.stack >= 0)
    stock = stock[np.argsort(log.visits.tier[stock])]
    # These are where each container stands, and a count that rises as containers are stacked.
    stack_of = log.visits.stack.copy()
    stacked_as = np.zeros(log.size, int)
    stacked_as[stock] = np.arange(-len(stock), 0)
    in_overflow = np.zeros(log.size, bool)
    departures = log.visits.departure.copy()
    overflows = steps.overflows
    footprints = _footprints(log.layout, yard_map)
    stops = np.searchsorted(steps.time, moments, "right")
    for moment, (start, stop) in zip(moments, pairwise([0, *stops]), strict=True):
        visits, from_end = np.unique(steps.visit[start:stop][::-1], return_index=True)
        latest = stop - 1 - from_end
        stack_of[visits] = steps.target[latest]
        stacked_as[visits] = latest
        in_overflow[visits] = overflows[latest]
        for step in start + np.flatnonzero(steps.instead_of[start:stop] >= 0):
            departures[steps.instead_of[step]] = departures[steps.visit[step]]
        present = np.flatnonzero(stack_of != OUTSIDE)
        present = present[np.lexsort((stacked_as[present], stack_of[present]))]
        summary = _summary(stack_of[present], departures[present], footprints)
        yield _Scene(moment, *summary, in_overflow=int(in_overflow.sum()))


def _summary(
    stacks: np.ndarray, departures: np.ndarray, footprints: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the arrays of a scene, given its containers by stack and from the ground up."""
    in_use, heights = np.unique(stacks, return_counts=True)
    blocks_below = (stacks[1:] == stacks[:-1]) & (departures[1:] > departures[:-1])
    lefts, tops, lengths = footprints[in_use].T
    return lefts, tops, lengths, heights, np.isin(in_use, stacks[1:][blocks_below])


def _footprints(layout: Layout, yard_map: _Map) -> np.ndarray:
    """Return the left edge, the top edge and the length of each stack, as (stacks, 3)."""
    blocks = {block.name: block for block in layout.block}
    footprints = []
    for name, bay, row in layout.stacks():
        left, top = yard_map.corners[name]
        covered = positions(blocks[name], bay)
        footprints.append((left + covered.start - 1, top + row - 1, len(covered)))
    return np.array(footprints)


def _arrange(layout: Layout) -> _Map:
    """Set the blocks side by side, in lines that keep the picture about twice as wide as high."""
    area = sum((block.bays + GAP) * (block.rows + GAP) for block in layout.block)
    line_width = max(int((2.5 * area) ** 0.5), *(block.bays for block in layout.block))
    corners = {}
    left = 0
    top = GAP
    width = 0
    height = 0
    for block in layout.block:
        if left + block.bays > line_width:
            left = 0
            top = height + GAP
        corners[block.name] = (left, top)
        width = max(width, left + block.bays)
        height = max(height, top + block.rows)
        left += block.bays + GAP
    return _Map(corners, width, height)


def _draw(log: Log, yard_map: _Map, scene: _Scene, axes: Any) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Rectangle

    for block in log.layout.block:
        left, top = yard_map.corners[block.name]
        axes.add_artist(Rectangle((left, top), block.bays, block.rows, color="#eef1f5", zorder=0))
        axes.text(left, top - 0.3, block.name, fontsize="small", parse_math=False)
    lefts = scene.left + MARGIN
    rights = scene.left + scene.length - MARGIN
    tops = scene.top + MARGIN
    bottoms = scene.top + 1 - MARGIN
    outlines = np.array([(lefts, tops), (rights, tops), (rights, bottoms), (lefts, bottoms)])
    stacks = PolyCollection(
        list(outlines.transpose(2, 0, 1)), array=scene.height, cmap="Blues", linewidths=0
    )
    stacks.set_clim(-1, max(block.tiers for block in log.layout.block))
    stacks.set_rasterized(True)
    axes.add_collection(stacks, autolim=False)
    axes.plot(
        (scene.left + scene.length / 2)[scene.needs_digging],
        (scene.top + 0.5)[scene.needs_digging],
        "o",
        color="tab:orange",
        markersize=max(1, 170 / max(yard_map.width, 2 * yard_map.height)),
    )
    axes.set(xlim=(0, yard_map.width), ylim=(yard_map.height, 0), aspect="equal")
    axes.set(xticks=[], yticks=[], frame_on=False)
