"""A problem in plain Python: one function makes an instance, and one generator plays it.

A running generator can be neither copied nor saved. So an episode's state is the list of choices
made so far, and a clone, a resumed run and the checker all play those choices again.
"""

import functools
import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Env, EnvSettings, Space
from stowline.core.errors import Infeasible, InputError
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Result
from stowline.core.settings import Settings
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.core.solver import Solver
from stowline.core.user_rules import UserRule
from stowline.io.files import csv_text, read_text, stem
from stowline.solving.solvers import BeamSolver, OnlineSolver


class Decision(NamedTuple):
    """An episode yields this whenever it needs a choice, and gets back the chosen move's index.

    Args:
        moves: This holds a row of features for each move, so its shape is (moves, features). If
            the problem's `space` is a vector, it is one observation of shape (features,).
        cost: This cost has arisen since the last decision.
        legal: This holds a boolean for each move. By default, every move is legal.
        truncated: This says that the episode is cut off here, though more would follow.
    """

    moves: Any
    cost: float = 0.0
    legal: Any = None
    truncated: bool = False


# At its end, an episode returns the cost that has arisen since its last decision.
Episode = Generator[Decision, int, float | None]


@dataclass(frozen=True, eq=False)
class PlainInstance:
    """An instance of a plain problem. Its `data` is anything that JSON can hold."""

    data: Any = field(repr=False)
    name: str = "case"
    size: int = 100
    shape: int = 0

    def fingerprint(self) -> bytes:
        """Return bytes that identify the data, whatever the instance is called."""
        return json.dumps(self.data, sort_keys=True).encode()


class PlainProblem(Problem[PlainInstance], ABC):
    """The base of a problem in plain Python. It builds the parts of a `Problem` for its subclass.

    Set `name`, `summary` and `features`, and write `make` and `episode`. A solution is the list of
    choices, and is checked by playing it again.

    Attributes:
        features: These name a move's features. Training starts from taking the move whose first
            feature is largest.
        most_moves: No decision may offer more moves than this.
        most_decisions: An episode is cut off after this many decisions.
        standard_rules: A policy is compared with these rules.
        online: An online problem refuses sampling and the beam, which would see the future.
        test_instances: `evaluate` generates this many instances by default.
        presets: These are the training settings, by name.
    """

    features: Sequence[str]
    most_moves: int = 16
    most_decisions: int = 1000
    standard_rules: Sequence[UserRule] = ()
    online = False
    test_instances = 200
    settings_type: ClassVar[type[Settings]] = EnvSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "default": {
            "threads": 1,  # Plain Python holds the interpreter's lock, so more would not help.
            "network": {"kind": "scorer", "prior": 3.0},
            "ppo": {
                "envs": 64,
                "memory": 64 * 64,
                "epochs": 2,
                "advantage": "paired",
                "discount": 0.97,
                "learning_rate": 3e-3,
                "entropy": 0.0,
            },
            "evaluation": {"every": 50_000, "instances": 100},
        }
    }

    @abstractmethod
    def make(self, rng: np.random.Generator) -> Any:
        """Return the data of a random instance, with all the chance that an episode needs."""

    @abstractmethod
    def episode(self, data: Any) -> Episode:
        """Play an instance, without changing it. The same choices must give the same episode."""

    # The parts are built on first use, since a subclass's `__init__` may set what they are made
    # of, and need not call ours.

    @functools.cached_property
    def reader(self) -> Reader[PlainInstance]:  # type: ignore[override]
        """The reader takes JSON files and Python data, and has no options."""
        return Reader(Settings, one_by_one(self.read, self.convert), _holds_several_sources)

    @functools.cached_property
    def writer(self) -> Writer[PlainInstance]:  # type: ignore[override]
        """The writer lists or draws the choices."""
        return Writer(self.export, self.texts, self.plot)

    @functools.cached_property
    def checker(self) -> Checker[PlainInstance]:  # type: ignore[override]
        """The checker plays a solution again."""
        return Checker.from_cost(self.check)

    @functools.cached_property
    def simulator(self) -> Simulator[PlainInstance]:  # type: ignore[override]
        """The simulator calls `make` and `episode`."""
        return Simulator(self.settings_type, self.generate, self.env, self.solution)

    @functools.cached_property
    def rules(self) -> Rules:  # type: ignore[override]
        """The rules are baselines only, since every legal move is an action."""
        return Rules(standard=self.standard_rules, propose=False)

    @functools.cached_property
    def policies(self) -> PolicySpec:  # type: ignore[override]
        """A plain problem has presets, but ships no policy."""
        return PolicySpec(self.presets)

    @functools.cached_property
    def solver(self) -> Solver:  # type: ignore[override]
        """The solver runs a beam, unless the problem is online."""
        return OnlineSolver() if self.online else BeamSolver()

    @functools.cached_property
    def evaluator(self) -> Evaluator[PlainInstance]:  # type: ignore[override]
        """The evaluator has no reference solver."""
        return Evaluator(test_instances=self.test_instances)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached parts, whose closures cannot be sent to a worker process."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(PlainProblem, name, None), functools.cached_property)
        }

    @property
    def space(self) -> Space:
        """The network sees a row of features for each move, padded to `most_moves` rows."""
        actions = tuple(f"move-{index + 1}" for index in range(self.most_moves))
        shape = (self.most_moves, len(self.features))
        return Space("candidates", shape, actions, tuple(self.features))

    def read(self, path: Path, options: Any) -> list[PlainInstance]:
        """Return the instance in a JSON file, after trying that an episode can start on it."""
        try:
            instance = PlainInstance(json.loads(read_text(path)), stem(path))
            _advance(self.episode(instance.data), None)
        except json.JSONDecodeError as error:
            raise InputError(error.msg, path, error.lineno) from None
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.name} cannot play this: {error!r}", path) from error
        return [instance]

    def convert(self, data: Any, options: Any) -> PlainInstance:
        """Return Python data as an instance."""
        return data if isinstance(data, PlainInstance) else PlainInstance(data)

    def texts(self, instance: PlainInstance) -> Mapping[str, str]:
        """Return the name and the text of the file that holds an instance."""
        return {f"{instance.name}.json": json.dumps(instance.data)}

    def export(self, suffix: str, solved: Sequence[tuple[PlainInstance, Result]]) -> str:
        """Return the solutions as CSV, with a row for each decision."""
        rows = [
            (result.instance, number, move)
            for _, result in solved
            for number, move in enumerate(result.solution or (), start=1)
        ]
        return csv_text(("instance", "decision", "move"), rows)

    def plot(self, axes: Any, instance: PlainInstance, solution: Any) -> None:
        """Draw the move that each decision took on matplotlib axes."""
        moves = solution or ()
        axes.step(range(1, len(moves) + 1), moves, where="mid")
        axes.set(xlabel="decision", ylabel="move")

    def generate(self, settings: Any, count: int, rng: np.random.Generator) -> list[PlainInstance]:
        """Return `count` random instances."""
        return [PlainInstance(self.make(rng), f"generated-{index + 1}") for index in range(count)]

    def env(
        self, settings: Any, size: int, seed: int, instances: Sequence[PlainInstance] = ()
    ) -> "PlainEnv":
        """Return an environment of `size` episodes, on these instances or on generated ones."""
        return PlainEnv(self, size, seed, instances)

    def solution(self, instance: PlainInstance, env: "PlainEnv", row: int) -> list[int]:
        """Return the choices that an episode has made."""
        return env.choices(row)

    def check(self, instance: PlainInstance, solution: Sequence[int]) -> float:
        """Play a solution again and return its cost, or raise `Infeasible`."""
        episode = self.episode(instance.data)
        decision = _advance(episode, None)
        total = 0.0
        for move in solution:
            # A slice, unlike an index, also copes with a move that is out of range.
            if decision.moves is None or not _mask(self.space, decision)[move : move + 1].any():
                raise Infeasible(f"move {move} is not legal there")
            total += decision.cost
            decision = _advance(episode, move)
        if decision.moves is not None and not decision.truncated:
            raise Infeasible(f"the episode is not over after {len(solution)} decisions")
        return total + decision.cost


class Choices(NamedTuple):
    """This is all that is stored of the episodes, since they can be played again from it."""

    taken: np.ndarray  # It has the shape (episodes, most_decisions), and holds the chosen moves.
    made: np.ndarray  # It has the shape (episodes,), and counts the decisions so far.


class Seeds(NamedTuple):
    """A generated instance is stored as the seed that makes it."""

    seed: np.ndarray


class PlainEnv(Env):
    """Runs one generator for each episode.

    The observation, the legal actions and the ending are what the generator yields. The reward is
    minus the cost that it reports.
    """

    pool: Seeds
    state: Choices

    def __init__(
        self, problem: PlainProblem, size: int, seed: int, instances: Sequence[PlainInstance]
    ):
        super().__init__(problem.space, size, seed, len(instances))
        self.problem = problem
        self.instances = instances
        self.pool = Seeds(np.zeros(size, np.int64))
        self.state = Choices(
            taken=np.zeros((size, problem.most_decisions), np.int32),
            made=np.zeros(size, np.int64),
        )
        # A row has no generator after it was cloned or restored, until it is replayed.
        self._generators: dict[int, Episode] = {}
        self._data_of_seed = functools.lru_cache(size)(
            lambda seed: problem.make(np.random.default_rng(seed))
        )

    def choices(self, row: int) -> list[int]:
        """Return the moves that an episode has taken so far."""
        return self.state.taken[row, : self.state.made[row]].tolist()

    def step(self, actions: np.ndarray) -> None:
        """Send each unfinished episode its entry of `actions`, which has the shape (episodes,)."""
        buffers = self.buffers
        state = self.state
        rows = np.flatnonzero(~self.done)
        buffers.reward[:] = 0
        for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
            if row not in self._generators:
                self._replay(row)
            decision = _advance(self._generators[row], action)
            buffers.reward[row] = -decision.cost
            self._observe(row, decision)
        state.taken[rows, state.made[rows]] = actions[rows]
        state.made[rows] += 1
        buffers.truncated[:] |= (state.made == self.problem.most_decisions) & ~buffers.terminated

    def clone(self, sources: np.ndarray) -> None:
        """Make episode i a copy of episode `sources[i]`. Its next step replays the choices."""
        super().clone(sources)
        self._generators = {
            row: generator for row, generator in self._generators.items() if sources[row] == row
        }

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        self.pool.seed[slots] = rng.integers(2**62, size=len(slots))

    def _begin(self, rows: np.ndarray) -> None:
        self.state.made[rows] = 0
        for row in rows.tolist():
            self._observe(row, self._replay(row))

    def _replay(self, row: int) -> Decision:
        """Give a row a new generator, send it the choices so far, and return its next decision."""
        slot = self.buffers.instance[row]
        if self.instances:
            data = self.instances[slot].data
        else:
            data = self._data_of_seed(int(self.pool.seed[slot]))
        generator = self.problem.episode(data)
        self._generators[row] = generator
        decision = _advance(generator, None)
        for action in self.choices(row):
            decision = _advance(generator, action)
        return decision

    def _observe(self, row: int, decision: Decision) -> None:
        """Write a decision into a row of the buffers."""
        buffers = self.buffers
        buffers.terminated[row] = decision.moves is None
        buffers.truncated[row] = decision.truncated
        if decision.moves is None:
            return
        if self.space.kind == "vector":
            buffers.obs[row] = decision.moves
            buffers.mask[row] = True if decision.legal is None else decision.legal
            return
        moves = np.asarray(decision.moves, np.float32)
        most_moves, features = self.space.shape
        if moves.ndim != 2 or not 0 < len(moves) <= most_moves or moves.shape[1] != features:
            needed = f"1 to {most_moves} moves of {features} features"
            raise InputError(f"a decision of {self.problem.name} needs {needed}")
        buffers.obs[row, : len(moves)] = moves
        buffers.obs[row, len(moves) :] = 0
        buffers.mask[row] = _mask(self.space, decision)


def _advance(episode: Episode, move: int | None) -> Decision:
    """Return the decision after a move, or the first for None. The last one has no moves."""
    try:
        return episode.send(move)  # type: ignore[arg-type]
    except StopIteration as end:
        return Decision(None, end.value or 0.0)


def _mask(space: Space, decision: Decision) -> np.ndarray:
    """Return which actions are legal, with the shape (actions,). The padding never is."""
    mask = np.zeros(len(space.actions), np.bool_)
    offered = len(mask) if space.kind == "vector" else len(decision.moves)
    mask[:offered] = True if decision.legal is None else decision.legal
    return mask


def _holds_several_sources(source: list | tuple) -> bool:
    """Return whether a list holds paths or instances. Any other list is one instance's data."""
    return all(isinstance(item, PlainInstance | str | PathLike) for item in source)
