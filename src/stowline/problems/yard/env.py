"""The yard environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.core.env import Env, Space, WithoutProposer
from stowline.core.rng import stream
from stowline.jit.callbacks import open_callbacks
from stowline.policy.compiled import CompiledScorer
from stowline.policy.file import Part
from stowline.policy.networks import Scorer
from stowline.problems.yard import simulator
from stowline.problems.yard.encoding import (
    empty_calls,
    encode_weights,
    park_cranes,
    stale_summaries,
)
from stowline.problems.yard.events import EventKind, Pool, pool_of
from stowline.problems.yard.housekeeping import housekeepers
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.kernels.candidates import ACTIONS
from stowline.problems.yard.kernels.episode import MOVE, PROGRESS, State, Workspace
from stowline.problems.yard.kernels.features import FEATURE_NAMES, as_records
from stowline.problems.yard.kernels.masks import STACKS_PER_ROW
from stowline.problems.yard.kernels.pools import LINK, UNLINKED, count_links
from stowline.problems.yard.kernels.records import CONTAINER, NONE, Shortlist, StackScores
from stowline.problems.yard.kernels.rules import FIELDS, Rule
from stowline.problems.yard.kernels.transition import RESTART, step
from stowline.problems.yard.moves import as_dicts

EPISODE_EVENTS = 8000  # A training episode is truncated after this many events.
# This share of the episodes on a shorter log play all of it, so the policy meets its own stock. The
# others begin at a random moment, which keeps the episodes out of step with each other.
FROM_START_SHARE = 0.7


def space_of(settings: YardSettings) -> Space:
    """Return what a policy with these settings sees and chooses among."""
    actions = ACTIONS[: settings.candidates]
    space = Space("candidates", (len(actions), len(FEATURE_NAMES)), actions, FEATURE_NAMES)
    return space.with_own(settings.own)


class YardEnv(Env):
    """Replays of terminal logs, which stop whenever a container needs a stack.

    Observation: (16, features). Each row describes a legal stack that a rule puts forward for the
    container in hand, which has just arrived or stands in the way. Each user rule adds a row. A row
    is masked if its rule has no stack, or the same stack as an earlier row.
    Action: the row whose stack is used.
    Reward: -1 for a placement that, in hindsight, blocks another container. That is exactly one
    relocation later, charged to the decision that caused it. A container for which no slot is
    legal goes to the overflow area and earns -2. Weighted crane time is charged too. A
    relocation that a pool or a housekeeping move spares is refunded.
    Ending: an episode terminates at the log's end. A training episode may begin at a random moment,
    on a stock that the risk rule has stacked, and is truncated after EPISODE_EVENTS events. The
    risk rule is the built-in one that prefers the stack with the least chance of blocking.
    """

    pool: Pool
    state: State
    repeats = False

    def __init__(self, settings: YardSettings, size: int, seed: int, logs: Sequence[Log] = ()):
        # Fitting a terminal's departure model takes too long to repeat at every reset.
        if not logs:
            logs = simulator.varied(
                settings, min(size, simulator.MAX_TERMINALS), stream(seed, "terminals")
            )
        super().__init__(space_of(settings), size, seed, len(logs))
        self.pool = pool_of(logs, settings)
        self._no_calls, self._no_inbound = empty_calls(settings, self.pool.sites.stacks.shape[1])
        self.state = self._empty_state()
        # Numba takes a hundred microseconds to find the type of an enumeration's member.
        self.rule = int(_deciding_rule(settings))
        self._rows = np.arange(size)
        self._replays_whole_logs = False

        num_stacks = self.pool.sites.stacks.shape[1]
        callbacks = open_callbacks(self, "yard", settings.own, FIELDS, num_stacks)
        warm_up_risk = settings.tuned_risk or settings.risk
        self.workspace = Workspace(
            scores=StackScores.allocate(num_stacks, self.pool.sites.blocks.shape[1]),
            shortlist=Shortlist.allocate(len(self.space.actions), callbacks),
            weights=np.concatenate([encode_weights(settings.risk), encode_weights(warm_up_risk)]),
            housekeepers=housekeepers(logs[0].layout, settings),
            obs=as_records(self.buffers.obs),
            moves=np.zeros((size, 0), MOVE),
            max_scored=settings.max_scored,
            network=CompiledScorer.empty(),
        )

    def reset(self, rows: np.ndarray, instances: np.ndarray | None = None) -> None:
        """Start episodes. Named instances are replayed whole, and their moves are kept."""
        self._replays_whole_logs = instances is not None
        max_moves = self._max_moves() if self._replays_whole_logs else 0
        if max_moves != self.workspace.moves.shape[1]:
            self.workspace = self.workspace._replace(moves=np.empty((self.size, max_moves), MOVE))
        super().reset(rows, instances)

    def step(self, actions: np.ndarray) -> None:
        """Stack each episode's container, and go on to its next decision."""
        step(self.pool, self.state, self.buffers, self.workspace, self.rule, self._rows, actions)

    def finish(self, rule: Any, actions: np.ndarray) -> np.ndarray | None:
        """Play the episodes to their ends in the kernel, if the rule is a policy's scorer."""
        dropped = NONE
        if isinstance(rule, WithoutProposer):
            rule, dropped = rule
        if not (isinstance(rule, Part) and isinstance(rule.record.network, Scorer)):
            return None
        network = CompiledScorer.of(rule.record.network, rule.weights, len(self.space.actions))
        workspace = self.workspace._replace(network=network, dropped=dropped)
        asked = self.state.progress["num_decisions"].copy()
        step(self.pool, self.state, self.buffers, workspace, int(Rule.NETWORK), self._rows, actions)
        return self.state.progress["num_decisions"] - asked

    def ledger(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the event and the account of each episode's next decision, for paired rollouts.

        A placement affects only the blocks that accept its kind of container, so the first of those
        blocks is its account. Accounts are independent only if any two kinds have the same blocks
        or none in common.
        """
        return self.state.progress["event"], self.state.progress["account"]

    def proposals(self) -> np.ndarray:
        """Return the stack that each action stands for, as (episodes, actions)."""
        return self.state.proposals

    def moves(self, log: Log, row: int) -> list[dict[str, Any]]:
        """Return the moves of episode `row`, which replayed `log`, as users see them."""
        events = self.pool.timelines.events[self.buffers.instance[row]]
        made = self.workspace.moves[row, : self.state.progress["num_moves"][row]]
        return as_dicts(log, events, made)

    def _empty_state(self) -> State:
        sites = self.pool.sites
        by_stack = (self.size, sites.stacks.shape[1])
        by_visit = (self.size, self.pool.timelines.leaves.shape[1])
        by_action = (self.size, len(self.space.actions))
        containers = np.zeros((*by_stack, sites.blocks["tiers"].max()), CONTAINER)
        timelines = self.pool.timelines
        plans = (timelines.containers, timelines.plans)
        num_pools = 1 + max(records["pool"].max(initial=NONE) for records in plans)
        return State(
            containers=containers,
            height=np.zeros(by_stack, np.int64),
            cranes=park_cranes(self.size, sites.blocks.shape[1]),
            summaries=stale_summaries(*by_stack),
            departures=np.zeros((*by_stack, sites.blocks["tiers"].max()), np.float32),
            calls=np.tile(self._no_calls, (self.size, 1)),
            inbound=np.tile(self._no_inbound, (self.size, 1)),
            stack_of=np.zeros(by_visit, np.int32),
            is_charged=np.zeros(by_visit, np.bool_),
            links=np.zeros((self.size, count_links(containers[0].size, num_pools)), LINK),
            progress=np.zeros(self.size, PROGRESS),
            proposals=np.zeros(by_action, np.int64),
            blocking_chances=np.zeros(by_action),
            shared_stream=np.zeros(self.size, np.uint64),
        )

    def _max_moves(self) -> int:
        """Return a bound on a replay's moves: a visit is placed, dug out and retrieved."""
        blocks = self.pool.sites.blocks
        stacks_dug = np.where(blocks["has_reach_stacker"], STACKS_PER_ROW * blocks["rows"], 1)
        num_turns = (self.pool.timelines.events["kind"] == EventKind.HOUSEKEEPING).sum(axis=1).max()
        per_visit = 2 + (stacks_dug * blocks["tiers"]).max()
        return int(per_visit * self.state.stack_of.shape[1] + num_turns * blocks.shape[1])

    def _begin(self, rows: np.ndarray) -> None:
        state = self.state
        state.height[rows] = 0
        state.cranes[rows] = park_cranes(1)
        state.summaries[rows] = stale_summaries(1)
        state.calls[rows] = self._no_calls
        state.inbound[rows] = self._no_inbound
        state.stack_of[rows] = NONE
        state.links[rows] = UNLINKED
        state.shared_stream[rows] = 0

        num_events = self.pool.timelines.extent["num_events"][self.buffers.instance[rows], 0]
        progress = np.zeros(len(rows), PROGRESS)
        progress["end"] = num_events
        if not self._replays_whole_logs:
            # The episode's fresh random state serves as a uniform draw.
            draws = self.buffers.streams[rows] / 2.0**64
            from_start = np.where(num_events <= EPISODE_EVENTS, FROM_START_SHARE, 0.0)
            moments = np.maximum(0, draws - from_start) / (1 - from_start)
            progress["begin"] = 0.95 * moments * num_events
            progress["end"] = np.minimum(num_events, progress["begin"] + EPISODE_EVENTS)
        state.progress[rows] = progress
        restart = np.full(len(rows), RESTART)
        step(self.pool, state, self.buffers, self.workspace, self.rule, rows, restart)


def _deciding_rule(settings: YardSettings) -> Rule:
    """Return the rule that makes every decision inside the kernel, or else AGENT."""
    if settings.alone:
        return Rule.USER
    return Rule[settings.rule.upper()] if settings.rule else Rule.AGENT
