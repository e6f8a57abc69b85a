"""The user's rules in an environment: as baselines, and as advisers to a policy.

The settings name the user's rules in `own`. A policy sees a flag for each on the candidate that it
chooses. Training starts by following the rule named in `leader`, and with `alone` the only rule
makes every decision.

Some environments call the rules from their own kernels, and add an action for each. In the others
every legal move is an action already, and `UserRuleScores` calls the rules. Where a decision is a
price for each candidate, `priced_rules` takes over.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from stowline.core import user_rules
from stowline.core.env import Agent, Env, PricedEnv, Space
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.jit.callbacks import RuleCallback, call_rule, write_candidate
from stowline.jit.decorators import kernel
from stowline.policy.migration import FLAG
from stowline.solving import priced_rules

# Among a dozen candidates, this makes a new policy follow the leader five times in six.
LEADER_PRIOR = 4.0


def episodes(
    problem: Problem, settings: Any, size: int, seed: int, instances: Sequence[Instance] = ()
) -> Env:
    """Return the problem's environment, with the user's rules that the settings name."""
    env = problem.simulator.make_env(settings, size, seed, instances)
    if not getattr(settings, "own", ()):
        return env
    if isinstance(env, PricedEnv):
        priced_rules.add_features(env, problem.name, settings)
        return env
    return WithRules(env, problem.name, settings)


def baselines(problem: Problem, settings: Any, names: Sequence[str] = ()) -> dict[str, Agent]:
    """Return agents for the standard rules, those that the settings name, and those of `names`."""
    standard = [rule.name for rule in problem.rules.standard]
    all_names = [*standard, *getattr(settings, "own", ()), *names]
    return {name: _baseline(problem, name, settings) for name in all_names}


def _baseline(problem: Problem, name: str, settings: Any) -> Agent:
    if problem.rules.propose:  # The environment calls the rule, so the scores do not matter.
        return Agent(name, _equal_scores, replace(settings, own=(name,), leader=None, alone=True))
    if getattr(settings, "own", ()):
        settings = replace(settings, own=(), leader=None)
    return Agent(name, UserRuleScores(user_rules.find(problem.name, name)), settings)


def _equal_scores(env: Env) -> np.ndarray:
    return np.zeros(env.buffers.mask.shape)


class UserRuleScores:
    """Turns a user's rule into scores, for an environment where every legal move is an action."""

    def __init__(self, rule: user_rules.UserRule):
        self.rule = rule
        self._callbacks = WeakKeyDictionary[Env, RuleCallback]()

    def __call__(self, env: Env) -> np.ndarray:
        """Return (episodes, actions), with 1 for the rule's choice and 0 elsewhere.

        Where decisions are prices, the scores are those of the rule's prices.
        """
        if isinstance(env, PricedEnv):
            return priced_rules.scores(self.rule, env)
        fields, moves = env.view()
        mask = env.buffers.mask
        if env not in self._callbacks:
            self._callbacks[env] = RuleCallback(self.rule, fields, mask.shape[1])
        callback = self._callbacks[env]
        scores = np.zeros(mask.shape, np.float32)
        _mark_choices(callback.address, moves, mask, env.done, scores)
        callback.check()
        return scores


@kernel
def _mark_choices(
    callback: int, moves: np.ndarray, mask: np.ndarray, done: np.ndarray, scores: np.ndarray
) -> None:
    """Show a rule the legal moves of each unfinished episode, and give its choice a score of 1.

    `callback` is the rule's address, and `moves` is (episodes, actions, fields).
    """
    for row in range(len(mask)):
        if done[row]:
            continue
        num_legal = 0
        for action, is_legal in enumerate(mask[row]):
            if is_legal:
                write_candidate(callback, num_legal, moves[row, action])
                num_legal += 1
        if num_legal == 0:
            continue
        choice = call_rule(callback, num_legal)  # It counts only the legal actions.
        position = 0
        for action, is_legal in enumerate(mask[row]):
            if is_legal:
                if position == choice:
                    scores[row, action] = 1
                position += 1


def extended(space: Space, features: Sequence[str], settings: Any) -> Space:
    """Return the space of the observations that `flagged` makes."""
    leader = [f"follows {settings.leader}"] if settings.leader else []
    flags = [f"{FLAG}{name}" for name in settings.own]
    names = (*leader, *features, *flags)
    return Space("candidates", (len(space.actions), len(names)), space.actions, names)


def flagged(features: np.ndarray, is_chosen: np.ndarray, settings: Any) -> np.ndarray:
    """Return `features`, (episodes, actions, features), with a flag for each of the user's rules.

    `is_chosen` is (episodes, actions, rules). The leader's flag is repeated as the first feature,
    which is where a `Scorer` takes its prior from.
    """
    leader = [settings.own.index(settings.leader)] if settings.leader else []
    return np.concatenate([is_chosen[:, :, leader], features, is_chosen], axis=2, dtype=np.float32)


class WithRules(Env):
    """Wraps an environment to flag the choices of the user's rules, and to report their faults."""

    def __init__(self, inner: Env, problem: str, settings: Any):
        self.inner = inner
        self.settings = settings
        self.anytime = inner.anytime
        self.repeats = inner.repeats
        names_to_call = () if inner.callbacks else settings.own
        self._rules = [UserRuleScores(user_rules.find(problem, name)) for name in names_to_call]
        if not settings.alone:
            fields, _ = inner.view()
            self.space = extended(inner.space, fields, settings)
            obs = np.zeros((inner.size, *self.space.shape), np.float32)
            self.buffers = inner.buffers._replace(obs=obs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def step(self, actions: np.ndarray) -> None:
        """Step the inner environment, and flag its new candidates."""
        self.inner.step(actions)
        self._observe()

    def reset(self, rows: np.ndarray, instances: np.ndarray | None = None) -> None:
        """Start new episodes in `rows`, and flag their candidates."""
        self.inner.reset(rows, instances)
        self._observe()

    def clone(self, sources: np.ndarray) -> None:
        """Make episode i a copy of episode `sources[i]`, with its flags."""
        self.inner.clone(sources)
        if not self.settings.alone:
            self.buffers.obs[:] = self.buffers.obs[sources]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the inner environment's arrays, and the flagged observations."""
        return self.inner.arrays() | {"flagged": self.buffers.obs}

    def reseed(self, seed: int) -> None:
        """Reseed the inner environment."""
        self.inner.reseed(seed)

    def ledger(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the inner environment's ledger."""
        return self.inner.ledger()

    def proposals(self) -> np.ndarray:
        """Return the inner environment's move for each action."""
        return self.inner.proposals()

    def view(self) -> tuple[Sequence[str], np.ndarray]:
        """Return the inner environment's description of the moves, without flags."""
        return self.inner.view()

    def _begin(self, rows: np.ndarray) -> None:
        self.inner._begin(rows)

    def _observe(self) -> None:
        for callback in self.inner.callbacks:
            callback.check()
        if not self.settings.alone:
            is_chosen = self._choices()
            _, features = self.inner.view()
            self.buffers.obs[:] = flagged(features, is_chosen, self.settings)

    def _choices(self) -> np.ndarray:
        """Return whether each rule chooses each action's move, as (episodes, actions, rules)."""
        if self._rules:
            return np.stack([rule(self.inner) for rule in self._rules], axis=2)
        # The environment has called the rules itself, and its last actions are theirs.
        moves = self.inner.proposals()
        moves_of_rules = moves[:, -len(self.inner.callbacks) :]
        return moves[:, :, None] == moves_of_rules[:, None, :]
