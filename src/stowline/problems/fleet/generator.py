"""Random floors with robots and tasks, for training and evaluation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stowline.problems.fleet import layouts
from stowline.problems.fleet.connectivity import main_part
from stowline.problems.fleet.instance import MAX_ROBOTS, WALL, FleetInstance, FleetSettings, Floor
from stowline.problems.fleet.tasks import draw_blockages, draw_starts, draw_tasks


class FloorKind(NamedTuple):
    """A kind of generated floor.

    Attributes:
        draw: Returns the letters of a floor of some height and width.
        share: The share of this kind in the mix of all kinds.
        densities: The least and the greatest share of the free cells that robots stand on.
    """

    draw: Callable[[int, int, np.random.Generator], np.ndarray]
    share: float
    densities: tuple[float, float]


KINDS = {
    "random": FloorKind(layouts.obstacles, 0.40, (0.20, 0.55)),
    "rooms": FloorKind(layouts.rooms, 0.35, (0.15, 0.45)),
    "warehouse": FloorKind(layouts.warehouse, 0.15, (0.15, 0.40)),
    "maze": FloorKind(layouts.maze, 0.10, (0.10, 0.35)),
}
SIDES = (24, 40)
SPARSE_SHARE = 0.2  # So many floors have far fewer robots, as real sites often do.
MIN_DENSITY = 0.02
TURNING_SHARE = 0.35
MAX_DENSITY = 0.6  # A floor of no given size grows until the robots take no more of it than this.


def generate(settings: FleetSettings, count: int, rng: np.random.Generator) -> list[FleetInstance]:
    """Return random instances. All the free cells of each floor are connected."""
    return [_instance(settings, number, rng) for number in range(1, count + 1)]


def _instance(settings: FleetSettings, number: int, rng: np.random.Generator) -> FleetInstance:
    shares = [kind.share for kind in KINDS.values()]
    name = settings.floor or str(rng.choice(list(KINDS), p=shares))
    floor = _sized_floor(KINDS[name], settings, rng)
    low, high = KINDS[name].densities
    density = (
        rng.uniform(MIN_DENSITY, low) if rng.random() < SPARSE_SHARE else rng.uniform(low, high)
    )
    usual_robots = min(max(round(density * len(main_part(floor))), 1), MAX_ROBOTS)
    num_robots = settings.robots or usual_robots
    usual_turning = bool(rng.random() < TURNING_SHARE)
    return FleetInstance(
        name=f"{name}-{number}",
        floor=floor,
        starts=draw_starts(floor, num_robots, rng),
        tasks=draw_tasks(floor, num_robots, settings.horizon, rng),
        horizon=settings.horizon,
        turning=usual_turning if settings.turning is None else settings.turning,
        service_time=settings.service_time,
        delay=settings.delay,
        blockages=draw_blockages(floor, settings.blocked, settings.horizon, rng),
        seed=int(rng.integers(2**31)),
    )


def _sized_floor(kind: FloorKind, settings: FleetSettings, rng: np.random.Generator) -> Floor:
    if settings.size:
        return _connected(kind.draw(settings.size, settings.size, rng))
    height, width = rng.integers(*SIDES, size=2, endpoint=True).tolist()
    while True:
        floor = _connected(kind.draw(height, width, rng))
        if (settings.robots or 0) <= MAX_DENSITY * len(main_part(floor)):
            return floor
        height += height // 8
        width += width // 8


def _connected(grid: np.ndarray) -> Floor:
    """Return the floor with walls in place of the cells that its main part does not reach."""
    cells = main_part(Floor.from_letters(grid))
    kept = np.full_like(grid, WALL)
    kept.flat[cells] = grid.flat[cells]
    return Floor.from_letters(kept)
