"""Random bays, in the manner of Caserta and others (2011) and of Lee and Lee (2010)."""

import numpy as np

from stowline.problems.relocation.instance import Bay, RelocationSettings


def generate(settings: RelocationSettings, count: int, rng: np.random.Generator) -> list[Bay]:
    return [_bay(settings, rng, f"generated-{at}") for at in range(1, count + 1)]


def _bay(settings: RelocationSettings, rng: np.random.Generator, name: str) -> Bay:
    if rng.random() >= settings.crane_share:
        rows, height = (
            rng.integers(min(it), max(it) + 1) for it in (settings.stacks, settings.height)
        )
        rows = max(rows, height // 2 + 1)  # a narrower bay may have no room to dig
        return Bay((1 + rng.permutation(rows * height)).reshape(rows, height).tolist(), name=name)
    rows, tiers = rng.integers((8, 5), (17, 9)).tolist()
    count = int(rng.uniform(0.6, 0.82) * rows * tiers)
    heights = np.bincount(rng.permutation(rows * tiers)[:count] % rows, minlength=rows)
    stacks = [it.tolist() for it in np.split(1 + rng.permutation(count), heights.cumsum()[:-1])]
    return Bay(stacks, tiers, [(1, row + 1) for row in range(rows)], name)
