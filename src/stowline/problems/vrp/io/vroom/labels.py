"""What VROOM's output calls the stops, vehicles and breaks of a model."""

from typing import Any, NamedTuple

from stowline.routing.cities import Id
from stowline.routing.vehicles.model import RoutingModel, Stop, VehicleType

Label = dict[str, Any]  # It holds keys of the output, such as id, description and location.

_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}


class VehicleLabels(NamedTuple):
    """The labels of one vehicle's route, of its two ends, and of its breaks in their order."""

    route: Label
    start: Label
    end: Label
    breaks: list[Label]


class Labels(NamedTuple):
    """All that the output needs besides the timetables."""

    stops: dict[Id, Label]  # A depot's label is that of a reload there.
    vehicles: list[VehicleLabels]
    has_loads: bool
    has_distances: bool
    has_real_times: bool = True  # Otherwise the unit of time is unknown.
    time_origin: int = 0  # The model's moment 0 is this timestamp.
    time_scale: float = 1  # This and the next turn the model's units into the output's.
    distance_scale: float = 1


def label(**keys: Any) -> Label:
    """Return the keys that have a value."""
    return {key: value for key, value in keys.items() if value is not None}


def labels_of(model: RoutingModel) -> Labels:
    """Return the labels that VROOM's input gave, or else number the model's parts."""
    if isinstance(model.origin, Labels):
        return model.origin
    places = _places(model)
    stops = _stops(model, places)
    depots: dict[Id | None, Label] = {depot.id: places[depot.location] for depot in model.depots}
    first_free = 1 + max((stop["id"] for stop in stops.values()), default=0)
    for number, depot in enumerate(model.depots, first_free):
        description = f"reload at {depot.id}"
        stops[depot.id] = label(
            type="pickup", id=number, description=description, **depots[depot.id]
        )
    seconds = 60 if model.clock else _SECONDS.get(model.time_unit)
    in_km = model.places.metric == "great-circle"
    return Labels(
        stops,
        [_vehicle(number, each, depots) for number, each in enumerate(model.vehicles, 1)],
        has_loads=True,
        # Beside real seconds, a distance in an unknown unit would be taken for metres.
        has_distances=in_km or seconds is None,
        has_real_times=seconds is not None,
        time_scale=seconds or 1,
        distance_scale=1000 if in_km else 1,
    )


def _places(model: RoutingModel) -> dict[Id, Label]:
    places = model.places
    labels = {place: label(location_index=row) for row, place in enumerate(places.ids)}
    if places.points is not None and model.on_globe:
        for place, (latitude, longitude) in zip(places.ids, places.points.tolist(), strict=True):
            labels[place]["location"] = [longitude, latitude]
    return labels


def _stops(model: RoutingModel, places: dict[Id, Label]) -> dict[Id, Label]:
    """Keep the ids if all are whole numbers. Otherwise count from 1, and keep them as text."""
    are_numbers = all(isinstance(stop.id, int) and stop.id >= 0 for stop in model.stops)
    kinds = ["job"] * len(model.clients) + ["pickup", "delivery"] * len(model.shipments)

    def named(number: int, stop: Stop) -> Label:
        return label(id=stop.id) if are_numbers else label(id=number, description=str(stop.id))

    return {
        stop.id: label(type=kind, **named(number, stop), **places[stop.location])
        for number, (kind, stop) in enumerate(zip(kinds, model.stops, strict=True), 1)
    }


def _vehicle(number: int, vehicle: VehicleType, depots: dict[Id | None, Label]) -> VehicleLabels:
    return VehicleLabels(
        route=label(vehicle=number, description=str(vehicle.name)),
        start=depots.get(vehicle.start_depot, {}),
        end=depots.get(vehicle.end_depot, {}),
        breaks=[
            label(id=rank, description=str(rest.id)) for rank, rest in enumerate(vehicle.breaks, 1)
        ],
    )
