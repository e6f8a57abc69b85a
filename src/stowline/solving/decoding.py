"""From scores to solutions: a greedy pass, sampled runs, or a beam."""

import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stowline.core.env import Agent, Env, Rule
from stowline.core.errors import InputError, StowlineError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.core.rng import stream
from stowline.core.solver import SearchLimits
from stowline.jit.decorators import kernel
from stowline.jit.timer import clock
from stowline.solving.with_rules import episodes

BATCH = 512  # instances played at once
BATCH_CELLS = 2_000_000  # and the most that their sizes may add up to
MAX_WIDTH = 4096
BRANCHES = 3  # actions tried from each state that a beam keeps
RECENT_BYTES = 2**24
UNLIMITED = SearchLimits(deadline=math.inf)

# Scores by observation. An environment is played by one network, and they go when it does.
_recent: WeakKeyDictionary[Env, dict[bytes, np.ndarray]] = WeakKeyDictionary()

Watcher = Callable[[Env, np.ndarray, np.ndarray], None]


class Episodes(NamedTuple):
    returns: np.ndarray
    decisions: np.ndarray


class DeadEnd(StowlineError):
    """An unfinished episode has no legal action, or no score: a fault in the problem's code."""

    def __init__(self) -> None:
        super().__init__("an unfinished episode has no legal action with a finite score")


def log_softmax(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Log-probabilities over the legal actions; -inf for the others."""
    if not mask.any(1).all():
        raise DeadEnd
    scores = np.where(mask, scores, -np.inf)
    scores -= scores.max(1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(1, keepdims=True))


def score_running(env: Env, network: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """A network's scores, without spending it on finished episodes or on grids it has just seen.

    A greedy agent that is lost walks in circles until its steps run out.
    """
    obs, mask = env.buffers[:2]
    if env.size == 1:
        return network(obs, mask)
    scores, rows = np.zeros(mask.shape, np.float32), np.flatnonzero(~env.done)
    if env.space.kind != "grid":
        scores[rows] = network(obs[rows], mask[rows])
        return scores
    recent = _recent.setdefault(env, {})
    if len(recent) * obs[0].nbytes > RECENT_BYTES:
        recent.clear()
    keys = [obs[row].tobytes() + mask[row].tobytes() for row in rows.tolist()]
    if new := {key: row for key, row in zip(keys, rows.tolist(), strict=True) if key not in recent}:
        unseen = list(new.values())
        recent.update(zip(new, network(obs[unseen], mask[unseen]), strict=True))
    if keys:
        scores[rows] = [recent[key] for key in keys]
    return scores


def must_stop(limits: SearchLimits) -> bool:
    """Return whether a search's time is up, or it has been interrupted."""
    return clock() >= limits.deadline or limits.stop.is_set()


def play(
    env: Env, rule: Rule, limits: SearchLimits = UNLIMITED, watch: Watcher | None = None
) -> Episodes:
    """Take the best legal action until every episode ends, or until the limits say to stop."""
    played = Episodes(np.zeros(env.size), np.zeros(env.size, np.int64))
    actions = np.zeros(env.size, np.int64)
    _, mask, reward, terminated, truncated, *_ = env.buffers
    running = int((~env.done).sum())
    while running and not must_stop(limits):
        scores = rule(env)
        if not _choose(scores, mask, terminated, truncated, actions, played.decisions):
            raise DeadEnd
        if watch:
            watch(env, scores, actions)
        env.step(actions)
        running = _collect(reward, terminated, truncated, played.returns)
    return played


def batches(instances: Sequence[Instance]) -> Iterator[list[int]]:
    """Indices of instances that can be played side by side."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, instance in enumerate(instances):
        alike[instance.shape].append(index)
    for indices in alike.values():
        size = max(1, min(BATCH, BATCH_CELLS // instances[indices[0]].size))
        yield from (indices[at : at + size] for at in range(0, len(indices), size))


def single_pass(
    problem: Problem, instances: Sequence[Instance], agent: Agent, seed: int
) -> list[Answer]:
    """Return the agent's greedy answer to each instance, with no search and no fallback."""
    return problem.solver.single_passes(problem, instances, agent, seed)


def greedy_answers(
    problem: Problem, instances: Sequence[Instance], agent: Agent, seed: int
) -> list[Answer]:
    """Play the instances in batches, always taking the agent's best legal action."""
    answers = {}
    for number, batch in enumerate(batches(instances)):
        chosen = [instances[index] for index in batch]
        env = episodes(problem, agent.settings, len(chosen), _seed(seed, agent, number), chosen)
        env.reset(np.arange(env.size), np.arange(env.size))
        decisions = play(env, agent.scores).decisions
        for row, index in enumerate(batch):
            solution = problem.simulator.solution(chosen[row], env, row)
            answers[index] = Answer(solution, agent.name, int(decisions[row]))
    return [answers[index] for index in range(len(instances))]


def costs(
    problem: Problem, instances: Sequence[Instance], answers: Sequence[Answer | None]
) -> np.ndarray:
    """Checked costs; infinite where there is no feasible answer."""
    pairs = zip(instances, answers, strict=True)
    found = (answer and problem.checker.result(instance, answer).cost for instance, answer in pairs)
    return np.array([np.inf if cost is None else cost for cost in found], float)


def decode(problem: Problem, instance: Instance, agent: Agent, search: SearchLimits) -> Answer:
    """Return the best answer of sampling or a beam, which is the problem's own if it has one."""
    answer = problem.solver.decode(problem, instance, agent, search)
    if search.stop.is_set() and not answer.optimal:
        return answer._replace(method=f"{answer.method}, interrupted")
    return answer


def best_of_rounds(
    problem: Problem, instance: Instance, agent: Agent, search: SearchLimits
) -> Answer:
    """Make the greedy pass, then decode once at a fixed width, or wider and wider."""
    method = _sample if search.decoder == "sample" else _beam
    widest = max(1, min(MAX_WIDTH, BATCH_CELLS // instance.size))
    if search.width and search.width > widest:
        raise InputError(f"the width is limited to {widest} for an instance of this size")
    best = Answer(None, agent.name)
    best_return = -math.inf
    width = 1
    for attempt in itertools.count():
        started = clock()
        seed = _seed(search.seed, agent, attempt)
        env = episodes(problem, agent.settings, width, seed, [instance])
        env.reset(np.arange(width), np.zeros(width, np.int64))
        # Only an environment that always holds a whole solution may cut its first pass short.
        limits = search if attempt or env.anytime else UNLIMITED
        returns = (method if attempt else _greedy)(env, agent.scores, limits)
        returns[~(env.buffers.terminated | env.anytime)] = -math.inf
        row = int(returns.argmax())
        if attempt == 0 or returns[row] > best_return + 1e-9:
            name = f"{agent.name}, {search.decoder or 'beam'} of {width}" if attempt else agent.name
            if not env.done[row] and not search.stop.is_set():
                name += ", stopped at the time limit"
            best = Answer(problem.simulator.solution(instance, env, row), name)
            best_return = returns[row]
        if must_stop(search) or (attempt and (search.width or width == widest)):
            break
        # Time grows no faster than width, so a round of this width ends by the deadline.
        now = clock()
        affordable = width * (search.deadline - now) / (now - started)
        width = search.width or int(min(widest, 8 * width, max(2 * BRANCHES, affordable)))
    return best


def _seed(seed: int, agent: Agent, number: int) -> int:
    """Each agent and each batch breaks its own ties; mirrored rules would otherwise agree."""
    return (seed << 64) + (zlib.crc32(agent.name.encode()) << 32) + number


def _greedy(env: Env, rule: Rule, limits: SearchLimits) -> np.ndarray:
    return play(env, rule, limits).returns


def _sample(env: Env, rule: Rule, limits: SearchLimits) -> np.ndarray:
    rng = stream(env.seed, "sample")
    # The best score under Gumbel noise is a draw from the softmax.
    return _greedy(env, lambda env: rule(env) + rng.gumbel(size=env.buffers.mask.shape), limits)


def _beam(env: Env, rule: Rule, limits: SearchLimits) -> np.ndarray:
    """Try the best few actions from the states with the best return so far, likeliest first."""
    returns, likelihood = np.zeros(env.size), np.zeros(env.size)
    alive = np.arange(env.size) == 0
    while not (done := env.done).all() and not must_stop(limits):
        # A finished episode has one child: itself.
        mask = np.where(done[:, None], np.arange(len(env.space.actions)) == 0, env.buffers.mask)
        chances = log_softmax(rule(env), mask)
        order = np.lexsort((-likelihood, -returns.round(9)))
        order = order[alive[order]]
        if env.anytime:  # equal returns mean one solution, reached in another order
            order = order[np.diff(returns[order].round(9), prepend=np.inf) != 0]
        tried = np.argsort(-chances[order], axis=1, kind="stable")[:, :BRANCHES]
        rank, branch = np.nonzero(mask[order[:, None], tried])
        alive = np.arange(env.size) < len(rank)
        parents = np.resize(order[rank], env.size)
        actions = np.resize(tried[rank, branch], env.size)
        env.clone(parents)
        env.step(actions)
        returns = returns[parents] + env.buffers.reward
        likelihood = likelihood[parents] + chances[parents, actions]
    return returns


@kernel
def _choose(
    scores: np.ndarray,
    mask: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    actions: np.ndarray,
    decisions: np.ndarray,
) -> bool:
    """The first best legal action of each unfinished episode. False if one has none."""
    for row in range(len(actions)):
        if terminated[row] or truncated[row]:
            continue
        best = -np.inf
        for action in range(mask.shape[1]):
            if mask[row, action] and scores[row, action] > best:
                best, actions[row] = scores[row, action], action
        if best == -np.inf:
            return False
        decisions[row] += 1
    return True


@kernel
def _collect(
    reward: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, returns: np.ndarray
) -> int:
    """Add up the rewards, and count the episodes that go on."""
    running = 0
    for row in range(len(returns)):
        returns[row] += reward[row]
        running += not (terminated[row] or truncated[row])
    return running
