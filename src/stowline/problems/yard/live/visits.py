"""The beginning, the revisions and the end of a stay, as moves and snapshots both record them."""

from stowline.problems.yard.live.calls import has_lapsed
from stowline.problems.yard.live.state import YardState
from stowline.problems.yard.live.stays import Facts, News, Stay


def expected(state: YardState, container: str, facts: Facts, arrival: float) -> Stay:
    """Return the stay that an arrival would have, and change nothing."""
    calls = state.tracker.calls
    stay = calls.new_stay(container, facts, arrival, keep=False)
    for news in _known_before(state, stay, state.journal.early_news(container)):
        calls.book(stay, news.plan_after(stay.plan), keep=False)
    return stay


def arrive(
    state: YardState, container: str, facts: Facts, arrival: float, is_stock: bool = False
) -> Stay:
    """Begin a stay, with the plans that were announced before it. It has no slot yet."""
    calls = state.tracker.calls
    stay = calls.new_stay(container, facts, arrival)
    state.journal.begin_visit(stay, is_stock)
    early = state.journal.early_news(container)
    for news in _known_before(state, stay, early):
        calls.book(stay, news.plan_after(stay.plan))
        state.journal.add_revision(stay, max(news.known, arrival))
    if early:
        state.journal.put_early_news(container, [])
    return stay


def revise(state: YardState, stay: Stay, news: News) -> None:
    """Give a container of the stock another plan."""
    state.tracker.revise(stay, news.plan_after(stay.plan))
    state.journal.add_revision(stay, news.known)
    state.journal.put_stay(stay, state.tracker.slot_of(stay.container))


def depart(state: YardState, container: str, ended: Stay, time: float) -> None:
    """Note that a container has gone. With pools, the stay that has `ended` may be another's."""
    state.journal.end_visit(ended, time)
    state.journal.delete_stay(container)
    state.schedule.count_retrieval(time)


def _known_before(state: YardState, stay: Stay, early: list[News]) -> list[News]:
    """Return the news for an arrival, oldest first. An appointment that it brings is the newest."""
    if stay.facts.appointment is not None:
        return []
    for_call = state.tracker.calls.news_for(stay.facts, stay.arrival)
    if not early:
        return for_call
    own = [news for news in early if not has_lapsed(news, stay.arrival)]
    return sorted([*for_call, *own], key=lambda news: news.known)
