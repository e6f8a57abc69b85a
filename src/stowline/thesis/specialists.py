"""A second policy for the instances that the first one fails (Verbakel 2024, section 6.4)."""

import logging
import math
from collections.abc import Callable, Sequence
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
from stowline.solving import with_rules
from stowline.solving.decoding import BATCH, costs, single_pass
from stowline.thesis import selector
from stowline.thesis.pairs import CONTROL, SELECTOR, SPECIALIST, first_impressions
from stowline.training import folder, start
from stowline.training.config import Config, Progress, Schedule, scheduled
from stowline.training.threads import thread_pool

log = logging.getLogger("stowline")

# By default, this many generated instances are looked through.
SCREENED = {"maze": 200_000, "tsp": 20_000, "relocation": 10_000, "yard": 40}
USUALLY_SCREENED = 2000
HELD_OUT = 10  # one mined instance in this many chooses the specialist's weights


class Mining(Settings, frozen=True):
    screen: Annotated[int, Meta(ge=1, le=10_000_000)]  # generated instances to look through
    share: Annotated[float, Meta(gt=0, le=1)] = 0.1  # of the worst ones to keep, besides failures
    fresh: bool = False  # start the specialist from random weights, as the thesis does


def specialise(request: start.Request, mining: Mining, quiet: bool) -> Policy:
    """Train a specialist, a selector and a control for `request.start`; save them as one policy."""
    problem, out, policy = request.problem, request.out, request.start
    assert policy is not None
    main, say = problem.solver.parts[0], (lambda *_: None) if quiet else log.info
    first, agent = policy.parts.get(main), policy.agent(problem)
    if first is None or "problem" in request.settings:
        raise InputError(f"a specialist takes the {main} of --policy, and its problem settings")
    config = start.configure(request)
    _check_folder(request)

    mined, fresh = _split(problem, agent, request.instances, mining, config.seed)
    say("Screening %s instances", f"{len(mined):,}")
    hard = mine(problem, agent, mined, mining.share, config.threads)
    say("Training the specialist on %s of them", f"{len(hard):,}")
    held_out, rest = hard[::HELD_OUT], [it for at, it in enumerate(hard) if at % HELD_OUT] or hard
    second = _train(
        request._replace(instances=rest, held_out=held_out, start=None if mining.fresh else policy),
        SPECIALIST,
        plain(config),
        quiet,
    )

    steps = _steps(first) - first.record.steps + _steps(second)
    say("Training the first policy for %s more steps, as a control", f"{steps:,}")
    further = _continued(first.record) | {"seed": config.seed, "threads": config.threads}
    control = _train(request, CONTROL, further | {"budget": {"steps": steps}}, quiet)

    say("Fitting the selector on %s other instances", f"{len(fresh):,}")
    members = (agent, Agent(SPECIALIST, second, agent.settings))
    outcomes = [_spread(_costs(problem, member), fresh, config.threads) for member in members]
    space, cues = first_impressions(problem, fresh, members)
    weights = selector.fit(space, cues, selector.benefit(*outcomes), config.seed)
    record = Record(
        selector.NETWORK, space.actions, space.features, plain(mining), (request.command,)
    )
    record = msgspec.structs.replace(record, trained_on=control.record.trained_on)

    parts = {SPECIALIST: second, SELECTOR: Part(record, weights), CONTROL: control}
    pair = Policy(policy.problem, policy.feature_version, policy.parts | parts)
    pair.save(out / FILE_NAME)
    return pair


def mine(
    problem: Problem, agent: Agent, instances: Sequence[Instance], share: float, workers: int
) -> list[Instance]:
    """Every failure, and then the worst costs, up to `share` of the instances.

    Costs are measured against the optimum where that is quick, and otherwise against the best rule.
    """
    cost = _spread(_costs(problem, agent), instances, workers)
    reference = problem.evaluator.reference
    if reference and reference.is_quick:
        bar = costs(problem, instances, [reference.solve(it) for it in instances])
    else:
        theirs = with_rules.baselines(problem, agent.settings).values()
        rules = [*problem.rules.training_baselines(agent.settings), *theirs] or [agent]
        bar = np.min([_spread(_costs(problem, it), instances, workers) for it in rules], axis=0)
    badness = selector.benefit(cost, bar)
    if reference and reference.is_quick:
        possible = badness > 0
    else:
        badness[np.isinf(cost)], possible = 1, np.ones(len(cost), np.bool_)
    count = max(math.ceil(share * len(cost)), int((badness == 1).sum()))
    worst = np.argsort(-badness, kind="stable")[:count]
    if not possible[worst].any():
        raise InputError(
            f"the policy solves all {len(cost):,} instances optimally: it needs no specialist"
        )
    return [instances[at] for at in np.sort(worst[possible[worst]]).tolist()]


def _check_folder(request: start.Request) -> None:
    out = request.out
    begun = (out / SPECIALIST).is_dir()
    if begun and not request.resume:
        raise InputError("there is a run here; add --resume, or choose another --out", out)
    if (out / folder.CHECKPOINT).exists() or ((out / FILE_NAME).exists() and not begun):
        raise InputError(f"this would overwrite {FILE_NAME}; choose another --out", out)


def _split(
    problem: Problem, agent: Agent, given: Sequence[Instance], mining: Mining, seed: int
) -> tuple[Sequence[Instance], Sequence[Instance]]:
    """Instances to mine, and others for the selector, on which the specialist has no head start."""
    if given:
        given = problem.simulator.prepare(agent.settings, given)[
            1
        ]  # without what is kept for a verdict
        return given[::2], given[1::2] or given
    generated = problem.simulator.generate(
        agent.settings, 2 * mining.screen, stream(seed, "mining")
    )
    return generated[: mining.screen], generated[mining.screen :]


def _train(request: start.Request, name: str, settings: dict[str, Any], quiet: bool) -> Part:
    out = request.out / name
    request = request._replace(
        out=out, settings=settings | {"instances": None}, resume=out.is_dir()
    )
    return start.train(request, quiet).parts[request.problem.solver.parts[0]]


def _steps(part: Part) -> int:
    """Of the whole run, which may have gone on after its best weights."""
    return int(part.record.curve["steps"][-1])


def _continued(record: Record) -> dict[str, Any]:
    """A run's settings, with its schedules picking up where its kept weights left them."""
    config, changes = parse(Config, record.config), {}
    at = Progress(steps=record.steps, episodes=record.episodes)
    for name in ("learning_rate", "entropy"):
        value = getattr(config.ppo, name)
        # A learning rate that falls to zero would teach nothing more, so it runs its course again.
        again = name == "learning_rate" and isinstance(value, Schedule) and value.end == 0
        if again:
            changes[name] = plain(Schedule(value.start))
        elif isinstance(value, Schedule):
            left = 0 if value.unit == "budget" else value.over - getattr(at, value.unit)
            now = scheduled(value, at, config.budget) if left > 0 else value.end
            changes[name] = plain(Schedule(now, value.end, max(left, 1), value.unit))
    return merge(record.config, {"ppo": changes})


def _costs(problem: Problem, agent: Agent) -> Callable[[Sequence[Instance]], np.ndarray]:
    return lambda instances: costs(problem, instances, single_pass(problem, instances, agent, 0))


def _spread(
    work: Callable[[Sequence[Instance]], np.ndarray], instances: Sequence[Instance], workers: int
) -> np.ndarray:
    with thread_pool(workers) as spread:
        chunks = [instances[at : at + BATCH] for at in range(0, len(instances), BATCH)]
        return np.concatenate(spread(work, chunks))
