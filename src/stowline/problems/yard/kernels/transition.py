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
from the aisle, it also covers those behind it. If a pool or a housekeeping move spares a relocation
that has been charged, the charge is refunded.
"""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Buffers
from stowline.io.dates import HOUR
from stowline.jit.decorators import inline, inline_source, kernel, subroutine
from stowline.policy.compiled import CompiledScorer, best_action
from stowline.problems.yard.departures import DepartureModel
from stowline.problems.yard.events import EventKind, Pool, Timeline
from stowline.problems.yard.kernels.calls import update_calls
from stowline.problems.yard.kernels.candidates import pick_proposals, propose_by_rules
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.features import describe
from stowline.problems.yard.kernels.forecasts import same_pool
from stowline.problems.yard.kernels.housekeeping import (
    Method,
    choose_stack,
    score_worthwhile_stacks,
)
from stowline.problems.yard.kernels.masks import count_covered, covered_stack, next_to_lift
from stowline.problems.yard.kernels.pools import most_accessible, update_index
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
        ("digging", np.int64),  # It is the stack that is being dug in, or restacked from.
        ("account", np.int64),  # See `YardEnv.ledger`.
        ("cost", np.float64),  # It includes the cost of the moves before the first decision.
    ]
)

# A move's stack is where the container goes, which is OVERFLOW or, for a retrieval, NONE.
# If a retrieval takes another member of a pool, `substitute` is that one's visit, and else NONE.
MOVE = np.dtype([(name, np.int32) for name in ("event", "visit", "stack", "tier", "substitute")])


class State(NamedTuple):
    """All that changes during episodes. Each array has the episodes as its first axis."""

    containers: np.ndarray  # Those up to `stack_of` make up a `Stock`.
    height: np.ndarray
    cranes: np.ndarray
    summaries: np.ndarray
    departures: np.ndarray
    calls: np.ndarray
    stack_of: np.ndarray  # (episodes, visits): a stack, OVERFLOW, or NONE if it is not there
    is_charged: np.ndarray  # (episodes, visits): whether its next relocation is paid for
    links: np.ndarray  # (episodes, links) of LINK: the index of the pools, which may be empty
    progress: np.ndarray  # (episodes,) of PROGRESS
    proposals: np.ndarray  # (episodes, actions): the stack of each action
    blocking_chances: np.ndarray  # (episodes, actions): the forecast for each of those stacks
    shared_stream: np.ndarray  # (episodes,): breaks ties in the warm-up, alike for every seed


class Workspace(NamedTuple):
    """Scratch space, constants and outputs. Unlike `State`, it is never cloned or stored."""

    scores: StackScores
    shortlist: Shortlist
    weights: np.ndarray  # (2,) of RISK_WEIGHTS; the second serves in the warm-up
    housekeepers: np.ndarray  # (2,) of HOUSEKEEPER; the second serves in the warm-up
    obs: np.ndarray  # (episodes, actions) of FEATURES: a view of the observations
    moves: np.ndarray  # (episodes, moves) of MOVE; it has no room in training
    max_scored: int  # A decision scores about this many stacks, or all of them if it is 0.
    network: CompiledScorer
    dropped: int = NONE  # The network avoids a stack that only this action proposes.


class Episode(NamedTuple):
    """One episode's view of the pool and the state."""

    timeline: Timeline
    site: Site
    stock: Stock
    stack_of: np.ndarray
    is_charged: np.ndarray
    links: np.ndarray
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
        state.calls[row],
    )
    return Episode(
        timeline,
        site,
        stock,
        state.stack_of[row],
        state.is_charged[row],
        state.links[row],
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
            if buffers.terminated[row] and len(episode.links) > 0:
                cost -= _unspent_charges(episode)
            return cost

        # The risk rule decides in the warm-up, so that all methods take over the same stock.
        is_warm_up = _is_warm_up(episode)
        streams = state.shared_stream if is_warm_up else buffers.streams
        decider = Rule.RISK if is_warm_up else rule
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
            cost += _move_container(episode, OVERFLOW, 0.0)
            continue
        if decider in (Rule.AGENT, Rule.NETWORK):
            _ask_agent(decision, count, state, buffers, workspace, row)
            if decider == Rule.AGENT:
                return cost
            avoided = _sole_proposer(workspace.shortlist.stacks, workspace.dropped)
            action = best_action(workspace.network, buffers.obs[row], buffers.mask[row], avoided)
            index = workspace.shortlist.picks[action]
        else:
            index = _choose(decider, decision, count, workspace.shortlist.callbacks)
        scores = decision.scores
        cost += _move_container(episode, scores.stack[index], scores.blocking_chance[index])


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
        models.call_timings[log, event.model],
    )
    update_calls(model, episode.stock, event.hour)
    container, origin = _container_in_hand(episode)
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
        if event.kind == EventKind.HOUSEKEEPING:
            if progress.event >= progress.begin:
                progress.digging = 0  # Any stack will do until `_find_housekeeping` chooses one.
                break
            progress.event += 1
        elif episode.timeline.leaves[event.visit] < progress.begin:
            # An episode that begins in mid-log stacks only the containers that are there by then.
            progress.event += 1
        elif event.kind == EventKind.ARRIVAL:
            break
        elif event.kind == EventKind.STOCK:
            container = episode.timeline.containers[event.visit]
            cost += _stack_container(episode, container, event.detail, 0.0)
            update_index(episode.links, episode.site, episode.stock, int(event.detail))
            progress.event += 1
        elif event.kind == EventKind.NEWS:
            _revise_plan(episode, event)
            progress.event += 1
        else:
            progress.digging = episode.stack_of[event.visit]
            has_choice = len(episode.links) > 0 and event.kind == EventKind.RETRIEVAL
            if has_choice and progress.digging >= 0:
                cost += _retrieve_from_pool(episode, event.visit)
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
    container = episode.stock.containers[stack, _tier_of(episode, event.visit)]
    container.planned = plan.planned
    container.delay_distribution = plan.delay_distribution
    container.call = plan.call
    container.pool = plan.pool
    update_index(episode.links, episode.site, episode.stock, int(stack))
    touch(episode.stock, stack)


@inline
def _tier_of(episode: Episode, visit: int) -> int:
    """Return the tier, from 0, of a visit's container, which must stand in a stack."""
    tier = 0
    while episode.stock.containers[episode.stack_of[visit], tier].visit != visit:
        tier += 1
    return tier


@subroutine
def _retrieve_from_pool(episode: Episode, visit: int) -> float:
    """Take the most accessible member of a visit's pool, or dig for it, and return the cost."""
    site = episode.site
    stock = episode.stock
    leaves = episode.timeline.leaves
    cost = 0.0
    while episode.stack_of[visit] != NONE:
        own_stack = int(episode.stack_of[visit])
        own_tier = _tier_of(episode, visit)
        stack, tier = most_accessible(episode.links, site, stock, own_stack, own_tier)
        lifted = next_to_lift(site, stock, stack)
        top = stock.containers[lifted, stock.height[lifted] - 1].visit
        if leaves[top] == leaves[visit]:
            cost += _retrieve_free_containers(episode, top)
        elif top == stock.containers[stack, tier].visit:
            cost += _trade_places(episode, visit, top)
            first_move = episode.progress.num_moves
            cost += _retrieve_free_containers(episode, visit)
            if len(episode.moves) > 0:
                episode.moves[first_move].substitute = top
        else:
            episode.progress.digging = stack
            break
    return cost


@inline
def _trade_places(episode: Episode, wanted: int, taken: int) -> float:
    """Give the wanted container the other's visit, and the reverse. Return the change in charges.

    The taken one leaves at once, so only its visit matters.
    """
    stock = episode.stock
    stack = int(episode.stack_of[wanted])
    tier = _tier_of(episode, wanted)
    staying = stock.containers[stack, tier]
    leaving = stock.containers[episode.stack_of[taken], _tier_of(episode, taken)]
    weight_kg = staying.weight_kg
    chance = staying.blocking_chance
    stock.containers[stack, tier] = leaving
    staying.weight_kg = weight_kg
    staying.blocking_chance = chance
    leaving.visit = wanted
    touch(stock, stack)
    episode.stack_of[wanted] = episode.stack_of[taken]
    episode.stack_of[taken] = stack

    # Who blocks whom has changed in the stack of the one that stays.
    cost = 0.0
    for above in range(tier, stock.height[stack]):
        visit = stock.containers[stack, above].visit
        cost -= episode.is_charged[visit]
        cost += _charge(episode, stack, above)
    return cost


@subroutine
def _unspent_charges(episode: Episode) -> int:
    """Return how many containers of the stock were charged a relocation that has not come."""
    count = 0
    for stack, height in enumerate(episode.stock.height):
        for tier in range(height):
            count += episode.is_charged[episode.stock.containers[stack, tier].visit]
    return count


@subroutine
def _retrieve_free_containers(episode: Episode, visit: int) -> float:
    """Take containers off a visit's stack, top first, while they leave at the visit's instant.

    For a reach stacker, the stacks in front come first. Return the cost, less any refunds.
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
    refunds = 0
    while stock.height[stack] > 0:
        lifted = next_to_lift(site, stock, stack)
        top = stock.containers[lifted, stock.height[lifted] - 1]
        if leaves[top.visit] != leaves[visit]:
            break
        _record_move(episode, top.visit, NONE)
        seconds += crane_seconds(site, stock, lifted, NONE, True)
        stock.height[lifted] -= 1
        episode.stack_of[top.visit] = NONE
        refunds += episode.is_charged[top.visit]
        _note_change(episode, lifted)
    return site.operation[0].cost_per_second * seconds - refunds


@inline
def _note_change(episode: Episode, stack: int) -> None:
    """Keep a stack's summary, the pools' index and the crane's last work up to date."""
    touch(episode.stock, stack)
    update_index(episode.links, episode.site, episode.stock, int(stack))
    event = episode.timeline.events[episode.progress.event]
    if event.kind != EventKind.HOUSEKEEPING:
        episode.stock.cranes[episode.site.stacks[stack].block].last_work = event.time


@inline_source
def _container_in_hand(episode: Episode) -> tuple[Record, int]:
    """Return the container that needs a stack, and the stack that it leaves or NONE."""
    event = episode.timeline.events[episode.progress.event]
    if event.kind == EventKind.ARRIVAL:
        return episode.timeline.containers[event.visit], NONE
    stock = episode.stock
    origin = next_to_lift(episode.site, stock, episode.progress.digging)
    return stock.containers[origin, stock.height[origin] - 1], origin


@subroutine
def _move_container(episode: Episode, stack: int, blocking_chance: float) -> float:
    """Put the container in hand on a stack or in the overflow area, and return the cost."""
    container, origin = _container_in_hand(episode)
    is_free = episode.timeline.events[episode.progress.event].kind == EventKind.HOUSEKEEPING
    cost = 0.0
    if origin != NONE:
        # A relocation that no placement has paid for is charged now. This happens with a reach
        # stacker, where a container can be in the way without covering an earlier one itself.
        cost += 0 if is_free else 1
        cost -= episode.is_charged[container.visit]
    if stack == OVERFLOW:
        episode.stack_of[container.visit] = OVERFLOW
        cost += OVERFLOW_COST
    else:
        cost += _stack_container(episode, container, stack, blocking_chance)
    _record_move(episode, container.visit, stack)

    target = NONE if stack == OVERFLOW else stack
    seconds = crane_seconds(episode.site, episode.stock, origin, target, True)
    if origin != NONE:
        episode.stock.height[origin] -= 1
        _note_change(episode, origin)
    if target != NONE:
        _note_change(episode, target)
    if origin == NONE:
        episode.progress.event += 1
    return cost if is_free else cost + episode.site.operation[0].cost_per_second * seconds


@inline
def _stack_container(
    episode: Episode, container: Record, stack: int, blocking_chance: float
) -> float:
    """Add a container to a stack. Return 1 if it covers one that leaves earlier, and else 0."""
    stock = episode.stock
    tier = stock.height[stack]
    stock.containers[stack, tier] = container
    stock.containers[stack, tier].blocking_chance = blocking_chance
    stock.height[stack] = tier + 1
    touch(stock, stack)
    episode.stack_of[container.visit] = stack
    return _charge(episode, stack, tier)


@inline
def _charge(episode: Episode, stack: int, tier: int) -> float:
    """Note and return whether a container covers one that leaves earlier and is not of its pool."""
    stock = episode.stock
    leaves = episode.timeline.leaves
    container = stock.containers[stack, tier]
    is_blocking = False
    for position in range(count_covered(episode.site, stack)):
        covered = covered_stack(episode.site, stack, position)
        if covered == NONE:
            continue
        for below in range(tier if covered == stack else stock.height[covered]):
            other = stock.containers[covered, below]
            is_earlier = leaves[other.visit] < leaves[container.visit]
            is_blocking |= is_earlier and not same_pool(container, other)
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
    move.substitute = NONE
    episode.progress.num_moves += 1
