"""Tests of the promises that training, decoding and resuming rely on a problem to keep.

Each test plays a few episodes with random legal actions or prices, and yields its promises in
order. A later test may rely on the promises before it, so the first broken one ends the check.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline.core.env import Agent, Env
from stowline.core.errors import Infeasible, StowlineError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.solving.decoding import play, single_pass

EPISODES = 4
STEPS = 12
OPENING_STEPS = 2  # An episode is copied after this many steps, while it is still under way.


class Nonconforming(StowlineError):
    """A problem breaks a promise of the protocol."""


class Promise(NamedTuple):
    """What a problem must do, and whether it did."""

    text: str
    is_kept: bool


def check_promises(problem: Problem, settings: Any, rules: Mapping[str, Agent]) -> list[str]:
    """Return the promises that were tested, or raise `Nonconforming` at the first broken one."""
    instances = problem.simulator.generate(settings, 2, stream(0, "check"))
    promises = itertools.chain(
        _test_definition(problem, settings, instances),
        _test_episodes(problem, settings),
        (_test_reseeding if problem.policies.is_priced else _test_copies)(problem, settings),
        _test_ending(problem, settings, instances[0]),
        _test_rules(problem, rules, instances[0]),
    )
    kept = []
    for promise in promises:
        if not promise.is_kept:
            raise Nonconforming(f"{problem.name} breaks a promise: {promise.text}")
        kept.append(promise.text)
    return kept


def _test_definition(
    problem: Problem, settings: Any, instances: Sequence[Instance]
) -> Iterator[Promise]:
    again = problem.simulator.generate(settings, len(instances), stream(0, "check"))
    fingerprints = [instance.fingerprint() for instance in instances]
    repeats = fingerprints == [instance.fingerprint() for instance in again]
    yield Promise("a seed gives the same instances", repeats)
    yield Promise("there is a default preset", "default" in problem.policies.presets)


def _test_episodes(problem: Problem, settings: Any) -> Iterator[Promise]:
    env = _started_env(problem, settings)
    twin = _started_env(problem, settings)
    _take_random_steps(env, STEPS, seed=0)
    _take_random_steps(twin, STEPS, seed=0)
    yield Promise("the same seed and actions give the same episodes", _look_alike(env, twin))
    is_finite = np.isfinite(env.buffers.obs).all() and np.isfinite(env.buffers.reward).all()
    yield Promise("observations and rewards are finite", bool(is_finite))
    is_matched = env.space.is_priced == problem.policies.is_priced
    yield Promise("the default network is a pricer just if decisions are prices", is_matched)
    if not env.space.is_priced:
        has_action = env.buffers.mask[~env.done].any(axis=1)
        yield Promise("an unfinished episode has a legal action", bool(has_action.all()))


def _test_reseeding(problem: Problem, settings: Any) -> Iterator[Promise]:
    """Test what exploring over weights needs in place of copies."""
    used = _started_env(problem, settings)
    _take_random_steps(used, OPENING_STEPS, seed=1)
    fresh = problem.simulator.make_env(settings, EPISODES, 0, ())
    for env in (used, fresh):
        env.reseed(1)
        env.reset(np.arange(EPISODES))
        _take_random_steps(env, OPENING_STEPS, seed=2)
    yield Promise("an episode owes nothing to those before its seed", _look_alike(used, fresh))


def _test_copies(problem: Problem, settings: Any) -> Iterator[Promise]:
    env = _started_env(problem, settings)
    restored = problem.simulator.make_env(settings, EPISODES, 0, ())
    _take_random_steps(env, OPENING_STEPS, seed=1)
    for name, array in restored.arrays().items():
        array[...] = env.arrays()[name]
    _take_random_steps(env, STEPS, seed=2)
    _take_random_steps(restored, STEPS, seed=2)
    yield Promise("an environment is restored from its arrays", _look_alike(env, restored))

    env = _started_env(problem, settings)
    _take_random_steps(env, OPENING_STEPS, seed=3)
    env.clone(np.zeros(EPISODES, np.int64))
    _take_random_steps(env, STEPS, seed=4, in_unison=True)
    rows_agree = all((array == array[0]).all() for array in _outputs(env))
    yield Promise("clones share their future", rows_agree)


def _test_ending(problem: Problem, settings: Any, instance: Instance) -> Iterator[Promise]:
    env = problem.simulator.make_env(settings, EPISODES, 0, [instance])
    env.reset(np.arange(EPISODES), np.zeros(EPISODES, np.int64))
    play(env, _random_rule(seed=5))
    terminated = env.buffers.terminated.copy()
    truncated = env.buffers.truncated.copy()
    solution = problem.simulator.solution(instance, env, 0)
    env.step(np.zeros(env.buffers.mask.shape if env.space.is_priced else EPISODES, np.int64))
    is_unchanged = (
        np.array_equal(terminated, env.buffers.terminated)
        and np.array_equal(truncated, env.buffers.truncated)
        and solution == problem.simulator.solution(instance, env, 0)
        and not env.buffers.reward.any()
    )
    yield Promise("a finished episode ignores further steps", is_unchanged)
    if terminated[0]:
        is_accepted = _is_accepted(problem, instance, solution)
        yield Promise("the checker accepts what legal actions build", is_accepted)
    if solution:
        is_refused = not _is_accepted(problem, instance, _first_half(solution))
        yield Promise("the checker refuses half a solution", is_refused)


def _test_rules(
    problem: Problem, rules: Mapping[str, Agent], instance: Instance
) -> Iterator[Promise]:
    for name, rule in rules.items():
        [first] = single_pass(problem, [instance], rule, 0)
        [second] = single_pass(problem, [instance], rule, 0)
        yield Promise(f"the rule {name} repeats for a seed", first.solution == second.solution)


def _started_env(problem: Problem, settings: Any) -> Env:
    env = problem.simulator.make_env(settings, EPISODES, 0, ())
    env.reset(np.arange(EPISODES))
    return env


def _random_rule(seed: int, in_unison: bool = False) -> Callable[[Env], np.ndarray]:
    """Return a rule with random scores. In unison, every episode gets the same ones."""
    rng = stream(seed, "check")

    def scores(env: Env) -> np.ndarray:
        rows = 1 if in_unison else env.size
        return np.resize(rng.random((rows, env.buffers.mask.shape[1])), env.buffers.mask.shape)

    return scores


def _take_random_steps(env: Env, steps: int, seed: int, in_unison: bool = False) -> None:
    scores = _random_rule(seed, in_unison)
    for _ in range(steps):
        if env.space.is_priced:
            env.step(scores(env))
        else:
            env.step(np.where(env.buffers.mask, scores(env), -np.inf).argmax(axis=1))


def _first_half(solution: Any) -> Any:
    if isinstance(solution, Mapping):
        return dict(itertools.islice(solution.items(), len(solution) // 2))
    return solution[: len(solution) // 2]


def _outputs(env: Env) -> tuple[np.ndarray, ...]:
    """Return the buffers that a learner reads."""
    buffers = env.buffers
    return buffers.obs, buffers.mask, buffers.reward, buffers.terminated, buffers.truncated


def _look_alike(env: Env, other: Env) -> bool:
    pairs = zip(_outputs(env), _outputs(other), strict=True)
    return all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in pairs)


def _is_accepted(problem: Problem, instance: Instance, solution: Any) -> bool:
    checker = problem.checker
    try:
        cost = checker.cost(instance, solution)
    except Infeasible:
        return False
    is_partial = checker.unassigned is not None and checker.unassigned(instance, solution)
    return bool(np.isfinite(cost)) and not is_partial
