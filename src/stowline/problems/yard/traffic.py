"""Draw the containers that weekly vessels and trains, and trucks, bring to a terminal."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from stowline.io.dates import DAY, HOUR, to_seconds
from stowline.problems.yard.instance import TRAIN, TRUCK, VESSEL, Visits, YardSettings
from stowline.problems.yard.layout import SHORT_FT

WEEK = 7 * DAY
START = to_seconds(datetime(2026, 1, 5), None)
LEAD_WEEKS = 3  # Calls go on this long after the log ends, so that its last weeks are as busy.
MOST_PORTS = 4  # A vessel loads for at most this many ports.


class Zone(NamedTuple):
    """A part of the yard, and the containers that come to it."""

    name: str
    lengths_ft: tuple[int, ...]
    cargo: Mapping[str, float]  # Each kind of cargo has its share of the zone's containers.
    share: float  # The zone has this share of the slots.
    short_share: float = 0.0  # In a zone for all lengths, this share of the containers is 20 ft.


GENERAL_CARGO = {"dry": 0.86, "empty": 0.14}
ZONES = (
    Zone("A", (20,), GENERAL_CARGO, 0.33),
    Zone("B", (40, 45), GENERAL_CARGO, 0.49),
    Zone("R", (40,), {"reefer": 1.0}, 0.10),
    Zone("D", (20,), {"dangerous": 1.0}, 0.08),
)
PAIRED_ZONES = (
    Zone("A", (20, 40, 45), GENERAL_CARGO, 0.82),
    Zone("R", (20, 40), {"reefer": 1.0}, 0.10),
    Zone("D", (20, 40), {"dangerous": 1.0}, 0.08),
)


class _Calls(NamedTuple):
    """The calls of all the weekly services, week by week."""

    services: int
    is_vessel: np.ndarray
    planned: np.ndarray
    begins: np.ndarray
    sizes: np.ndarray


def draw_traffic(
    count: int,
    zones: Sequence[Zone],
    mode_weights: Sequence[float],
    settings: YardSettings,
    rng: np.random.Generator,
) -> Visits:
    """Return `count` visits, with their true departures but no container numbers.

    The shares that leave by vessel, train and truck are drawn around `mode_weights`.
    """
    calls = _draw_calls(settings, rng)
    length_ft, cargo, weight_kg = _draw_containers(count, zones, rng)
    mode = rng.choice((VESSEL, TRAIN, TRUCK), count, p=rng.dirichlet(mode_weights))
    call = _book_calls(calls, mode, rng)
    service = call % calls.services
    ports = rng.integers(2, MOST_PORTS + 1, calls.services)[service]
    port = np.where(mode == VESSEL, rng.integers(ports), 0)
    dwell = _draw_dwell(mode, cargo, rng)
    arrival = _draw_arrivals(calls, call, mode, dwell, rng)

    # A train loads in no order.
    stowage = draw_stowage(port, ports, weight_kg, rng)
    progress = np.where(mode == VESSEL, stowage, rng.random(count))
    loading = HOUR * progress * calls.sizes[call] * np.where(mode == VESSEL, 2.0, 0.7)
    scheduled = mode != TRUCK
    call_names = names("V", range(1, len(calls.sizes) + 1))
    port_names = names("P", range(MOST_PORTS * calls.services))
    return Visits(
        container=np.full(count, ""),
        arrival=arrival.round(),
        departure=np.where(scheduled, calls.begins[call] + loading, arrival + dwell).round(),
        length_ft=length_ft,
        cargo=cargo,
        weight_kg=weight_kg,
        mode=mode,
        call=np.where(scheduled, call_names[call], ""),
        port=np.where(mode == VESSEL, port_names[service * MOST_PORTS + port], ""),
        planned=np.where(scheduled, calls.planned[call], np.nan),
        stack=np.full(count, -1),
        tier=np.full(count, -1),
        imo_class=np.full(count, ""),
        line=np.full(count, ""),
        inbound_call=np.full(count, ""),
        features=np.empty((count, 0), object),
    )


def draw_stowage(
    port: np.ndarray, num_ports: np.ndarray, weight_kg: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return how late, from 0 to 1, a vessel loads each container: by port, and heavy first."""
    within_port = (2 - np.digitize(weight_kg, (10_000, 20_000)) + rng.random(len(port))) / 3
    return (port + within_port) / num_ports


def _draw_calls(settings: YardSettings, rng: np.random.Generator) -> _Calls:
    weeks = int(np.ceil(settings.weeks)) + LEAD_WEEKS
    scale = max(1, round((settings.slots / 1200) ** 0.4))
    vessels, trains = rng.integers((3, 2), (7, 6)) * scale
    services = vessels + trains
    is_vessel = np.tile(np.arange(services) < vessels, weeks)
    time_of_week = HOUR * rng.integers(168, size=services)
    planned = START + (WEEK * np.arange(weeks)[:, None] + time_of_week).ravel()
    begins = planned + HOUR * (1 + rng.gamma(2, np.where(is_vessel, 3.0, 1.3)))
    sizes = np.tile(rng.uniform(1, 3, services), weeks)
    return _Calls(services, is_vessel, planned, begins, sizes)


def _draw_containers(
    count: int, zones: Sequence[Zone], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each container's length, cargo and weight."""
    zone_numbers = rng.choice(len(zones), count, p=[zone.share for zone in zones])
    length_ft = np.zeros(count, int)
    cargo = np.zeros(count, "U9")
    for number, zone in enumerate(zones):
        in_zone = zone_numbers == number
        length_ft[in_zone] = draw_lengths(zone, in_zone.sum(), rng)
        cargo[in_zone] = rng.choice(list(zone.cargo), in_zone.sum(), p=list(zone.cargo.values()))
    laden_kg = rng.triangular(4000, 12000, 30000, count).round(-2)
    return length_ft, cargo, np.where(cargo == "empty", 100 * length_ft, laden_kg)


def draw_lengths(zone: Zone, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the lengths of `count` containers for a zone."""
    long_ft = [length for length in zone.lengths_ft if length > SHORT_FT] or [SHORT_FT]
    lengths = np.where(rng.random(count) < 0.95, min(long_ft), max(long_ft))
    if zone.short_share:
        lengths[rng.random(count) < zone.short_share] = SHORT_FT
    return lengths


def names(prefix: str, numbers: range) -> np.ndarray:
    """Return a name for each number, such as V007."""
    return np.array([f"{prefix}{number:03}" for number in numbers])


def _book_calls(calls: _Calls, mode: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each container's outbound call. For a truck, it is the vessel that brings it."""
    train_call = pick(calls.sizes * ~calls.is_vessel, len(mode), rng)
    vessel_call = pick(calls.sizes * calls.is_vessel, len(mode), rng)
    return np.where(mode == TRAIN, train_call, vessel_call)


def pick(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` indices, each drawn in proportion to its weight."""
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _draw_dwell(mode: np.ndarray, cargo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each stay in seconds, which is two hours plus a log-normal time."""
    is_empty = cargo == "empty"
    mean = np.where(is_empty, 300.0, np.where(mode == VESSEL, 140.0, 72.0))
    deviation = np.where(is_empty, 120.0, np.where(mode == VESSEL, 85.0, 60.0))
    variance = np.log1p((deviation / mean) ** 2)
    return HOUR * (2 + rng.lognormal(np.log(mean) - variance / 2, np.sqrt(variance)))


def _draw_arrivals(
    calls: _Calls, call: np.ndarray, mode: np.ndarray, dwell: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Bring imports and transshipments off a vessel in a burst, and exports through the gate."""
    count = len(call)
    by_gate = calls.planned[call] - dwell
    berthings = np.sort(calls.begins[calls.is_vessel])
    previous = np.maximum(np.searchsorted(berthings, by_gate - 4 * HOUR) - 1, 0)
    discharged = berthings[previous] - HOUR * rng.uniform(0, 3, count)
    by_sea = ((mode == TRAIN) | (rng.random(count) < 0.4)) & (discharged < by_gate)
    imported = calls.begins[call] - HOUR * rng.uniform(0, 3, count)
    return np.where(mode == TRUCK, imported, np.where(by_sea, discharged, by_gate))
