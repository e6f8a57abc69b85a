"""The matrices of travel times that features go by. Days on the same places share one."""

import threading
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stowline.routing.cities import Cities
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles.model import RoutingModel

# A year of days would not fit in memory, so the oldest matrices are dropped beyond this.
MAX_BYTES = 1.2e9


class _Entry(NamedTuple):
    durations: Any
    pace: float
    travel: np.ndarray


_entries: WeakKeyDictionary[Cities, _Entry] = WeakKeyDictionary()
_lock = threading.Lock()


def travel_times(model: RoutingModel) -> np.ndarray:
    """Return the (places, places) travel times of the first vehicle type."""
    vehicle = model.vehicle_types[0]
    durations = model.durations
    if vehicle.profile is not None:
        profile = model.profiles[vehicle.profile]
        matrices = (profile.durations, durations, profile.distances)
        durations = next((matrix for matrix in matrices if matrix is not None), None)
    if durations is None:
        durations = model.places.matrix
    if durations is not None and vehicle.pace == 1:
        return np.asarray(durations, float)
    entry = _entries.get(model.places)
    if entry and entry.durations is durations and entry.pace == vehicle.pace:
        return entry.travel
    travel = full_matrix(model.places) if durations is None else np.array(durations, float)
    travel *= vehicle.pace
    with _lock:
        _entries[model.places] = _Entry(durations, vehicle.pace, travel)
        total = sum(entry.travel.nbytes for entry in _entries.values())
        for places in list(_entries)[:-1]:
            if total <= MAX_BYTES:
                break
            total -= _entries.pop(places).travel.nbytes
    return travel
