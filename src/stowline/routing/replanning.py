"""A constructive hyper-heuristic for trips with a capacity: vehicles' routes, or pickers' carts.

Each rule plans all that is left, and the policy picks one plan.
Observation: a row for each rule's plan, and one for keeping the present plan.
Actions: whose plan to adopt. Its fullest trips, a share of all items, become final.
Reward: the per cent by which the plan became shorter; at first, against the best proposal.
Ending: terminated when every trip is final.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from stowline.core.env import Env, Space
from stowline.jit.callbacks import open_callbacks
from stowline.jit.decorators import kernel

NUM_TRAINING_INSTANCES = 2000  # generated instances to train on
REPLANNING_SETUP: dict[str, Any] = {
    "network": {"kind": "scorer", "units": 32, "prior": 2.0},
    "ppo": {
        "envs": 256,
        "memory": 256 * 8,  # one whole pass in each environment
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
FEATURES = (
    "gain",  # in per cent, against the best proposal: the look-ahead rule's score
    "final routes' detour",  # their length beyond their loads' share, against the best proposal
    "final routes' fill",
    "final routes' reach",  # how far out their items lie, against the mean
    "final share",
    "later routes' detour",
    "last route's fill",
    "spare routes",  # beyond the fewest proposed
    "is kept",
    "share left",
    "route length",
    "is timed",
)
# What `_survey` adds up. The first three are an item's own `facts`.
SHARE, LOAD, REACH, LENGTH, ITEMS, TRIPS, LAST_LOAD = range(7)


class ItemData(NamedTuple):
    """What the features need to know of each item. Every array has the shape (size,)."""

    trip_share: np.ndarray  # The length of a trip to the item alone, times its load.
    load: np.ndarray  # The item's demand, as a share of the capacity.
    distance: np.ndarray  # How far from the depot the item lies.


class Planner(Protocol):
    """An instance whose items are numbered from 1. A tour lists them, with a 0 after each trip."""

    problem: str
    fields: Sequence[str]  # of a move that an own rule sees
    size: int  # the items, and one more
    item_data: ItemData
    fleet: int
    penalty: float  # for each trip beyond the fleet
    timed: bool

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        """A tour of these items, with the fullest trips first."""

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        """Likewise, by an own rule that picks the next item for the newest trip."""

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        """Fill in lengths that add up, over each trip's part of the tour, to its own."""


class Plans(NamedTuple):
    proposals: np.ndarray  # (episodes, actions, 2 × size): tours, padded with 0
    final: np.ndarray  # (episodes, actions): how much of each would be final
    twins: np.ndarray  # for each action, the last one with the same plan
    costs: np.ndarray
    chosen: np.ndarray  # the action whose tour is the plan
    cost: np.ndarray  # (episodes, 2): of the plan, and of the first best proposal


class ReplanningEnv(Env):
    state: Plans

    def __init__(
        self,
        pool: Sequence[Any],
        prepare: Any,
        rules: Sequence[str],
        settings: Any,
        size: int,
        seed: int,
    ):
        """`prepare` is the class of the jobs. The settings give `rounds`, and any own rules."""
        rules, rounds = ((), 1) if settings.alone else (rules, settings.rounds)
        actions = (*rules, KEEP, *settings.own)
        space = Space("candidates", (len(actions), len(FEATURES)), actions, FEATURES)
        super().__init__(space, size, seed, len(pool))
        self.pool, self.rules, self.rounds = pool, rules, rounds
        self._prepare, self._jobs = prepare, dict[int, Planner]()
        shape, most = (size, len(actions)), 2 * max(it.size for it in pool)
        open_callbacks(self, prepare.problem, settings.own, prepare.fields, most)
        whole = (np.zeros(it, np.int64) for it in ((*shape, most), shape, shape, size))
        proposals, final, twins, chosen = whole
        self.state = Plans(proposals, final, twins, np.zeros(shape), chosen, np.zeros((size, 2)))

    def step(self, actions: np.ndarray) -> None:
        state, self.buffers.reward[:] = self.state, 0
        for row in np.flatnonzero(~self.done).tolist():
            action = state.chosen[row] = actions[row]
            cost, (earlier, first) = state.costs[row, action], state.cost[row]
            self.buffers.reward[row], state.cost[row, 0] = (
                100 * (earlier - cost) / (first or 1),
                cost,
            )
            state.proposals[row], settled = self.tour(row), state.final[row, action]
            rest = self.tour(row)[settled:]
            self._propose(row, settled, rest[rest > 0])

    def proposals(self) -> np.ndarray:
        return self.state.twins

    def planner(self, row: int) -> Any:
        if (slot := int(self.buffers.instance[row])) not in self._jobs:
            self._jobs[slot] = self._prepare(self.pool[slot])
        return self._jobs[slot]

    def tour(self, row: int) -> np.ndarray:
        return self.state.proposals[row, self.state.chosen[row]]

    def _begin(self, rows: np.ndarray) -> None:
        self.state.proposals[rows] = 0
        for row in rows.tolist():
            self._propose(row, 0, np.arange(1, self.planner(row).size))

    def _propose(self, row: int, settled: int, waiting: np.ndarray) -> None:
        self.buffers.terminated[row] = not len(waiting)
        if not len(waiting):
            return
        state, job, proposals = self.state, self.planner(row), self.state.proposals[row]
        tours = [job.build(rule, waiting) for rule in self.rules]
        theirs = [
            job.build_with_user_rule(callback.address, waiting) for callback in self.callbacks
        ]
        kept = self.tour(row)[settled:].copy() if settled else (tours + theirs)[0]
        for proposal, tour in zip(proposals, [*tours, kept, *theirs], strict=True):
            proposal[settled : settled + len(tour)], proposal[settled + len(tour) :] = tour, 0
        lengths, found = np.zeros(proposals.shape), np.zeros((3, 7, len(proposals)))
        for proposal, each in zip(proposals, lengths, strict=True):
            job.measure_tour(proposal, each)
        share = -(-(job.size - 1) // self.rounds)
        _survey(
            np.column_stack(job.item_data),
            proposals,
            lengths,
            settled,
            share,
            state.final[row],
            found,
        )
        whole = found.sum(0)
        costs = whole[LENGTH] + job.penalty * np.maximum(0, whole[TRIPS] - job.fleet)
        state.costs[row] = costs
        if not settled:
            state.cost[row] = costs.min()
        self._describe(row, job, found, len(waiting))

    def _describe(self, row: int, job: Planner, found: np.ndarray, waiting: int) -> None:
        costs, whole, (_, final, later) = self.state.costs[row], found.sum(0), found
        per_cent, obs = 100 / (self.state.cost[row, 1] or 1), self.buffers.obs[row]
        detours = per_cent * (found[1:, LENGTH] - found[1:, SHARE])
        detours -= detours[:, [costs.argmin()]]
        columns = (
            per_cent * (costs.min() - costs),
            detours[0] / 2,
            10 * (final[LOAD] / final[TRIPS] - 1),
            final[REACH] / final[ITEMS] / (whole[REACH] / whole[ITEMS] + 1e-300) - 1,
            self.rounds * final[ITEMS] / job.size - 1,
            detours[1] / 2,
            later[LAST_LOAD],
            whole[TRIPS] - whole[TRIPS].min(),
            np.arange(len(costs)) == len(self.rules),
            waiting / job.size,
            np.log(job.size / whole[TRIPS] / 10),
            job.timed,
        )
        for at, column in enumerate(columns):
            obs[:, at] = column
        obs.clip(-6, 6, out=obs)
        # Rules often agree, and then the last of them stands for all.
        same = (costs[:, None] == costs) & (final[LENGTH, :, None] == final[LENGTH])
        twins = self.state.twins[row] = len(costs) - 1 - same[:, ::-1].argmax(1)
        self.buffers.mask[row] = twins == np.arange(len(costs))


@kernel
def _survey(
    facts: np.ndarray,
    tours: np.ndarray,
    lengths: np.ndarray,
    settled: int,
    share: int,
    final: np.ndarray,
    found: np.ndarray,
) -> None:
    """Sums over each tour's trips: those that are final, would become so, and come later."""
    for number in range(len(tours)):
        previous, part, load = 0, int(settled == 0), 0.0
        for at, item in enumerate(tours[number]):
            if not (previous or item):
                break
            sums = found[part, :, number]
            for fact in range(LENGTH):
                sums[fact] += facts[item, fact]
            sums[LENGTH] += lengths[number, at]
            sums[ITEMS if item else TRIPS] += 1
            previous, load = item, load + facts[item, LOAD]
            if not item:
                sums[LAST_LOAD], load = load, 0.0
                final[number] = at + 1 if part == 1 else final[number]
                part += at + 1 == settled if part == 0 else part == 1 and sums[ITEMS] >= share
