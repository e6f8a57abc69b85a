"""A log as the events that a replay walks through. It is the future: only the stepper reads it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard import beliefs
from stowline.problems.yard.beliefs import EXACT, Tables
from stowline.problems.yard.instance import Beliefs, Log, YardSettings
from stowline.problems.yard.stock import FACTS, PLAN_FACTS, TABLE, VISIT, Codes, Site

# At equal times, events happen in this order, and then in file order.
STOCK, NEWS, RETRIEVAL, ARRIVAL_EVENT = range(4)
FIRST_REFIT = 50  # retrievals; without fitted beliefs, they are refitted whenever the count doubles

T = TypeVar("T", bound=tuple)


class Events(NamedTuple):
    """In a pool, each array begins with the logs."""

    total: np.ndarray  # (1,)
    take_over: np.ndarray  # (1,): the first event that the agent decides
    kind: np.ndarray
    time: np.ndarray  # seconds since 1970
    hour: np.ndarray  # from the log's start
    visit: np.ndarray
    source: np.ndarray  # for news, its row of `plans`
    refit: np.ndarray  # which beliefs hold; each is fitted to earlier events alone
    facts: np.ndarray  # by visit, as known on arrival
    plans: np.ndarray
    leaves: np.ndarray  # by visit, the event of its retrieval: for rewards only
    stack: np.ndarray  # by visit, for the starting stock


class Pool(NamedTuple):
    events: Events
    site: Site
    tables: Tables


def pool_of(logs: Sequence[Log], settings: YardSettings) -> Pool:
    """Several copies of one log are worked out once."""
    prepared = {id(log): log for log in logs}
    parts = {key: _prepare(log, settings) for key, log in prepared.items()}
    return Pool(*(_stacked(each) for each in zip(*(parts[id(log)] for log in logs), strict=True)))


def _stacked(records: Sequence[T]) -> T:
    """Named tuples of arrays as one, each array padded with zeros to the largest."""
    fields = []
    for arrays in zip(*records, strict=True):
        whole = np.zeros(
            (len(arrays), *np.max([it.shape for it in arrays], axis=0)), arrays[0].dtype
        )
        for target, array in zip(whole, arrays, strict=True):
            target[tuple(map(slice, array.shape))] = array
        fields.append(whole)
    return type(records[0])(*fields)


def _prepare(log: Log, settings: YardSettings) -> Pool:
    codes = Codes(settings.weight_classes_kg)
    facts, plans = _encode(log, codes)
    kind, time, visit, source = _timeline(log)
    leaves = np.full(log.size, len(kind), np.int32)
    leaves[visit[kind == RETRIEVAL]] = np.flatnonzero(kind == RETRIEVAL)

    departures = log.departures
    counts = [] if settings.beliefs else [FIRST_REFIT << k for k in range(30)]
    moments = [departures[count - 1] for count in counts if count <= len(departures)]
    fits = [settings.beliefs or Beliefs()]
    fits += [beliefs.fit(log, moment, settings.weight_classes_kg) for moment in moments]
    events = Events(
        total=np.array([len(kind)]),
        take_over=np.array([np.searchsorted(time, log.take_over)]),
        kind=kind,
        time=time,
        hour=((np.maximum(time, log.start) - log.start) / HOUR).astype(np.float32),
        visit=visit,
        source=source,
        refit=np.searchsorted(moments, time).astype(np.int8),
        facts=facts,
        plans=plans,
        leaves=leaves,
        stack=log.visits.stack.astype(np.int32),
    )
    tables = _stacked([beliefs.tabulate(each, list(codes.ports)) for each in fits])
    return Pool(events, codes.site(log.layout), tables)


def _encode(log: Log, codes: Codes) -> tuple[np.ndarray, np.ndarray]:
    visits, news = log.visits, log.revisions

    def hours(times: np.ndarray) -> np.ndarray:
        return (times - log.start) / HOUR

    def table(function: object, width: int, *columns: np.ndarray) -> np.ndarray:
        rows = map(function, *(column.tolist() for column in columns))  # type: ignore[call-overload]
        return np.fromiter(rows, (np.float32, width), len(columns[0]))

    facts = np.zeros((log.size, FACTS), np.float32)
    fixed = (
        hours(visits.arrival),
        visits.length_ft,
        visits.cargo,
        visits.weight_kg,
        visits.mode,
        visits.port,
    )
    facts[:, PLAN_FACTS:VISIT] = table(codes.facts, VISIT - PLAN_FACTS, *fixed)
    facts[:, VISIT] = np.arange(log.size)
    no = np.zeros(log.size, bool)
    facts[:, :PLAN_FACTS] = table(
        codes.plan, PLAN_FACTS, hours(visits.planned), visits.call, visits.mode, no
    )
    plans = table(
        codes.plan,
        PLAN_FACTS,
        hours(news.planned),
        news.call,
        visits.mode[news.visit],
        news.is_appointment,
    )
    # News from before an arrival is simply what is known on arrival. The latest comes last.
    for at in np.flatnonzero(news.known <= visits.arrival[news.visit]):
        facts[news.visit[at], :PLAN_FACTS] = plans[at]
    if log.clairvoyant:
        facts[:, TABLE] = EXACT
    return facts, plans


def _timeline(log: Log) -> tuple[np.ndarray, ...]:
    visits, news, every = log.visits, log.revisions, np.arange(log.size)
    stock, left = visits.stack >= 0, np.isfinite(visits.departure)
    during = (news.known > visits.arrival[news.visit]) & (news.known < visits.departure[news.visit])
    # A visit that ends as it begins is retrieved straight after its own arrival.
    instant = (visits.departure == visits.arrival) & ~stock
    groups = (  # kind, time, rank among equal times, place within that rank, visit
        (STOCK, -np.inf, STOCK, visits.tier[stock], every[stock]),
        (NEWS, news.known[during], NEWS, np.flatnonzero(during), news.visit[during]),
        (ARRIVAL_EVENT, visits.arrival[~stock], ARRIVAL_EVENT, every[~stock], every[~stock]),
        (RETRIEVAL, visits.departure[left], RETRIEVAL + instant[left], every[left], every[left]),
    )
    kind, time, rank, place, visit = map(
        np.concatenate, zip(*(np.broadcast_arrays(*it) for it in groups), strict=True)
    )
    order = np.lexsort((place, rank, time))
    return (
        kind[order].astype(np.int8),
        time[order],
        visit[order].astype(np.int32),
        place[order].astype(np.int32),
    )
