"""A live yard's arrays, and the policy that ranks stacks on them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.settings import parse
from stowline.core.user_rules import find
from stowline.jit.callbacks import RuleCallback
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
from stowline.problems.yard.env import space_of
from stowline.problems.yard.housekeeping import housekeepers
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.kernels import live as kernels
from stowline.problems.yard.kernels.features import FEATURE_NAMES, as_records
from stowline.problems.yard.kernels.housekeeping import Method
from stowline.problems.yard.kernels.pools import LINK, UNLINKED, count_links
from stowline.problems.yard.kernels.records import CONTAINER, NONE, Shortlist, StackScores, Stock
from stowline.problems.yard.kernels.rules import FIELDS
from stowline.problems.yard.layout import Layout
from stowline.solving import with_rules


class Candidate(NamedTuple):
    """A legal stack, with the policy's probability of choosing it and the features that it saw."""

    stack: int
    probability: float
    features: np.void


class Advisor:
    """Ranks stacks by their numbers, for containers that are arrays (1,) of CONTAINER."""

    def __init__(self, layout: Layout, part: Part, settings: YardSettings):
        space = space_of(settings)
        part.check(with_rules.extended(space, FEATURE_NAMES, settings) if settings.own else space)
        self.encoder = Encoder(settings.weight_classes_kg)
        self._layout = layout
        self._part = part
        self._settings = settings
        self._num_actions = len(space.actions)

        site = self.encoder.site(layout)
        num_stacks = len(site.stacks)
        containers = np.zeros((num_stacks, site.blocks["tiers"].max()), CONTAINER)
        self._state = kernels.LiveState(
            site=site,
            stock=Stock(
                containers,
                np.zeros(num_stacks, np.int64),
                park_cranes(len(site.blocks)),
                stale_summaries(num_stacks),
                np.zeros(containers.shape, np.float32),
                *empty_calls(settings, num_stacks),
            ),
            model=_departure_model(part),
            weights=encode_weights(settings.risk),
            scores=StackScores.allocate(num_stacks, len(site.blocks)),
            stream=np.zeros(1, np.uint64),
            max_scored=settings.max_scored,
            housekeeper=housekeepers(layout, settings)[:1],
        )
        self._links = np.zeros(0, LINK)
        self._rules = [
            RuleCallback(find("yard", name), FIELDS, num_stacks) for name in settings.own
        ]
        self._callbacks = np.array([rule.address for rule in self._rules], np.int64)

    def start_clock(self, hour_of_week: float) -> None:
        """Say which hour of the week is hour 0."""
        # Yards with one policy share its tables.
        trucks = self._state.model.trucks.copy()
        trucks["first_hour"] = hour_of_week
        self._state = self._state._replace(model=self._state.model._replace(trucks=trucks))

    def encode(self, plan: tuple, arrival: Arrival) -> tuple:
        """Return the fields of a CONTAINER, and extend the tables if its kind or port is new."""
        fields = self.encoder.container(plan, arrival)
        state = self._state
        if len(self.encoder.kinds) > len(state.site.accepts):
            site = state.site._replace(accepts=self.encoder.accepts(self._layout))
            state = state._replace(site=site)
        if len(self.encoder.ports) > len(state.model.port_ranks):
            ranks = port_ranks(
                self._settings.departure_parameters or DepartureParameters(),
                list(self.encoder.ports),
            )
            state = state._replace(model=state.model._replace(port_ranks=ranks))
        self._state = state
        return fields

    def rank(
        self, container: np.ndarray, origin: int, now: float, wanted: Sequence[int] | None
    ) -> list[Candidate]:
        """Return the legal ones of the `wanted` stacks, or else of the rules', best first."""
        return self._rank(self._state, container, origin, now, wanted)

    def restacking(self, block: int, now: float) -> tuple[int, list[Candidate]]:
        """Return the stack of a block whose top container is most worth moving, and its targets.

        If no move is worthwhile, the stack is NONE.
        """
        state = self._state._replace(is_housekeeping=True)
        if state.housekeeper["method"][0] == Method.OFF:
            return NONE, []
        origin = kernels.choose_restacking(state, block, now)
        if origin == NONE:
            return NONE, []
        top = state.stock.containers[origin, [state.stock.height[origin] - 1]]
        return origin, self._rank(state, top, origin, now, None)

    def member_to_take(self, stack: int, tier: int) -> tuple[int, int]:
        """Return the stack and the tier, from 0, of the member to take for the one in a slot."""
        state = self._state
        if len(self._links) == 0 or tier >= state.stock.height[stack]:
            return stack, tier
        return kernels.find_member(self._links, state.site, state.stock, stack, tier)

    def reserve_pools(self, num_pools: int) -> None:
        """Make room in the index for this many pools."""
        length = count_links(self._state.stock.containers.size, num_pools)
        if length > len(self._links):
            self._links = np.concatenate([self._links, np.full(length, np.array(UNLINKED, LINK))])

    def _rank(
        self,
        state: kernels.LiveState,
        container: np.ndarray,
        origin: int,
        now: float,
        wanted: Sequence[int] | None,
    ) -> list[Candidate]:
        shortlist = Shortlist.allocate(self._num_actions, self._callbacks)
        if wanted is not None:
            if not wanted:
                return []
            shortlist = shortlist._replace(picks=np.full(len(set(wanted)), NONE))
        stacks = np.array(sorted(set(wanted or ())), np.int64)
        obs = np.empty((1, len(shortlist.picks), len(FEATURE_NAMES)), np.float32)
        features = as_records(obs)[0]
        if not kernels.propose(state, container, origin, now, stacks, shortlist, features):
            return []

        is_legal = shortlist.picks != NONE
        stacks = self._state.scores.stack[shortlist.picks]
        if self._rules:
            for rule in self._rules:
                rule.check()
            is_proposed = stacks[:, None] == shortlist.stacks[-len(self._rules) :]
            obs = with_rules.flagged(obs, is_proposed[None], self._settings)
        actions = is_legal.nonzero()[0]
        logits = self._part.logits(obs, is_legal[None])[0, actions].astype(float)
        odds = np.exp(logits - logits.max())
        probabilities = (odds / odds.sum()).tolist()
        return [
            Candidate(int(stacks[actions[index]]), probabilities[index], features[actions[index]])
            for index in np.argsort(-logits, kind="stable").tolist()
        ]

    def stack_all(self, containers: np.ndarray, stacks: Sequence[int]) -> None:
        """Stack containers, (n,) of CONTAINER, from the ground up."""
        kernels.stack_all(self._state, containers, np.array(stacks, np.int64))
        for stack in stacks:
            self._relist(stack)

    def commit(self, container: np.ndarray, origin: int, target: int, now: float) -> None:
        """Move the cranes, and note the container's chance of blocking on `target`."""
        if origin != NONE or target != NONE:
            kernels.commit(self._state, container, origin, target, now)

    def set_stack(self, stack: int, containers: Sequence[np.ndarray]) -> None:
        """Replace what stands in a stack. One that is too high is simply full."""
        stock = self._state.stock
        stock.height[stack] = min(len(containers), stock.containers.shape[1])
        for tier in range(stock.height[stack]):
            stock.containers[stack, tier] = containers[tier][0]
        stock.summaries["period"][stack] = np.nan
        self._relist(stack)

    def set_closed(self, stack: int, is_closed: bool) -> None:
        """Close a stack, or open it again."""
        self._state.site.stacks["is_closed"][stack] = is_closed

    def _relist(self, stack: int) -> None:
        if len(self._links) > 0:
            kernels.relist(self._links, self._state.site, self._state.stock, stack)


@functools.lru_cache(8)
def _departure_model(part: Part) -> DepartureModel:
    settings = parse(YardSettings, part.record.config["problem"])
    return tabulate(settings.departure_parameters or DepartureParameters(), [""])
