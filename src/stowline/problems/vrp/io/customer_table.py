"""Customers from a table, or a `RoutingModel` if the table says more than they can."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Table, read_rows
from stowline.problems.vrp.io import model_plan
from stowline.problems.vrp.io.draft import Draft
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Cities, Id
from stowline.routing.io import city_table
from stowline.routing.io.stops import depots, loads, model_reader, tables, travel, windows
from stowline.routing.io.stops.columns import COLUMNS
from stowline.routing.io.stops.locks import single_vehicles
from stowline.routing.rounding import with_rounding
from stowline.routing.vehicles.model import Profile, RoutingModel

_OF_A_NEW_DEPOT = {"demand": 0.0, "opens": 0.0, "closes": np.inf, "service": 0.0}


def read(found: tables.Tables, name: str, options: VrpOptions) -> Draft | RoutingModel:
    """Return what a table describes. Beside a matrix, coordinates only serve pictures."""
    if not tables.is_plain(found, options):
        return _with_plan(_rounded(model_reader.read(found, name, options), options), options)
    draft, _ = read_rows(lambda rows: _draft(rows, name, options, found.roads.matrix), found.stops)
    return draft


def _with_plan(model: RoutingModel, options: VrpOptions) -> RoutingModel:
    """Return the model with `--plan`, which may call the vehicles of a type `van 1` and `van 2`."""
    if options.plan is None:
        return model
    named = model
    if options.fleet is not None:
        singles = [single for own in model.vehicle_types for single in single_vehicles(own)]
        named = dataclasses.replace(model, vehicle_types=singles)
    return dataclasses.replace(model, plan=model_plan.with_plan(named, options).plan)


def _rounded(model: RoutingModel, options: VrpOptions) -> RoutingModel:
    if options.rounding is None:
        return model
    profiles = dict(model.profiles)
    for name, profile in model.profiles.items():
        if profile.distances is not None:
            distances = with_rounding(Cities(matrix=profile.distances), options.rounding).data
            profiles[name] = Profile(distances, profile.durations)
    places = with_rounding(model.places, options.rounding)
    return dataclasses.replace(model, places=places, profiles=profiles)


def _draft(table: Table, name: str, options: VrpOptions, matrix: travel.Matrix | None) -> Draft:
    places = _places(table, name, options)
    depot = depots.find(table, places, options)
    is_depot = np.array([str(place) == str(depot) for place in places.ids])
    values = _values(table, is_depot, options)
    _refuse_impossible(table, places.ids, values, is_depot)
    values["on_globe"] = places.metric == "great-circle"
    values["distance_unit"] = matrix.unit if matrix else travel.unit_of_axes(table, places, options)
    lines = table.lines.tolist()
    if not is_depot.any():
        places = depots.with_depot(places, depot, options)
        lines.append(table.header.line)
        for key in values.keys() & _OF_A_NEW_DEPOT.keys():
            values[key] = np.append(values[key], _OF_A_NEW_DEPOT[key])
    if matrix:
        points = places.points if places.data.any() else None
        distances = travel.aligned(matrix.places, places, "--matrix")
        places = dataclasses.replace(places, points=points, matrix=distances)
    return Draft(places, values, depot, lines)


def _places(table: Table, name: str, options: VrpOptions) -> Cities:
    if city_table.has_coordinates(table):
        return city_table.points(table, name, *COLUMNS)
    if options.matrix is None:
        raise InputError("without coordinates, this needs a --matrix", table.source)
    table.report_ignored(*COLUMNS)
    return Cities(np.zeros((len(table), 2)), ids=city_table.row_ids(table), name=name)


def _values(table: Table, is_depot: np.ndarray, options: VrpOptions) -> dict[str, Any]:
    values = {}
    if "demand" in table:
        demands = loads.read_demands(table, options)
        table.refuse(np.isnan(demands) & ~is_depot, "demand is empty")
        values["demand"] = np.nan_to_num(demands)
    return values | windows.read(table, is_depot, options)


def _refuse_impossible(
    table: Table, names: Sequence[Id], values: dict[str, Any], is_depot: np.ndarray
) -> None:
    """Find together the rows that `Customers` would refuse one at a time."""

    def refuse_negative(role: str) -> None:
        column = values[role]
        table.refuse(
            ~is_depot & (column < 0),
            f"{role} is negative",
            lambda row: f"customer {names[row]} has {column[row]:g} for {role}, which cannot be",
        )

    for role in _OF_A_NEW_DEPOT:
        if role in values:
            refuse_negative(role)
    cause = "a window that closes before it opens"
    if values["clock"]:
        cause += "; write a time after midnight as in 26:00"
    is_reversed = ~is_depot & (values["closes"] < values["opens"])
    table.refuse(is_reversed, cause, lambda row: f"customer {names[row]} has {cause}")
