"""Answering one instance: which method runs, for how long, and the check at the end."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Decoder, Instance, Problem, Result, Search
from stowline.core.search import STEERER, SearchProblem
from stowline.core.settings import Count, Settings
from stowline.policy import searching, steering
from stowline.policy.decoding import decode, single_pass
from stowline.policy.file import Policy
from stowline.policy.pair import Pair

DEFAULT_SECONDS = 1.0
SEARCH_SHARE = 0.97  # of a time limit; the rest is for reading out and checking the answer

SteeringName = Literal["policy", "fixed", "uniform", "roulette"]


class Effort(Settings, frozen=True):
    """What a user may say about the work on each instance."""

    time_limit: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    decode: Decoder | None = None
    width: Count | None = None
    iterations: Annotated[int, Meta(ge=1, le=10**15)] | None = None
    steering: SteeringName | None = None
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.is_single_pass and (self.decodes or self.steers):
            raise ValueError(
                "a single pass has no search: drop the search's options, or allow time"
            )
        if self.decodes and self.steers:
            raise ValueError("--decode and --width do not go with --iterations and --steering")

    @property
    def searches(self) -> bool:
        """Whether a problem with a search of its own runs it."""
        return not (self.is_single_pass or self.decodes)

    @property
    def is_single_pass(self) -> bool:
        return self.time_limit == 0 or self.decode == "greedy"

    @property
    def decodes(self) -> bool:
        return bool(self.width) or self.decode in ("sample", "beam")

    @property
    def steers(self) -> bool:
        return bool(self.iterations or self.steering)

    @property
    def asks_for_search(self) -> bool:
        return not self.is_single_pass and bool(self.time_limit or self.decodes or self.steers)


@dataclass
class Solver:
    """One problem and one effort. Its methods may be called from several threads."""

    problem: Problem
    effort: Effort
    stop: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        if self.effort.steers and not isinstance(self.problem, SearchProblem):
            raise InputError(f"{self.problem.name} has no steered search")

    @property
    def policy_searches(self) -> bool:
        """Return whether `with_policy` runs a search, which `stop` ends with its best so far."""
        if self.effort.is_single_pass or self.problem.online:
            return False
        # A problem's own method, such as the maze's, need not heed `stop`.
        has_own_method = type(self.problem).solve is not Problem.solve
        return self.effort.decodes or not has_own_method

    @property
    def rule_searches(self) -> bool:
        """Return whether `with_agent` runs a search. An online problem has none."""
        return self.effort.asks_for_search and not self.problem.online

    def with_policy(self, instance: Instance, policy: Policy, pair: Pair | None) -> Result:
        """The single pass, the decoder that was asked for, or else the problem's best method.

        Of a pair, the member that wins the single pass, or that is selected, goes on to search.
        """
        problem, effort, started, limits = self.problem, self.effort, clock(), self._limits()
        if isinstance(problem, SearchProblem) and effort.searches:
            name, steer = self._steering(problem, policy)
            return self._checked(
                instance, searching.search(problem, instance, name, steer, limits), started
            )
        agent, is_pass = policy.agent(problem), effort.is_single_pass or problem.online
        answer = None if is_pass or effort.decodes else problem.solve(instance, agent, limits)
        if answer is None:
            agent, answer = (
                pair.play(problem, [instance], effort.seed)[0] if pair else (agent, None)
            )
            if effort.decodes or not is_pass:
                answer = decode(problem, instance, agent, limits)
            answer = answer or single_pass(problem, [instance], agent, effort.seed)[0]
        return self._checked(instance, answer, started)

    def with_agent(self, instance: Instance, agent: Agent) -> Result:
        """One pass of a rule or a network, or a search that it guides."""
        problem, effort, started = self.problem, self.effort, clock()
        if effort.steers:
            raise InputError("--rule builds a solution, and does not go with a steered search")
        if effort.decodes or self.rule_searches:
            answer = decode(problem, instance, agent, self._limits())
        else:
            [answer] = single_pass(problem, [instance], agent, effort.seed)
        return self._checked(instance, answer, started)

    def with_rule(self, instance: Instance, name: str, rules: Mapping[str, Agent]) -> Result:
        problem = self.problem
        if name in rules:
            return self.with_agent(instance, rules[name])
        if name != problem.reference_name:
            known = ", ".join(filter(None, [*rules, problem.reference_name]))
            raise InputError(f"{problem.name} has no rule {name!r}; choose from {known}")
        started = clock()
        if (answer := problem.reference(instance)) is None:
            raise InputError(f"{instance.name} is too large for {name}")
        return self._checked(instance, answer, started)

    def _limits(self) -> Search:
        """The clock starts now."""
        it = self.effort
        seconds = it.time_limit or (math.inf if it.width or it.iterations else DEFAULT_SECONDS)
        deadline = clock() + SEARCH_SHARE * seconds
        return Search(deadline, it.seed, it.decode, it.width, it.iterations, it.workers, self.stop)

    def _steering(self, problem: SearchProblem, policy: Policy) -> tuple[str, steering.Steering]:
        name = self.effort.steering or problem.default_steering
        if name != "policy":
            return f"{name} steering", steering.RULES[name]
        agent = policy.agent(problem, STEERER)
        return f"steered by the {agent.name}", steering.by_network(agent, problem.menu)

    def _checked(self, instance: Instance, answer: Answer, started: float) -> Result:
        problem = self.problem
        result = problem.result(instance, answer)
        if isinstance(problem, SearchProblem) and (plan := problem.plan(instance)) is not None:
            theirs = problem.result(instance, Answer(plan, "your plan", optimal=answer.optimal))
            if theirs.cost is not None and (result.cost is None or theirs.cost <= result.cost):
                result = theirs
        return replace(result, seconds=clock() - started)
