"""The weights that a run starts from.

On a user's histories, they are the best of a given policy and the rules, measured on the weeks that
are held out. A rule takes part as a network that follows it, so that PPO can go on from there.
"""

import logging
import time
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.core.env import Space
from stowline.core.evaluator import ReplayEvaluator
from stowline.core.problem import Problem
from stowline.core.rng import stream
from stowline.core.settings import plain
from stowline.core.simulator import Histories
from stowline.policy.file import Part, Policy, Record
from stowline.policy.migration import FLAG
from stowline.policy.networks import Scorer
from stowline.training.job import Dataset, Job
from stowline.training.replays import ReplayValidation, Score

log = logging.getLogger("stowline")

TUNING_SHARE = 0.12  # Tuning the rules may take this share of the minutes that are left.
RULE_LOGIT = 5.0  # Among a dozen candidates, this follows a rule in about 19 decisions of 20.
SCREENING_SHARE = 0.15  # Every candidate is first replayed with this share of the seeds.
SHORTLIST_RATIO = 1.1  # A candidate within this ratio of the best is replayed with all the seeds.
MARGIN = 1.0  # It takes a lead of this many standard errors to pass over a preferred candidate.


class Candidate(NamedTuple):
    """Weights that a run may start from, and the settings that they play with."""

    name: str
    part: Part
    settings: Any


def given_or_random(job: Job, settings: Any, space: Space) -> Part:
    """Return the part that the job starts from, which must fit its network, or a random one."""
    network = job.config.network
    given = job.start.parts.get(job.part) if job.start else None
    fine_tunes = job.problem.policies.fine_tunes and job.instances
    if given is None and fine_tunes and not settings.own:
        given = _shipped_part(job, space)
    if given is None:
        weights = network.initial(space, stream(job.config.seed, "weights"))
        record = Record(network, space.actions, space.features, config={}, commands=())
        return _playing_with(Part(record, weights), settings)
    given.check(space)
    network.check(space, given.weights)
    return _playing_with(Part(replace(given.record, network=network), given.weights), settings)


def best_on_histories(
    job: Job, dataset: Dataset, space: Space, quiet: bool
) -> tuple[Part, ReplayValidation]:
    """Return the candidate that does best on the held-out weeks, and a validation for it."""
    candidates = _candidates(job, dataset, space)
    validations = {}
    for candidate in candidates:
        if id(candidate.settings) not in validations:
            validations[id(candidate.settings)] = ReplayValidation(
                job.problem, candidate.settings, dataset.validation, job.config.budget
            )

    def score(candidate: Candidate, seed_share: float = 1.0) -> Score:
        return validations[id(candidate.settings)].score(candidate.part, seed_share)

    scores = {candidate.name: score(candidate, SCREENING_SHARE) for candidate in candidates}
    limit = SHORTLIST_RATIO * min(scores.values()).cost
    shortlist = [candidate for candidate in candidates if scores[candidate.name].cost <= limit]
    scores |= {candidate.name: score(candidate) for candidate in shortlist}
    lowest = min(scores[candidate.name] for candidate in shortlist)
    best = next(each for each in shortlist if not lowest.beats(scores[each.name], MARGIN))
    if not quiet:
        log.info("%s", _announcement(job, best, scores))
    return best.part, validations[id(best.settings)]


def shipped_policy(problem: Problem) -> Policy | None:
    """Return the problem's shipped policy, if it has one."""
    path = problem.policies.shipped
    return Policy.load(path).for_problem(problem) if path else None


def unit_of(job: Job) -> str:
    """Return the unit of a score, as in "relocations per retrieval"."""
    evaluator = job.problem.evaluator
    if isinstance(evaluator, ReplayEvaluator):
        return f"{evaluator.cost_name} per {evaluator.job_name}"
    return "per job"


def _candidates(job: Job, dataset: Dataset, space: Space) -> list[Candidate]:
    """Return the candidates in order of preference, with the rules last."""
    histories = job.problem.simulator.histories
    assert histories is not None
    minutes = job.config.budget.minutes
    seconds = TUNING_SHARE * (job.started + 60 * minutes - time.perf_counter()) if minutes else None
    part = given_or_random(job, dataset.settings, space)
    variants = histories.tune(dataset.settings, dataset.training, seconds)

    leader = getattr(variants.for_rules, "leader", None)
    has_given = job.start is not None and job.part in job.start.parts
    if leader and not has_given:
        part = _playing_with(part, variants.for_rules)
        return [Candidate(f"the {leader} rule, as asked", part, variants.for_rules)]
    name = "the given policy" if has_given else "the shipped policy"
    trained = part if has_given else _shipped_part(job, space)
    rules = _rule_candidates(job, histories, variants.for_rules, space)
    if trained is None:
        return rules
    settings = variants.for_policy
    return [Candidate(name, _playing_with(trained, settings), settings), *rules]


def _shipped_part(job: Job, space: Space) -> Part | None:
    """Return the shipped weights, with none on the flags of own rules, if they fit the network."""
    shipped = shipped_policy(job.problem)
    if shipped is None:
        return None
    part = shipped.parts[job.part]
    if part.record.network != job.config.network:
        log.warning("The shipped policy has another network, so training cannot start from it.")
        return None
    part = part.with_features(space.features)
    return Part(replace(part.record, rules=space.actions), part.weights)


def _rule_candidates(
    job: Job, histories: Histories, settings: Any, space: Space
) -> list[Candidate]:
    """Return a network that follows each rule, built in or the user's own."""
    network = job.config.network
    assert isinstance(network, Scorer)
    own = {name: f"{FLAG}{name}" for name in getattr(settings, "own", ())}
    candidates = []
    for rule, feature in (dict(histories.rule_features) | own).items():
        index = space.features.index(feature)
        part = following(network, space, index, stream(job.config.seed, "weights"))
        name = f"the {rule} rule"
        candidates.append(Candidate(name, _playing_with(part, settings), settings))
    return candidates


def following(network: Scorer, space: Space, feature: int, rng: np.random.Generator) -> Part:
    """Return a new network that prefers the candidate with the most of one feature.

    The first feature is a rule's score, which the prior follows. Any other is a flag, which the
    first unit of each layer passes on. The prior would outvote it, so such a network has none.
    """
    weights = network.initial(space, rng)
    weights["actor.head.weight"][:] = 0
    if feature == 0:
        network = replace(network, prior=network.prior or RULE_LOGIT)
    else:
        network = replace(network, prior=0.0)
        for depth in range(network.layers):
            weights[f"actor.{depth}.weight"][:, 0] = 0
            weights[f"actor.{depth}.weight"][0 if depth else feature, 0] = 1
            if depth:
                weights[f"actor.{depth}.context"][:, 0] = 0
        weights["actor.head.weight"][0] = RULE_LOGIT
    return Part(Record(network, space.actions, space.features, config={}, commands=()), weights)


def _playing_with(part: Part, settings: Any) -> Part:
    """Return the part with a record that holds these of the problem's settings and no others."""
    return Part(replace(part.record, config={"problem": plain(settings)}), part.weights)


def _announcement(job: Job, best: Candidate, scores: dict[str, Score]) -> str:
    """Return which candidate the run starts from, and how much more each of the others costs."""
    cost = scores[best.name].cost
    lines = [f"Starting from {best.name}: {cost:.3f} {unit_of(job)} on the held-out weeks."]
    for name, other in sorted(scores.items(), key=lambda item: item[1]):
        if name != best.name:
            difference = f" ({other.cost / cost - 1:+.1%})" if cost else ""
            lines.append(f"  {other.cost:.3f}{difference} for {name}")
    return "\n".join(lines)
