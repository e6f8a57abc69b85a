"""Which method answers an instance of vehicle routing."""

from collections.abc import Sequence
from typing import Any

from stowline.core.env import Agent
from stowline.core.problem import Problem
from stowline.core.results import Answer, Solution
from stowline.problems.vrp import detours
from stowline.problems.vrp.instance import Customers
from stowline.problems.vrp.model import model_of
from stowline.routing.vehicles.data_search import OPERATOR_SET
from stowline.routing.vehicles.local_search import RuinAndRecreate
from stowline.routing.vehicles.model import RoutingModel
from stowline.routing.vehicles.replanning import remaining
from stowline.solving.solvers import LocalSearchSolver

VrpInstance = Customers | RoutingModel


class VrpSolver(LocalSearchSolver):
    """The solver, which anneals by ruin and recreate."""

    operator_set = OPERATOR_SET

    def has_single_pass(self, instance: VrpInstance) -> bool:
        """Return whether the instance has one depot and one kind of vehicle, as the rules need."""
        return isinstance(instance, Customers)

    def single_passes(
        self, problem: Problem, instances: Sequence[Any], agent: Agent, seed: int
    ) -> list[Answer]:
        """Return the agent's answers, and the search's first solution where it has none."""
        plain = [instance for instance in instances if self.has_single_pass(instance)]
        passes = iter(super().single_passes(problem, plain, agent, seed) if plain else ())
        return [
            next(passes) if self.has_single_pass(instance) else self._first_solution(instance, seed)
            for instance in instances
        ]

    def local_search(self, instance: VrpInstance, seed: int, deadline: float) -> RuinAndRecreate:
        """Return a search from a quick solution, or from the user's own if that is better."""
        model = model_of(instance) if isinstance(instance, Customers) else instance
        return RuinAndRecreate(model, seed)

    def exact(self, instance: VrpInstance, deadline: float) -> Answer | None:
        """Return the optimum if there is nothing to choose, or a few customers need detours."""
        if isinstance(instance, RoutingModel):
            rest = remaining(instance)
            has_choices = rest.model.stops and rest.model.vehicles
            return None if has_choices else Answer(rest.whole([]), "direct", optimal=True)
        is_tiny = instance.size <= detours.MOST_ENUMERATED + 1
        if is_tiny and (instance.lacks_roads or detours.stranded(instance)):
            # Without a complete plan, the search finds the best partial one.
            routes = detours.best_by_enumeration(instance)
            return Answer(routes, "enumeration", optimal=True) if routes else None
        if instance.size > 2:
            return None
        return Answer([[customer] for customer in instance.places.ids[1:]], "direct", optimal=True)

    def within_limits(self, instance: VrpInstance, answer: Answer) -> Answer:
        """Return the routes with the most customers, if a pass made more than the fleet has."""
        fleet = instance.vehicles if isinstance(instance, Customers) else None
        if not fleet or answer.solution is None or len(answer.solution) <= fleet:
            return answer
        routes = sorted(answer.solution, key=len, reverse=True)
        return answer._replace(solution=routes[:fleet], optimal=False)

    def initial_solution(self, instance: VrpInstance) -> Solution | None:
        """Return the user's own routes, if there are any."""
        return [list(route) for route in instance.plan] or None

    def _first_solution(self, model: RoutingModel, seed: int) -> Answer:
        if answer := self.exact(model, 0.0):
            return answer
        return Answer(RuinAndRecreate(model, seed).solution(), "cheapest insertion")
