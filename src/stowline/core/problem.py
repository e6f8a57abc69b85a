"""A problem, as the rest of Stowline knows it: a name and a few small parts."""

from typing import Generic

from stowline.core.checker import Checker
from stowline.core.evaluator import Evaluator
from stowline.core.problem_io import Reader, Writer
from stowline.core.results import InstanceT
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.core.solver import Solver


class Problem(Generic[InstanceT]):
    """One kind of decision. A subclass sets each of these attributes, and needs no methods."""

    name: str
    summary: str

    reader: Reader[InstanceT]
    writer: Writer[InstanceT]
    checker: Checker[InstanceT]
    simulator: Simulator[InstanceT]
    rules: Rules
    policies: PolicySpec
    solver: Solver
    evaluator: Evaluator[InstanceT]
