"""The rules of VROOM's input that span several keys, and the keys that Stowline refuses."""

import itertools
from collections.abc import Iterable, Iterator

from stowline.core.errors import InputError
from stowline.problems.vrp.io.vroom.request import SECONDS_AN_HOUR, Amount, Request, Vehicle


def validate(request: Request) -> None:
    """Raise `InputError`, with a JSON path, unless every key of the document can be honoured."""
    if request.options.g:
        raise InputError("options.g asks for geometry, which needs a routing server; drop it")
    if not request.jobs and not request.shipments:
        raise InputError("there are no jobs and no shipments")
    _require_distinct((path, f"{kind} {task.id}") for path, kind, task in request.tasks())
    _check_amounts(request)
    _check_windows(request)
    for number, vehicle in enumerate(request.vehicles):
        _check_vehicle(vehicle, f"vehicles[{number}]")
        _check_costs(request, vehicle, f"vehicles[{number}].costs")


def _require_distinct(names: Iterable[tuple[str, str]]) -> None:
    """Refuse a name that two paths share."""
    first_paths: dict[str, str] = {}
    for path, name in names:
        if first_paths.setdefault(name, path) != path:
            raise InputError(f"{path}.id: {name} is also at {first_paths[name]}")


def _amounts(request: Request) -> Iterator[tuple[str, Amount | None]]:
    for number, vehicle in enumerate(request.vehicles):
        yield f"vehicles[{number}].capacity", vehicle.capacity or ()
        for rank, rest in enumerate(vehicle.breaks):
            yield f"vehicles[{number}].breaks[{rank}].max_load", rest.max_load
    for number, job in enumerate(request.jobs):
        for key in ("amount", "delivery", "pickup"):
            yield f"jobs[{number}].{key}", getattr(job, key)
    for number, shipment in enumerate(request.shipments):
        yield f"shipments[{number}].amount", shipment.amount


def _check_amounts(request: Request) -> None:
    size = len(request.vehicles[0].capacity or ())
    for path, amount in _amounts(request):
        if amount is not None and len(amount) != size:
            cause = f"{path} has length {len(amount)}, but vehicles[0].capacity has length {size}"
            raise InputError(f"{cause}; every amount needs one number for each kind of capacity")
    for number, job in enumerate(request.jobs):
        is_overridden = job.delivery is not None or job.pickup is not None
        if job.amount is not None and is_overridden and job.amount != job.delivery:
            cause = f"jobs[{number}].amount would play no part beside delivery or pickup"
            raise InputError(f"{cause}; it is deprecated, so give delivery instead")


def _check_windows(request: Request) -> None:
    for path, windows in request.windows():
        for start, end in windows:
            if start > end:
                raise InputError(f"{path}: [{start}, {end}] ends before it starts")
        for (_, end), (start, _) in itertools.pairwise(windows):
            if start <= end:
                raise InputError(f"{path}: two windows overlap at {start}; join them")


def _check_vehicle(vehicle: Vehicle, path: str) -> None:
    ends = (vehicle.start, vehicle.start_index, vehicle.end, vehicle.end_index)
    if all(end is None for end in ends):
        raise InputError(f"{path} needs one of start, start_index, end and end_index")
    _require_distinct(
        (f"{path}.breaks[{rank}]", f"break {rest.id}") for rank, rest in enumerate(vehicle.breaks)
    )
    for rank, step in enumerate(vehicle.steps):
        for key in ("service_at", "service_after", "service_before"):
            if getattr(step, key) is not None:
                cause = f"{path}.steps[{rank}].{key} only has a meaning in VROOM's plan mode"
                raise InputError(f"{cause}; drop it, or give the task or the break time_windows")
        if step.type == "break" and all(rest.id != step.id for rest in vehicle.breaks):
            raise InputError(f"{path}.steps[{rank}].id: the vehicle has no break {step.id}")


def _check_costs(request: Request, vehicle: Vehicle, path: str) -> None:
    matrices = request.matrices.get(vehicle.profile)
    if matrices is None or not matrices.costs:
        return
    cause = f"would play no part beside matrices.{vehicle.profile}.costs; drop one of them"
    if vehicle.costs.per_hour != SECONDS_AN_HOUR:
        raise InputError(f"{path}.per_hour {cause}")
    if vehicle.costs.per_km:
        raise InputError(f"{path}.per_km {cause}")
