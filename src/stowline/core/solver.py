"""The part of a problem that answers an instance, and the limits on its work."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from stowline.core.env import Agent
from stowline.core.results import Answer, Instance, Solution

if TYPE_CHECKING:
    from stowline.core.problem import Problem

Decoder = Literal["greedy", "sample", "beam"]

CONSTRUCTOR = "constructor"  # This part of a policy makes its single pass.
STEERER = "steerer"  # This part chooses the operators of a local search.


class SearchLimits(NamedTuple):
    """How to search one instance, and for how long."""

    deadline: float  # It is a time on `jit.timer.clock`.
    seed: int = 0
    decoder: Decoder | None = None
    width: int | None = None  # A fixed width makes a beam repeat exactly.
    iterations: int | None = None  # A fixed number of iterations does so for a local search.
    workers: int = 1
    stop: threading.Event = threading.Event()  # Once it is set, the best so far is the answer.
    steering: str | None = None


class Player(Protocol):
    """A policy that is ready to answer the instances of one problem."""

    def agent(self, part: str = CONSTRUCTOR) -> Agent:
        """Return one of the policy's networks."""

    def guide(self, instance: Instance, seed: int) -> Agent:
        """Return the network that should guide a beam on this instance."""

    def single_passes(self, instances: Sequence[Instance], seed: int) -> list[Answer]:
        """Return the greedy answer to each instance."""


class Solver(ABC):
    """Turns an agent into answers. `stowline.solving.solvers` has the usual solvers."""

    parts: ClassVar[tuple[str, ...]] = (CONSTRUCTOR,)  # A policy holds these networks.
    steerings: ClassVar[tuple[str, ...]] = ()  # They are the choices for `--steering`, if any.
    is_online: ClassVar[bool] = False  # An online problem cannot keep the best of several runs.
    can_stop_early: ClassVar[bool] = True  # It says whether `solve` heeds `SearchLimits.stop`.
    # An online problem may search at every step, whoever decides. This then names such a step, as
    # in "wave". The time up to the deadline, and the iterations, are those of each step.
    timed_step: ClassVar[str | None] = None
    untimed_step: ClassVar[str] = "no search"  # Help says this of such a step with a limit of 0.
    default_seconds: ClassVar[float] = 1.0  # This time limit holds if the user gives none.

    @abstractmethod
    def single_passes(
        self, problem: "Problem", instances: Sequence[Any], agent: Agent, seed: int
    ) -> list[Answer]:
        """Return the agent's greedy answer to each instance, with no search and no fallback."""

    @abstractmethod
    def decode(
        self, problem: "Problem", instance: Any, agent: Agent, limits: SearchLimits
    ) -> Answer:
        """Return the best answer of sampling, or of a beam that the agent guides."""

    @abstractmethod
    def solve(
        self, problem: "Problem", instance: Any, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the answer of the problem's best method."""

    def num_searches(self, instance: Any) -> int:
        """Return how many times the time limit is spent on this instance."""
        return 1

    def has_single_pass(self, instance: Any) -> bool:
        """Return whether the policy and the rules can answer this instance without a search."""
        return True

    def within_limits(self, instance: Any, answer: Answer) -> Answer:
        """Return the part of an answer that keeps any limit which single passes do not heed."""
        return answer

    def initial_solution(self, instance: Any) -> Solution | None:
        """Return the user's own feasible plan, if the instance has one. No result is worse."""
        return None

    def problem_to_train(self, problem: "Problem", part: str) -> "Problem":
        """Return the problem whose episodes train this part of a policy."""
        return problem
