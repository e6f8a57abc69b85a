"""Carrying out the events of one batch, in memory and in the database alike."""

from stowline.problems.yard.live import snapshots
from stowline.problems.yard.live.actions import MOVES, Action
from stowline.problems.yard.live.journal import MoveRow
from stowline.problems.yard.live.reports import Receipt
from stowline.problems.yard.live.shadow import AdviceLog
from stowline.problems.yard.live.state import YardState
from stowline.problems.yard.live.stays import News
from stowline.problems.yard.live.visits import arrive, depart, revise

MAX_EARLY_NEWS = 20  # So many plans are kept for a container that has yet to arrive.


class Batch:
    """The events of one transaction, which an `Overlay` has found possible."""

    def __init__(self, state: YardState, advice: AdviceLog):
        self._state = state
        self._tracker = state.tracker
        self._journal = state.journal
        self._advice = advice
        self.first_moves: dict[str, MoveRow] = {}  # Any advice was for a container's first move.

    def record(self, action: Action) -> Receipt:
        """Carry out one event."""
        self._state.refits.prepare_event(action.time)
        self._state.reservations.expire(action.time)
        self._tracker.advance(action.time)
        if action.kind == "stock":
            return snapshots.reconcile(self._state, action)
        breaches = []
        if action.kind in MOVES:
            breaches = self._move(action)
        elif action.kind == "retrieve":
            breaches = self._retrieve(action)
        elif action.news and action.container:
            breaches = self._revise_container(action.container, action.news)
        elif action.news:
            breaches = self._revise_call(action.news)
        elif action.target.stack:
            self._tracker.set_closed(action.target.stack, action.kind == "close")
            self._journal.put_closure(action.target.stack, action.kind == "close")
        return Receipt(action.event_id, "applied", breaches)

    def _move(self, action: Action) -> list[str]:
        container = action.container
        doubt = None
        if action.facts:
            stay = arrive(self._state, container, action.facts, action.time)
            doubt = self._tracker.describer.doubt(action.facts)
        else:
            stay = self._tracker.stays[container]
        is_housekeeping = action.kind == "housekeeping"
        moved = self._tracker.move(stay, action.target.stack, action.time, is_housekeeping)
        self._journal.put_stay(stay, moved.done)
        asked = None if container in self.first_moves else self._advice.open_for(container)
        advised = asked.advised if asked else moved.chosen
        head = (action.time, action.kind, container, stay.visit)
        breaches = [*moved.breaches, doubt] if doubt else moved.breaches
        self._note(MoveRow(*head, moved.done, advised, asked is not None), breaches)
        return breaches

    def _retrieve(self, action: Action) -> list[str]:
        tracker = self._tracker
        ended, breaches = tracker.retrieve(action.container, action.time, action.instead_of)
        depart(self._state, action.container, ended, action.time)
        if ended.container != action.container:
            staying = ended.container
            self._journal.put_stay(tracker.stays[staying], tracker.slot_of(staying))
        self._note(MoveRow(action.time, "retrieve", action.container, ended.visit), breaches)
        return breaches

    def _note(self, move: MoveRow, breaches: list[str]) -> None:
        self._journal.add_move(move)
        self._state.tallies.count(move, bool(breaches))
        self._state.reservations.remove(move.container)
        self.first_moves.setdefault(move.container, move)

    def _revise_container(self, container: str, news: News) -> list[str]:
        if stay := self._tracker.stays.get(container):
            revise(self._state, stay, news)
            return []
        kept = [*self._journal.early_news(container), news]
        self._journal.put_early_news(container, kept[-MAX_EARLY_NEWS:])
        return [f"{container} is not in the yard, so the plan is kept for its arrival"]

    def _revise_call(self, news: News) -> list[str]:
        name = news.call or ""
        stays = [stay for stay in self._tracker.stays.values() if stay.plan.call == name]
        stays.sort(key=lambda stay: stay.visit)
        self._tracker.calls.revise(name, news, stays)
        for stay in stays:
            revise(self._state, stay, news)
        if stays:
            return []
        return [f"no container in the yard leaves on {name}, so the plan is kept for arrivals"]
