"""Own rules in an environment: as baselines, as proposers, and as the level to start from."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from stowline.core import user_rules
from stowline.core.env import Agent, Env, Space
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.jit.callbacks import RuleCallback, call_rule, write_candidate
from stowline.jit.decorators import kernel
from stowline.policy.migration import FLAG

LEADER_PRIOR = 4.0  # among a dozen candidates, training first follows the rule five times in six


def episodes(
    problem: Problem, settings: Any, size: int, seed: int, instances: Sequence[Instance] = ()
) -> Env:
    """`Problem.env`, with the own rules that the settings name."""
    env = problem.simulator.make_env(settings, size, seed, instances)
    return WithRules(env, problem.name, settings) if getattr(settings, "own", ()) else env


def baselines(problem: Problem, settings: Any, names: Sequence[str] = ()) -> dict[str, Agent]:
    """The problem's standard rules, those that the settings name, and those of `names`."""
    every = [*(it.name for it in problem.rules.standard), *getattr(settings, "own", ()), *names]
    return {name: _baseline(problem, name, settings) for name in every}


def _baseline(problem: Problem, name: str, settings: Any) -> Agent:
    if problem.rules.propose:
        return Agent(name, _first_legal, replace(settings, own=(name,), leader=None, alone=True))
    plain = replace(settings, own=(), leader=None) if getattr(settings, "own", ()) else settings
    return Agent(name, Asker(user_rules.find(problem.name, name)), plain)


def _first_legal(env: Env) -> np.ndarray:
    return np.zeros(env.buffers.mask.shape)


class Asker:
    """An own rule as scores, where every legal move is an action."""

    def __init__(self, rule: user_rules.UserRule):
        self.rule, self._desks = rule, WeakKeyDictionary[Env, RuleCallback]()

    def __call__(self, env: Env) -> np.ndarray:
        (fields, view), mask = env.view(), env.buffers.mask
        if env not in self._desks:
            self._desks[env] = RuleCallback(self.rule, fields, mask.shape[1])
        scores, desk = np.zeros(mask.shape, np.float32), self._desks[env]
        _ask_all(desk.address, view, mask, env.done, scores)
        desk.check()
        return scores


@kernel
def _ask_all(
    desk: int, view: np.ndarray, mask: np.ndarray, done: np.ndarray, scores: np.ndarray
) -> None:
    for row in range(len(mask)):
        count = 0
        for action in range(0 if done[row] else mask.shape[1]):
            write_candidate(desk, count, view[row, action])
            count += mask[row, action]
        place = call_rule(desk, count) if count else -1
        for action in range(mask.shape[1]):
            scores[row, action] = mask[row, action] and place == 0
            place -= mask[row, action]


def extended(space: Space, features: Sequence[str], settings: Any) -> Space:
    """The leader's flag comes first, where a `Scorer` takes its prior from."""
    flags = (f"{FLAG}{name}" for name in settings.own)
    names = (*([f"follows {settings.leader}"] if settings.leader else []), *features, *flags)
    return Space("candidates", (len(space.actions), len(names)), space.actions, names)


def flagged(view: np.ndarray, proposed: np.ndarray, settings: Any) -> np.ndarray:
    """`proposed` is (episodes, actions, own rules)."""
    leader = [settings.own.index(settings.leader)] if settings.leader else []
    return np.concatenate([proposed[:, :, leader], view, proposed], axis=2, dtype=np.float32)


class WithRules(Env):
    """Shows the policy which candidates each own rule stands behind, and reports a rule's faults.

    An environment with desks has asked the rules itself, and its last actions are theirs.
    """

    def __init__(self, inner: Env, problem: str, settings: Any):
        self.inner, self.settings, self.anytime = inner, settings, inner.anytime
        self.askers = (
            [] if inner.callbacks else [Asker(user_rules.find(problem, it)) for it in settings.own]
        )
        if not settings.alone:
            self.space = extended(inner.space, inner.view()[0], settings)
            self.buffers = inner.buffers._replace(
                obs=np.zeros((inner.size, *self.space.shape), np.float32)
            )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def step(self, actions: np.ndarray) -> None:
        self.inner.step(actions)
        self._observe()

    def reset(self, rows: np.ndarray, instances: np.ndarray | None = None) -> None:
        self.inner.reset(rows, instances)
        self._observe()

    def clone(self, sources: np.ndarray) -> None:
        self.inner.clone(sources)
        if not self.settings.alone:
            self.buffers.obs[:] = self.buffers.obs[sources]

    def arrays(self) -> dict[str, np.ndarray]:
        return self.inner.arrays() | {"flagged": self.buffers.obs}

    def reseed(self, seed: int) -> None:
        self.inner.reseed(seed)

    def ledger(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self.inner.ledger()

    def proposals(self) -> np.ndarray:
        return self.inner.proposals()

    def view(self) -> tuple[Sequence[str], np.ndarray]:
        return self.inner.view()

    def _begin(self, rows: np.ndarray) -> None:
        self.inner._begin(rows)

    def _observe(self) -> None:
        inner = self.inner
        for desk in inner.callbacks:
            desk.check()
        if self.settings.alone:
            return
        if self.askers:
            proposed = np.stack([asker(inner) for asker in self.askers], axis=2)
        else:
            moves = inner.proposals()
            proposed = moves[:, :, None] == moves[:, None, -len(inner.callbacks) :]
        self.buffers.obs[:] = flagged(inner.view()[1], proposed, self.settings)
