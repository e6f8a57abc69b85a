"""The TSP's environments. In each of them, an action selects the rule that adds the next city.

The settings choose among three:

- `LookaheadEnv` is the default, `environment = "extended"`.
- `ConstructionEnv` is `environment = "thesis"`.
- `ExpectimaxEnv` is `environment = "thesis"` with `observation = "candidates"`.
"""

import dataclasses
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stowline.core.env import Env, Space
from stowline.core.errors import InputError
from stowline.jit.callbacks import open_callbacks
from stowline.problems.tsp import generator
from stowline.problems.tsp.kernels import construction, expectimax_features, lookahead
from stowline.problems.tsp.kernels.expectimax import Search
from stowline.problems.tsp.kernels.rules import BACKWARD_RULES, FIELDS, FORWARD_RULES, rule_table
from stowline.problems.tsp.kernels.tour import NUM_SIDES, State
from stowline.problems.tsp.kernels.window import MAX_STOPS, Window
from stowline.problems.tsp.settings import TspSettings
from stowline.routing import free_ends, graphs, insertion
from stowline.routing.cities import Cities

THESIS_RULES = ("nn", "mr", "nn2", "mr2")
EXPECTIMAX_NODES = 2**11
EXPECTIMAX_MAX_CITIES = 200  # Each leaf is played out, so a tour costs the square of its cities.


class TourEnv(Env):
    """The base of the TSP's environments, with the instances, the partial tours and the rules."""

    pool: graphs.Graphs
    state: State
    proposal_size = 0  # The state has room for a plan of this many cities for each action.

    def __init__(self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities]):
        space = self._space(settings)
        super().__init__(space, size, seed, len(instances))
        self.settings = settings
        if instances:
            self.pool = graphs.stack(instances)
            self._prepare(np.arange(len(instances)))
        else:
            matrix_size = settings.cities if settings.cities <= graphs.TABULATED else 0
            self.pool = graphs.empty(size, generator.most_cities(settings), matrix_size)
        self.max_cities = self.pool.plan.shape[1]
        callbacks = open_callbacks(self, "tsp", settings.own, FIELDS, self.max_cities)
        num_built_in = len(space.actions) - len(callbacks)
        self.rules = rule_table(space.actions[:num_built_in], callbacks)
        self.ties = np.zeros(graphs.NEIGHBOURS, np.int32)
        self.state = State.allocate(size, self.max_cities, len(self.rules), self.proposal_size)

    def order(self, row: int) -> list[int]:
        """Return one episode's tour, as positions of cities in the user's instance."""
        slot = self.buffers.instance[row]
        first_city = self.pool.ends[slot, graphs.FORWARD]
        order = np.empty(self.pool.size[slot], np.int32)
        insertion.follow_links(self.state.links[row], first_city, order)
        return self.pool.origin[slot, order].tolist()

    @abstractmethod
    def _space(self, settings: TspSettings) -> Space:
        """Return the observations and the actions. The user's rules are the last actions."""

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        generator.fill(self.pool, slots, self.settings, rng)
        self._prepare(slots)

    def _prepare(self, slots: np.ndarray) -> None:
        graphs.prepare(self.pool, slots)
        insertion.farthest_insertion(self.pool, slots)


class LookaheadEnv(TourEnv):
    """Each rule proposes a city, together with a plan for the cities after it.

    Observation: (rules, features). A row describes one rule's city and plan. Lengths are in units
        of the plan's mean edge nearby, so neither the instance's size nor its scale shows.
    Action: the rule whose city and plan are adopted. A rule that repeats a city is masked.
    Reward: how much shorter the planned tour became, in units of the first plan's mean edge.
    Ending: an episode is terminated when every city is visited. It holds a whole tour before that.
    """

    anytime = True
    proposal_size = MAX_STOPS

    def __init__(self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities]):
        super().__init__(settings, size, seed, instances)
        self.workspace = lookahead.Workspace(self.rules, self.ties, Window.allocate())

    def step(self, actions: np.ndarray) -> None:
        """Take one of `actions` (episodes,) in each unfinished episode."""
        lookahead.step(self.pool, self.state, self.buffers, self.workspace, actions)

    def proposals(self) -> np.ndarray:
        """Return (episodes, actions) numbers that are equal where city and side are the same."""
        cities = self.state.proposals[:, :, 0]
        return NUM_SIDES * cities + self.rules["side"]

    def _space(self, settings: TspSettings) -> Space:
        built_in = settings.heuristics or (*FORWARD_RULES, *BACKWARD_RULES)
        rules = (*built_in, *settings.own)
        return Space("candidates", (len(rules), len(lookahead.FEATURES)), rules, lookahead.FEATURES)

    def _begin(self, rows: np.ndarray) -> None:
        lookahead.reset(self.pool, self.state, self.buffers, self.workspace, rows)


class ConstructionEnv(TourEnv):
    """Plain tour construction, as in Verbakel (2024, sections 7.1 to 7.4).

    Observation: (grid, grid, 3) planes that mark the tour's start and its end, and count the
        unvisited cities. With `observation = "none"` the grid is empty.
    Action: the rule that adds the next city. Its ties are drawn at random, after the action.
    Reward: minus the length added. The last step also pays for closing the tour.
    Ending: an episode is terminated when every city is visited.
    """

    def __init__(self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities]):
        has_matrix = any(cities.metric == "matrix" for cities in instances)
        if settings.observation == "planes" and has_matrix:
            raise InputError(
                "a policy that reads the thesis's grid needs coordinates, not a matrix"
            )
        super().__init__(settings, size, seed, instances)

    def step(self, actions: np.ndarray) -> None:
        """Take one of `actions` (episodes,) in each unfinished episode."""
        construction.step(self.pool, self.state, self.buffers, self.rules, self.ties, actions)
        self._observe(np.arange(self.size))

    def _space(self, settings: TspSettings) -> Space:
        grid_size = settings.grid if settings.observation == "planes" else 0
        shape = (grid_size, grid_size, len(construction.PLANES))
        rules = settings.own or settings.heuristics or THESIS_RULES
        return Space("grid", shape, rules, construction.PLANES)

    def _begin(self, rows: np.ndarray) -> None:
        construction.reset(self.pool, self.state, self.buffers, rows)
        self._observe(rows)

    def _observe(self, rows: np.ndarray) -> None:
        if self.settings.observation == "planes":
            construction.draw_planes(self.pool, self.state, self.buffers, rows)


class ExpectimaxEnv(ConstructionEnv):
    """Plain tour construction, observed through an expectimax search instead of a grid.

    Observation: (rules, features). A row tells what a rule is expected to lose against the best
        one, looking `depth` decisions ahead, under several estimates of what comes after.
    Reward: that of `ConstructionEnv`, with potential-based shaping by the search's value, in units
        of the first plan's mean edge. Shaping changes each episode's return by a constant, and so
        leaves the best policy as it is.
    """

    def __init__(self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities]):
        max_cities = max((cities.size for cities in instances), default=settings.cities)
        if max_cities > EXPECTIMAX_MAX_CITIES:
            raise InputError(
                "a policy that looks ahead over the thesis's rules takes up to "
                f"{EXPECTIMAX_MAX_CITIES} cities"
            )
        super().__init__(settings, size, seed, instances)
        self.search = Search.allocate(self.rules, settings.depth, EXPECTIMAX_NODES, self.max_cities)

    def step(self, actions: np.ndarray) -> None:
        """Take one of `actions` (episodes,) in each unfinished episode, and shape the reward."""
        previous_outlook = self.state.outlook.copy()
        super().step(actions)
        reward = self.buffers.reward
        reward[:] = (reward + previous_outlook - self.state.outlook) / self.state.unit

    def _space(self, settings: TspSettings) -> Space:
        rules = settings.heuristics or THESIS_RULES
        features = expectimax_features.FEATURES
        return Space("candidates", (len(rules), len(features)), rules, features)

    def _observe(self, rows: np.ndarray) -> None:
        expectimax_features.observe(self.pool, self.state, self.buffers, self.search, rows)


def make_env(
    settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
) -> TourEnv:
    """Return the environment that the settings ask for, with `size` episodes."""
    if settings.alone:
        settings = replace(settings, environment="thesis", observation="none")
    elif settings.own and settings.environment == "thesis":
        raise InputError("own rules propose only in the extended environment")
    instances = [_with_fixed_ends(cities, settings) for cities in instances]
    if settings.environment == "extended":
        return LookaheadEnv(settings, size, seed, instances)
    if settings.observation == "candidates":
        return ExpectimaxEnv(settings, size, seed, instances)
    return ConstructionEnv(settings, size, seed, instances)


def _with_fixed_ends(cities: Cities, settings: TspSettings) -> Cities:
    """Return the cities with any free end fixed, in a way that suits the environment."""
    if not cities.has_free_end:
        return cities
    rules = set(settings.heuristics)  # If it is empty, the default rules grow both ends.
    only_forward = bool(rules) and rules <= set(FORWARD_RULES)
    only_backward = bool(rules) and rules <= set(BACKWARD_RULES)
    shows_grid = settings.environment == "thesis" and settings.observation == "planes"
    # A dummy city has no place on a grid, and a rule that grows only from it has nothing to go by.
    if shows_grid or (only_backward and cities.end is None):
        return free_ends.with_farthest_ends(cities)
    if only_forward and cities.start is None:
        first = free_ends.with_farthest_ends(cities).start
        cities = dataclasses.replace(cities, start=first)
    # If the dummy city were free to reach, farthest insertion would find every city beside it.
    return free_ends.with_dummy_city(cities, free_ends.typical_distance(cities))
