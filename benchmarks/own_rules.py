"""An own rule's time, plain and compiled, beside a built-in rule's."""

from pathlib import Path

import numba
from common import header, parser, row

import stowline
from stowline import problems
from stowline.api.inputs import baselines_of
from stowline.core import user_rules
from stowline.jit.timer import clock
from stowline.solving.decoding import single_pass

BUILT_IN = {
    "yard": ("risk", 1),
    "relocation": ("minmax", 2000),
    "tsp": ("nn", 2000),
    "vrp": ("regret", 100),
    "picking": ("seed", 100),
    "maze": ("toward-goal", 2000),
}

if __name__ == "__main__":
    parser(__doc__).parse_args()
    header("Milliseconds for the instances", "Built-in", "Own, compiled", "Own, plain")
    for rule in user_rules.load(Path(__file__).parent.parent / "examples/rules.py"):
        if rule.problem not in BUILT_IN:  # A rule that gives prices makes no pass of its own.
            continue
        problem = problems.get(rule.problem)
        (built_in, count) = BUILT_IN[rule.problem]
        plain = getattr(rule.function, "py_func", rule.function)
        instances = stowline.generate(rule.problem, count)
        times = []
        stowline.rule(rule.problem, "plain")(plain)
        stowline.rule(rule.problem, "compiled")(numba.njit(plain))
        agents = baselines_of(problem, problem.simulator.settings_type(), ("compiled", "plain"))
        for name in (built_in, "compiled", "plain"):
            single_pass(problem, instances[:1], agents[name], 0)
            started = clock()
            single_pass(problem, instances, agents[name], 0)
            times.append(f"{1e3 * (clock() - started):.0f}")
        row(f"{rule.problem}, {count:,}, beside {built_in}", *times)
