"""From VROOM's input to a `RoutingModel`, in seconds and metres."""

import dataclasses
import math
from collections import Counter
from typing import Any

import msgspec
import numpy as np

from stowline.core.errors import Infeasible, InputError
from stowline.core.settings import given_names
from stowline.problems.vrp.io import model_plan
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.io.vroom import request as vroom, roads
from stowline.problems.vrp.io.vroom.labels import Labels, VehicleLabels, label
from stowline.problems.vrp.io.vroom.request import SECONDS_AN_HOUR, Request
from stowline.problems.vrp.io.vroom.roads import RoadNetwork
from stowline.problems.vrp.io.vroom.validation import validate
from stowline.routing.cities import Cities, Id
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import (
    Break,
    Client,
    Depot,
    Profile,
    RoutingModel,
    Shipment,
    Stop,
    VehicleType,
)

_OPTIONS = ("matrix", "durations", "speed", "plan")
_ALWAYS = (0, 2**32 - 1)  # It is VROOM's default time window.
_TIMESTAMPS_FROM = 10**8  # It is three years of relative time, or a timestamp in 1973.

StopIds = dict[tuple[str, int | None], Id]  # It has the model's id for a task's kind and id.


class VroomModel(RoutingModel):
    """A model whose times count from a moment near its first timestamp.

    The tolerance on times is relative, so timestamps as they are could be missed by seconds.
    """

    def format_time(self, value: float) -> str | float:
        """Return a moment as the document counts time."""
        return round(value + self.origin.time_origin, 6)


def model_of(request: Request, name: str, options: VrpOptions) -> RoutingModel:
    """Return the model of a document. Vehicle k of the document is vehicle k of the model."""
    _refuse_other_options(options)
    validate(request)
    network = roads.read(request, options)
    ids = _stop_ids(request)
    origin = _time_origin(request, network)
    stops = [
        _stop(task, ids[kind, task.id], network.place_of[f"{path}.location"], origin)
        for path, kind, task in request.tasks()
    ]
    depots = {place for path, place in network.place_of.items() if path.startswith("vehicles")}
    model = VroomModel(
        depots=[Depot(f"depot-{place}", place) for place in sorted(depots)],
        vehicle_types=_vehicle_types(request, network, origin),
        clients=list(map(_client, request.jobs, stops)),
        shipments=_shipments(request, stops[len(request.jobs) :]),
        time_unit="seconds",
        origin=_labels(request, network, ids, origin),
        **_road_fields(network, name),
    )
    if options.plan is None:
        return _with_steps(model, request, ids)
    if any(vehicle.steps for vehicle in request.vehicles):
        raise InputError("the vehicles have steps to start from; drop them or --plan")
    return model_plan.with_plan(model, options)


def _refuse_other_options(options: VrpOptions) -> None:
    for key in given_names(options, VrpOptions):
        if key not in _OPTIONS:
            option = f"--{key.replace('_', '-')}"
            raise InputError(f"{option} does not go with VROOM's JSON, whose own keys say it all")


def _stop_ids(request: Request) -> StopIds:
    """Keep each id, but put its kind before that of a pickup or delivery if another task has it."""
    uses = Counter(task.id for _, _, task in request.tasks())
    return {
        (kind, task.id): task.id if kind == "job" or uses[task.id] == 1 else f"{kind}-{task.id}"
        for _, kind, task in request.tasks()
    }


def _time_origin(request: Request, network: RoadNetwork) -> int:
    """Return 0 for relative times, and otherwise a timestamp before which no route need start."""
    windows = [(path, window) for path, each in request.windows() for window in each]
    absolute = [path for path, (start, _) in windows if start >= _TIMESTAMPS_FROM]
    relative = [path for path, (_, end) in windows if end < _TIMESTAMPS_FROM]
    if not absolute:
        return 0
    if relative:
        raise InputError(f"{absolute[0]} has timestamps, but {relative[0]} has relative times")
    first = min(moment for _, window in windows for moment in window if moment >= _TIMESTAMPS_FROM)
    if all(each.time_window and each.time_window[0] >= first for each in request.vehicles):
        return first
    return max(0, first - _longest_route(request, network))


def _longest_route(request: Request, network: RoadNetwork) -> int:
    """Return a duration that no route exceeds, unless it waits."""
    durations = [matrices["durations"] for matrices in network.profiles.values()]
    leg = max(matrix.max(where=np.isfinite(matrix), initial=0) for matrix in durations)
    leg *= max(map(_pace, request.vehicles))
    total = leg + max(sum(rest.service for rest in each.breaks) for each in request.vehicles)
    for _, _, task in request.tasks():
        total += leg + max([task.setup, *(task.setup_per_type or {}).values()])
        total += max([task.service, *(task.service_per_type or {}).values()])
    return math.ceil(total)


def _windows(windows: list[vroom.Window] | None, origin: int) -> tuple[tuple[float, float], ...]:
    return tuple((max(0, start - origin), end - origin) for start, end in sorted(windows or ()))


def _stop(task: vroom.Task, stop_id: Id, place: int, origin: int) -> Stop:
    return Stop(
        stop_id,
        place,
        service_duration=task.service,
        time_windows=_windows(task.time_windows, origin),
        setup_duration=task.setup,
        service_by_category=task.service_per_type or None,
        setup_by_category=task.setup_per_type or None,
    )


def _client(job: vroom.Job, stop: Stop) -> Client:
    return Client(
        **msgspec.structs.asdict(stop),
        delivery=job.delivery or job.amount or 0.0,
        pickup=job.pickup or 0.0,
        skills=job.skills,
        priority=job.priority,
    )


def _shipments(request: Request, stops: list[Stop]) -> list[Shipment]:
    return [
        Shipment(pickup, delivery, job.amount or 0.0, job.skills, priority=job.priority)
        for job, pickup, delivery in zip(request.shipments, stops[::2], stops[1::2], strict=True)
    ]


def _pace(vehicle: vroom.Vehicle) -> float:
    """Return the factor on travel times, which VROOM rounds to hundredths."""
    return math.floor(1 / vehicle.speed_factor * 100 + 0.5) / 100


def _is_timed(request: Request) -> bool:
    has_windows = any(windows != [_ALWAYS] for _, windows in request.windows())
    return has_windows or any(vehicle.breaks for vehicle in request.vehicles)


def _travel_cost(vehicle: vroom.Vehicle, is_timed: bool) -> float:
    """Return the cost of a second's driving."""
    per_second = vehicle.costs.per_hour / SECONDS_AN_HOUR
    if is_timed:
        return per_second
    # Without windows and breaks, VROOM costs the driving by the unrounded speed factor.
    return per_second / (vehicle.speed_factor * _pace(vehicle))


def _breaks_in_order(vehicle: vroom.Vehicle) -> list[vroom.Break]:
    """Return the breaks as VROOM takes them, which is in the order of their first windows."""
    return sorted(vehicle.breaks, key=lambda rest: min(rest.time_windows or [_ALWAYS]))


def _limit(value: int | None) -> float:
    return math.inf if value is None else value


def _vehicle_types(request: Request, network: RoadNetwork, origin: int) -> list[VehicleType]:
    depots = {path: f"depot-{place}" for path, place in network.place_of.items()}
    is_timed = _is_timed(request)
    vehicle_types = []
    for number, vehicle in enumerate(request.vehicles):
        tw_early, tw_late = vehicle.time_window or (0, math.inf)
        has_cost_matrix = "costs" in network.profiles[vehicle.profile]
        task_cost = vehicle.costs.per_task_hour / SECONDS_AN_HOUR
        vehicle_type = VehicleType(
            name=vehicle.id,
            capacity=vehicle.capacity or math.inf,
            start_depot=depots.get(f"vehicles[{number}].start"),
            end_depot=depots.get(f"vehicles[{number}].end"),
            tw_early=max(0, tw_early - origin),
            tw_late=tw_late - origin,
            max_distance=_limit(vehicle.max_distance),
            max_travel_duration=_limit(vehicle.max_travel_time),
            max_stops=_limit(vehicle.max_tasks),
            # VROOM charges breaks as task time, and a vehicle that is used takes them all.
            fixed_cost=vehicle.costs.fixed
            + task_cost * sum(rest.service for rest in vehicle.breaks),
            unit_distance_cost=vehicle.costs.per_km / 1000,
            unit_travel_cost=0.0 if has_cost_matrix else _travel_cost(vehicle, is_timed),
            unit_service_cost=task_cost,
            profile=vehicle.profile if _needs_profiles(network) else None,
            pace=_pace(vehicle),
            skills=vehicle.skills,
            category=vehicle.type,
            breaks=tuple(
                Break(
                    rest.service,
                    _windows(rest.time_windows, origin),
                    rest.max_load or None,
                    rest.id,
                )
                for rest in _breaks_in_order(vehicle)
            ),
        )
        vehicle_types.append(vehicle_type)
    return vehicle_types


def _needs_profiles(network: RoadNetwork) -> bool:
    """Return whether the model's own two matrices cannot say it all."""
    return len(network.profiles) > 1 or any("costs" in each for each in network.profiles.values())


def _road_fields(network: RoadNetwork, name: str) -> dict[str, Any]:
    """Return the model's fields about roads. Durations stand in for distances that are unknown."""
    profiles = {
        key: Profile(each.get("distances", each["durations"]), each["durations"], each.get("costs"))
        for key, each in network.profiles.items()
    }
    first = next(iter(profiles.values()))
    coordinates = [site.coordinates for site in network.sites.values()]
    points = None if None in coordinates else np.array(coordinates)
    # Beside matrices, coordinates may be any x and y.
    on_globe = points is not None and bool((np.abs(points) <= (180, 90)).all())
    if points is not None and on_globe:
        points = points[:, ::-1]
    return {
        "places": Cities(points, first.distances, ids=list(network.sites), name=name),
        "durations": None if first.durations is first.distances else first.durations,
        "profiles": profiles if _needs_profiles(network) else {},
        "on_globe": on_globe,
    }


def _labels(request: Request, network: RoadNetwork, ids: StopIds, origin: int) -> Labels:
    stops = {
        ids[kind, task.id]: label(
            type=kind,
            id=task.id,
            description=task.description or None,
            location=task.location,
            location_index=task.location_index,
        )
        for _, kind, task in request.tasks()
    }
    vehicles = [
        VehicleLabels(
            route=label(vehicle=vehicle.id, description=vehicle.description or None),
            start=label(location=vehicle.start, location_index=vehicle.start_index),
            end=label(location=vehicle.end, location_index=vehicle.end_index),
            breaks=[
                label(id=rest.id, description=rest.description or None)
                for rest in _breaks_in_order(vehicle)
            ],
        )
        for vehicle in request.vehicles
    ]
    return Labels(
        stops,
        vehicles,
        has_loads=bool(request.vehicles[0].capacity),
        has_distances=all("distances" in each for each in network.profiles.values()),
        time_origin=origin,
    )


def _with_steps(model: RoutingModel, request: Request, ids: StopIds) -> RoutingModel:
    """Return the model with the vehicles' steps as its plan, which must keep every constraint."""
    paths: dict[Id, str] = {}
    plan: list[list[Id]] = [[] for _ in request.vehicles]
    for number, vehicle in enumerate(request.vehicles):
        for rank, step in enumerate(vehicle.steps):
            if step.type in ("start", "break", "end"):
                continue
            path = f"vehicles[{number}].steps[{rank}]"
            stop = ids.get((step.type, step.id))
            if stop is None:
                raise InputError(f"{path}.id must be the id of a {step.type}")
            if paths.setdefault(stop, path) != path:
                raise InputError(f"{path}: {step.type} {step.id} is also at {paths[stop]}")
            plan[number].append(stop)
    for number, route in enumerate(plan):
        try:
            if route:
                check.timetables(model, [*[[]] * number, route])
        except Infeasible as reason:
            raise InputError(f"vehicles[{number}].steps is not a valid route: {reason}") from None
    return dataclasses.replace(model, plan=plan) if paths else model
