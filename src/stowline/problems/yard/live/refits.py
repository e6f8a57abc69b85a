"""Forecasts from the yard's own past, for a policy that has none, at the moments of a replay."""

import math

import msgspec
import numpy as np

from stowline.problems.yard import departures
from stowline.problems.yard.events import REFIT_COUNTS
from stowline.problems.yard.instance import (
    DepartureParameters,
    Log,
    Revisions,
    Visits,
    YardSettings,
)
from stowline.problems.yard.live.stays import Facts
from stowline.problems.yard.live.store import Store, encode
from stowline.problems.yard.live.tracker import Tracker


class Schedule(msgspec.Struct):
    """When fits fall due. It is kept under any policy, since the next one may need it."""

    retrievals: int = 0
    moments: list[float] = []  # A fit knows the events up to its moment, and serves later ones.

    def count_retrieval(self, time: float) -> None:
        """Note a retrieval."""
        self.retrievals += 1
        if self.retrievals in REFIT_COUNTS:
            self.moments.append(time)


class Fit(msgspec.Struct, frozen=True):
    """A model, and how many of the schedule's moments had passed when it was fitted."""

    number: int = 0
    parameters: DepartureParameters | None = None


class Refits:
    """Gives a tracker the model that a replay would use at each time."""

    def __init__(self, store: Store, tracker: Tracker, settings: YardSettings, schedule: Schedule):
        self._store = store
        self._tracker = tracker
        self._settings = settings
        self._schedule = schedule
        self._is_needed = settings.departure_parameters is None
        self._key = f"fit {settings.weight_classes_kg} {settings.shared_forecasts}"
        self._kept = msgspec.json.decode(store.get(self._key) or b"{}", type=Fit)
        self._tried: Fit | None = None  # Advice has needed this one before any event has.
        if self._is_needed:
            tracker.advisor.use_forecasts(self._kept.parameters)

    @property
    def is_due(self) -> bool:
        """Whether the next request may have to wait for a fit."""
        latest = self._tried or self._kept
        return self._is_needed and latest.number < len(self._schedule.moments)

    def prepare_advice(self, time: float) -> None:
        """Put the model for this time in place, without storing it."""
        if self._is_needed:
            self._tracker.advisor.use_forecasts(self._fit_at(time).parameters)

    def prepare_event(self, time: float) -> None:
        """Put the model for this time in place, and store it if it is new."""
        if not self._is_needed:
            return
        fit = self._fit_at(time)
        if fit is not self._kept:
            self._store.put(self._key, encode(fit))
            self._kept = fit
        # An event may still belong to the past that a fit for advice was made from.
        self._tried = None
        self._tracker.advisor.use_forecasts(fit.parameters)

    def _fit_at(self, time: float) -> Fit:
        moments = self._schedule.moments
        number = len(moments)
        while number > self._kept.number and moments[number - 1] >= time:
            number -= 1
        if number <= self._kept.number:
            return self._kept
        if self._tried is None or self._tried.number != number:
            tracker = self._tracker
            log = Log(tracker.layout, *_history(self._store), zone=tracker.zone)
            options = (self._settings.weight_classes_kg, self._settings.shared_forecasts)
            self._tried = Fit(number, departures.fit(log, moments[number - 1], *options))
        return self._tried


def _history(store: Store) -> tuple[Visits, Revisions]:
    """Return all visits and revisions so far, without the ids and features that no fit reads."""
    rows = store.execute("SELECT arrival, departure, is_stock, facts FROM visits ORDER BY visit")
    arrival, departure, is_stock, blobs = zip(*rows, strict=True)
    facts = list(map(msgspec.json.Decoder(Facts).decode, blobs))

    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([getattr(each, name) for each in facts], dtype)

    stocked = np.where(is_stock, 0, -1)
    visits = Visits(
        container=np.full(len(facts), ""),
        arrival=np.array(arrival),
        departure=np.nan_to_num(np.array(departure, float), nan=math.inf),
        stack=stocked,
        tier=stocked,
        features=np.empty((len(facts), 0), object),
        **{name: column(name, int) for name in ("length_ft", "mode")},
        **{name: column(name, float) for name in ("weight_kg", "planned")},
        **{
            name: column(name, str)
            for name in ("cargo", "call", "port", "imo_class", "line", "inbound_call")
        },
    )
    news = [
        (visit, arrival[visit], each.appointment, each.call, True)
        for visit, each in enumerate(facts)
        if each.appointment is not None
    ]
    news += store.execute("SELECT visit - 1, known, planned, call, is_appointment FROM revisions")
    if not news:
        return visits, Revisions()
    types = (int, float, float, str, bool)
    return visits, Revisions(*map(np.array, zip(*news, strict=True), types))
