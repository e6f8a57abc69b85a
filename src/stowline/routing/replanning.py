"""A constructive hyper-heuristic for trips with a capacity: vehicles' routes, or pickers' carts.

At each step, every constructive rule plans all the items that are not final yet, and the policy
adopts one of these plans. A plan is a *tour*: the items of each trip, numbered from 1, then a 0.

Observation: a row of `FEATURES` for each rule's plan, and one for keeping the present plan.
Action: whose plan to adopt. Its fullest trips, which hold a share of all items, become final.
Reward: the percentage by which the plan became shorter. The first step is measured against the
best of the first proposals.
Ending: an episode terminates when every trip is final.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from stowline.core.env import Env, Space
from stowline.jit.callbacks import open_callbacks
from stowline.jit.decorators import kernel

NUM_TRAINING_INSTANCES = 2000  # This many are generated when the user gives none.
REPLANNING_SETUP: dict[str, Any] = {
    "network": {"kind": "scorer", "units": 32, "prior": 2.0},
    "ppo": {
        "envs": 256,
        "memory": 256 * 8,  # It holds one whole pass in each environment.
        "minibatch": 512,
        "epochs": 2,
        "advantage": "paired",
        "discount": 1.0,
        "learning_rate": {"start": 3e-3, "end": 3e-4, "over": 6e5, "unit": "steps"},
        "entropy": 0.0,
    },
    "evaluation": {"every": 100_000, "instances": 1000},
}
KEEP = "keep the plan"
# "Final" routes are those that adopting the plan would make final, and "later" ones are the rest.
FEATURES = (
    "gain",  # It is in per cent, against the best proposal, and is the look-ahead rule's score.
    "final routes' detour",  # It is their length beyond their items' `trip_share`, likewise.
    "final routes' fill",
    "final routes' reach",  # It says how far out their items lie, against the mean.
    "final share",
    "later routes' detour",
    "last route's fill",
    "spare routes",  # They are counted from the fewest that any plan has.
    "is kept",
    "share left",
    "route length",
    "is timed",
)
FEATURE_LIMIT = 6


class Stage(IntEnum):
    """When the trips in a stretch of a proposed tour become final."""

    EARLIER = 0
    NOW = 1  # They do if the proposal is adopted.
    LATER = 2


# These are sums over the trips of one stage of one proposal.
TOTALS = np.dtype(
    [
        ("trip_share", np.float64),
        ("load", np.float64),
        ("distance", np.float64),
        ("length", np.float64),
        ("num_items", np.float64),
        ("num_trips", np.float64),
        ("last_load", np.float64),  # It is the load of the stage's last trip alone.
    ]
)


class ItemData(NamedTuple):
    """What the features need to know of each item. Every array has the shape (size,)."""

    trip_share: np.ndarray  # It is the length of a trip to the item alone, times the item's load.
    load: np.ndarray  # It is the item's demand, as a share of the capacity.
    distance: np.ndarray  # It says how far from the depot the item lies.


class Planner(Protocol):
    """Builds and measures tours for one instance."""

    problem: str
    fields: Sequence[str]  # A user's rule sees these fields of each move.
    size: int  # It is the number of items, plus 1 for the depot.
    item_data: ItemData
    fleet: int
    penalty: float  # Each trip beyond the fleet costs this much.
    timed: bool

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        """Return a built-in rule's tour of the waiting items, with the fullest trips first."""

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        """Return such a tour by a user's rule, which picks the next item for the newest trip."""

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        """Fill in `lengths` so that its sum over each trip's stretch of the tour is the trip's."""


class ReplanningState(NamedTuple):
    """The state of all episodes. Checkpoints store the arrays under these names."""

    proposals: np.ndarray  # (episodes, actions, 2 × size): each action's tour, padded with 0
    final: np.ndarray  # (episodes, actions): how many entries of each tour would be final
    twins: np.ndarray  # (episodes, actions): the last action that proposes the same plan
    costs: np.ndarray  # (episodes, actions): the cost of each proposal
    chosen: np.ndarray  # (episodes,): the action whose tour is the present plan
    cost: np.ndarray  # (episodes, 2): `plan_cost` and `initial_cost`

    @property
    def plan_cost(self) -> np.ndarray:
        """A writable view of the cost of each episode's present plan."""
        return self.cost[:, 0]

    @property
    def initial_cost(self) -> np.ndarray:
        """A writable view of the cost of each episode's best first proposal."""
        return self.cost[:, 1]


class ReplanningEnv(Env):
    """Episodes that choose among the plans of constructive rules, as the module describes.

    Args:
        pool: The instances.
        planner_type: The class that makes a `Planner` from an instance.
        rules: The names of the built-in rules that propose plans.
        settings: The problem's settings, which give the number of `rounds` and any user's rules.
        size: The number of episodes.
        seed: The seed of the draws from the pool.
    """

    state: ReplanningState

    def __init__(
        self,
        pool: Sequence[Any],
        planner_type: Any,
        rules: Sequence[str],
        settings: Any,
        size: int,
        seed: int,
    ):
        self.rules = () if settings.alone else rules
        self.rounds = 1 if settings.alone else settings.rounds
        actions = (*self.rules, KEEP, *settings.own)
        space = Space("candidates", (len(actions), len(FEATURES)), actions, FEATURES)
        super().__init__(space, size, seed, len(pool))
        self.pool = pool
        self._planner_type = planner_type
        self._planners: dict[int, Planner] = {}
        max_tour_size = 2 * max(instance.size for instance in pool)
        open_callbacks(self, planner_type.problem, settings.own, planner_type.fields, max_tour_size)
        shape = (size, len(actions))
        self.state = ReplanningState(
            proposals=np.zeros((*shape, max_tour_size), np.int64),
            final=np.zeros(shape, np.int64),
            twins=np.zeros(shape, np.int64),
            costs=np.zeros(shape),
            chosen=np.zeros(size, np.int64),
            cost=np.zeros((size, 2)),
        )

    def step(self, actions: np.ndarray) -> None:
        """Adopt a proposal in each unfinished episode, and replan what it does not make final."""
        state = self.state
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done).tolist():
            action = actions[row]
            cost = state.costs[row, action]
            saving = state.plan_cost[row] - cost
            self.buffers.reward[row] = 100 * saving / (state.initial_cost[row] or 1)
            state.plan_cost[row] = cost
            state.chosen[row] = action
            # All later proposals begin with the trips that are final in this one.
            state.proposals[row] = self.tour(row)
            num_final = state.final[row, action]
            rest = self.tour(row)[num_final:]
            self._replan(row, num_final, rest[rest > 0])

    def proposals(self) -> np.ndarray:
        """Return (episodes, actions) numbers that are equal where actions propose the same plan."""
        return self.state.twins

    def planner(self, row: int) -> Any:
        """Return the planner of an episode's instance. It is made when it is first needed."""
        instance = int(self.buffers.instance[row])
        if instance not in self._planners:
            self._planners[instance] = self._planner_type(self.pool[instance])
        return self._planners[instance]

    def tour(self, row: int) -> np.ndarray:
        """Return an episode's present plan, padded with 0."""
        return self.state.proposals[row, self.state.chosen[row]]

    def _begin(self, rows: np.ndarray) -> None:
        self.state.proposals[rows] = 0
        for row in rows.tolist():
            self._replan(row, 0, np.arange(1, self.planner(row).size))

    def _replan(self, row: int, num_final: int, waiting: np.ndarray) -> None:
        """Propose plans for the waiting items, after the tour's first `num_final` entries."""
        self.buffers.terminated[row] = len(waiting) == 0
        if len(waiting) == 0:
            return
        state = self.state
        planner = self.planner(row)
        self._write_proposals(row, num_final, waiting)
        totals = self._measure_proposals(row, num_final)
        extra_trips = np.maximum(0, totals["num_trips"].sum(axis=0) - planner.fleet)
        state.costs[row] = totals["length"].sum(axis=0) + planner.penalty * extra_trips
        if num_final == 0:
            best_cost = state.costs[row].min()
            state.plan_cost[row] = best_cost
            state.initial_cost[row] = best_cost
        self._observe(row, totals, len(waiting))
        self._mask_duplicates(row, totals)

    def _write_proposals(self, row: int, num_final: int, waiting: np.ndarray) -> None:
        planner = self.planner(row)
        built_in = [planner.build(rule, waiting) for rule in self.rules]
        by_user = [planner.build_with_user_rule(rule.address, waiting) for rule in self.callbacks]
        # At the first step there is no plan to keep, so that action repeats another's.
        kept = self.tour(row)[num_final:].copy() if num_final else (built_in + by_user)[0]
        tours = [*built_in, kept, *by_user]
        for proposal, tour in zip(self.state.proposals[row], tours, strict=True):
            end = num_final + len(tour)
            proposal[num_final:end] = tour
            proposal[end:] = 0

    def _measure_proposals(self, row: int, num_final: int) -> np.ndarray:
        """Return (stages, actions) of TOTALS, and note how much of each proposal would be final."""
        planner = self.planner(row)
        tours = self.state.proposals[row]
        lengths = np.zeros(tours.shape)
        for tour, tour_lengths in zip(tours, lengths, strict=True):
            planner.measure_tour(tour, tour_lengths)
        items_per_round = math.ceil((planner.size - 1) / self.rounds)
        totals = np.zeros((len(Stage), len(tours)), TOTALS)
        final = self.state.final[row]
        _sum_by_stage(planner.item_data, tours, lengths, num_final, items_per_round, final, totals)
        return totals

    def _observe(self, row: int, totals: np.ndarray, num_waiting: int) -> None:
        planner = self.planner(row)
        costs = self.state.costs[row]
        best = costs.argmin()
        to_percent = 100 / (self.state.initial_cost[row] or 1)
        detours = to_percent * (totals["length"] - totals["trip_share"])
        detours -= detours[:, [best]]
        num_trips = totals["num_trips"].sum(axis=0)
        mean_distance = totals["distance"].sum(axis=0) / totals["num_items"].sum(axis=0)
        final = totals[Stage.NOW]
        final_distance = final["distance"] / final["num_items"]
        features = {
            "gain": to_percent * (costs[best] - costs),
            "final routes' detour": detours[Stage.NOW] / 2,
            "final routes' fill": 10 * (final["load"] / final["num_trips"] - 1),
            "final routes' reach": final_distance / (mean_distance + 1e-300) - 1,
            "final share": self.rounds * final["num_items"] / planner.size - 1,
            "later routes' detour": detours[Stage.LATER] / 2,
            "last route's fill": totals["last_load"][Stage.LATER],
            "spare routes": num_trips - num_trips.min(),
            "is kept": np.arange(len(costs)) == len(self.rules),
            "share left": num_waiting / planner.size,
            "route length": np.log(planner.size / num_trips / 10),
            "is timed": planner.timed,
        }
        observation = self.buffers.obs[row]
        for column, name in enumerate(FEATURES):
            observation[:, column] = features[name]
        observation.clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=observation)

    def _mask_duplicates(self, row: int, totals: np.ndarray) -> None:
        """Rules often agree on a plan, and then only the last of them is a legal action."""
        costs = self.state.costs[row]
        final_length = totals["length"][Stage.NOW]
        is_same = (costs[:, None] == costs) & (final_length[:, None] == final_length)
        last_same = len(costs) - 1 - is_same[:, ::-1].argmax(axis=1)
        self.state.twins[row] = last_same
        self.buffers.mask[row] = last_same == np.arange(len(costs))


@kernel
def _sum_by_stage(
    items: ItemData,
    tours: np.ndarray,
    lengths: np.ndarray,
    num_final: int,
    items_per_round: int,
    final: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Split each tour into its stages, and add up their trips.

    The first `num_final` entries of each tour are final already. Whole trips then become final
    until they hold `items_per_round` items.

    `tours` and `lengths` are (actions, entries). `final` is (actions,) and receives the end of the
    stage NOW. `totals` is (stages, actions) of TOTALS, and must hold zeros.
    """
    for action in range(len(tours)):
        stage = Stage.EARLIER if num_final else Stage.NOW
        previous = 0
        trip_load = 0.0
        for position, item in enumerate(tours[action]):
            if item == 0 and previous == 0:  # The padding begins.
                break
            previous = item
            sums = totals[stage.value, action]
            sums.trip_share += items.trip_share[item]
            sums.load += items.load[item]
            sums.distance += items.distance[item]
            sums.length += lengths[action, position]
            trip_load += items.load[item]
            if item:
                sums.num_items += 1
                continue
            sums.num_trips += 1
            sums.last_load = trip_load
            trip_load = 0.0
            if stage == Stage.EARLIER and position + 1 == num_final:
                stage = Stage.NOW
            elif stage == Stage.NOW:
                final[action] = position + 1
                if sums.num_items >= items_per_round:
                    stage = Stage.LATER
