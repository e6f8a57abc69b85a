"""A policy with a specialist: run both and keep the better, or let a selector choose first."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from stowline.core.env import Agent, Space
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.policy.file import Part, Policy
from stowline.policy.migration import MEAN, SELECTOR as SELECTOR
from stowline.policy.ops import NUMPY
from stowline.solving import with_rules
from stowline.solving.decoding import batches, costs, log_softmax, single_pass
from stowline.solving.players import Passes, PolicyPlayer, passes_of

# The control is the first policy, trained on for as many steps as the specialist took.
CONTROL = "control"
SPECIALIST = "specialist"
MEMBERS = ("first", SPECIALIST)

Mode = Literal["both", "select"]

MODE_NAMES: dict[Mode, str] = {"both": "run both", "select": "selector"}
FIRST_ALONE = "first alone"
SPECIALIST_ALONE = "specialist alone"
SAME_STEPS = "one policy, same steps"


class Pair(NamedTuple):
    members: tuple[Agent, Agent]
    selector: Part
    mode: Mode

    @classmethod
    def of(cls, problem: Problem, policy: Policy, mode: Mode | None) -> "Pair | None":
        if SPECIALIST not in policy.parts:
            if mode:
                raise InputError("--pair needs a policy with a specialist; see stowline specialise")
            return None
        if problem.solver.is_online and mode == "both":
            raise InputError(f"{problem.name} is decided online: it cannot run both policies")
        members = policy.agent(problem), policy.agent(problem, SPECIALIST)._replace(name=SPECIALIST)
        return cls(
            members,
            policy.parts[SELECTOR],
            mode or ("select" if problem.solver.is_online else "both"),
        )

    def select(self, problem: Problem, instances: Sequence[Instance]) -> np.ndarray:
        """The selector's member for each instance, from nothing but its first observation."""
        space, cues = first_impressions(problem, instances, self.members)
        self.selector.check(space)
        network, legal = self.selector.record.network, np.ones((len(cues), len(MEMBERS)), np.bool_)
        return network.forward(NUMPY, self.selector.weights, cues, legal, False).logits.argmax(1)

    def play(
        self, problem: Problem, instances: Sequence[Instance], seed: int
    ) -> list[tuple[Agent, Answer]]:
        """For each instance, the member that answers and its single pass."""
        if self.mode == "both":
            passes = [single_pass(problem, instances, member, seed) for member in self.members]
            chosen = np.argmin([costs(problem, instances, answers) for answers in passes], axis=0)
            return [
                (self.members[who], both[who]._replace(decisions=sum(it.decisions for it in both)))
                for who, both in zip(chosen, zip(*passes, strict=True), strict=True)
            ]
        chosen = self.select(problem, instances)
        shares = [
            iter(
                single_pass(
                    problem,
                    [instances[at] for at in np.flatnonzero(chosen == who).tolist()],
                    member,
                    seed,
                )
            )
            for who, member in enumerate(self.members)
        ]
        return [(self.members[who], next(shares[who])) for who in chosen]


class PairPlayer(PolicyPlayer):
    """Answers each instance with the member of a pair that wins it, or that is selected."""

    def __init__(self, problem: Problem, policy: Policy, pair: Pair):
        super().__init__(problem, policy)
        self.pair = pair

    def guide(self, instance: Instance, seed: int) -> Agent:
        """Return the member that would answer this instance in a single pass."""
        [(member, _)] = self.pair.play(self.problem, [instance], seed)
        return member

    def single_passes(self, instances: Sequence[Instance], seed: int) -> list[Answer]:
        """Return the pair's answer to each instance."""
        return [answer for _, answer in self.pair.play(self.problem, instances, seed)]

    def variants(self) -> dict[str, Passes]:
        """Return the pair in its other mode, each member alone, and the control."""
        variants: dict[str, Passes] = {}
        if not self.problem.solver.is_online:
            mode: Mode = "select" if self.pair.mode == "both" else "both"
            other = PairPlayer(self.problem, self.policy, self.pair._replace(mode=mode))
            variants[MODE_NAMES[mode]] = other.single_passes
        agents = (*self.pair.members, self.agent(CONTROL))
        for name, agent in zip((FIRST_ALONE, SPECIALIST_ALONE, SAME_STEPS), agents, strict=True):
            variants[name] = passes_of(self.problem, agent)
        return variants


def player_of(problem: Problem, policy: Policy, mode: Mode | None) -> PolicyPlayer:
    """Return the player of a policy, which is a pair if the policy has a specialist."""
    pair = Pair.of(problem, policy, mode)
    return PairPlayer(problem, policy, pair) if pair else PolicyPlayer(problem, policy)


def first_impressions(
    problem: Problem, instances: Sequence[Instance], members: Sequence[Agent]
) -> tuple[Space, np.ndarray]:
    """What a selector sees: the first observation's mean features, and each member's opinion."""
    rows: dict[int, np.ndarray] = {}
    for batch in batches(instances):
        env = with_rules.episodes(
            problem, members[0].settings, len(batch), 0, [instances[at] for at in batch]
        )
        env.reset(np.arange(env.size), np.arange(env.size))
        obs, mask = env.buffers[:2]
        cues, chances = {}, []
        for name, member in zip(MEMBERS, members, strict=True):
            part = member.scores
            assert isinstance(part, Part)
            part.check(env.space)
            logits, cues[f"{name}'s value"] = part.record.network.forward(
                NUMPY, part.weights, obs, mask, True
            )
            chances.append(np.exp(log_softmax(logits, mask)))
            cues[f"{name}'s doubt"] = np.log(1.0001 - chances[-1].max(1))
        cues["agreement"] = (chances[0] * chances[1]).sum(1)
        means = obs.reshape(len(obs), -1, obs.shape[-1]).mean(1)
        cues |= {MEAN + name: mean for name, mean in zip(env.space.features, means.T, strict=True)}
        rows.update(zip(batch, np.array(list(cues.values()), np.float32).T, strict=True))
    space = Space("vector", (len(cues),), MEMBERS, tuple(cues))
    return space, np.array([rows[at] for at in range(len(instances))])
