"""The yard's transition: apply an action, then go through the log's events to the next decision.

The stock is the containers that stand in the yard, and a visit is one container's stay there. The
container in hand is the one that needs a stack: it has just arrived, it is in the way of one that
leaves, or an idle crane restacks it (`housekeeping`). A step puts it on the stack that the action
stands for, and then repeats the following until the agent must decide.

1. Handle events until another container is in hand. A retrieval remains the current event until
   its container is dug out, so one event can take several decisions.
2. Sample that container's legal stacks (`sampling`) and score them (`risk`). If there are none, it
   goes to the overflow area, which has no limit and needs no digging.
3. Let a rule choose among them (`rules`), or else show a shortlist (`candidates`) to the agent.
   In a whole replay, the agent's network runs inside the kernel.

Only this module, `handling` and `retrievals` get an `Episode`, which holds both the future and the
stock. The other kernels are handed a `Decision` or the stock, which hold only the present.
"""

import numpy as np

from stowline.core.env import Buffers
from stowline.io.dates import HOUR
from stowline.jit.decorators import inline, inline_source, kernel, subroutine
from stowline.policy.compiled import best_action
from stowline.problems.yard.departures import DepartureModel
from stowline.problems.yard.events import EventKind, Pool
from stowline.problems.yard.kernels.calls import update_calls
from stowline.problems.yard.kernels.candidates import pick_proposals, propose_by_rules
from stowline.problems.yard.kernels.episode import (
    OVERFLOW,
    Episode,
    State,
    Workspace,
    episode_of,
    tier_of,
)
from stowline.problems.yard.kernels.features import describe
from stowline.problems.yard.kernels.handling import (
    container_in_hand,
    move_container,
    stack_container,
    unspent_charges,
)
from stowline.problems.yard.kernels.housekeeping import (
    Method,
    choose_stack,
    score_worthwhile_stacks,
)
from stowline.problems.yard.kernels.inbound import update_inbound
from stowline.problems.yard.kernels.pools import update_index
from stowline.problems.yard.kernels.records import (
    NONE,
    Decision,
    Record,
)
from stowline.problems.yard.kernels.retrievals import retrieve
from stowline.problems.yard.kernels.risk import score_stacks
from stowline.problems.yard.kernels.rules import Rule, best_by, best_by_user_rule
from stowline.problems.yard.kernels.summaries import touch

RESTART = -1  # In place of an action, it runs a new episode up to its first decision.


@kernel
def step(
    pool: Pool,
    state: State,
    buffers: Buffers,
    workspace: Workspace,
    rule: int,
    rows: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Take an action in each episode of `rows`, and go on to its next decision or its end.

    `actions` has an entry for each of `rows`. Unless `rule` is AGENT, that rule makes every
    decision, so RESTART plays the whole episode.
    """
    for position, row in enumerate(rows):
        action = actions[position]
        episode = episode_of(pool, state, workspace, buffers.instance[row], row)
        cost = 0.0
        if not (buffers.terminated[row] or buffers.truncated[row]):
            if action != RESTART:
                chance = state.blocking_chances[row, action]
                cost += move_container(episode, state.proposals[row, action], chance)
            cost += _advance(episode, pool.models, state, buffers, workspace, rule)
        episode.progress.cost += cost
        if action != RESTART:
            buffers.reward[row] = -cost


@inline
def _advance(
    episode: Episode,
    models: DepartureModel,
    state: State,
    buffers: Buffers,
    workspace: Workspace,
    rule: int,
) -> float:
    """Go on until the agent must decide or the episode ends, and return the cost on the way."""
    progress = episode.progress
    row = episode.row
    cost = 0.0
    while True:
        cost += _handle_events(episode)
        if progress.event == progress.end:
            return cost + _end_episode(episode, buffers)

        # The risk rule decides in the warm-up, so that all methods take over the same stock.
        is_warm_up = _is_warm_up(episode)
        streams = state.shared_stream if is_warm_up else buffers.streams
        decider = Rule.RISK.value if is_warm_up else rule
        log = buffers.instance[row]
        decision = _decision(episode, models, log, workspace, streams[row : row + 1])
        if decision.is_housekeeping:
            housekeeper = workspace.housekeepers[int(is_warm_up)]
            if not _find_housekeeping(episode, decision, housekeeper):
                progress.event += 1
                continue
            decision = _decision(episode, models, log, workspace, decision.stream)
            count = score_worthwhile_stacks(decision, housekeeper)
        else:
            count = score_stacks(decision, workspace.max_scored)
        if count == 0:
            cost += move_container(episode, OVERFLOW, 0.0)
            continue
        if decider in (Rule.AGENT.value, Rule.NETWORK.value):
            _ask_agent(decision, count, state, buffers, workspace, row)
            if decider == Rule.AGENT:
                return cost
            avoided = _sole_proposer(workspace.shortlist.stacks, workspace.dropped)
            action = best_action(workspace.network, buffers.obs[row], buffers.mask[row], avoided)
            index = workspace.shortlist.picks[action]
        else:
            index = _choose(decider, decision, count, workspace.shortlist.callbacks)
        scores = decision.scores
        cost += move_container(episode, scores.stack[index], scores.blocking_chance[index])


@inline
def _end_episode(episode: Episode, buffers: Buffers) -> float:
    """Mark an episode as ended. At the log's end, return the refunds that are due, as a cost."""
    is_log_over = episode.progress.end == episode.timeline.extent[0].num_events
    buffers.terminated[episode.row] = is_log_over
    buffers.truncated[episode.row] = not is_log_over
    return -unspent_charges(episode) if is_log_over else 0.0


@inline
def _is_warm_up(episode: Episode) -> bool:
    progress = episode.progress
    return bool(progress.event < max(progress.begin, episode.timeline.extent[0].take_over))


@subroutine
def _find_housekeeping(episode: Episode, decision: Decision, housekeeper: Record) -> bool:
    """Take in hand a container that an idle crane should restack, and return whether there is one.

    A crane makes one move a turn. If it finds none, it looks again only in the next hour.
    """
    if housekeeper.method == Method.OFF:
        return False
    time = episode.timeline.events[episode.progress.event].time
    for block, crane in enumerate(episode.stock.cranes):
        if time < max(crane.next_turn, crane.last_work + housekeeper.idle_seconds):
            continue
        stack = choose_stack(decision, housekeeper, block)
        if stack != NONE:
            crane.next_turn = time + 1
            episode.progress.digging = stack
            return True
        crane.next_turn = HOUR * (time // HOUR + 1)
    return False


@inline
def _sole_proposer(stacks: np.ndarray, action: int) -> int:
    """Return the action if no other proposes its stack, and else NONE."""
    if action == NONE:
        return NONE
    for other, stack in enumerate(stacks):
        if other != action and stack == stacks[action]:
            return NONE
    return action


@inline
def _choose(rule: int, decision: Decision, count: int, callbacks: np.ndarray) -> int:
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
        models.call_timings[log, event.model],
        models.trucks[log, event.model],
    )
    update_calls(model, episode.stock, event.hour)
    # Before an episode begins, those that leave are skipped, so every call would look slow.
    if episode.progress.event >= episode.progress.begin:
        update_inbound(model, episode.stock, event.hour)
    container, origin = container_in_hand(episode)
    return Decision(
        episode.site,
        episode.stock,
        model,
        container,
        origin,
        event.hour,
        workspace.weights[int(_is_warm_up(episode))],
        workspace.scores,
        stream,
        event.kind == EventKind.HOUSEKEEPING,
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
        if event.kind == EventKind.HOUSEKEEPING and progress.event >= progress.begin:
            progress.digging = 0  # Any stack will do until `_find_housekeeping` chooses one.
            break
        if event.kind == EventKind.HOUSEKEEPING:
            progress.event += 1
        elif episode.timeline.leaves[event.visit] < progress.begin:
            # An episode that begins in mid-log stacks only the containers that are there by then.
            progress.event += 1
        elif event.kind == EventKind.ARRIVAL:
            break
        elif event.kind == EventKind.STOCK:
            container = episode.timeline.containers[event.visit]
            cost += stack_container(episode, container, event.detail, 0.0)
            update_index(episode.links, episode.site, episode.stock, int(event.detail))
            progress.event += 1
        elif event.kind == EventKind.NEWS:
            _revise_plan(episode, event)
            progress.event += 1
        else:
            cost += retrieve(episode, event)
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
    container = episode.stock.containers[stack, tier_of(episode, event.visit)]
    container.planned = plan.planned
    container.delay_distribution = plan.delay_distribution
    container.call = plan.call
    container.pool = plan.pool
    update_index(episode.links, episode.site, episode.stock, int(stack))
    touch(episode.stock, stack)
