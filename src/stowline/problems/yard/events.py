"""A log as the events that a replay goes through. Only the transition may read this future.

A log lists visits, each of which is one container's stay in the yard. A visit has a true departure,
which no decision may know, and perhaps a plan, which is the departure that has been announced. A
departure model forecasts the true departure from what is known.
"""

import threading
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace as changed

from stowline.io.dates import HOUR
from stowline.problems.yard import departures, housekeeping
from stowline.problems.yard.departures import EXACT, DepartureModel
from stowline.problems.yard.dwell.classes import Classifier
from stowline.problems.yard.encoding import Arrival, Encoder
from stowline.problems.yard.instance import DepartureParameters, Log, YardSettings
from stowline.problems.yard.kernels.records import CONTAINER, PLAN, Site
from stowline.problems.yard.pools import pool_numbers
from stowline.problems.yard.trucks import hour_of_week

# Without a fitted model, one is fitted after this many retrievals, and whenever the count doubles.
FIRST_REFIT = 50
REFIT_COUNTS = tuple(FIRST_REFIT << doublings for doublings in range(30))

Arrays = TypeVar("Arrays", bound=tuple)


class EventKind(IntEnum):
    """At equal times, events happen in this order, and then in file order."""

    STOCK = 0  # The container stands in the yard when the log begins, in a given slot.
    NEWS = 1  # The container's plan is revised.
    # Containers that leave at one instant are first taken where that needs no digging.
    RETRIEVAL_IF_FREE = 2
    RETRIEVAL = 3
    ARRIVAL = 4
    HOUSEKEEPING = 5  # Each idle crane may restack one container. The event has no visit.


EVENT = np.dtype(
    [
        ("time", np.float64),  # It is in seconds since 1970.
        ("hour", np.float32),  # It counts from the log's start.
        ("visit", np.int32),
        ("detail", np.int32),  # It is the row of `plans` for news, and the stack for stock.
        ("kind", np.int8),
        ("model", np.int8),  # It numbers the departure model, which has seen only earlier events.
    ],
    align=True,
)

# The events before `take_over` are a warm-up, in which the risk rule decides for every method.
EXTENT = np.dtype([("num_events", np.int64), ("take_over", np.int64)])


class Timeline(NamedTuple):
    """One log's events. In a pool, each array has the logs as its first axis."""

    extent: np.ndarray  # (1,) of EXTENT
    events: np.ndarray  # (events,) of EVENT
    containers: np.ndarray  # (visits,) of CONTAINER, as they are known on arrival
    plans: np.ndarray  # (revisions,) of PLAN
    # (visits,): the order of departure, as an index into `events`. Visits that end together share
    # one, so they never block each other. A visit that outlasts the log has the number of events.
    leaves: np.ndarray


class Pool(NamedTuple):
    """The logs that an environment plays."""

    timelines: Timeline
    sites: Site
    models: DepartureModel  # Its arrays begin with (logs, refits).


_encoded = WeakKeyDictionary[Log, tuple[YardSettings, Pool]]()
_encoding = threading.Lock()


def pool_of(logs: Sequence[Log], settings: YardSettings) -> Pool:
    """Return the logs as arrays. Several copies of one log are worked out once."""
    distinct = {id(log): log for log in logs}
    encoded = {key: _encode_once(log, settings) for key, log in distinct.items()}
    pools = [encoded[id(log)] for log in logs]
    return Pool(
        _stacked([pool.timelines for pool in pools]),
        _stacked([pool.sites for pool in pools]),
        _stacked([pool.models for pool in pools]),
    )


def _stacked(groups: Sequence[Arrays]) -> Arrays:
    """Return named tuples of arrays as one, with each array padded with zeros to the largest."""
    fields = []
    for arrays in zip(*groups, strict=True):
        shape = np.max([array.shape for array in arrays], axis=0)
        whole = np.zeros((len(arrays), *shape), arrays[0].dtype)
        for target, array in zip(whole, arrays, strict=True):
            target[tuple(map(slice, array.shape))] = array
        fields.append(whole)
    return type(groups[0])(*fields)


def _encode_once(log: Log, settings: YardSettings) -> Pool:
    """Return one log's part of a pool, which all the methods of an evaluation share."""
    # Only a verdict's own copy is remembered. A user may change any other log's arrays.
    if log.scored_from == -np.inf:
        return _encode(log, settings)
    shared = changed(settings, rule=None, own=(), leader=None, alone=False)
    with _encoding:
        if log not in _encoded or _encoded[log][0] != shared:
            _encoded[log] = (shared, _encode(log, settings))
        _, pool = _encoded[log]
    return pool


def _encode(log: Log, settings: YardSettings) -> Pool:
    """Return one log's part of a pool."""
    if log.departure_parameters:
        settings = changed(settings, departure_parameters=log.departure_parameters)
    encoder = Encoder(settings.weight_classes_kg)
    containers = _containers(log, encoder)
    if fitted := settings.departure_parameters:
        containers["dwell_distribution"] = Classifier(fitted.by_attributes).of_log(log)
    plans = _revised_plans(log, encoder)
    containers["pool"], plans["pool"] = pool_numbers(log)
    # News from before an arrival is simply what is known on arrival. The latest comes last.
    news = log.revisions
    early = np.flatnonzero(news.known <= log.visits.arrival[news.visit])[::-1]
    visits, latest = np.unique(news.visit[early], return_index=True)
    for name in PLAN.fields or ():
        containers[name][visits] = plans[name][early[latest]]
    if log.clairvoyant:
        containers["delay_distribution"] = EXACT

    # Each model is fitted to the log's past only, and serves the events up to the next refit.
    refit_times = []
    if settings.departure_parameters is None:
        ended = log.departures
        refit_times = [ended[count - 1] for count in REFIT_COUNTS if count <= len(ended)]
    fits = [settings.departure_parameters or DepartureParameters()]
    fits += [
        departures.fit(log, time, settings.weight_classes_kg, settings.shared_forecasts)
        for time in refit_times
    ]
    models = _stacked([departures.tabulate(fit, list(encoder.ports)) for fit in fits])
    # A call's time is inferred from the number of its containers, of which a slice has few.
    timings = models.call_timings
    timings["by_age"] += timings["by_count"][..., None] * np.log(log.scale)
    models.trucks["first_hour"] = hour_of_week(log.start, log.zone)

    events, leaves = _events(log)
    events["model"] = np.searchsorted(refit_times, events["time"])
    extent = np.array([(len(events), np.searchsorted(events["time"], log.take_over))], EXTENT)
    timeline = Timeline(extent, events, containers, plans, leaves)
    return Pool(timeline, encoder.site(log.layout), models)


def _hours(log: Log, times: np.ndarray) -> np.ndarray:
    return (times - log.start) / HOUR


def _containers(log: Log, encoder: Encoder) -> np.ndarray:
    visits = log.visits
    plans = map(
        encoder.plan,
        _hours(log, visits.planned).tolist(),
        visits.call.tolist(),
        visits.mode.tolist(),
        [False] * log.size,  # Only news can make a plan an appointment.
    )
    arrivals = map(
        Arrival,
        _hours(log, visits.arrival).tolist(),
        visits.length_ft.tolist(),
        visits.cargo.tolist(),
        visits.weight_kg.tolist(),
        visits.mode.tolist(),
        visits.port.tolist(),
        visits.imo_class.tolist(),
        [None] * log.size,
        visits.inbound_call.tolist(),
    )
    rows = map(encoder.container, plans, arrivals, range(log.size))
    return np.fromiter(rows, CONTAINER, log.size)


def _revised_plans(log: Log, encoder: Encoder) -> np.ndarray:
    news = log.revisions
    rows = map(
        encoder.plan,
        _hours(log, news.planned).tolist(),
        news.call.tolist(),
        log.visits.mode[news.visit].tolist(),
        news.is_appointment.tolist(),
    )
    return np.fromiter(rows, PLAN, len(news.visit))


def _events(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Return the events in order, and `Timeline.leaves`."""
    visits = log.visits
    # A visit that ends as it begins is retrieved straight after its own arrival.
    is_instant = (visits.departure == visits.arrival) & (visits.stack < 0)
    events = _unordered_events(log, is_instant)
    follows_arrival = (events["kind"] == EventKind.RETRIEVAL) & is_instant[events["visit"]]
    rank = np.where(follows_arrival, EventKind.ARRIVAL, events["kind"])
    within_rank = np.select(
        [rank == EventKind.STOCK, rank == EventKind.NEWS],
        [visits.tier[events["visit"]], events["detail"]],
        events["visit"],
    )
    # Such a visit's two events tie on every key, and the stable sort keeps its arrival first.
    events = events[np.lexsort((within_rank, rank, events["time"]))]
    events["hour"] = _hours(log, np.maximum(events["time"], log.start))

    leaves = np.full(log.size, len(events), np.int32)
    retrievals = np.flatnonzero(events["kind"] == EventKind.RETRIEVAL)
    leaves[events["visit"][retrievals]] = retrievals
    # Visits that end at the same time all get the first of that time's retrieval events.
    tied = np.flatnonzero(events["kind"] == EventKind.RETRIEVAL_IF_FREE)
    tied_times = events["time"][tied]
    leaves[events["visit"][tied]] = tied[np.searchsorted(tied_times, tied_times)]
    return events, leaves


def _unordered_events(log: Log, is_instant: np.ndarray) -> np.ndarray:
    """Return the events by kind. A visit that ends with others has both kinds of retrieval."""
    visits = log.visits
    news = log.revisions
    stock = np.flatnonzero(visits.stack >= 0)
    arriving = np.flatnonzero(visits.stack < 0)
    leaving = np.flatnonzero(np.isfinite(visits.departure))
    is_after_arrival = news.known > visits.arrival[news.visit]
    revised = np.flatnonzero(is_after_arrival & (news.known < visits.departure[news.visit]))

    staying = leaving[~is_instant[leaving]]
    _, instant, counts = np.unique(
        visits.departure[staying], return_inverse=True, return_counts=True
    )
    tied = staying[counts[instant] > 1]
    turns = housekeeping.turns(log)
    groups = [
        _group(EventKind.STOCK, stock, np.full(len(stock), -np.inf), visits.stack[stock]),
        _group(EventKind.NEWS, news.visit[revised], news.known[revised], revised),
        _group(EventKind.ARRIVAL, arriving, visits.arrival[arriving]),
        _group(EventKind.RETRIEVAL_IF_FREE, tied, visits.departure[tied]),
        _group(EventKind.RETRIEVAL, leaving, visits.departure[leaving]),
        _group(EventKind.HOUSEKEEPING, np.zeros(len(turns), int), turns),
    ]
    return np.concatenate(groups, dtype=EVENT)


def _group(
    kind: EventKind, visits: np.ndarray, times: np.ndarray, details: np.ndarray | int = 0
) -> np.ndarray:
    events = np.zeros(len(visits), EVENT)
    events["kind"] = kind
    events["visit"] = visits
    events["time"] = times
    events["detail"] = details
    return events
