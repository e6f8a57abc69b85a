"""Random bays, in the manner of Caserta and others (2011) and of Lee and Lee (2010)."""

import numpy as np

from stowline.problems.relocation.instance import Bay, RelocationSettings


def generate(settings: RelocationSettings, count: int, rng: np.random.Generator) -> list[Bay]:
    """Return `count` bays, with the settings' share of them costed in crane seconds."""
    bays = []
    for number in range(1, count + 1):
        name = f"generated-{number}"
        has_crane = rng.random() < settings.crane_share
        bays.append(_lee_bay(rng, name) if has_crane else _caserta_bay(settings, rng, name))
    return bays


def _caserta_bay(settings: RelocationSettings, rng: np.random.Generator, name: str) -> Bay:
    """Return a bay whose stacks are equally high."""
    rows = rng.integers(min(settings.stacks), max(settings.stacks) + 1)
    height = rng.integers(min(settings.height), max(settings.height) + 1)
    rows = max(rows, height // 2 + 1)  # A narrower bay may have no room for the blockers.
    labels = 1 + rng.permutation(rows * height)
    return Bay(labels.reshape(rows, height).tolist(), name=name)


def _lee_bay(rng: np.random.Generator, name: str) -> Bay:
    """Return a wide bay with uneven stacks and a crane."""
    rows, tiers = rng.integers(low=(8, 5), high=(17, 9)).tolist()
    num_containers = int(rng.uniform(0.6, 0.82) * rows * tiers)
    filled_slots = rng.permutation(rows * tiers)[:num_containers]
    heights = np.bincount(filled_slots % rows, minlength=rows)
    labels = 1 + rng.permutation(num_containers)
    stacks = [stack.tolist() for stack in np.split(labels, heights.cumsum()[:-1])]
    places = [(1, row + 1) for row in range(rows)]
    return Bay(stacks, tiers, places, name)
