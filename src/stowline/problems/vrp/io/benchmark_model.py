"""The `RoutingModel` that a benchmark file and the options describe together."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.problems.vrp.io import nodes
from stowline.problems.vrp.io.nodes import Node
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Cities
from stowline.routing.io.stops import travel
from stowline.routing.rounding import ROUNDINGS, RoundingName, with_rounding
from stowline.routing.vehicles.model import Depot, RoutingModel, VehicleType

_UNLIMITED = 100_000  # A larger fleet exceeds any number of jobs, and need not be spelled out.


class Benchmark(NamedTuple):
    """What a benchmark file says, before the options are applied to it."""

    places: Cities
    nodes: Sequence[Node]
    depots: Sequence[int]
    vehicle_types: Sequence[VehicleType]  # They have no hours yet, which their depots give them.
    has_shipments: bool = False
    backhauls_come_last: bool = False


def build(benchmark: Benchmark, options: VrpOptions, path: Path) -> RoutingModel:
    """Return the model. An option either applies to it, or is refused."""
    if options.depot is not None:
        raise InputError("this file names its own depots; drop --depot")
    places = with_rounding(benchmark.places, options.rounding)
    by_id = {node.id: _with_rounded_times(node, options.rounding) for node in benchmark.nodes}
    depots = {depot: by_id.pop(depot) for depot in benchmark.depots}
    stops = by_id.values()
    closes = np.array([node.closes for node in benchmark.nodes])
    times = travel.with_travel_times({"closes": closes}, places, options)
    vehicle_types = [
        _with_times(vehicle_type, depots, times, options)
        for vehicle_type in _with_fleet_options(benchmark.vehicle_types, options)
    ]
    has_loads = any(node.amount or any(node.delivery + node.pickup) for node in stops)
    if has_loads and vehicle_types[0].capacity == math.inf:
        raise InputError("demands need a --capacity")
    return RoutingModel(
        places=places,
        depots=[Depot(id=depot, location=depot) for depot in depots],
        vehicle_types=vehicle_types,
        clients=() if benchmark.has_shipments else nodes.clients(stops),
        shipments=nodes.shipments(stops, path) if benchmark.has_shipments else (),
        backhauls="strict" if benchmark.backhauls_come_last else "mixed",
        **{key: times[key] for key in ("durations", "time_unit", "clock") if key in times},
    )


def _with_fleet_options(
    vehicle_types: Sequence[VehicleType], options: VrpOptions
) -> Sequence[VehicleType]:
    if options.vehicles:
        if len(vehicle_types) > 1:
            raise InputError("this file lists vehicles that differ; drop --vehicles")
        vehicle_types = [replace(vehicle_types[0], num_available=options.vehicles)]
    if options.capacity:
        capacities = {vehicle_type.capacity for vehicle_type in vehicle_types}
        if len(capacities) > 1 or isinstance(capacities.pop(), tuple):
            raise InputError("this file has several capacities; drop --capacity")
        vehicle_types = [replace(each, capacity=options.capacity) for each in vehicle_types]
    if len(vehicle_types) == 1 and (vehicle_types[0].num_available or 0) > _UNLIMITED:
        return [replace(vehicle_types[0], num_available=None)]
    return vehicle_types


def _with_times(
    vehicle_type: VehicleType, depots: dict[Any, Node], times: dict[str, Any], options: VrpOptions
) -> VehicleType:
    """Return a vehicle type with the hours of its depot, and with the options on time."""
    depot = depots[vehicle_type.start_depot]
    is_open = options.open or vehicle_type.end_depot is None
    return replace(
        vehicle_type,
        end_depot=None if is_open else vehicle_type.end_depot,
        tw_early=depot.opens,
        tw_late=math.inf if is_open else depot.closes,
        start_late=depot.closes if is_open else math.inf,
        shift_duration=times.get("shift", _rounded(vehicle_type.shift_duration, options.rounding)),
        max_distance=_rounded(vehicle_type.max_distance, options.rounding),
        pace=times.get("pace", 1.0),
    )


def _with_rounded_times(node: Node, name: RoundingName | None) -> Node:
    return dataclasses.replace(
        node,
        opens=_rounded(node.opens, name),
        closes=_rounded(node.closes, name),
        service=_rounded(node.service, name),
        release=_rounded(node.release, name),
    )


def _rounded(value: float, name: RoundingName | None) -> float:
    """Return a time or a limit as PyVRP has it under this rounding, where halves go to even."""
    rounding = ROUNDINGS[name] if name else None
    if rounding is None or value == math.inf:
        return value
    scale = 10**rounding.decimals
    return (math.floor(scale * value) if rounding.is_cut else round(scale * value)) / scale
