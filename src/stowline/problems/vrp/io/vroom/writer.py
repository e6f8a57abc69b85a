"""A plan in VROOM's output format, in which every number is whole."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.problems.vrp.io.vroom.labels import Label, Labels, labels_of
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import Client, Routes, RoutingModel, Shipment, VehicleType
from stowline.routing.vehicles.timetable import Step, Timetable

SUFFIX = ".vroom.json"
_NOISE = 1e-6  # Cutting must not turn a moment of 60, computed as 59.99999999, into 59.


def check_export(model: RoutingModel) -> None:
    """Refuse an instance whose plans VROOM's format would misstate."""
    loads = [load for client in model.clients for load in (client.delivery, client.pickup)]
    loads += [shipment.amount for shipment in model.shipments]
    loads += [vehicle_type.initial_load for vehicle_type in model.vehicle_types]
    if (model.load_table(loads) % 1).any():
        cause = f"VROOM's format has whole loads only, and {model.name} has fractions"
        raise InputError(f"{cause}; give them in a smaller unit, or write .csv or .json")
    if model.places.metric == "great-circle" and not labels_of(model).has_real_times:
        cause = f"VROOM's format needs travel times, which {model.name} does not have"
        raise InputError(f"{cause}; add --speed or --durations")


def text(model: RoutingModel, result: Result) -> str:
    """Return a result, which may be partial, as VROOM would write it."""
    labels = labels_of(model)
    solution = result.solution or []
    jobs = {stop.id: job for job in model.jobs for stop in job.stops}
    routes = [_route(each, jobs, labels) for each in _timetables(model, solution)]
    served = {stop for route in solution for stop in route}
    unassigned = [labels.stops[stop.id] for stop in model.stops if stop.id not in served]

    def totals(*keys: str) -> dict[str, int]:
        return {key: sum(route[key] for route in routes) for key in keys}

    summary: dict[str, Any] = totals("cost") | {
        "routes": len(routes),
        "unassigned": len(unassigned),
    }
    if labels.has_loads:
        for key in ("delivery", "amount", "pickup"):
            summary[key] = _sum([route[key] for route in routes], model.num_load_dimensions)
    summary |= totals("setup", "service", "duration", "waiting_time", "priority")
    if labels.has_distances:
        summary |= totals("distance")
    summary["violations"] = []
    milliseconds = round(1000 * result.seconds)
    summary["computing_times"] = {"loading": 0, "solving": milliseconds, "routing": 0}
    output = {"code": 0, "summary": summary, "unassigned": unassigned, "routes": routes}
    return json.dumps(output, separators=(",", ":")) + "\n"


def _timetables(model: RoutingModel, routes: Routes) -> list[Timetable]:
    """Return the timetables. For VROOM's input, a route ends soonest and only then starts latest.

    That differs from the shortest route where a later time window would save waiting.
    """
    if not isinstance(model.origin, Labels):
        return check.timetables(model, routes)
    hurried = [replace(vehicle, start_late=vehicle.tw_early) for vehicle in model.vehicles]
    vehicles = list(model.vehicles)
    for each in check.timetables(_with_vehicles(model, hurried), routes):
        vehicles[each.vehicle] = replace(vehicles[each.vehicle], tw_late=each.steps[-1].arrival)
    return check.timetables(_with_vehicles(model, vehicles), routes)


def _with_vehicles(model: RoutingModel, vehicles: Sequence[VehicleType]) -> RoutingModel:
    single = [replace(vehicle, num_available=1) for vehicle in vehicles]
    return dataclasses.replace(model, vehicle_types=single, validate=False)


def _route(
    timetable: Timetable, jobs: dict[Any, Client | Shipment], labels: Labels
) -> dict[str, Any]:
    """Return one route. `jobs` has the job of each stop."""
    steps = list(_steps(timetable, labels))
    tasks = [(step, jobs[step.id]) for step in timetable.steps if _is_task(step)]
    route = labels.vehicles[timetable.vehicle].route | {"cost": round(timetable.cost)}
    if labels.has_loads:
        size = len(steps[0]["load"])
        route["delivery"] = _sum((_moved(*task, "delivery") for task in tasks), size)
        route["amount"] = route["delivery"]  # VROOM still writes this deprecated key.
        route["pickup"] = _sum((_moved(*task, "pickup") for task in tasks), size)
    for key in ("setup", "service", "waiting_time"):
        route[key] = sum(step[key] for step in steps)
    route["duration"] = steps[-1]["duration"]
    route["priority"] = sum(job.priority for _, job in tasks)
    if labels.has_distances:
        route["distance"] = steps[-1]["distance"]
    return route | {"steps": steps, "violations": []}


def _is_task(step: Step) -> bool:
    return step.kind in ("client", "pickup", "delivery")


def _moved(step: Step, job: Client | Shipment, direction: str) -> Any:
    """Return a step's "delivery" or its "pickup"."""
    if isinstance(job, Client):
        return getattr(job, direction)
    return job.amount if step.kind == direction else 0


def _sum(loads: Iterable[Any], size: int) -> list[int]:
    total = np.zeros(size)
    for load in loads:
        total += load
    return [round(amount) for amount in total.tolist()]


def _steps(timetable: Timetable, labels: Labels) -> Iterator[dict[str, Any]]:
    """Yield the steps. Durations are differences of whole moments, so that they add up."""
    travel_duration = 0
    departure = None
    for step, named in zip(timetable.steps, _step_labels(timetable, labels), strict=True):
        moments = np.cumsum([step.arrival, step.waiting, step.setup, step.service]).tolist()
        arrival, begin, ready, end = (
            labels.time_origin + math.floor(labels.time_scale * moment + _NOISE)
            for moment in moments
        )
        travel_duration += 0 if departure is None else arrival - departure
        departure = end
        output = named | {"setup": ready - begin, "service": end - ready}
        output["waiting_time"] = begin - arrival
        if _is_task(step) or step.kind == "reload":
            output["job"] = named["id"]  # VROOM still writes this deprecated key.
        if labels.has_loads:
            output["load"] = [round(amount) for amount in step.load]
        output |= {"arrival": arrival, "duration": travel_duration, "violations": []}
        if labels.has_distances:
            output["distance"] = round(labels.distance_scale * step.distance)
        yield output


def _step_labels(timetable: Timetable, labels: Labels) -> list[Label]:
    """Return each step's label. An end that the vehicle lacks lies at the nearest stop."""
    vehicle = labels.vehicles[timetable.vehicle]
    # A vehicle that is under way has its first breaks behind it.
    breaks = list(vehicle.breaks)
    named = []
    stops = []
    for step in reversed(timetable.steps[1:-1]):
        if step.kind == "break":
            named.append({"type": "break"} | breaks.pop())
        else:
            assert step.id is not None
            named.append(labels.stops[step.id])
            stops.append(labels.stops[step.id])
    start = {"type": "start"} | (vehicle.start or _place(stops[-1]))
    end = {"type": "end"} | (vehicle.end or _place(stops[0]))
    return [start, *reversed(named), end]


def _place(stop: Label) -> Label:
    return {key: stop[key] for key in ("location", "location_index") if key in stop}
