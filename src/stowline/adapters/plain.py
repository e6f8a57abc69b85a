"""A problem in plain Python: one function makes an instance, and one generator plays it."""

import functools
import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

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
    """What an episode yields. It gets back the place of the chosen move."""

    moves: Any  # a row of features for each; or, with named `actions`, one observation
    cost: float = 0.0  # since the last decision
    legal: Any = None  # by default all
    truncated: bool = False  # the episode is cut off here, though more would follow


Episode = Generator[Decision, int, float | None]  # it returns the cost since the last decision


@dataclass(frozen=True, eq=False)
class Case:
    """An instance: anything that JSON can hold."""

    data: Any = field(repr=False)
    name: str = "case"
    size: int = 100
    shape: int = 0

    def fingerprint(self) -> bytes:
        return json.dumps(self.data, sort_keys=True).encode()


class PlainProblem(Problem[Case], ABC):
    """Set `name`, `summary`, `features` and `standard_rules`, and write `make` and `episode`.

    A solution is the list of choices, and is checked by playing it again.
    """

    features: Sequence[str]  # of a move. Training starts from taking the largest first one
    most_moves: int = 16
    most_decisions: int = 1000

    standard_rules: Sequence[UserRule] = ()
    online = False  # An online problem refuses sampling and the beam, which would see the future.
    settings_type: ClassVar[type[Settings]] = EnvSettings
    test_instances = 200
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "default": {
            "threads": 1,  # plain Python holds the interpreter's lock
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

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # This is not in `__init__`, because a subclass may define that without calling ours.
        self = super().__new__(cls)
        self.reader = Reader(Settings, one_by_one(self.read, self.convert), _holds_cases)
        self.writer = Writer(self.export, self.texts, self.plot)
        self.checker = Checker.from_cost(self.check)
        self.simulator = Simulator(self.settings_type, self.generate, self.env, self.solution)
        self.evaluator = Evaluator(test_instances=self.test_instances)
        return self

    # An instance may set the attributes that these parts are made of in its `__init__`.
    @functools.cached_property
    def rules(self) -> Rules:  # type: ignore[override]
        """The standard rules."""
        return Rules(standard=self.standard_rules, propose=False)

    @functools.cached_property
    def policies(self) -> PolicySpec:  # type: ignore[override]
        """The presets. A plain problem ships no policy."""
        return PolicySpec(self.presets)

    @functools.cached_property
    def solver(self) -> Solver:  # type: ignore[override]
        """The solver that suits `online`."""
        return OnlineSolver() if self.online else BeamSolver()

    @abstractmethod
    def make(self, rng: np.random.Generator) -> Any:
        """A random instance, with all the chance that an episode needs."""

    @abstractmethod
    def episode(self, data: Any) -> Episode:
        """Play an instance, without changing it. The same choices must give the same episode."""

    @property
    def space(self) -> Space:
        actions = tuple(f"move-{at + 1}" for at in range(self.most_moves))
        return Space(
            "candidates", (self.most_moves, len(self.features)), actions, tuple(self.features)
        )

    def read(self, path: Path, options: Any) -> list[Case]:
        try:
            case = Case(json.loads(read_text(path)), stem(path))
            _advance(self.episode(case.data), None)
        except json.JSONDecodeError as error:
            raise InputError(error.msg, path, error.lineno) from None
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.name} cannot play this: {error!r}", path) from error
        return [case]

    def convert(self, data: Any, options: Any) -> Case:
        return data if isinstance(data, Case) else Case(data)

    def texts(self, instance: Case) -> Mapping[str, str]:
        return {f"{instance.name}.json": json.dumps(instance.data)}

    def export(self, suffix: str, solved: Sequence[tuple[Case, Result]]) -> str:
        rows = (
            (it.instance, *step) for _, it in solved for step in enumerate(it.solution or (), 1)
        )
        return csv_text(("instance", "decision", "move"), rows)

    def plot(self, axes: Any, instance: Case, solution: Any) -> None:
        axes.step(range(1, len(solution or ()) + 1), solution or (), where="mid")
        axes.set(xlabel="decision", ylabel="move")

    def generate(self, settings: Any, count: int, rng: np.random.Generator) -> list[Case]:
        return [Case(self.make(rng), f"generated-{at + 1}") for at in range(count)]

    def env(
        self, settings: Any, size: int, seed: int, instances: Sequence[Case] = ()
    ) -> "PlainEnv":
        return PlainEnv(self, size, seed, instances)

    def solution(self, instance: Case, env: "PlainEnv", row: int) -> list[int]:
        return env.state.taken[row, : env.state.made[row]].tolist()

    def check(self, instance: Case, solution: Sequence[int]) -> float:
        episode = self.episode(instance.data)
        decision, total = _advance(episode, None), 0.0
        for move in solution:
            if decision.moves is None or not _legal(self.space, decision)[move : move + 1].any():
                raise Infeasible(f"move {move} is not legal there")
            total, decision = total + decision.cost, _advance(episode, move)
        if decision.moves is not None and not decision.truncated:
            raise Infeasible(f"the episode is not over after {len(solution)} decisions")
        return total + decision.cost


def _holds_cases(source: list | tuple) -> bool:
    """Return whether a list holds several sources. An instance may itself be any other list."""
    return all(isinstance(item, Case | str | PathLike) for item in source)


class Choices(NamedTuple):
    """All that is stored of an episode: it can be played again from these."""

    taken: np.ndarray
    made: np.ndarray


class Seeds(NamedTuple):
    seed: np.ndarray  # of each generated instance


class PlainEnv(Env):
    state: Choices

    def __init__(self, problem: PlainProblem, size: int, seed: int, cases: Sequence[Case]):
        super().__init__(problem.space, size, seed, len(cases))
        self.problem, self.cases, self.pool = problem, cases, Seeds(np.zeros(size, np.int64))
        self.state = Choices(
            np.zeros((size, problem.most_decisions), np.int32), np.zeros(size, np.int64)
        )
        self._episodes: dict[int, Episode] = {}
        self._make = functools.lru_cache(size)(
            lambda seed: problem.make(np.random.default_rng(seed))
        )

    def step(self, actions: np.ndarray) -> None:
        (taken, count), rows = self.state, np.flatnonzero(~self.done)
        self.buffers.reward[:] = 0
        for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
            decision = _advance(self._episodes.get(row) or self._replay(row)[0], action)
            self.buffers.reward[row] = -decision.cost
            self._show(row, decision)
        taken[rows, count[rows]] = actions[rows]
        count[rows] += 1
        self.buffers.truncated[:] |= (count == taken.shape[1]) & ~self.buffers.terminated

    def clone(self, sources: np.ndarray) -> None:
        super().clone(sources)
        self._episodes = {row: it for row, it in self._episodes.items() if sources[row] == row}

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        self.pool.seed[slots] = rng.integers(2**62, size=len(slots))

    def _begin(self, rows: np.ndarray) -> None:
        self.state.made[rows] = 0
        for row in rows.tolist():
            self._show(row, self._replay(row)[1])

    def _replay(self, row: int) -> tuple[Episode, Decision]:
        slot = self.buffers.instance[row]
        data = self.cases[slot].data if self.cases else self._make(int(self.pool.seed[slot]))
        episode = self._episodes[row] = self.problem.episode(data)
        decision = _advance(episode, None)
        for action in self.state.taken[row, : self.state.made[row]].tolist():
            decision = _advance(episode, action)
        return episode, decision

    def _show(self, row: int, decision: Decision) -> None:
        buffers = self.buffers
        buffers.terminated[row], buffers.truncated[row] = decision.moves is None, decision.truncated
        if decision.moves is None:
            return
        if self.space.kind == "vector":
            buffers.obs[row], buffers.mask[row] = (
                decision.moves,
                True if decision.legal is None else decision.legal,
            )
            return
        moves = np.asarray(decision.moves, np.float32)
        if (
            moves.ndim != 2
            or not 0 < len(moves) <= self.space.shape[0]
            or moves.shape[1] != self.space.shape[1]
        ):
            most, features = self.space.shape
            raise InputError(
                f"a decision of {self.problem.name} needs 1 to {most} moves of {features} features"
            )
        buffers.obs[row, : len(moves)], buffers.obs[row, len(moves) :] = moves, 0
        buffers.mask[row] = _legal(self.space, decision)


def _advance(episode: Episode, move: int | None) -> Decision:
    """At the end, a decision without moves."""
    try:
        return episode.send(move)  # type: ignore[arg-type]
    except StopIteration as end:
        return Decision(None, end.value or 0.0)


def _legal(space: Space, decision: Decision) -> np.ndarray:
    legal = np.zeros(len(space.actions), np.bool_)
    count = len(legal if space.kind == "vector" else decision.moves)
    legal[:count] = True if decision.legal is None else decision.legal
    return legal
