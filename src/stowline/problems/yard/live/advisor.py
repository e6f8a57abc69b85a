"""A live yard's arrays, and the decisions that are made on them.

A decision changes the random stream, the tables of calls and the stacks' summaries, and later
decisions depend on all three. So advice works on copies of them, and each move that is really made
runs its decision again on the originals. The same moves then lead to the same state as in a replay.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.env import Agent, reset_stream
from stowline.core.rng import seeds
from stowline.core.settings import parse
from stowline.policy.file import Part
from stowline.problems.yard.departures import DepartureModel, port_ranks, tabulate
from stowline.problems.yard.encoding import (
    Arrival,
    Encoder,
    empty_calls,
    encode_weights,
    park_cranes,
    stale_summaries,
)
from stowline.problems.yard.housekeeping import housekeepers
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.kernels import live as kernels
from stowline.problems.yard.kernels.housekeeping import Method
from stowline.problems.yard.kernels.live import NOT_MOVED, LiveState
from stowline.problems.yard.kernels.pools import LINK, UNLINKED, count_links
from stowline.problems.yard.kernels.records import CONTAINER, NONE, StackScores, Stock
from stowline.problems.yard.kernels.summaries import SUMMARY_HOURS
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.live.ranking import Candidate, Ranker
from stowline.solving.decoding import batch_seed

# These fields of the stock hold for a period.
TABLES = ("calls", "inbound")
SUMMARIES = ("summaries", "departures")


class Request(NamedTuple):
    """When advice is wanted, and which stacks it must keep off."""

    now: float
    idle_turns: Sequence[float] = ()  # A replay's cranes would have looked for work at these hours.
    barred: np.ndarray | None = None  # (stacks,) of bool


class Advisor:
    """Ranks stacks by their numbers, for containers that are arrays (1,) of CONTAINER."""

    def __init__(self, layout: Layout, agent: Agent):
        assert isinstance(agent.scores, Part)
        settings = agent.settings
        self.period: float | None = None  # The last move's decision was made in this period.
        # A new model does not renew the summaries, so until the period ends they are state too.
        self.has_older_summaries = False
        self._layout = layout
        self._encoder = Encoder(settings.weight_classes_kg)
        self._parameters = settings.departure_parameters or _PRIORS

        site = self._encoder.site(layout)
        num_stacks = len(site.stacks)
        containers = np.zeros((num_stacks, site.blocks["tiers"].max()), CONTAINER)
        self.state = LiveState(
            site=site,
            stock=Stock(
                containers,
                np.zeros(num_stacks, np.int64),
                park_cranes(len(site.blocks)),
                stale_summaries(num_stacks),
                np.zeros(containers.shape, np.float32),
                *empty_calls(settings, num_stacks),
            ),
            model=_departure_model(agent.scores),
            weights=encode_weights(settings.risk),
            scores=StackScores.allocate(num_stacks, len(site.blocks)),
            stream=seeds(reset_stream(batch_seed(0, agent, 0), 0), 1),
            max_scored=settings.max_scored,
            housekeeper=housekeepers(layout, settings)[:1],
        )
        self._ranker = Ranker(agent.scores, settings, num_stacks)
        self._links = np.zeros(0, LINK)
        self._periods = self.state.stock.summaries["period"]
        self._copies = {name: getattr(self.state.stock, name).copy() for name in TABLES + SUMMARIES}
        self._copied_for: tuple | None = None  # The copies are up to date for such a request.
        self._open_stacks = site.stacks.copy()

    def encode(self, plan: tuple, arrival: Arrival) -> tuple:
        """Return the fields of a CONTAINER, and extend the tables if its kind or port is new."""
        fields = self._encoder.container(plan, arrival)
        state = self.state
        if len(self._encoder.kinds) > len(state.site.accepts):
            site = state.site._replace(accepts=self._layout.accepts(self._encoder.kinds))
            state = state._replace(site=site)
        if len(self._encoder.ports) > len(state.model.port_ranks):
            ranks = port_ranks(self._parameters, list(self._encoder.ports))
            state = state._replace(model=state.model._replace(port_ranks=ranks))
        self.state = state
        return fields

    def start_clock(self, hour_of_week: float) -> None:
        """Say which hour of the week is hour 0."""
        # Yards with one policy share its tables.
        trucks = self.state.model.trucks.copy()
        trucks["first_hour"] = hour_of_week
        self.state = self.state._replace(model=self.state.model._replace(trucks=trucks))
        self._copied_for = None

    def use_forecasts(self, parameters: DepartureParameters | None) -> None:
        """Forecast with a model that was fitted to the yard's own past, or else with the priors."""
        parameters = parameters or _PRIORS
        if parameters is not self._parameters:
            self._parameters = parameters
            model = tabulate(parameters, list(self._encoder.ports))
            model.trucks["first_hour"] = self.state.model.trucks["first_hour"]
            self.state = self.state._replace(model=model)
            self.has_older_summaries = True
            self._copied_for = None

    def rank(
        self, container: np.ndarray, origin: int, request: Request, wanted: Sequence[int] | None
    ) -> list[Candidate]:
        """Return the legal ones of the `wanted` stacks, or else of the rules', best first."""
        if wanted is not None and not wanted:
            return []
        state, now = self._rehearsal(request)
        candidates = self._ranker.proposed if wanted is None else self._ranker.among(wanted)
        if kernels.decide(state, candidates, container, origin, NOT_MOVED, now) == NONE:
            return []
        return self._ranker.ranked(candidates)

    def restacking(self, block: int, request: Request) -> tuple[int, list[Candidate]]:
        """Return the stack of a block whose top container is most worth moving, and its targets.

        If no move is worthwhile, the stack is NONE.
        """
        state, now = self._rehearsal(request)
        state = state._replace(is_housekeeping=True)
        origin = _choose_restacking(state, block, now)
        if origin == NONE:
            return NONE, []
        top = state.stock.containers[origin, [state.stock.height[origin] - 1]]
        kernels.decide(state, self._ranker.proposed, top, origin, NOT_MOVED, now)
        return origin, self._ranker.ranked(self._ranker.proposed)

    def move(
        self, container: np.ndarray, origin: int, target: int, now: float, is_housekeeping: bool
    ) -> int:
        """Run a move's decision, and return the stack that the policy chooses, or NONE.

        The cranes move, and the container gets its chance of blocking. `set_stack` must follow.
        """
        now = self._enter(now)
        state = self.state
        is_wanted = not is_housekeeping
        if is_housekeeping and origin != NONE:
            restacking = state._replace(is_housekeeping=True)
            block = int(state.site.stacks["block"][origin])
            is_wanted = _choose_restacking(restacking, block, now) == origin
            state = restacking if is_wanted else state
        candidates = self._ranker.proposed
        choice = kernels.decide(state, candidates, container, origin, target, now)
        if choice != NONE and not candidates.has_network:
            choice = self._ranker.ranked(candidates)[0].stack
        return choice if is_wanted else NONE

    def lift_out(self, origin: int) -> None:
        """Move a crane as a retrieval does."""
        kernels.lift_out(self.state.site, self.state.stock, origin)

    def stand_idle(self, turns: Sequence[float]) -> None:
        """Bring the tables of calls up to date at these hours, as a replay's idle cranes do."""
        for turn in turns:
            kernels.choose_restacking(self.state, 0, self._enter(turn))

    def member_to_take(self, stack: int, tier: int) -> tuple[int, int]:
        """Return the stack and the tier, from 0, of the member to take for the one in a slot."""
        state = self.state
        if len(self._links) == 0 or tier >= state.stock.height[stack]:
            return stack, tier
        return kernels.find_member(self._links, state.site, state.stock, stack, tier)

    def reserve_pools(self, num_pools: int) -> None:
        """Make room in the index for this many pools."""
        length = count_links(self.state.stock.containers.size, num_pools)
        if length > len(self._links):
            self._links = np.concatenate([self._links, np.full(length, np.array(UNLINKED, LINK))])

    def stack_all(self, containers: np.ndarray, stacks: Sequence[int], now: float) -> None:
        """Replace the stock by containers, (n,) of CONTAINER, which are stacked in this order."""
        self.state.stock.height.fill(0)
        self._periods.fill(np.nan)
        self._links[:] = UNLINKED
        self._copied_for = None
        kernels.stack_all(self.state, containers, np.array(stacks, np.int64), now)
        for stack in dict.fromkeys(stacks):
            self.relist(stack)

    def set_stack(self, stack: int, containers: Sequence[np.ndarray]) -> None:
        """Replace what stands in a stack. One that is too high is simply full."""
        stock = self.state.stock
        tiers = containers[: stock.containers.shape[1]]
        stock.height[stack] = len(tiers)
        # Joining bytes is several times as fast as assigning records.
        data = b"".join([container.tobytes() for container in tiers])
        stock.containers[stack].view(np.uint8).data[: len(data)] = data
        self._periods[stack] = np.nan
        self._copied_for = None

    def relist(self, stack: int) -> None:
        """Bring the pools' index up to date after `set_stack`."""
        if len(self._links) > 0:
            kernels.relist(self._links, self.state.site, self.state.stock, stack)

    def set_closed(self, stack: int, is_closed: bool) -> None:
        """Close a stack, or open it again."""
        self.state.site.stacks["is_closed"][stack] = is_closed

    def _enter(self, now: float) -> float:
        """Return the hour of a move's decision, and begin its period if that is another."""
        now = self._not_late(now)
        if period_of(now) != self.period:
            self.period = period_of(now)
            self.has_older_summaries = False
            self._periods.fill(np.nan)
        self._copied_for = None
        return now

    def _not_late(self, now: float) -> float:
        """Count a message that is a little late as one of the present period."""
        if self.period is not None and self.period - SUMMARY_HOURS <= now < self.period:
            return self.period
        return now

    def _rehearsal(self, request: Request) -> tuple[LiveState, float]:
        """Return a state on which a decision leaves no trace, and the hour of that decision."""
        now = self._not_late(request.now)
        state = self.state
        site = state.site
        if request.barred is not None:
            self._open_stacks["is_closed"] = site.stacks["is_closed"] | request.barred
            site = site._replace(stacks=self._open_stacks)
        stock = state.stock._replace(**self._copies)
        state = state._replace(site=site, stock=stock, stream=state.stream.copy())
        key = (period_of(now), *request.idle_turns)
        if key != self._copied_for:
            for name, copy in self._copies.items():
                copy.view(np.uint8)[:] = getattr(self.state.stock, name).view(np.uint8)
            for turn in request.idle_turns:
                kernels.choose_restacking(state, 0, turn)
            if period_of(now) != self.period:
                stock.summaries["period"] = np.nan
            self._copied_for = key
        return state, now


_PRIORS = DepartureParameters()


def period_of(now: float) -> float:
    """Return the hour at which the period of the summaries began, as the kernels work it out."""
    return SUMMARY_HOURS * math.floor(float(np.float32(now)) / SUMMARY_HOURS)


def _choose_restacking(state: LiveState, block: int, now: float) -> int:
    if state.housekeeper["method"][0] == Method.OFF:
        return NONE
    return kernels.choose_restacking(state, block, now)


@functools.lru_cache(8)
def _departure_model(part: Part) -> DepartureModel:
    settings = parse(YardSettings, part.record.config["problem"])
    return tabulate(settings.departure_parameters or _PRIORS, [""])
