"""The yard's transition: apply an action, then go through the log's events to the next decision.

The stock is the containers that stand in the yard, and a visit is one container's stay there. The
container in hand is the one that needs a stack: it has just arrived, or it is in the way of one
that leaves and must be relocated. A step puts it on the stack that the action stands for, and then
repeats the following until the agent must decide.

1. Handle events until another container is in hand. A retrieval remains the current event until
   its container is dug out, so one event can take several decisions.
2. Sample that container's legal stacks (`sampling`) and score them (`risk`). If there are none, it
   goes to the overflow area, which has no limit and needs no digging.
3. Let a rule choose among them (`rules`), or else show a shortlist (`candidates`) to the agent.
   In a whole replay, the agent's network runs inside the kernel.

This is the only kernel code that holds both the future and the stock. It hands the other kernels a
`Decision`, which holds only the present.

Costs are counted in relocations. A placement is charged one at once if, in hindsight, it covers a
container that leaves earlier. The relocation itself is then free, so over a whole log the charges
add up to the true cost. A container covers those below it. In a block that a reach stacker works
from the aisle, it also covers those behind it.
"""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import inline, inline_source, kernel, subroutine
from stowline.policy.compiled import CompiledScorer, best_action
from stowline.problems.yard.departures import DepartureModel
from stowline.problems.yard.events import EventKind, Pool, Timeline
from stowline.problems.yard.kernels.candidates import pick_proposals, propose_by_rules
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.features import describe
from stowline.problems.yard.kernels.masks import count_covered, covered_stack, next_to_lift
from stowline.problems.yard.kernels.records import (
    NONE,
    Decision,
    Record,
    Shortlist,
    Site,
    StackScores,
    Stock,
)
from stowline.problems.yard.kernels.risk import score_stacks
from stowline.problems.yard.kernels.rules import Rule, best_by, best_by_user_rule
from stowline.problems.yard.kernels.summaries import touch
from stowline.problems.yard.layout import OVERFLOW_COST

RESTART = -1  # In place of an action, it runs a new episode up to its first decision.
OVERFLOW = -2  # In place of a stack, it is the overflow area.

PROGRESS = np.dtype(
    [
        ("event", np.int64),  # It is the next event to handle.
        ("begin", np.int64),  # The episode covers the events from `begin` up to `end`.
        ("end", np.int64),
        ("num_moves", np.int64),
        ("num_decisions", np.int64),  # The agent has been asked this often.
        ("account", np.int64),  # See `YardEnv.ledger`.
        ("cost", np.float64),  # It includes the cost of the moves before the first decision.
    ]
)

# A move's stack is where the container goes, which is OVERFLOW or, for a retrieval, NONE.
MOVE = np.dtype([(name, np.int32) for name in ("event", "visit", "stack", "tier")])


class State(NamedTuple):
    """All that changes during episodes. Each array has the episodes as its first axis."""

    containers: np.ndarray  # Those up to `stack_of` make up a `Stock`.
    height: np.ndarray
    cranes: np.ndarray
    summaries: np.ndarray
    departures: np.ndarray
    stack_of: np.ndarray  # (episodes, visits): a stack, OVERFLOW, or NONE if it is not there
    is_charged: np.ndarray  # (episodes, visits): whether its next relocation is paid for
    progress: np.ndarray  # (episodes,) of PROGRESS
    proposals: np.ndarray  # (episodes, actions): the stack of each action
    blocking_chances: np.ndarray  # (episodes, actions): the forecast for each of those stacks
    shared_stream: np.ndarray  # (episodes,): breaks ties in the warm-up, alike for every seed


class Workspace(NamedTuple):
    """Scratch space, constants and outputs. Unlike `State`, it is never cloned or stored."""

    scores: StackScores
    shortlist: Shortlist
    weights: np.ndarray  # (1,) of RISK_WEIGHTS
    obs: np.ndarray  # (episodes, actions) of FEATURES: a view of the observations
    moves: np.ndarray  # (episodes, moves) of MOVE; it has no room in training
    max_scored: int  # A decision scores about this many stacks, or all of them if it is 0.
    network: CompiledScorer


class Episode(NamedTuple):
    """One episode's view of the pool and the state."""

    timeline: Timeline
    site: Site
    stock: Stock
    stack_of: np.ndarray
    is_charged: np.ndarray
    progress: Record
    moves: np.ndarray
    row: int  # It is the episode's index in the state and the buffers.


@kernel
def step(
    pool: Pool,
    state: State,
    buffers: Buffers,
    workspace: Workspace,
    rule: Rule,
    rows: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Take an action in each episode of `rows`, and go on to its next decision or its end.

    `actions` has an entry for each of `rows`. Unless `rule` is AGENT, that rule makes every
    decision, so RESTART plays the whole episode.
    """
    for position, row in enumerate(rows):
        action = actions[position]
        episode = _episode(pool, state, workspace, buffers.instance[row], row)
        cost = 0.0
        if not (buffers.terminated[row] or buffers.truncated[row]):
            if action != RESTART:
                chance = state.blocking_chances[row, action]
                cost += _move_container(episode, state.proposals[row, action], chance)
            cost += _advance(episode, pool.models, state, buffers, workspace, rule)
        episode.progress.cost += cost
        if action != RESTART:
            buffers.reward[row] = -cost


@inline_source
def _episode(pool: Pool, state: State, workspace: Workspace, log: int, row: int) -> Episode:
    timelines = pool.timelines
    timeline = Timeline(
        timelines.extent[log],
        timelines.events[log],
        timelines.containers[log],
        timelines.plans[log],
        timelines.leaves[log],
    )
    sites = pool.sites
    site = Site(
        sites.blocks[log],
        sites.stacks[log],
        sites.accepts[log],
        sites.separations[log],
        sites.operation[log],
    )
    stock = Stock(
        state.containers[row],
        state.height[row],
        state.cranes[row],
        state.summaries[row],
        state.departures[row],
    )
    return Episode(
        timeline,
        site,
        stock,
        state.stack_of[row],
        state.is_charged[row],
        state.progress[row],
        workspace.moves[row],
        row,
    )


@inline
def _advance(
    episode: Episode,
    models: DepartureModel,
    state: State,
    buffers: Buffers,
    workspace: Workspace,
    rule: Rule,
) -> float:
    """Go on until the agent must decide or the episode ends, and return the cost on the way."""
    progress = episode.progress
    row = episode.row
    extent = episode.timeline.extent[0]
    cost = 0.0
    while True:
        cost += _handle_events(episode)
        if progress.event == progress.end:
            buffers.terminated[row] = progress.end == extent.num_events
            buffers.truncated[row] = not buffers.terminated[row]
            return cost

        # The risk rule decides in the warm-up, so that all methods take over the same stock.
        is_warm_up = progress.event < max(progress.begin, extent.take_over)
        streams = state.shared_stream if is_warm_up else buffers.streams
        decider = Rule.RISK if is_warm_up else rule
        log = buffers.instance[row]
        decision = _decision(episode, models, log, workspace, streams[row : row + 1])
        count = score_stacks(decision, workspace.max_scored)
        if count == 0:
            cost += _move_container(episode, OVERFLOW, 0.0)
            continue
        if decider in (Rule.AGENT, Rule.NETWORK):
            _ask_agent(decision, count, state, buffers, workspace, row)
            if decider == Rule.AGENT:
                return cost
            action = best_action(workspace.network, buffers.obs[row], buffers.mask[row])
            index = workspace.shortlist.picks[action]
        else:
            index = _choose(decider, decision, count, workspace.shortlist.callbacks)
        scores = decision.scores
        cost += _move_container(episode, scores.stack[index], scores.blocking_chance[index])


@inline
def _choose(rule: Rule, decision: Decision, count: int, callbacks: np.ndarray) -> int:
    """Return the index of a rule's choice among the first `count` of `decision.scores`."""
    if rule == Rule.USER:
        return best_by_user_rule(callbacks[0], decision, count)
    return best_by(rule, decision, count)


@inline_source
def _decision(
    episode: Episode, models: DepartureModel, log: int, workspace: Workspace, stream: np.ndarray
) -> Decision:
    """Return what may be known about the container in hand at the current event."""
    event = episode.timeline.events[episode.progress.event]
    model = DepartureModel(
        models.distributions[log, event.model],
        models.port_ranks[log, event.model],
        models.loading_orders[log, event.model],
    )
    container, origin = _container_in_hand(episode)
    return Decision(
        episode.site,
        episode.stock,
        model,
        container,
        origin,
        event.hour,
        workspace.weights[0],
        workspace.scores,
        stream,
    )


@inline
def _ask_agent(
    decision: Decision, count: int, state: State, buffers: Buffers, workspace: Workspace, row: int
) -> None:
    """Write the observation and the mask, and remember what each action stands for."""
    shortlist = workspace.shortlist
    propose_by_rules(decision, count, shortlist)
    pick_proposals(shortlist)
    describe(decision, count, shortlist, workspace.obs[row])
    for action, index in enumerate(shortlist.picks):
        buffers.mask[row, action] = index != NONE
        state.proposals[row, action] = shortlist.stacks[action]
        # A masked action is never taken, so any stack's chance does for it.
        state.blocking_chances[row, action] = decision.scores.blocking_chance[max(index, 0)]
    # The decision's account is the first block that accepts the container.
    account = 0
    while not decision.site.accepts[decision.container.kind, account]:
        account += 1
    state.progress[row].account = account
    state.progress[row].num_decisions += 1


@subroutine
def _handle_events(episode: Episode) -> float:
    """Handle events until a container needs a stack or the episode ends. Return their cost."""
    progress = episode.progress
    cost = 0.0
    while progress.event < progress.end:
        event = episode.timeline.events[progress.event]
        if episode.timeline.leaves[event.visit] < progress.begin:
            # An episode that begins in mid-log stacks only the containers that are there by then.
            progress.event += 1
        elif event.kind == EventKind.ARRIVAL:
            break
        elif event.kind == EventKind.STOCK:
            container = episode.timeline.containers[event.visit]
            cost += _stack_container(episode, container, event.detail, 0.0)
            progress.event += 1
        elif event.kind == EventKind.NEWS:
            _revise_plan(episode, event)
            progress.event += 1
        else:
            cost += _retrieve_free_containers(episode, event.visit)
            is_buried = episode.stack_of[event.visit] != NONE
            if is_buried and event.kind == EventKind.RETRIEVAL:
                # The event is handled again after each relocation, until its container is free.
                break
            progress.event += 1
    return cost


@inline
def _revise_plan(episode: Episode, event: Record) -> None:
    """Give a stacked container the planned departure that the news announces."""
    stack = episode.stack_of[event.visit]
    if stack in (NONE, OVERFLOW):
        return
    plan = episode.timeline.plans[event.detail]
    for tier in range(episode.stock.height[stack]):
        container = episode.stock.containers[stack, tier]
        if container.visit == event.visit:
            container.planned = plan.planned
            container.delay_distribution = plan.delay_distribution
            container.call = plan.call
    touch(episode.stock, stack)


@inline
def _retrieve_free_containers(episode: Episode, visit: int) -> float:
    """Take containers off a visit's stack, top first, while they leave at the visit's instant.

    For a reach stacker, the stacks in front come first. Return the cost of the crane's time.
    """
    site = episode.site
    stock = episode.stock
    leaves = episode.timeline.leaves
    stack = episode.stack_of[visit]
    if stack == OVERFLOW:
        _record_move(episode, visit, NONE)
        episode.stack_of[visit] = NONE
    if stack in (NONE, OVERFLOW):
        return 0.0

    seconds = 0.0
    while stock.height[stack] > 0:
        lifted = next_to_lift(site, stock, stack)
        top = stock.containers[lifted, stock.height[lifted] - 1]
        if leaves[top.visit] != leaves[visit]:
            break
        _record_move(episode, top.visit, NONE)
        seconds += crane_seconds(site, stock, lifted, NONE, True)
        stock.height[lifted] -= 1
        touch(stock, lifted)
        episode.stack_of[top.visit] = NONE
    return site.operation[0].cost_per_second * seconds


@inline_source
def _container_in_hand(episode: Episode) -> tuple[Record, int]:
    """Return the container that needs a stack, and the stack that it leaves or NONE."""
    event = episode.timeline.events[episode.progress.event]
    if event.kind == EventKind.ARRIVAL:
        return episode.timeline.containers[event.visit], NONE
    stock = episode.stock
    origin = next_to_lift(episode.site, stock, int(episode.stack_of[event.visit]))
    return stock.containers[origin, stock.height[origin] - 1], origin


@subroutine
def _move_container(episode: Episode, stack: int, blocking_chance: float) -> float:
    """Put the container in hand on a stack or in the overflow area, and return the cost."""
    container, origin = _container_in_hand(episode)
    cost = 0.0
    # A relocation that no placement has paid for is charged now. This happens with a reach stacker,
    # where a container can be in the way without covering an earlier one itself.
    if origin != NONE and not episode.is_charged[container.visit]:
        cost += 1
    if stack == OVERFLOW:
        episode.stack_of[container.visit] = OVERFLOW
        cost += OVERFLOW_COST
    else:
        cost += _stack_container(episode, container, stack, blocking_chance)
    _record_move(episode, container.visit, stack)

    target = NONE if stack == OVERFLOW else stack
    seconds = crane_seconds(episode.site, episode.stock, origin, target, True)
    if origin == NONE:
        episode.progress.event += 1
    else:
        episode.stock.height[origin] -= 1
        touch(episode.stock, origin)
    return cost + episode.site.operation[0].cost_per_second * seconds


@inline
def _stack_container(
    episode: Episode, container: Record, stack: int, blocking_chance: float
) -> float:
    """Add a container to a stack. Return 1 if it covers one that leaves earlier, and else 0."""
    stock = episode.stock
    leaves = episode.timeline.leaves
    is_blocking = False
    for position in range(count_covered(episode.site, stack)):
        covered = covered_stack(episode.site, stack, position)
        for tier in range(0 if covered == NONE else stock.height[covered]):
            is_blocking |= leaves[stock.containers[covered, tier].visit] < leaves[container.visit]

    tier = stock.height[stack]
    stock.containers[stack, tier] = container
    stock.containers[stack, tier].blocking_chance = blocking_chance
    stock.height[stack] = tier + 1
    touch(stock, stack)
    episode.stack_of[container.visit] = stack
    episode.is_charged[container.visit] = is_blocking
    return 1.0 * is_blocking


@inline
def _record_move(episode: Episode, visit: int, stack: int) -> None:
    """Note a move, unless this is training. The container is already on top of its new stack."""
    if len(episode.moves) == 0:
        return
    move = episode.moves[episode.progress.num_moves]
    move.event = episode.progress.event
    move.visit = visit
    move.stack = stack
    move.tier = episode.stock.height[stack] if stack >= 0 else 0
    episode.progress.num_moves += 1
