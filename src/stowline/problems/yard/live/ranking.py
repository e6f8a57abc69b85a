"""Letting a policy's network rank the candidates of one decision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.user_rules import find
from stowline.jit.callbacks import RuleCallback
from stowline.policy.compiled import CompiledScorer
from stowline.policy.file import Part
from stowline.policy.networks import Scorer
from stowline.problems.yard.env import space_of
from stowline.problems.yard.instance import YardSettings
from stowline.problems.yard.kernels.features import FEATURE_NAMES, as_records
from stowline.problems.yard.kernels.live import Candidates
from stowline.problems.yard.kernels.records import NONE, Shortlist
from stowline.problems.yard.kernels.rules import FIELDS
from stowline.solving import with_rules


class Candidate(NamedTuple):
    """A legal stack, with the policy's probability of choosing it and the features that it saw."""

    stack: int
    probability: float
    features: np.void


class Ranker:
    """Scores with the same arithmetic as a replay: in the kernel if it can, and else in NumPy."""

    def __init__(self, part: Part, settings: YardSettings, num_stacks: int):
        space = space_of(settings)
        part.check(with_rules.extended(space, FEATURE_NAMES, settings) if settings.own else space)
        self._part = part
        self._settings = settings
        self._num_actions = len(space.actions)
        self._rules = [
            RuleCallback(find("yard", name), FIELDS, num_stacks) for name in settings.own
        ]
        self.proposed = self.among(())  # Each decision among the rules' stacks fills it anew.
        network = part.record.network
        if isinstance(network, Scorer) and not settings.own:
            scorer = CompiledScorer.of(network, part.weights, self._num_actions)
            self.proposed = self.proposed._replace(network=scorer, has_network=True)

    def among(self, wanted: Sequence[int]) -> Candidates:
        """Return room for a decision among these stacks."""
        stacks = np.array(sorted(set(wanted)), np.int64)
        size = len(stacks) or self._num_actions
        callbacks = np.array([rule.address for rule in self._rules], np.int64)
        shortlist = Shortlist.allocate(self._num_actions, callbacks)
        obs = np.zeros((1, size, len(FEATURE_NAMES)), np.float32)
        return Candidates(
            wanted=stacks,
            shortlist=shortlist._replace(picks=np.full(size, NONE)),
            features=as_records(obs)[0],
            obs=obs[0],
            mask=np.zeros(size, np.bool_),
            stacks=np.zeros(size, np.int64),
            network=CompiledScorer.empty(),
            has_network=False,
        )

    def ranked(self, candidates: Candidates) -> list[Candidate]:
        """Return the legal candidates of a decision that has some, best first."""
        actions = candidates.mask.nonzero()[0]
        logits = self._logits(candidates)[actions].astype(float)
        odds = np.exp(logits - logits.max())
        probabilities = (odds / odds.sum()).tolist()
        stacks = candidates.stacks[actions].tolist()
        # Plain numbers are copied much faster than records.
        features = candidates.obs[actions].view(candidates.features.dtype)[:, 0]
        return [
            Candidate(stacks[index], probabilities[index], features[index])
            for index in (-logits).argsort(kind="stable").tolist()
        ]

    def _logits(self, candidates: Candidates) -> np.ndarray:
        if candidates.has_network:
            return candidates.network.logits
        obs = candidates.obs[None]
        if self._rules:
            for rule in self._rules:
                rule.check()
            proposals = candidates.shortlist.stacks[-len(self._rules) :]
            is_proposed = candidates.stacks[:, None] == proposals
            obs = with_rules.flagged(obs, is_proposed[None], self._settings)
        return self._part.logits(obs, candidates.mask[None])[0]
