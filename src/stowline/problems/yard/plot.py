"""The yard from above at one moment: each stack's height, and which stacks will need digging."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from stowline.io.dates import stamp
from stowline.problems.yard import check
from stowline.problems.yard.instance import Log

Moves = Sequence[Mapping[str, Any]]
GAP = 2  # cells between blocks


def plot(axes: Any, log: Log, moves: Moves | None) -> None:
    """The fullest moment."""
    if moves:
        arrivals = np.sort(log.visits.arrival)
        present = np.arange(log.size) - np.searchsorted(log.departures, arrivals, "right")
        _frames(log, moves, [arrivals[present.argmax()]])[0](axes)
    axes.set(xticks=[], yticks=[])


def frames(log: Log, moves: Moves, count: int) -> list[Callable[[Any], None]]:
    departures = log.departures
    moments = np.linspace(max(log.scored_from, departures[0]), departures[-1], count).round()
    return _frames(log, moves, moments.tolist())


def _frames(log: Log, moves: Moves, moments: Sequence[float]) -> list[Callable[[Any], None]]:
    corners, shape = _arrange(log)
    ground = check.stocked(log, check.boxes_of(log))
    names, departures = log.visits.container.tolist(), log.visits.departure.tolist()
    leaves = {names[at]: departures[at] for at in np.flatnonzero(log.visits.stack >= 0).tolist()}

    def frame(moment: float) -> Callable[[Any], None]:
        heights, buried = np.full(shape, np.nan), []
        for block in log.layout.block:
            top, left = corners[block.name]
            heights[top : top + block.rows, left : left + block.bays] = 0
        for (name, bay, row), boxes in ground.stacks.items():
            cell = corners[name][0] + row - 1, corners[name][1] + bay - 1
            heights[cell], times = len(boxes), [leaves[box.container] for box in boxes]
            if times != sorted(times, reverse=True):
                buried.append(cell)
        return partial(_draw, log, corners, heights, buried, stamp(moment, log.zone))

    drawn, waiting = [], list(moments)[::-1]
    for step in check.walk(log, moves, ground):
        if step.kind == "place":
            leaves[names[step.visit]] = departures[step.visit]
        while waiting and step.time >= waiting[-1]:
            drawn.append(frame(waiting.pop()))
    return drawn + [frame(moment) for moment in waiting[::-1]]


def _arrange(log: Log) -> tuple[dict[str, tuple[int, int]], tuple[int, int]]:
    """Blocks side by side, in as many lines as keep the picture about twice as wide as high."""
    blocks = log.layout.block
    area = sum((block.bays + GAP) * (block.rows + GAP) for block in blocks)
    width = max(int((2.5 * area) ** 0.5), *(block.bays for block in blocks))
    corners, top, left, bottom, right = {}, GAP, 0, 0, 0
    for block in blocks:
        if left + block.bays > width:
            top, left = bottom + GAP, 0
        corners[block.name] = (top, left)
        bottom, right = max(bottom, top + block.rows), max(right, left + block.bays)
        left += block.bays + GAP
    return corners, (bottom, right)


def _draw(
    log: Log,
    corners: Mapping[str, tuple[int, int]],
    heights: np.ndarray,
    buried: list[tuple[int, int]],
    when: str,
    axes: Any,
) -> None:
    tiers = max(block.tiers for block in log.layout.block)
    axes.imshow(heights, cmap="Blues", vmin=-0.7, vmax=tiers, interpolation="nearest")
    if buried:
        axes.plot(
            *np.array(buried).T[::-1],
            "o",
            color="tab:orange",
            markersize=max(1, 170 / heights.shape[1]),
        )
    for name, (top, left) in corners.items():
        axes.text(left - 0.5, top - 0.8, name, fontsize="small", parse_math=False)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(f"{when}\ndarker: higher stack; dot: will need a relocation", fontsize="small")
