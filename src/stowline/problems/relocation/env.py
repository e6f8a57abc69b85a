"""The relocation environment."""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Env, Space
from stowline.core.rng import stream
from stowline.jit.callbacks import open_callbacks
from stowline.problems.relocation import generator
from stowline.problems.relocation.encoding import Pool, encode, max_moves, numbers
from stowline.problems.relocation.instance import Bay, RelocationSettings
from stowline.problems.relocation.kernels import transition
from stowline.problems.relocation.kernels.candidates import (
    NUM_CANDIDATES,
    Candidates,
    find_candidates,
)
from stowline.problems.relocation.kernels.features import FEATURES, STORED_NAMES
from stowline.problems.relocation.kernels.rules import FIELDS, NO_CALLBACK, Rule, rollout_to_end
from stowline.problems.relocation.kernels.stacks import NONE
from stowline.problems.relocation.kernels.transition import MINMAX_ACTION, State

MAX_POOL_SIZE = 20_000  # Training generates at most this many bays.
BAYS_PER_EPISODE = 200
SPACE = Space(
    kind="candidates",
    shape=(NUM_CANDIDATES, len(STORED_NAMES)),
    actions=tuple(f"minmax-{rank}" for rank in range(1, NUM_CANDIDATES + 1)),
    features=tuple(STORED_NAMES.values()),
)


class RelocationEnv(Env):
    """Empties bays, one relocation a step.

    Observation: (12, features). The rows describe the stacks that MinMax likes best for the
    container in the way.

    Action: the row of the stack to use. A container leaves its bay only if that is full.

    Reward: the relocations saved against MinMax's choice, if MinMax played on after either.

    Ending: an episode terminates when the bay is empty, or at a dead end, which no choice could
    have avoided. If the settings name a rule, that plays the whole episode when it is reset.
    """

    pool: Pool
    state: State

    def __init__(
        self, settings: RelocationSettings, size: int, seed: int, bays: Sequence[Bay] = ()
    ):
        if not bays:
            count = min(MAX_POOL_SIZE, BAYS_PER_EPISODE * size)
            bays = generator.generate(settings, count, stream(seed, "bays"))
        super().__init__(SPACE.with_own(settings.own), size, seed, len(bays))
        self.pool = encode(bays)
        _, num_lines, num_stacks = self.pool.cells.shape
        self.state = State(
            cells=np.zeros((size, num_lines, num_stacks), np.int32),
            sizes=np.zeros((size, *self.pool.sizes.shape[1:]), np.int64),
            origins=np.full(size, NONE),
            retrieved=np.full(size, NONE),
            moves=np.zeros((size, max(map(max_moves, bays)), 2), np.int64),
            moved=np.full(size, NONE),
            offers=np.zeros(self.buffers.mask.shape, np.int64),
            totals=np.zeros(self.buffers.mask.shape),
        )
        self.rule = _deciding_rule(settings)
        self._addresses = open_callbacks(self, "relocation", settings.own, FIELDS, num_stacks)
        self._scratch = np.zeros((num_lines, num_stacks), np.int32)
        self._rows = np.arange(size)

    def step(self, actions: np.ndarray) -> None:
        """Relocate one container in each unfinished episode."""
        transition.step(self.state, self.buffers.terminated, actions, self.buffers.reward)
        self._observe(slice(None))

    def ledger(self) -> tuple[np.ndarray, np.ndarray]:
        """Book each decision to the retrieval that it makes way for, in a single account."""
        return self.state.retrieved, np.zeros(self.size, np.int64)

    def proposals(self) -> np.ndarray:
        """Return the target stack of each action, as (episodes, actions)."""
        return self.state.offers

    def moves(self, bay: Bay, row: int) -> list[list[int]]:
        """Return an episode's relocations so far, in the user's numbers of the stacks."""
        moves = self.state.moves[row, : self.state.moved[row]]
        return np.array(numbers(bay))[moves].tolist()

    def _begin(self, rows: np.ndarray) -> None:
        instances = self.buffers.instance[rows]
        self.state.cells[rows] = self.pool.cells[instances]
        self.state.sizes[rows] = self.pool.sizes[instances]
        for row in rows.tolist():
            if self.rule is None:
                self._go_to_first_decision(row)
            else:
                self._play_by_rule(self.rule, row)
        self._observe(rows)

    def _go_to_first_decision(self, row: int) -> None:
        state = self.state
        origin, retrieved = transition.first_origin(state.cells[row], state.sizes[row])
        state.origins[row] = origin
        state.retrieved[row] = retrieved
        state.moved[row] = 0

    def _play_by_rule(self, rule: Rule, row: int) -> None:
        state = self.state
        callback = int(self._addresses[0]) if rule == Rule.USER else NO_CALLBACK
        _, num_moves = rollout_to_end(
            rule, callback, state.cells[row], state.sizes[row], state.moves[row]
        )
        state.moved[row] = num_moves
        state.origins[row] = NONE

    def _observe(self, rows: slice | np.ndarray) -> None:
        state = self.state
        buffers = self.buffers
        buffers.obs[rows] = 0
        find_candidates(
            self._rows[rows],
            state.cells,
            state.sizes,
            state.origins,
            Candidates(state.offers, state.totals, as_features(buffers.obs)),
            self._scratch,
            self._addresses,
        )
        buffers.mask[rows] = state.totals[rows] < np.inf
        buffers.terminated[rows] = ~buffers.mask[rows, MINMAX_ACTION]


def as_features(obs: np.ndarray) -> np.ndarray:
    """View observations of shape (states, actions, features) as (states, actions) of FEATURES."""
    return obs.view(FEATURES).squeeze(-1)


def _deciding_rule(settings: RelocationSettings) -> Rule | None:
    """Return the rule that makes every decision, or None if an agent does."""
    if settings.alone:
        return Rule.USER
    return Rule[settings.rule.upper().replace("-", "_")] if settings.rule else None
