"""What the two TSP environments share: the graphs, the partial tours and the rules as actions."""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Env, Space
from stowline.jit.callbacks import open_callbacks
from stowline.problems.tsp import generator
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.tour import FIELDS, RULE_NAMES, Tours, blank_tours
from stowline.routing import graphs, insertion
from stowline.routing.cities import Cities
from stowline.routing.insertion import follow_links


class TourEnv(Env):
    pool: graphs.Graphs
    state: Tours

    def __init__(
        self,
        space: Space,
        window: int,
        settings: TspSettings,
        size: int,
        seed: int,
        instances: Sequence[Cities],
    ):
        super().__init__(space, size, seed, len(instances))
        self.settings = settings
        self.ties = np.zeros(graphs.NEIGHBOURS, np.int32)
        if instances:
            self.pool = graphs.stack(instances)
            self._prepare(np.arange(len(instances)))
        else:
            tabulated = settings.cities if settings.cities <= graphs.TABULATED else 0
            self.pool = graphs.empty(size, generator.most_cities(settings), tabulated)
        desks = open_callbacks(self, "tsp", settings.own, FIELDS, self.pool.plan.shape[1])
        built_in = space.actions[: len(space.actions) - len(desks)]
        self.rules = np.array([*map(RULE_NAMES.index, built_in), *-desks], np.int64)
        self.state = blank_tours(size, self.pool.plan.shape[1], len(self.rules), window)

    def order(self, row: int) -> list[int]:
        """The cities' positions in the user's instance, in visiting order."""
        slot = self.buffers.instance[row]
        order = np.empty(self.pool.size[slot], np.int32)
        follow_links(self.state.links[row], self.pool.ends[slot, 0], order)
        return self.pool.origin[slot, order].tolist()

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        generator.fill(self.pool, slots, self.settings, rng)
        self._prepare(slots)

    def _prepare(self, slots: np.ndarray) -> None:
        graphs.prepare(self.pool, slots)
        insertion.farthest_insertion(self.pool, slots)
