"""Play a pair: a first policy, and a specialist that was trained on that policy's failures.

In the mode "both", each member makes its single pass and the cheaper answer is kept. In the mode
"select", a third network, the selector, looks at the first observation and names the one member
that plays. An online problem cannot be played twice, so it always selects.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from stowline.core.env import Agent, Env, Space
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.policy.file import Part, Policy
from stowline.policy.migration import MEAN, SELECTOR
from stowline.policy.ops import NUMPY
from stowline.solving import with_rules
from stowline.solving.decoding import batches, costs, log_softmax, single_pass
from stowline.solving.players import Passes, PolicyPlayer, passes_of

# A pair's policy file has these parts, besides the first policy's and the selector.
SPECIALIST = "specialist"
CONTROL = "control"  # This is the first policy, trained on for as many steps as the specialist.

MEMBERS = ("first", SPECIALIST)  # These are the selector's actions.

Mode = Literal["both", "select"]

# A comparison shows the other ways to play a pair under these names.
MODE_NAMES: dict[Mode, str] = {"both": "run both", "select": "selector"}
FIRST_ALONE = "first alone"
SPECIALIST_ALONE = "specialist alone"
SAME_STEPS = "one policy, same steps"


class MemberAnswer(NamedTuple):
    """A pair's answer to one instance, with the member that gave it."""

    member: Agent
    answer: Answer


class PairPlayer(PolicyPlayer):
    """Answers each instance with the member of a pair that wins it, or that is selected."""

    def __init__(self, problem: Problem, policy: Policy, mode: Mode):
        super().__init__(problem, policy)
        self.mode = mode
        self.members = (self.agent(), self.agent(SPECIALIST)._replace(name=SPECIALIST))

    def guide(self, instance: Instance, seed: int) -> Agent:
        """Return the member that would answer this instance in a single pass."""
        [played] = self._play([instance], seed)
        return played.member

    def single_passes(self, instances: Sequence[Instance], seed: int) -> list[Answer]:
        """Return the pair's answer to each instance."""
        return [played.answer for played in self._play(instances, seed)]

    def variants(self) -> dict[str, Passes]:
        """Return the pair in its other mode, each member alone, and the control."""
        variants: dict[str, Passes] = {}
        if not self.problem.solver.is_online:
            other_mode: Mode = "select" if self.mode == "both" else "both"
            other_player = PairPlayer(self.problem, self.policy, other_mode)
            variants[MODE_NAMES[other_mode]] = other_player.single_passes
        first, specialist = self.members
        variants[FIRST_ALONE] = passes_of(self.problem, first)
        variants[SPECIALIST_ALONE] = passes_of(self.problem, specialist)
        variants[SAME_STEPS] = passes_of(self.problem, self.agent(CONTROL))
        return variants

    def _play(self, instances: Sequence[Instance], seed: int) -> list[MemberAnswer]:
        if self.mode == "both":
            return self._play_both(instances, seed)
        return self._play_selected(instances, seed)

    def _play_both(self, instances: Sequence[Instance], seed: int) -> list[MemberAnswer]:
        """Keep the cheaper answer. A tie goes to the first policy, and all decisions count."""
        passes = [single_pass(self.problem, instances, member, seed) for member in self.members]
        member_costs = [costs(self.problem, instances, answers) for answers in passes]
        played = []
        for index, winner in enumerate(np.argmin(member_costs, axis=0)):
            decisions = sum(answers[index].decisions for answers in passes)
            answer = passes[winner][index]._replace(decisions=decisions)
            played.append(MemberAnswer(self.members[winner], answer))
        return played

    def _play_selected(self, instances: Sequence[Instance], seed: int) -> list[MemberAnswer]:
        """Let each member play the instances that the selector gives it, as one batch."""
        selections = self._select(instances)
        played = {}
        for action, member in enumerate(self.members):
            indices = np.flatnonzero(selections == action).tolist()
            selected = [instances[index] for index in indices]
            answers = single_pass(self.problem, selected, member, seed)
            for index, answer in zip(indices, answers, strict=True):
                played[index] = MemberAnswer(member, answer)
        return [played[index] for index in range(len(instances))]

    def _select(self, instances: Sequence[Instance]) -> np.ndarray:
        """Return the index of the member that the selector names for each instance."""
        selector = self.policy.parts[SELECTOR]
        space, features = selector_features(self.problem, instances, self.members)
        selector.check(space)
        mask = np.ones((len(instances), len(MEMBERS)), np.bool_)
        network = selector.record.network
        return network.forward(NUMPY, selector.weights, features, mask, critic=False).logits.argmax(
            1
        )


def player_of(problem: Problem, policy: Policy, mode: Mode | None) -> PolicyPlayer:
    """Return the player of a policy, which is a pair if the policy has a specialist."""
    if SPECIALIST not in policy.parts:
        if mode:
            raise InputError("--pair needs a policy with a specialist; see stowline specialise")
        return PolicyPlayer(problem, policy)
    if not problem.solver.is_online:
        return PairPlayer(problem, policy, mode or "both")
    if mode == "both":
        raise InputError(f"{problem.name} is decided online: it cannot run both policies")
    return PairPlayer(problem, policy, "select")


def selector_features(
    problem: Problem, instances: Sequence[Instance], members: Sequence[Agent]
) -> tuple[Space, np.ndarray]:
    """Return the selector's space, and its observations, with the shape (instances, features)."""
    rows: dict[int, np.ndarray] = {}
    for batch in batches(instances):
        batch_instances = [instances[index] for index in batch]
        env = with_rules.episodes(problem, members[0].settings, len(batch), 0, batch_instances)
        env.reset(np.arange(env.size), np.arange(env.size))
        columns = _first_step_features(env, members)
        batch_rows = np.array(list(columns.values()), np.float32).T
        rows.update(zip(batch, batch_rows, strict=True))
    space = Space("vector", (len(columns),), MEMBERS, tuple(columns))
    return space, np.array([rows[index] for index in range(len(instances))])


def _first_step_features(env: Env, members: Sequence[Agent]) -> dict[str, np.ndarray]:
    """Return each member's view of the first observation, and that observation's mean features.

    Every feature has the shape (episodes,). Policy files store the names.
    """
    obs = env.buffers.obs
    mask = env.buffers.mask
    features = {}
    probabilities = []
    for name, member in zip(MEMBERS, members, strict=True):
        part = member.scores
        assert isinstance(part, Part)
        part.check(env.space)
        logits, values = part.record.network.forward(NUMPY, part.weights, obs, mask, critic=True)
        assert values is not None
        action_probabilities = np.exp(log_softmax(logits, mask))
        probabilities.append(action_probabilities)
        features[f"{name}'s value"] = values
        # The small excess over 1 keeps the logarithm finite for a member that is certain.
        features[f"{name}'s doubt"] = np.log(1.0001 - action_probabilities.max(axis=1))

    # This is the probability that the two members would sample the same action.
    first, specialist = probabilities
    features["agreement"] = (first * specialist).sum(axis=1)

    means = obs.reshape(len(obs), -1, obs.shape[-1]).mean(axis=1)
    for name, mean in zip(env.space.features, means.T, strict=True):
        features[MEAN + name] = mean
    return features
