"""Fleets of robots on MovingAI's maps and on the League of Robot Runners' instances.

Each figure is the mean of several runs, each with its own drawn starts and tasks and its own seed
of the planner. A time is that of the whole call, less that of the same call with a single step.
"""

import resource
from dataclasses import replace

import numpy as np
from common import header, interval, parser, row, train

import stowline
from stowline.problems.fleet.evaluation import disturbances

RULES = ("pibt", "lanes", "traffic")
RANDOM = "random-32-32-20"
UNSEEN = {
    "room-32-32-4": 250,
    "maze-32-32-2": 200,
    "den312d": 500,
    "warehouse-10-20-10-2-1": 1000,
}
LEAGUE = ("MR23-I-04", "MR23-I-03")


def on_map(data, name, robots, seeds, **options):
    path = data / "movingai" / f"{name}.map"
    return [
        stowline.read("fleet", path, robots=robots, tasks_seed=seed, **options)[0]
        for seed in range(seeds)
    ]


def play(instances, **options):
    """Return the goals a step, the longest waits and the milliseconds a step of the runs."""
    figures = []
    for seed, instance in enumerate(instances):
        set_up = stowline.solve("fleet", replace(instance, horizon=1), seed=seed, **options).seconds
        result = stowline.solve("fleet", instance, seed=seed, **options)
        step_ms = 1000 * (result.seconds - set_up) / (instance.horizon - 1)
        figures.append((result.details["goals_per_step"], result.details["longest_wait"], step_ms))
    return np.transpose(figures)


def table(title, instances, methods, times):
    header(title, *(f"{step_ms:g} ms: goals a step (longest wait, ms)" for step_ms in times))
    for name, method in methods.items():
        cells = []
        for step_ms in times:
            goals, waits, measured = play(instances, step_ms=step_ms, **method)
            cells.append(f"{interval(goals)} ({waits.max():.0f}, {np.median(measured):.2f})")
        row(name, *cells)


def methods_of(rules):
    return {name: {"rule": name} for name in rules} | {"shipped": {}}


def dense(options):
    instances = on_map(options.data, RANDOM, 400, options.seeds, no_turning=True)
    policy = options.policy
    if policy is None:
        other_tasks = on_map(options.data, RANDOM, 400, options.seeds + 1, no_turning=True)[-1]
        policy = train("fleet", source=other_tasks, minutes=3, settings={"threads": 1})
    methods = methods_of(RULES) | {"trained": {"policy": policy}}
    table(f"{RANDOM}, 400 robots, no turning", instances, methods, (0, 1))
    methods = {"traffic": {"rule": "traffic"}, "trained": {"policy": policy}}
    disturbed = [disturbances(instance, seed) for seed, instance in enumerate(instances)]
    for name in disturbed[0]:
        table(name, [runs[name] for runs in disturbed], methods, (1,))
    table("no following", [replace(each, following=False) for each in instances], methods, (1,))


def unseen(options):
    for name, robots in UNSEEN.items():
        instances = on_map(options.data, name, robots, options.seeds, no_turning=True)
        table(f"{name}, {robots} robots, no turning", instances, methods_of(["traffic"]), (0, 1))


def turning(options):
    instances = on_map(options.data, RANDOM, 400, options.seeds)
    table(f"{RANDOM}, 400 robots, turning", instances, methods_of(RULES), (0, 1, 10))
    for name in LEAGUE:
        [instance] = stowline.read("fleet", options.data / "league" / f"{name}.json", horizon=500)
        title = f"{name}, {instance.num_robots} robots, 500 steps"
        table(title, [instance] * options.seeds, methods_of(["traffic"]), (10,))


def large(options):
    path = options.data / "league" / "maps" / "warehouse_large.map"
    [instance] = stowline.read("fleet", path, robots=10_000)
    table("warehouse_large, 10,000 robots", [instance], methods_of(["traffic"]), (0, 10))
    table("The same", [instance], {"shipped": {}}, (50,))
    set_up = stowline.solve("fleet", replace(instance, horizon=1), step_ms=0).seconds
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"\nSet-up takes {set_up:.1f} s, and the process took at most {gigabytes:.1f} GB.")


PARTS = {"dense": dense, "unseen": unseen, "turning": turning, "large": large}

if __name__ == "__main__":
    options = parser(__doc__, "a folder with the folders movingai and league")
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument("--policy", help="for `dense`; by default one is trained for 3 minutes")
    options.add_argument("--seeds", type=int, default=5, help="runs for each figure")
    options = options.parse_args()
    for part in options.parts:
        PARTS[part](options)
