"""The arrival pattern: some earlier days, which serve as the forecast of later ones."""

import dataclasses
from collections.abc import Sequence
from datetime import date

import numpy as np

from stowline.problems.dispatch import history
from stowline.problems.dispatch.instance import Day, Forecast, Pattern, SampleDay
from stowline.routing.vehicles.model import RoutingModel

FORECAST_DAYS = 4
FORECAST_ORDERS = 2500
PATTERN_DAYS = 7  # So a policy remembers each weekday.
PATTERN_ORDERS = 5000
REGION_MARGIN = 0.1  # A depot may lie this share of a region's width outside it.
NEVER = 1e9  # A window without an end closes then, since JSON has no infinity.


def sample_of(day: Day) -> SampleDay:
    """Return what a forecast needs of a day. An order's windows count as one."""
    model = day.model
    clients = model.clients
    locations = [client.location for client in clients]
    windows = [client.time_windows or ((0.0, NEVER),) for client in clients]
    points = history.points_of(model, locations) if model.places.points is not None else []
    return SampleDay(
        name=day.name,
        locations=tuple(map(str, locations)) if history.has_matrices(model) else (),
        points=tuple(points),
        known=_rounded(day.known),
        opens=_rounded([np.min(own) for own in windows]),
        closes=_rounded([np.max(own) for own in windows]),
        service=_rounded([client.service_duration for client in clients]),
        demand=_rounded(model.load_table([client.delivery for client in clients])[:, 0]),
    )


def pattern_of(days: Sequence[Day]) -> Pattern:
    """Return what a policy remembers of the days that it has seen, which are in their order."""
    latest = days[-1]
    model = latest.model
    operation = history.operation_of(model)
    alike = [day for day in reversed(days) if history.operation_of(day.model) == operation]
    samples = _within(list(map(sample_of, alike[:PATTERN_DAYS])), PATTERN_ORDERS)
    locations = [depot.location for depot in model.depots]
    return Pattern(
        days=tuple(reversed(samples)),
        cutoffs=tuple(float(wave.cutoff) for wave in latest.waves),
        departures=tuple(float(wave.departure) for wave in latest.waves),
        first_day=alike[-1].name,
        on_globe=model.on_globe,
        depots=tuple(map(str, locations)) if history.has_matrices(model) else (),
        depot_points=tuple(filter(None, history.points_of(model, locations))),
    )


def fits(pattern: Pattern, model: RoutingModel) -> bool:
    """Return whether a pattern is about the region of a model, which its depots tell."""
    locations = [depot.location for depot in model.depots]
    if history.has_matrices(model):
        return not set(pattern.depots).isdisjoint(map(str, locations))
    if not (pattern.depot_points and locations) or pattern.on_globe != model.on_globe:
        return False
    depots = np.array(history.points_of(model, locations))
    points = np.array([*pattern.depot_points, *(own for day in pattern.days for own in day.points)])
    if depots.shape[1] != points.shape[1]:
        return False
    margin = REGION_MARGIN * np.ptp(points, axis=0).max()
    is_inside = (points.min(axis=0) - margin <= depots) & (depots <= points.max(axis=0) + margin)
    return bool(is_inside.all(axis=1).any())


def forecast_from(
    pattern: Pattern | None, model: RoutingModel, today: date | None = None
) -> tuple[RoutingModel, Forecast | None]:
    """Return the model with the places of a pattern's forecast added, and that forecast.

    There is none if the pattern is about another region, or has no day before `today`. A model with
    matrices gets no further places, so the orders at places that it lacks are left out.
    """
    if pattern is None or not fits(pattern, model):
        return model, None
    return forecast_of(choose(pattern.days, today), model)


def choose(samples: Sequence[SampleDay], today: date | None) -> list[SampleDay]:
    """Return the latest few of the days before `today`, with those of its weekday first."""
    ranked = []
    for sample in reversed(samples):
        own = history.date_of(sample.name)
        if own is None or today is None:
            ranked.append((True, 0, sample))
        elif own < today:
            ranked.append((own.weekday() != today.weekday(), (today - own).days, sample))
    ranked.sort(key=lambda entry: entry[:2])
    return _within([sample for *_, sample in ranked[:FORECAST_DAYS]], FORECAST_ORDERS)


def forecast_of(
    samples: Sequence[SampleDay], model: RoutingModel
) -> tuple[RoutingModel, Forecast | None]:
    """Return the model with the places of some days added, and those days as a forecast."""
    if not any(sample.known for sample in samples):
        return model, None
    if history.has_matrices(model):
        position = {str(name): index for index, name in enumerate(model.places.ids)}
        places = [position.get(name, -1) for sample in samples for name in sample.locations]
    else:
        model, places = _with_points(model, [own for sample in samples for own in sample.points])
    days = [number for number, sample in enumerate(samples) for _ in sample.known]
    values = [
        np.concatenate([getattr(sample, name) for sample in samples])
        for name in ("known", "opens", "closes", "service", "demand")
    ]
    is_placed = np.array(places) >= 0
    if not is_placed.any():
        return model, None
    return model, Forecast(*(np.array(column)[is_placed] for column in (days, places, *values)))


def _with_points(
    model: RoutingModel, points: Sequence[history.Point]
) -> tuple[RoutingModel, list[int]]:
    """Return the model with a place at each point, and the positions of those places."""
    places = model.places
    every = list(map(tuple, places.data.tolist()))
    position = {point: index for index, point in enumerate(every)}
    for point in points:
        if point not in position:
            position[point] = len(every)
            every.append(point)
    if len(every) > places.size:
        ids = [*places.ids, *(f"forecast {index}" for index in range(places.size, len(every)))]
        places = dataclasses.replace(places, points=np.array(every), ids=ids)
        model = dataclasses.replace(model, places=places, validate=False)
    return model, [position[point] for point in points]


def _within(samples: Sequence[SampleDay], max_orders: int) -> list[SampleDay]:
    """Return as many of the first days as have that many orders together, but at least one."""
    totals = np.cumsum([len(sample.known) for sample in samples])
    return list(samples[: max(1, int((totals <= max_orders).sum()))])


def _rounded(values: Sequence[float] | np.ndarray) -> tuple[float, ...]:
    return tuple(np.minimum(values, NEVER).round(3).tolist())
