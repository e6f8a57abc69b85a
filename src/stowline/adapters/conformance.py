"""Does a problem keep the promises that training, decoding and resuming rely on?"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from stowline.api.inputs import baselines_of, problem_of
from stowline.core.env import Env
from stowline.core.errors import Infeasible, StowlineError
from stowline.core.problem import Problem
from stowline.core.rng import stream
from stowline.core.settings import merge, parse
from stowline.solving.decoding import play, single_pass

SIZE, STEPS = 4, 12


class Nonconforming(StowlineError):
    """A problem breaks a promise of the protocol."""


def check(problem: str | Problem, settings: Mapping[str, Any] | None = None) -> list[str]:
    """The promises that were tested. The first broken one raises `Nonconforming`."""
    kind, kept = problem_of(problem), []
    values = merge({"problem": {}}, settings or {})["problem"]
    for promise, holds in _promises(kind, parse(kind.simulator.settings_type, values)):
        if not holds:
            raise Nonconforming(f"{kind.name} breaks a promise: {promise}")
        kept.append(promise)
    return kept


def _promises(problem: Problem, settings: Any) -> Iterator[tuple[str, bool]]:
    instances, again = (
        problem.simulator.generate(settings, 2, stream(0, "check")) for _ in range(2)
    )
    prints = [it.fingerprint() for it in instances]
    yield "a seed gives the same instances", prints == [it.fingerprint() for it in again]
    yield "there is a default preset", "default" in problem.policies.presets

    def started(given: bool = False) -> Env:
        env = problem.simulator.make_env(settings, SIZE, 0, instances[:1] if given else ())
        env.reset(np.arange(SIZE), np.zeros(SIZE, np.int64) if given else None)
        return env

    env, twin = started(), started()
    _wander(env, 0, STEPS)
    _wander(twin, 0, STEPS)
    yield "the same seed and actions give the same episodes", _alike(env, twin)
    yield (
        "observations and rewards are finite",
        all(np.isfinite(it).all() for it in (env.buffers.obs, env.buffers.reward)),
    )
    yield "an unfinished episode has a legal action", bool(env.buffers.mask[~env.done].any(1).all())

    env, twin = started(), problem.simulator.make_env(settings, SIZE, 0, ())
    _wander(env, 1, 2)
    for name, array in twin.arrays().items():
        array[...] = env.arrays()[name]
    _wander(env, 2, STEPS)
    _wander(twin, 2, STEPS)
    yield "an environment is restored from its arrays", _alike(env, twin)

    env = started()
    _wander(env, 3, 2)
    env.clone(np.zeros(SIZE, np.int64))
    _wander(env, 4, STEPS, together=True)
    yield "clones share their future", all((it == it[0]).all() for it in env.buffers[:5])

    env = started(given=True)
    play(env, _random(5))
    before = [it.copy() for it in (env.buffers.terminated, env.buffers.truncated)]
    solution = problem.simulator.solution(instances[0], env, 0)
    env.step(np.zeros(SIZE, np.int64))
    unchanged = np.array_equal(before, env.buffers[3:5]) and solution == problem.simulator.solution(
        instances[0], env, 0
    )
    yield "a finished episode ignores further steps", unchanged and not env.buffers.reward.any()
    if env.buffers.terminated[0]:
        yield (
            "the checker accepts what legal actions build",
            _is_accepted(problem, instances[0], solution),
        )
    if solution:
        yield (
            "the checker refuses half a solution",
            not _is_accepted(problem, instances[0], solution[: len(solution) // 2]),
        )
    for name, rule in baselines_of(problem, settings).items():
        one, other = (single_pass(problem, instances[:1], rule, 0)[0].solution for _ in range(2))
        yield f"the rule {name} repeats for a seed", one == other


def _random(seed: int, together: bool = False) -> Callable[[Env], np.ndarray]:
    rng = stream(seed, "check")
    return lambda env: np.resize(
        rng.random((1 if together else env.size, len(env.space.actions))), env.buffers.mask.shape
    )


def _wander(env: Env, seed: int, steps: int, together: bool = False) -> None:
    scores = _random(seed, together)
    for _ in range(steps):
        env.step((env.buffers.mask * (1 + scores(env))).argmax(1))


def _alike(one: Env, other: Env) -> bool:
    return all(
        np.array_equal(a, b, equal_nan=True)
        for a, b in zip(one.buffers[:5], other.buffers[:5], strict=True)
    )


def _is_accepted(problem: Problem, instance: Any, solution: Any) -> bool:
    try:
        return bool(np.isfinite(problem.checker.cost(instance, solution)))
    except Infeasible:
        return False
