"""Answering one instance: which method runs, for how long, and the check at the end."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance, Result
from stowline.core.solver import Player, SearchLimits
from stowline.jit.timer import clock
from stowline.solving.decoding import decode, single_pass
from stowline.solving.options import SolveOptions

SEARCH_SHARE = 0.97  # The rest of a time limit is for reading out and checking the answer.


@dataclass
class Runner:
    """Runs a problem's solver with the user's options. Several threads may share one."""

    problem: Problem
    options: SolveOptions
    stop: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        solver = self.problem.solver
        steers = self.options.steering if solver.timed_step else self.options.steers
        if steers and not solver.steerings:
            raise InputError(f"{self.problem.name} has no steered search")
        if solver.timed_step and self.options.decodes:
            raise InputError(
                f"{self.problem.name} is decided online, so --decode and --width do not apply; "
                f"give each {solver.timed_step} a --time-limit or --iterations"
            )

    @property
    def policy_searches(self) -> bool:
        """Whether `with_policy` runs a search, which `stop` ends with its best so far."""
        solver = self.problem.solver
        if self.options.is_single_pass or (solver.is_online and not solver.timed_step):
            return False
        return self.options.decodes or solver.can_stop_early

    @property
    def rule_searches(self) -> bool:
        """Whether `with_agent` runs a search. Online, only one that times its steps does."""
        if self.problem.solver.timed_step:
            return not self.options.is_single_pass
        return self.options.asks_for_search and not self.problem.solver.is_online

    def with_policy(self, instance: Instance, player: Player) -> Result:
        """Run the single pass, the decoder that was asked for, or the problem's best method."""
        started = clock()
        limits = self._limits()
        if self.options.is_single_pass:
            [answer] = player.single_passes([instance], limits.seed)
        elif self.options.decodes:
            answer = decode(self.problem, instance, player.guide(instance, limits.seed), limits)
        else:
            answer = self.problem.solver.solve(self.problem, instance, player, limits)
        return self._checked(instance, answer, started)

    def with_agent(self, instance: Instance, agent: Agent) -> Result:
        """Run one pass of a rule or a network, or a beam that it guides."""
        started = clock()
        return self._checked(instance, self.unchecked(instance, agent), started)

    def unchecked(self, instance: Instance, agent: Agent) -> Answer:
        """Return the answer of `with_agent` before it is checked, for a caller that times it."""
        if self.options.steers and not self.problem.solver.timed_step:
            raise InputError("--rule builds a solution, and does not go with a steered search")
        if self.options.decodes or self.rule_searches:
            return decode(self.problem, instance, agent, self._limits())
        [answer] = single_pass(self.problem, [instance], agent, self.options.seed)
        return answer

    def with_rule(self, instance: Instance, name: str, rules: Mapping[str, Agent]) -> Result:
        """Run the one of `rules` that has this name, or the problem's reference solver."""
        if name in rules:
            return self.with_agent(instance, rules[name])
        reference = self.problem.evaluator.reference
        if reference is None or name != reference.name:
            known = ", ".join([*rules, reference.name] if reference else rules)
            raise InputError(f"{self.problem.name} has no rule {name!r}; choose from {known}")
        started = clock()
        answer = reference.solve(instance)
        if answer is None:
            raise InputError(f"{instance.name} is too large for {name}")
        return self._checked(instance, answer, started)

    def _limits(self) -> SearchLimits:
        """Return the limits of a search that starts now."""
        options = self.options
        has_fixed_work = options.width or options.iterations
        default_seconds = math.inf if has_fixed_work else self.problem.solver.default_seconds
        seconds = options.time_limit or default_seconds
        return SearchLimits(
            deadline=clock() + SEARCH_SHARE * seconds,
            seed=options.seed,
            decoder=options.decode,
            width=options.width,
            iterations=options.iterations,
            workers=options.workers,
            stop=self.stop,
            steering=options.steering,
        )

    def _checked(self, instance: Instance, answer: Answer, started: float) -> Result:
        """Return the checked answer, or the user's own plan if that is at least as good."""
        checker = self.problem.checker
        solver = self.problem.solver
        result = checker.result(instance, solver.within_limits(instance, answer))
        plan = solver.initial_solution(instance)
        if plan is not None:
            of_plan = checker.result(instance, Answer(plan, "your plan", optimal=answer.optimal))
            is_valid = of_plan.solution is not None
            if is_valid and checker.rank(instance, of_plan) <= checker.rank(instance, result):
                result = of_plan
        return replace(result, seconds=clock() - started)
