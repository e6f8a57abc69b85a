"""The batched environment that training, decoding and rules all work on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from stowline.core.errors import InputError
from stowline.core.rng import seeds, stream
from stowline.core.settings import Settings

# The score of a dropped move is finite, so that the move is still taken if there is no other.
DROPPED_SCORE = -1e30


class EnvSettings(Settings, frozen=True):
    """What every problem's settings say about a user's own rules, by name."""

    own: tuple[str, ...] = ()  # These rules propose beside the built-in ones.
    leader: str | None = None  # Training starts at the level of this one among them.
    alone: bool = False  # If it is true, the only own rule makes every decision.

    def __post_init__(self) -> None:
        if self.leader not in (None, *self.own):
            raise ValueError(f"there is no own rule {self.leader!r} to start from")


class Space(NamedTuple):
    """What a network sees of one environment, and what it chooses among."""

    kind: Literal["candidates", "grid", "vector"]
    shape: tuple[int, ...]  # It is (candidates, features), (height, width, planes) or (features,).
    actions: tuple[str, ...]
    features: tuple[str, ...]  # Each entry of the last axis has a name.

    @property
    def is_priced(self) -> bool:
        """Whether there is no action to choose, since the scores themselves are the decision."""
        return not self.actions

    def with_own(self, rules: tuple[str, ...]) -> "Space":
        """Return the space with one more candidate for each of these user rules."""
        actions = self.actions + rules
        return self._replace(shape=(len(actions), *self.shape[1:]), actions=actions)


class Buffers(NamedTuple):
    """The arrays that kernels fill in, with a row for each episode. They are allocated once."""

    obs: np.ndarray  # (episodes, *Space.shape)
    mask: np.ndarray  # (episodes, actions): it is true for the legal actions.
    reward: np.ndarray
    terminated: np.ndarray  # The episode ended by itself, so nothing follows.
    truncated: np.ndarray  # It was cut short, so what would have followed still has a value.
    instance: np.ndarray  # It plays this row of the pool.
    streams: np.ndarray  # This is its random state, so a clone shares the same future.


def reset_stream(seed: int, num_resets: int) -> np.random.Generator:
    """Return the generator from which a reset draws its instances and its episodes' streams."""
    return stream(seed, "reset", num_resets)


class Env(ABC):
    """A vectorised environment, which steps many episodes at once.

    `pool` holds instances and `state` holds episodes; both are named tuples of arrays. Cloning
    copies episodes and never instances. A finished episode keeps its last observation and
    ignores `step` until it is reset, so the caller can bootstrap from it.
    """

    pool: Any
    state: Any
    anytime = False  # It says whether an unfinished episode already holds a whole solution.
    repeats = True  # It says whether equal observations are common enough to look out for.

    def __init__(self, space: Space, size: int, seed: int, given: int):
        """Allocate the buffers of `size` episodes.

        `given` counts the instances in the pool. With 0, every reset generates a new one.
        """
        self.space = space
        self.size = size
        self.seed = seed
        self.given = given
        self.buffers = Buffers(
            obs=np.zeros((size, *space.shape), np.uint8 if space.kind == "grid" else np.float32),
            mask=np.ones((size, len(space.actions)), np.bool_),
            reward=np.zeros(size),
            terminated=np.ones(size, np.bool_),
            truncated=np.zeros(size, np.bool_),
            instance=np.zeros(size, np.int64),
            streams=np.zeros(size, np.uint64),
        )
        self._resets = np.zeros(1, np.int64)
        self.callbacks: list[Any] = []  # `jit.callbacks.open_callbacks` fills it.

    @abstractmethod
    def step(self, actions: np.ndarray) -> None:
        """Take one legal action (int64) in every unfinished episode; finished ones earn 0."""

    @abstractmethod
    def _begin(self, rows: np.ndarray) -> None:
        """Start an episode in each of `rows`, on the instance that `buffers` names."""

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        """Put a new instance in each of the pool's `slots`. A given pool does not need it."""
        raise NotImplementedError

    @property
    def done(self) -> np.ndarray:
        """Which episodes are terminated or truncated."""
        return self.buffers.terminated | self.buffers.truncated

    def finish(self, rule: "Rule", actions: np.ndarray) -> np.ndarray | None:
        """Take `actions`, and then the rule's best ones until every episode ends, as one step.

        Return how many further decisions each episode took. The default, None, says that the
        environment has no quicker way to play this rule than step by step, and has done nothing.
        """
        return None

    def ledger(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the event and the account that each episode's next decision belongs to.

        Paired rollouts compare clones event by event and account by account. The default, None,
        makes each decision an event of one account. Override it where clones take different
        numbers of decisions, or where a decision affects only its own part of the state.
        """
        return None

    def proposals(self) -> np.ndarray:
        """Return a number for each action's move, as (episodes, actions).

        The numbers are equal where rules propose the same move, and -1 where a rule has none.
        """
        return np.tile(np.arange(len(self.space.actions)), (self.size, 1))

    def view(self) -> tuple[Sequence[str], np.ndarray]:
        """Return the fields that user rules see, with values as (episodes, actions, fields)."""
        if self.space.kind != "candidates":
            raise InputError("own rules need an observation with a row for each move")
        return self.space.features, self.buffers.obs

    def reseed(self, seed: int) -> None:
        """Let later resets draw as if the environment had been made with this seed."""
        self.seed = seed
        self._resets[0] = 0

    def reset(self, rows: np.ndarray, instances: np.ndarray | None = None) -> None:
        """Start new episodes in `rows`: on those `instances` of the pool, or on drawn ones."""
        rng = reset_stream(self.seed, int(self._resets[0]))
        self._resets += 1
        buffers = self.buffers
        if instances is None:
            instances = self._draw(rows, rng)
        buffers.instance[rows] = instances
        buffers.streams[rows] = seeds(rng, len(rows))
        buffers.terminated[rows] = False
        buffers.truncated[rows] = False
        self._begin(rows)

    def _draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.given:
            return rng.integers(self.given, size=len(rows))
        # Clones share a slot, so a row's own slot may still be in use.
        free = np.ones(self.size, np.bool_)
        free[np.delete(self.buffers.instance, rows)] = False
        slots = np.flatnonzero(free)[: len(rows)]
        self._generate(slots, rng)
        return slots

    def clone(self, sources: np.ndarray) -> None:
        """Make episode i an exact copy of episode `sources[i]`, random state included."""
        rows = np.flatnonzero(sources != np.arange(self.size))
        for array in map(_without_fields, (*self.buffers, *self.state)):
            array[rows] = array[sources[rows]]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return everything that changes, by name. Writing it back restores the environment."""
        groups = {"buffers": self.buffers, "state": self.state}
        if not self.given:
            groups["pool"] = self.pool
        return {"resets": self._resets} | {
            f"{group}.{name}": _without_fields(array)
            for group, arrays in groups.items()
            for name, array in arrays._asdict().items()
        }


class PricedEnv(Env):
    """An environment whose decision is a score for every candidate, such as each order's price.

    Its `Space` has no actions, and `step` takes (episodes, candidates) scores. The number of
    candidates may change at every step, so `buffers` is replaced by `show`. It cannot be cloned,
    and a policy for it is trained by exploring over weights.
    """

    # Given the environment, a row and its observation, this adds the features of a user's rules.
    extend: Callable[["PricedEnv", int, np.ndarray], np.ndarray] | None = None

    def describe(self, row: int) -> Mapping[str, np.ndarray | float]:
        """Return what a user's rule sees of the candidates of an episode that has some.

        Each field is (candidates,), or one number for them all.
        """
        raise InputError("this problem takes no own rules")

    def price_unit(self, row: int) -> float:
        """Return the price that a score of 0 stands for. A score is the logarithm of a multiple."""
        return 1.0

    def clone(self, sources: np.ndarray) -> None:
        """Refuse, since the episodes are not kept in arrays."""
        raise InputError("an episode of this problem cannot be copied")

    def show(self, observations: Sequence[np.ndarray]) -> None:
        """Make these (candidates, features) arrays the observations of the episodes."""
        shape = (self.size, max(map(len, observations)))
        obs = np.zeros((*shape, len(self.space.features)), np.float32)
        mask = np.zeros(shape, np.bool_)
        for row, observation in enumerate(observations):
            if len(observation) == 0:
                continue
            shown = self.extend(self, row, observation) if self.extend else observation
            obs[row, : len(observation)] = shown
            mask[row, : len(observation)] = True
        self.buffers = self.buffers._replace(obs=obs, mask=mask)


def _without_fields(array: np.ndarray) -> np.ndarray:
    """View an array with named fields as bytes, which copy faster and fit in a checkpoint."""
    return array[..., None].view(np.uint8) if array.dtype.names else array


class Rule(Protocol):
    """Scores every action of every episode; the best legal one is taken.

    A rule that only picks gives a one-hot score. A policy's network is a rule too.
    """

    def __call__(self, env: Any, /) -> np.ndarray: ...


class WithoutProposer(NamedTuple):
    """A rule that avoids one action's move, unless another action stands for that move too."""

    rule: Rule
    dropped: int

    def __call__(self, env: Env) -> np.ndarray:
        """Return the rule's scores, with the dropped move's lowered."""
        moves = env.proposals()
        other_moves = np.delete(moves, self.dropped, axis=1)
        is_still_proposed = (moves[:, :, None] == other_moves[:, None]).any(axis=2)
        return np.where(is_still_proposed, self.rule(env), DROPPED_SCORE)


class Agent(NamedTuple):
    """A rule or a network, with the settings of the environment that it plays in."""

    name: str
    scores: Rule
    settings: Any
