"""The calls that a live yard has heard of, and the pools that follow from them."""

from collections.abc import Iterable
from typing import Protocol

import msgspec
from msgspec.structs import replace

from stowline.io.dates import HOUR
from stowline.problems.yard.kernels.records import NONE
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.live.stays import Facts, News, Plan, Stay, nan_if_none
from stowline.problems.yard.pools import SAME_CALL_HOURS, Traits, pool_key


class Call(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known under the name of a call."""

    number: int
    first_plans: list[float] = []  # See `pool_key`.
    revisions: list[News] = []  # They were made for the whole call.
    superseded: list[float] = []  # Its containers had these plans before those revisions.

    def revisions_at(self, time: float) -> list[News]:
        """Return the revisions, unless the call has sailed, so that its name means another."""
        return self.revisions if self.revisions and not has_lapsed(self.revisions[-1], time) else []


class CallTable(Protocol):
    """Calls by their names. A dict will do."""

    def get(self, name: str, /) -> Call | None:
        """Return the call of this name, if there is one."""

    def __setitem__(self, name: str, call: Call, /) -> None: ...

    def __len__(self) -> int: ...


class Calls:
    """Books containers on calls, which it numbers as a replay does: in the order of turning up."""

    def __init__(self, layout: Layout, outbound: CallTable, inbound: CallTable):
        self._rules = layout.pool
        self._table = outbound
        self._inbound = inbound

    def new_stay(self, container: str, facts: Facts, arrival: float, keep: bool = True) -> Stay:
        """Return an arrival's stay. Without `keep`, as for advice, nothing is remembered."""
        stay = Stay(container, facts, arrival, facts.weight_kg)
        if facts.inbound_call:
            known = self._inbound.get(facts.inbound_call)
            call = known or Call(len(self._inbound) + 1)
            stay.inbound_number = call.number
            if keep and not known:
                self._inbound[facts.inbound_call] = call
        self.book(stay, Plan(facts.planned, facts.call), keep)
        if facts.appointment is not None:
            self.book(stay, Plan(facts.appointment, facts.call, True), keep)
        return stay

    def book(self, stay: Stay, plan: Plan, keep: bool = True) -> None:
        """Give a stay a plan, with the number of its call and with its pool."""
        known = self._table.get(plan.call) if plan.call else Call(NONE)
        call = known or Call(len(self._table) + 1)
        stay.plan = plan
        stay.call_number = call.number
        stay.pool = None
        if self._rules:
            first_plans = call.first_plans.copy()
            planned_hour = nan_if_none(plan.planned) / HOUR
            key = pool_key(self._rules, _traits(stay.facts), plan.call, planned_hour, first_plans)
            stay.pool = None if key is None else msgspec.json.encode(key).decode()
            call = replace(call, first_plans=first_plans)
        if keep and call != known:
            self._table[plan.call] = call

    def revise(self, name: str, news: News, stays: Iterable[Stay]) -> None:
        """Remember a whole call's new plan for later arrivals. `stays` still have their old one."""
        call = self._table.get(name) or Call(len(self._table) + 1)
        earlier = call.revisions_at(news.known)
        plans = {*(call.superseded if earlier else ()), *(each.planned for each in earlier)}
        for stay in stays:
            plans.add(stay.plan.planned)
            if stay.facts.call == name:
                plans.add(stay.facts.planned)
        superseded = sorted(plan for plan in plans if plan is not None)
        self._table[name] = replace(call, revisions=[*earlier, news], superseded=superseded)

    def news_for(self, facts: Facts, arrival: float) -> list[News]:
        """Return the revisions of an arrival's call, unless it brings a newer plan of its own."""
        call = self._table.get(facts.call) if facts.call else None
        revisions = call.revisions_at(arrival) if call else []
        if call is None or not revisions or facts.planned is None:
            return revisions
        if call.superseded:
            return revisions if facts.planned in call.superseded else []
        # Nobody has said what the old plan was, and most revisions are delays.
        return revisions if facts.planned < nan_if_none(revisions[-1].planned) else []


def has_lapsed(news: News, time: float) -> bool:
    """Return whether a plan lies too far back to be about a container that arrives at `time`."""
    return time > max(news.known, news.planned or news.known) + SAME_CALL_HOURS * HOUR


def _traits(facts: Facts) -> Traits:
    weight_kg = nan_if_none(facts.weight_kg)
    return Traits(
        facts.length_ft, facts.cargo, facts.imo_class, weight_kg, facts.mode, facts.port, facts.line
    )
