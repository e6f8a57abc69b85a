"""What each stage of training adds to a dispatch policy.

A stage is left out by giving the policy's head the weights that it had before exploring, and by
setting an expert's weight to 0. Every variant plays the same days with the same iterations.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from common import header, interval, parser, row

import stowline

HAND_MADE = "The hand-made prize"
TRAINED = "With both teachers, and exploring over weights"
EXPERTS = {
    HAND_MADE: (),
    "With the hindsight teacher": ("hindsight",),
    "With the detour teacher": ("detour",),
    "With both teachers": ("hindsight", "detour"),
}


def variant(path, name):
    policy = stowline.Policy.load(path)
    if name == TRAINED:
        return policy
    [part] = policy.parts.values()
    for key in part.weights:
        if key.startswith("head."):
            part.weights[key] = np.zeros_like(part.weights[key])
    for expert in EXPERTS[name]:
        part.weights[f"head.{expert}"][:] = part.record.network.experts[expert]
    return policy


def costs_of(options, path):
    """Return the (seeds, variants) costs of the days that are drawn from one file."""
    policies = [variant(options.policy, name) for name in (*EXPERTS, TRAINED)]
    costs = []
    for seed in range(1, options.seeds + 1):
        [day] = stowline.read("dispatch", path, arrivals_seed=seed)
        solve = partial(stowline.solve, "dispatch", day, iterations=options.iterations)
        costs.append([solve(policy=policy).cost for policy in policies])
    return costs


if __name__ == "__main__":
    options = parser(__doc__, "a folder with the contest's files")
    options.add_argument("policy", help="a trained policy")
    options.add_argument("--seeds", type=int, default=4, help="days of each file")
    options.add_argument("--iterations", type=int, default=6000, help="of each wave")
    options.add_argument("--jobs", type=int, default=1, help="runs at once, on a core each")
    options = options.parse_args()
    paths = sorted(options.data.glob("*.txt*"))
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        costs = np.array(list(pool.map(partial(costs_of, options), paths)))
    # The days of one file are alike, so the intervals are over the files.
    changes = 100 * (costs / costs[:, :, :1] - 1).mean(axis=1)
    header(f"{len(paths)} files", "Cost against the hand-made prize, %", "Less the row above")
    for index, name in enumerate([*EXPERTS, TRAINED][1:], 1):
        step = interval(changes[:, index] - changes[:, index - 1]) if index > 2 else ""
        row(name, interval(changes[:, index]), step)
