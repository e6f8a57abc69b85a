"""Train a second policy on the instances that a first one fails (Verbakel 2024, section 6.4).

There are four steps:

1. Mining plays many instances with the first policy, and keeps those on which it does worst.
2. The specialist is trained on those hard instances.
3. The control is the first policy, trained on for as many steps. It shows whether the pair gains
   more than longer training would have.
4. The selector is fitted on other instances, to predict which member will do better.
"""

import logging
import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import Settings, merge, parse, plain
from stowline.policy.file import FILE_NAME, Part, Policy, Record
from stowline.policy.migration import SELECTOR
from stowline.solving import with_rules
from stowline.solving.decoding import BATCH, costs, single_pass
from stowline.thesis import selector
from stowline.thesis.pairs import CONTROL, SPECIALIST, selector_features
from stowline.training import folder, start
from stowline.training.config import Config, Progress, Schedule, scheduled
from stowline.training.threads import thread_pool

log = logging.getLogger("stowline")

# By default, mining looks through this many generated instances.
SCREENED = {"maze": 200_000, "tsp": 20_000, "relocation": 10_000, "yard": 40}
USUALLY_SCREENED = 2000
HOLD_OUT_EVERY = 10  # One hard instance in this many chooses the specialist's weights.


class Mining(Settings, frozen=True):
    """How the specialist's instances are found, and where its training starts.

    Args:
        screen: Mining looks through this many generated instances.
        share: It keeps every failure, and fills up to this share with the worst of the rest.
        fresh: If true, the specialist starts from random weights, as in the thesis.
    """

    screen: Annotated[int, Meta(ge=1, le=10_000_000)]
    share: Annotated[float, Meta(gt=0, le=1)] = 0.1
    fresh: bool = False


def specialise(request: start.Request, mining: Mining, quiet: bool) -> Policy:
    """Train a specialist, a control and a selector for `request.start`, and save them with it."""
    problem = request.problem
    policy = request.start
    assert policy is not None
    main_part = problem.solver.parts[0]
    agent = policy.agent(problem)
    if main_part not in policy.parts or "problem" in request.settings:
        raise InputError(
            f"a specialist takes the {main_part} of --policy, and its problem settings"
        )
    config = start.configure(request)
    _check_folder(request)

    screened, unseen = _split_instances(request, agent, mining, config.seed)
    _announce(f"Screening {len(screened):,} instances", quiet)
    hard = mine(problem, agent, screened, mining.share, config.threads)

    _announce(f"Training the specialist on {len(hard):,} of them", quiet)
    hard_request = _specialist_request(request, hard, mining)
    specialist = _train_part(hard_request, SPECIALIST, plain(config), quiet)
    control = _train_control(request, policy.parts[main_part], specialist, config, quiet)

    _announce(f"Fitting the selector on {len(unseen):,} other instances", quiet)
    members = (agent, Agent(SPECIALIST, specialist, agent.settings))
    fitted = _fit_selector(request, members, unseen, config, mining)
    # Any instances that the user gave have been seen by the selector as well as by the control.
    record = msgspec.structs.replace(fitted.record, trained_on=control.record.trained_on)

    new_parts = {SPECIALIST: specialist, SELECTOR: Part(record, fitted.weights), CONTROL: control}
    pair = Policy(policy.problem, policy.feature_version, policy.parts | new_parts)
    pair.save(request.out / FILE_NAME)
    return pair


def mine(
    problem: Problem, agent: Agent, instances: Sequence[Instance], share: float, threads: int
) -> list[Instance]:
    """Return every instance that the agent fails, and then its worst, up to `share` of them all.

    Costs are measured against the optimum where that is quick, and otherwise against the best rule.
    The instances keep their order.
    """
    agent_costs = _pass_costs(problem, agent, instances, threads)
    reference = problem.evaluator.reference
    # An instance's regret is the share of the agent's cost that could be saved, or 1 for a failure.
    if reference and reference.is_quick:
        optima = costs(problem, instances, [reference.solve(instance) for instance in instances])
        regrets = selector.benefit(agent_costs, optima)
        can_improve = regrets > 0
    else:
        rule_costs = _best_rule_costs(problem, agent, instances, threads)
        regrets = selector.benefit(agent_costs, rule_costs)
        regrets[np.isinf(agent_costs)] = 1
        # No rule is known to be optimal, so even an instance on which the agent leads may improve.
        can_improve = np.ones(len(instances), np.bool_)

    failures = np.count_nonzero(regrets == 1)
    count = max(math.ceil(share * len(instances)), failures)
    worst = np.argsort(-regrets, kind="stable")[:count]
    hard = np.sort(worst[can_improve[worst]]).tolist()
    if not hard:
        raise InputError(
            f"the policy solves all {len(instances):,} instances optimally: it needs no specialist"
        )
    return [instances[index] for index in hard]


def _announce(message: str, quiet: bool) -> None:
    if not quiet:
        log.info("%s", message)


def _check_folder(request: start.Request) -> None:
    """Refuse a folder that holds anything but an earlier part of this same job."""
    out = request.out
    has_begun = (out / SPECIALIST).is_dir()
    if has_begun and not request.resume:
        raise InputError("there is a run here; add --resume, or choose another --out", out)
    holds_training_run = (out / folder.CHECKPOINT).exists()
    holds_other_policy = (out / FILE_NAME).exists() and not has_begun
    if holds_training_run or holds_other_policy:
        raise InputError(f"this would overwrite {FILE_NAME}; choose another --out", out)


def _split_instances(
    request: start.Request, agent: Agent, mining: Mining, seed: int
) -> tuple[Sequence[Instance], Sequence[Instance]]:
    """Return instances to mine, and others for the selector, which the specialist never sees."""
    simulator = request.problem.simulator
    if request.instances:
        # Whatever the problem keeps for validation or for a verdict stays out of both halves.
        _, training, _ = simulator.prepare(agent.settings, request.instances)
        return training[::2], training[1::2] or training
    generated = simulator.generate(agent.settings, 2 * mining.screen, stream(seed, "mining"))
    return generated[: mining.screen], generated[mining.screen :]


def _specialist_request(
    request: start.Request, hard: Sequence[Instance], mining: Mining
) -> start.Request:
    """Return the request to train on the hard instances, of which a few choose the weights."""
    training = [instance for index, instance in enumerate(hard) if index % HOLD_OUT_EVERY != 0]
    return request._replace(
        instances=training or hard,
        held_out=hard[::HOLD_OUT_EVERY],
        start=None if mining.fresh else request.start,
    )


def _train_control(
    request: start.Request, first: Part, specialist: Part, config: Config, quiet: bool
) -> Part:
    """Train the first policy on, until it has had as many steps as both members' runs together."""
    steps = _run_steps(first) + _run_steps(specialist) - first.record.steps
    _announce(f"Training the first policy for {steps:,} more steps, as a control", quiet)
    changes = {"seed": config.seed, "threads": config.threads, "budget": {"steps": steps}}
    return _train_part(request, CONTROL, _continued_settings(first.record) | changes, quiet)


def _fit_selector(
    request: start.Request,
    members: Sequence[Agent],
    instances: Sequence[Instance],
    config: Config,
    mining: Mining,
) -> Part:
    """Let both members play the instances, and return a selector fitted to their costs."""
    problem = request.problem
    first, specialist = (
        _pass_costs(problem, member, instances, config.threads) for member in members
    )
    space, features = selector_features(problem, instances, members)
    weights = selector.fit(space, features, selector.benefit(first, specialist), config.seed)
    record = Record(
        network=selector.NETWORK,
        rules=space.actions,
        features=space.features,
        config=plain(mining),
        commands=(request.command,),
    )
    return Part(record, weights)


def _train_part(request: start.Request, name: str, settings: dict[str, Any], quiet: bool) -> Part:
    """Start or resume a run in the subfolder of this name, and return its best network."""
    out = request.out / name
    request = request._replace(
        out=out, settings=settings | {"instances": None}, resume=out.is_dir()
    )
    return start.train(request, quiet).parts[request.problem.solver.parts[0]]


def _run_steps(part: Part) -> int:
    """Return the steps of the part's whole run, which may have gone on after its best weights."""
    return int(part.record.curve["steps"][-1])


def _continued_settings(record: Record) -> dict[str, Any]:
    """Return a run's settings, with its schedules picking up where its kept weights left them."""
    config = parse(Config, record.config)
    progress = Progress(steps=record.steps, episodes=record.episodes)
    changes = {}
    for name in ("learning_rate", "entropy"):
        schedule = getattr(config.ppo, name)
        if not isinstance(schedule, Schedule):
            continue
        if name == "learning_rate" and schedule.end == 0:
            # A learning rate that has fallen to zero teaches nothing, so it runs its course again.
            changes[name] = plain(Schedule(schedule.start))
        else:
            changes[name] = plain(_rest_of_schedule(schedule, progress, config))
    return merge(record.config, {"ppo": changes})


def _rest_of_schedule(schedule: Schedule, progress: Progress, config: Config) -> Schedule:
    """Return the part of a schedule that lies ahead. One over the budget has ended with its run."""
    remaining = 0 if schedule.unit == "budget" else schedule.over - getattr(progress, schedule.unit)
    value = scheduled(schedule, progress, config.budget) if remaining > 0 else schedule.end
    return Schedule(value, schedule.end, max(remaining, 1), schedule.unit)


def _best_rule_costs(
    problem: Problem, agent: Agent, instances: Sequence[Instance], threads: int
) -> np.ndarray:
    """Return the lowest cost of any rule on each instance. Without rules, the agent stands in."""
    rules = [
        *problem.rules.training_baselines(agent.settings),
        *with_rules.baselines(problem, agent.settings).values(),
    ]
    rule_costs = [_pass_costs(problem, rule, instances, threads) for rule in rules or [agent]]
    return np.min(rule_costs, axis=0)


def _pass_costs(
    problem: Problem, agent: Agent, instances: Sequence[Instance], threads: int
) -> np.ndarray:
    """Return the cost of the agent's single pass on each instance, or infinity where it fails."""

    def batch_costs(batch: Sequence[Instance]) -> np.ndarray:
        return costs(problem, batch, single_pass(problem, batch, agent, 0))

    batches = [instances[first : first + BATCH] for first in range(0, len(instances), BATCH)]
    with thread_pool(threads) as parallel_map:
        return np.concatenate(parallel_map(batch_costs, batches))
