"""From scores to solutions: a greedy pass, sampled runs, or a beam.

Each plays a problem's environment with the scores of a rule or a network. Sampling and the beam use
one episode of the environment for each unit of their width.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.env import Agent, Env, Rule
from stowline.core.errors import InputError, StowlineError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.core.rng import stream
from stowline.core.solver import SearchLimits
from stowline.jit.decorators import kernel
from stowline.jit.timer import clock
from stowline.solving.widening import Widening
from stowline.solving.with_rules import episodes

BATCH = 512  # At most this many instances are played at once.
MAX_BATCH_SIZE = 2_000_000  # Their sizes add up to at most this.
MAX_WIDTH = 4096
BRANCHES = 3  # A beam tries this many actions from each state that it keeps.
WIDENING = Widening(min_width=2 * BRANCHES, growth=8, last_growth=8)
UNLIMITED = SearchLimits(deadline=math.inf)


StepCallback = Callable[[Env, np.ndarray, np.ndarray], None]  # It takes the scores and actions.


class Episodes(NamedTuple):
    """The totals of played episodes, each as (episodes,)."""

    returns: np.ndarray
    decisions: np.ndarray


class DeadEnd(StowlineError):
    """An unfinished episode has no legal action, or no score: a fault in the problem's code."""

    def __init__(self) -> None:
        super().__init__("an unfinished episode has no legal action with a finite score")


def log_softmax(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return log-probabilities as (episodes, actions), with -inf for the illegal actions."""
    if not mask.any(1).all():
        raise DeadEnd
    scores = np.where(mask, scores, -np.inf)
    scores -= scores.max(1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(1, keepdims=True))


def must_stop(limits: SearchLimits) -> bool:
    """Return whether a search's time is up, or it has been interrupted."""
    return clock() >= limits.deadline or limits.stop.is_set()


def play(
    env: Env, rule: Rule, limits: SearchLimits = UNLIMITED, watch: StepCallback | None = None
) -> Episodes:
    """Take the best legal action until every episode ends, or until the limits say to stop.

    `watch` is called before each step.
    """
    if env.space.is_priced:
        return _play_priced(env, rule)
    played = Episodes(np.zeros(env.size), np.zeros(env.size, np.int64))
    actions = np.zeros(env.size, np.int64)
    mask = env.buffers.mask
    terminated = env.buffers.terminated
    truncated = env.buffers.truncated
    running = int((~env.done).sum())
    while running and not must_stop(limits):
        scores = rule(env)
        if not _choose_best(scores, mask, terminated, truncated, actions, played.decisions):
            raise DeadEnd
        if watch:
            watch(env, scores, actions)
        further = env.finish(rule, actions) if limits is UNLIMITED and not watch else None
        if further is None:
            env.step(actions)
        else:
            played.decisions[:] += further
        running = _add_rewards(env.buffers.reward, terminated, truncated, played.returns)
    return played


def _play_priced(env: Env, rule: Rule) -> Episodes:
    """Hand the rule's scores to the environment until every episode ends."""
    played = Episodes(np.zeros(env.size), np.zeros(env.size, np.int64))
    while not (done := env.done).all():
        env.step(rule(env))
        played.returns[:] += env.buffers.reward
        played.decisions[:] += ~done
    return played


def batches(instances: Sequence[Instance]) -> Iterator[list[int]]:
    """Yield the indices of instances that can be played side by side."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, instance in enumerate(instances):
        alike[instance.shape].append(index)
    for indices in alike.values():
        size = max(1, min(BATCH, MAX_BATCH_SIZE // instances[indices[0]].size))
        for start in range(0, len(indices), size):
            yield indices[start : start + size]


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
        env_seed = batch_seed(seed, agent, number)
        env = episodes(problem, agent.settings, len(chosen), env_seed, chosen)
        env.reset(np.arange(env.size), np.arange(env.size))
        decisions = play(env, agent.scores).decisions
        for row, index in enumerate(batch):
            solution = problem.simulator.solution(chosen[row], env, row)
            answers[index] = Answer(solution, agent.name, int(decisions[row]))
    return [answers[index] for index in range(len(instances))]


def greedy_answer(
    problem: Problem, instance: Instance, agent: Agent, limits: SearchLimits
) -> Answer:
    """Return the agent's single pass, which has no solution if the limits end it too early."""
    env = episodes(problem, agent.settings, 1, batch_seed(limits.seed, agent, 0), [instance])
    env.reset(np.arange(1), np.arange(1))
    [decisions] = play(env, agent.scores, limits).decisions
    if not (env.done.all() or env.anytime):
        return Answer(None, agent.name)
    return Answer(problem.simulator.solution(instance, env, 0), agent.name, int(decisions))


def costs(
    problem: Problem, instances: Sequence[Instance], answers: Sequence[Answer | None]
) -> np.ndarray:
    """Return the checked cost of each answer, or infinity where there is no feasible one."""
    checked = np.full(len(instances), np.inf)
    for index, (instance, answer) in enumerate(zip(instances, answers, strict=True)):
        cost = problem.checker.result(instance, answer).cost if answer else None
        if cost is not None:
            checked[index] = cost
    return checked


def decode(problem: Problem, instance: Instance, agent: Agent, limits: SearchLimits) -> Answer:
    """Return the best answer of sampling or a beam, which is the problem's own if it has one."""
    answer = problem.solver.decode(problem, instance, agent, limits)
    if limits.stop.is_set() and not answer.optimal:
        return answer._replace(method=f"{answer.method}, interrupted")
    return answer


def best_of_rounds(
    problem: Problem, instance: Instance, agent: Agent, limits: SearchLimits
) -> Answer:
    """Make the greedy pass, then decode once at a fixed width, or wider and wider."""
    decoder = _sample if limits.decoder == "sample" else _beam
    best = Answer(None, agent.name)
    best_return = -math.inf
    for number, width in enumerate(_widths(instance, limits)):
        env = episodes(
            problem, agent.settings, width, batch_seed(limits.seed, agent, number), [instance]
        )
        env.reset(np.arange(width), np.zeros(width, np.int64))
        is_greedy_pass = number == 0
        if is_greedy_pass:
            # Only an environment that always holds a whole solution may cut this pass short.
            returns = play(env, agent.scores, limits if env.anytime else UNLIMITED).returns
            method = agent.name
        else:
            returns = decoder(env, agent.scores, limits)
            method = f"{agent.name}, {limits.decoder or 'beam'} of {width}"
        if not env.anytime:
            returns[~env.buffers.terminated] = -math.inf
        row = int(returns.argmax())
        if is_greedy_pass or returns[row] > best_return + 1e-9:
            if not env.done[row] and not limits.stop.is_set():
                method += ", stopped at the time limit"
            best = Answer(problem.simulator.solution(instance, env, row), method)
            best_return = returns[row]
        if must_stop(limits):
            break
    return best


def _widths(instance: Instance, limits: SearchLimits) -> Iterable[int]:
    """Return the width of each round. The first is 1, for the greedy pass."""
    max_width = max(1, min(MAX_WIDTH, MAX_BATCH_SIZE // instance.size))
    if not limits.width:
        return WIDENING.widths(max_width, limits.deadline)
    if limits.width > max_width:
        raise InputError(f"the width is limited to {max_width} for an instance of this size")
    return [1, limits.width]


def batch_seed(seed: int, agent: Agent, number: int) -> int:
    """Return a seed for each agent and batch. With one seed, mirrored rules would agree on ties."""
    return (seed << 64) + (zlib.crc32(agent.name.encode()) << 32) + number


def _sample(env: Env, rule: Rule, limits: SearchLimits) -> np.ndarray:
    """Draw every action from the softmax of its scores, and return the episodes' returns."""
    rng = stream(env.seed, "sample")

    def noisy_rule(env: Env) -> np.ndarray:
        # The best score under Gumbel noise is a draw from the softmax.
        return rule(env) + rng.gumbel(size=env.buffers.mask.shape)

    return play(env, noisy_rule, limits).returns


def _beam(env: Env, rule: Rule, limits: SearchLimits) -> np.ndarray:
    """Run a beam from the environment's first episode, and return the episodes' returns.

    States rank by their return so far, and then by the probability of their actions. The best few
    actions of the best states fill the next level.
    """
    returns = np.zeros(env.size)
    path_log_probs = np.zeros(env.size)
    num_states = 1  # The episodes after these are copies that only fill up the batch.
    only_first_action = np.arange(len(env.space.actions)) == 0
    while not (done := env.done).all() and not must_stop(limits):
        # A finished episode has one child, which is itself.
        mask = np.where(done[:, None], only_first_action, env.buffers.mask)
        log_probs = log_softmax(rule(env), mask)
        ranking = np.lexsort((-path_log_probs, -returns.round(9)))
        ranking = ranking[ranking < num_states]
        if env.anytime:  # Equal returns then mean one solution, reached in another order.
            ranking = ranking[np.diff(returns[ranking].round(9), prepend=np.inf) != 0]
        best_actions = np.argsort(-log_probs[ranking], axis=1, kind="stable")[:, :BRANCHES]
        ranks, branches = np.nonzero(mask[ranking[:, None], best_actions])
        num_states = len(ranks)
        # Resizing drops the worst children, or repeats children to fill the batch.
        parents = np.resize(ranking[ranks], env.size)
        actions = np.resize(best_actions[ranks, branches], env.size)
        env.clone(parents)
        env.step(actions)
        returns = returns[parents] + env.buffers.reward
        path_log_probs = path_log_probs[parents] + log_probs[parents, actions]
    return returns


@kernel
def _choose_best(
    scores: np.ndarray,
    mask: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    actions: np.ndarray,
    decisions: np.ndarray,
) -> bool:
    """Write the best legal action of each unfinished episode. Return False if one has none."""
    for row in range(len(actions)):
        if terminated[row] or truncated[row]:
            continue
        best_score = -np.inf
        for action in range(mask.shape[1]):
            if mask[row, action] and scores[row, action] > best_score:
                best_score = scores[row, action]
                actions[row] = action
        if best_score == -np.inf:
            return False
        decisions[row] += 1
    return True


@kernel
def _add_rewards(
    reward: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, returns: np.ndarray
) -> int:
    """Add the rewards to the returns, and count the episodes that go on."""
    running = 0
    for row in range(len(returns)):
        returns[row] += reward[row]
        if not (terminated[row] or truncated[row]):
            running += 1
    return running
